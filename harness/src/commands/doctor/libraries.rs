//! The toolkits on this machine, and CUDA's libraries in the order in which the loader finds them.

use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, env, fs};

use cusweep_advice::diagnosis::machine::{LibraryFile, Toolkit, ZLIB};
use cusweep_compat::registry::{LibraryName, LibraryRole};
use cusweep_matrix::{Component, Version};
use itertools::Itertools;

use super::ask::{ask, first_version, on_path};
use super::privacy::Privacy;
use crate::files::{entries, folders};

#[derive(Clone)]
pub(super) struct Found {
    pub(super) name: String,
    pub(super) path: PathBuf,
    pub(super) on_library_path: bool,
    /// Its package's, where its own name has no more than the major version.
    pub(super) version: Option<Version>,
}

pub(super) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl Found {
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        let name = if cfg!(windows) { file_name(&path).to_lowercase() } else { file_name(&path).to_owned() };
        let is_shared = if cfg!(windows) {
            name.ends_with(".dll")
        } else {
            name.starts_with("lib") && name.contains(".so.")
        };
        let is_ours = is_shared
            && (LibraryName::of(&name).role() != LibraryRole::Other || name == ZLIB)
            && path.is_file();
        is_ours.then_some(Self { name, path, on_library_path: false, version: None })
    }

    pub(super) fn all_in(folder: &Path) -> impl Iterator<Item = Self> + use<> {
        entries(folder).into_iter().filter_map(Self::at)
    }

    pub(super) fn real_path(&self) -> PathBuf {
        self.path.canonicalize().unwrap_or_else(|_| self.path.clone())
    }

    /// `8.9.7` for a link to `libcudnn.so.8.9.7`. A copy has only its header to tell.
    fn version(&self) -> Option<Version> {
        let named = file_name(&self.real_path())
            .split_once(".so.")
            .and_then(|(_, number)| number.parse::<Version>().ok());
        let header = || {
            let include = self.path.parent()?.with_file_name("include");
            let text = ["cudnn_version.h", "cudnn.h"]
                .iter()
                .find_map(|name| fs::read_to_string(include.join(name)).ok())?;
            let define = |name| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
            let parts =
                ["#define CUDNN_MAJOR", "#define CUDNN_MINOR", "#define CUDNN_PATCHLEVEL"].map(define);
            Some(Version::new(&[parts[0]?, parts[1]?, parts[2]?]))
                .filter(|version| self.name == format!("libcudnn.so.{}", version.major()))
        };
        // WSL's libcuda.so.1.1 names no release.
        let exact = named.filter(|version| version.parts().len() > 1 && version.major() > 1);
        self.version.clone().or(exact).or_else(header)
    }
}

/// Each file once, under the shortest of its names, which is the one that programs ask for.
pub(super) fn describe(all: &[Found], privacy: &Privacy) -> Vec<LibraryFile> {
    // The others of a toolkit come and go with these.
    let is_shown = |found: &&Found| {
        let name = LibraryName::of(&found.name);
        ["cuda", "nvcuda"].contains(&&*name.stem)
            || found.name == ZLIB
            || (name.is_main() && name.component().is_some_and(|part| part != Component::Framework))
    };
    let shown: Vec<_> = all.iter().filter(is_shown).collect();
    let is_alias = |found: &Found| {
        shown.iter().any(|other| {
            other.name.len() < found.name.len()
                && other.path.parent() == found.path.parent()
                && other.real_path() == found.real_path()
        })
    };
    let mut names = BTreeSet::new();
    let describe = |found: &&Found| LibraryFile {
        name: found.name.clone(),
        path: privacy.path(&found.path),
        version: found.version(),
        wins: names.insert(found.name.clone()),
        on_library_path: found.on_library_path,
    };
    shown.iter().filter(|found| !is_alias(found)).map(describe).collect()
}

/// The folders where NVIDIA's installers put toolkits.
pub(super) fn installed_toolkits() -> Vec<PathBuf> {
    if cfg!(windows) {
        let parent = |programs: &PathBuf| programs.join(r"NVIDIA GPU Computing Toolkit\CUDA");
        return folders("ProgramFiles").iter().flat_map(|programs| entries(&parent(programs))).collect();
    }
    let all = ["/usr/local", "/opt"].into_iter().flat_map(|parent| entries(Path::new(parent)));
    all.filter(|root| file_name(root).starts_with("cuda")).collect()
}

/// Those on `PATH`, then those where variables and installers put them. Each comes with its libraries.
pub(super) fn toolkits(privacy: &Privacy) -> (Vec<Toolkit>, Vec<Vec<Found>>) {
    let first = on_path("nvcc").next();
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().flat_map(folders);
    let nvcc = Path::new("bin").join("nvcc").with_extension(env::consts::EXE_EXTENSION);
    let programs = on_path("nvcc").chain(named.chain(installed_toolkits()).map(|root| root.join(&nvcc)));
    let describe = |path: PathBuf| {
        // `release 13.2, V13.2.78`
        let said = ask(&path, &["--version"]).ok()?;
        let numbers = said.split_once("release ")?.1;
        let cuda = first_version(numbers)?;
        let release = numbers.split_once(", V").and_then(|(_, rest)| Version::leading(rest));
        let root = path.ancestors().nth(2).unwrap_or(Path::new("/"));
        let libraries = ["lib64", "lib"].iter().flat_map(|folder| Found::all_in(&root.join(folder)));
        let toolkit =
            Toolkit { cuda, release, nvcc: privacy.path(&path), wins: first.as_ref() == Some(&path) };
        Some((toolkit, libraries.collect()))
    };
    let present = programs.filter(|path| path.exists());
    present.unique_by(|path| path.canonicalize().ok()).filter_map(describe).unzip()
}
