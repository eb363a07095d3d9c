//! Reading what a library, an executable, a wheel or a folder holds and needs, without running it.
//! Only `ptxas` is run, on samples of PTX. Nothing here loads a library, reaches a verdict on a stack, or needs Unix.
//!
//! This crate is internal. Scripts rely on the `cusweep` command and the files that it writes.

mod binary;
mod contents;
mod declared;
mod device_code;
mod elf;
mod embedded_ptx;
mod fatbin;
mod names;
mod needs;
mod package;
mod pe;
mod ptx;
mod reader;
mod site;
mod source;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, io, path::Path};

use cusweep_compat::published::Os;
use cusweep_compat::registry::LibraryName;
use cusweep_compat::snapshot::WheelReading;
use cusweep_matrix::{Arch, Coverage, Serving, Version, WheelName};

pub use self::binary::{Binary, coverage_of};
pub use self::device_code::{DeviceCode, device_code};
pub use self::embedded_ptx::{ASSEMBLERS, EmbeddedPtx, Trial, assembler_for};
pub use self::site::{FileUse, Listed, Site};
use self::{
    contents::Contents,
    source::{ByteSource, OnDisk},
};
pub use self::{contents::ptx_texts, package::PackageCode, ptx::PtxEntry};

#[derive(Debug)]
pub struct Inspection {
    /// The files that hold device code.
    pub files: Vec<Binary>,
    /// Those with the most device code first, and NVIDIA's last.
    pub packages: Vec<PackageCode>,
    pub cuda: Option<Version>,
    pub cudnn: Option<Version>,
    /// NVIDIA's libraries that are asked for and not brought along.
    pub needs: BTreeSet<String>,
    /// Those of `needs` that are opened late, so that nothing misses them at the start.
    pub opened_late: BTreeSet<String>,
    /// What a wheel requires of cuDNN, protobuf and NumPy.
    pub requires: Vec<String>,
    pub glibc: Option<Version>,
    pub python: Option<String>,
    pub platform: Option<String>,
    /// What is wrong with each file of a folder that could not be read.
    pub unread: Vec<String>,
}

impl Inspection {
    /// What the first package's own code covers.
    pub fn coverage(&self) -> Coverage {
        self.packages.first().map(|first| first.code.clone()).unwrap_or_default()
    }

    /// The first package's file with the most device code.
    pub fn main(&self) -> Option<&Binary> {
        self.file(self.packages.first()?.code.main_file())
    }

    pub fn file(&self, path: &str) -> Option<&Binary> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The packages that are judged. NVIDIA's libraries are that only where there is nothing else.
    pub fn subjects(&self) -> impl Iterator<Item = &PackageCode> {
        self.packages.iter().filter(|it| it.is_nvidias == self.packages[0].is_nvidias)
    }

    /// The first package's verdict, which holds only in part where another package or build fares otherwise.
    pub fn serving(&self, gpu: Arch) -> Option<Serving<'_>> {
        let (first, mut subjects) = (self.packages.first()?, self.subjects());
        let mut all = subjects.next()?.code.serving(gpu);
        for (other, serving) in subjects.map(|it| (it, it.code.serving(gpu))) {
            match (all.route, serving.route) {
                (Ok(_), Err(_)) => (all.route, all.is_partial) = (serving.route, true),
                (Err(_), Ok(_)) => all.is_partial |= other.name == first.name,
                (Ok(own), Ok(other)) if other.0 > own.0 => all.route = Ok(other),
                _ => {}
            }
            all.counts += serving.counts;
            all.lacking.extend(serving.lacking);
        }
        Some(all)
    }

    /// A framework's wheel or folder, as the snapshot and advice hold it.
    pub fn into_reading(self, package: &str, version: Version, os: Os) -> WheelReading {
        let python = self.python.as_ref().and_then(|python| python.parse().ok());
        WheelReading {
            package: package.into(),
            releases: [(version.clone(), python.into_iter().collect())].into(),
            version,
            os,
            code: self.coverage(),
            cuda: self.cuda,
            cudnn: self.cudnn,
            opens_late: !self.opened_late.is_empty(),
            needs: self.needs.into_iter().collect(),
            glibc: self.glibc,
            requires: self.requires,
        }
    }
}

/// The error's text names the cause and the next step.
pub fn inspect(path: &Path) -> io::Result<Inspection> {
    inspect_under(path, None)
}

/// A package with a build for each CUDA is judged by the one for `cuda`, or else for that of the framework beside it.
pub fn inspect_under(path: &Path, cuda: Option<&Version>) -> io::Result<Inspection> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let contents = contents(path, &name).map_err(|error| {
        let next = match error.kind() {
            io::ErrorKind::Other => return error,
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => "Download or copy it again",
            _ => "Check the path and its permissions",
        };
        io::Error::new(error.kind(), format!("{error}. {next}"))
    })?;
    Ok(summarize(contents, &name, cuda))
}

fn contents(path: &Path, name: &str) -> io::Result<Contents> {
    let foreign = |what: &str| {
        io::Error::other(format!("{what}. Name a shared library, a DLL, an executable, a wheel or a folder"))
    };
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        let contents = Contents::of_folder(path)?;
        if contents.binaries.is_empty() && contents.unread.is_empty() {
            return Err(foreign("the folder holds no ELF or PE file, and archives in it are not opened"));
        }
        return Ok(contents);
    }
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(foreign("it is not a regular file"));
    }
    let mut file = OnDisk::open(path)?;
    match file.up_to(0, 4)?.as_slice() {
        [] => Err(foreign("it is empty")),
        b"PK\x03\x04" | b"PK\x05\x06" => Contents::of_wheel(path),
        _ => match Binary::read(&mut file, name)? {
            Some(binary) => Ok(Contents { binaries: vec![binary], ..Contents::default() }),
            None => Err(foreign("it is not an ELF, PE or zip file")),
        },
    }
}

fn summarize(contents: Contents, name: &str, cuda: Option<&Version>) -> Inspection {
    let Contents { binaries: all, declared, requires, names, is_site, unread } = contents;
    let cuda = cuda.or(declared.iter().find_map(|it| it.cuda.as_ref())).map(|cuda| cuda.truncated(2));
    let chosen = all.iter().filter(|file| !package::is_passed_over(file, &all, cuda.as_ref()));
    let mut binaries = Vec::from_iter(chosen.cloned());
    let whole = WheelName::of(name).map_or(name, |wheel| wheel.package);
    let packages = package::packages(&binaries, whole, is_site || name == "site-packages");
    let main = packages
        .first()
        .and_then(|first| binaries.iter().find(|it| it.path == first.code.main_file()))
        .cloned();
    // A folder may hold two frameworks. The one around the main file is meant.
    let shared_start = |path: &str| {
        main.as_ref().map(|main| main.path.bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count())
    };
    let declared =
        declared.into_iter().max_by_key(|declared| shared_start(&declared.path)).unwrap_or_default();

    let named =
        |binary: &Binary| Vec::from_iter(binary.links.iter().cloned().chain([binary.name().to_owned()]));
    // The main file's word comes first, then the most exact name, then the latest.
    let version = |of: fn(&str) -> Option<Version>| {
        let best = |binaries: &[Binary]| {
            let versions = binaries.iter().flat_map(named).filter_map(|name| of(&name));
            versions.max_by_key(|version| (version.major(), version.parts().len(), version.clone()))
        };
        let (first, all) = (best(main.as_slice()), best(&binaries));
        all.filter(|all| first.as_ref().is_none_or(|first| first.covers(all))).or(first)
    };
    let [needs, opened_late] = needs::needs(&binaries, &declared, names);
    let by_late = |of: fn(&str) -> Option<Version>| opened_late.iter().filter_map(|name| of(name)).max();
    let cuda =
        declared.cuda.or_else(|| version(LibraryName::cuda_of)).or_else(|| by_late(LibraryName::cuda_of));
    let cudnn = declared.cudnn.or_else(|| version(names::cudnn_of)).or_else(|| by_late(names::cudnn_of));

    let (python, platform) = names::wheel_tags(name).unzip();
    let platform = platform.or_else(|| Some(main.as_ref().or(binaries.first())?.platform.clone()));
    let glibc = binaries.iter().filter_map(|binary| binary.glibc.clone()).max();
    binaries.retain(|binary| !binary.sections.is_empty());
    let python = python.flatten();
    Inspection {
        files: binaries,
        packages,
        cuda,
        cudnn,
        needs,
        opened_late,
        requires,
        glibc,
        python,
        platform,
        unread,
    }
}
