//! A stack on disk, and what a probe needs to be shown of it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cusweep_kernels::find_libraries;
use cusweep_matrix::protocol::{Assembler, DriverFiles, FrameworkFiles, StackFiles};
use cusweep_matrix::{Package, PackageSource};
use cusweep_packages::Role;
use itertools::Itertools;

use super::fetcher::{Fetcher, usable};
use super::ledger::Ledger;
use super::resolve::{needs, note_version};
use super::reuse::Reuse;
use crate::probe::Place;

#[derive(Default)]
pub(super) struct Installed {
    pub(super) toolkit_wheel: Option<Package>,
    pub(super) files: StackFiles,
    pub(super) assemblers: Vec<Assembler>,
    /// The stack's unpacked driver, which is known to load.
    pub(super) driver: Option<DriverFiles>,
    pub(super) framework: Option<FrameworkFiles>,
    pub(super) place: Place,
    pub(super) reuse: Option<Reuse>,
}

impl Installed {
    /// Fetches those of `packages` that a cell needs. One that is not to be had costs only those cells.
    pub(super) fn of_packages(
        ledger: &mut Ledger<'_>,
        packages: &[Package],
        fetcher: &Fetcher<'_>,
    ) -> Result<Self> {
        let (mut installed, mut roots) = (Self::default(), Vec::new());
        for package in packages {
            let role = Role::of(package);
            if !ledger.wants(needs(role)) {
                continue;
            }
            match ledger.require(needs(role), fetcher.fetch(package))? {
                Some(folder) if role == Role::Assembler => {
                    installed.assemblers.push(Assembler::in_wheel(package, &folder))
                }
                Some(folder) => {
                    roots.push(folder);
                    note_version(&mut installed.files.versions, package);
                }
                None => {}
            }
        }
        installed.files.layout = find_libraries(&roots);
        installed.toolkit_wheel = toolkit_wheel(packages).cloned();
        Ok(installed)
    }

    pub(super) fn of_folders(dirs: &[String]) -> Result<Self> {
        let roots = dirs.iter().map(|dir| usable(Path::new(dir))).collect::<Result<Vec<_>>>()?;
        let layout = find_libraries(&roots);
        ensure!(
            !layout.is_empty(),
            "there is no NVRTC, cuBLAS or cuDNN in {}. Name a toolkit's folder, a conda prefix or a site-packages",
            dirs.join(" or ")
        );
        Ok(Self { files: StackFiles { layout, ..StackFiles::default() }, ..Self::default() })
    }
}

/// NVRTC's wheel, whose version the toolkit's other wheels follow.
pub(super) fn toolkit_wheel(packages: &[Package]) -> Option<&Package> {
    packages.iter().find(|package| Role::of(package) == Role::Cuda && package.source == PackageSource::Wheel)
}

/// A library comes with its folder, where it may look for its neighbours. A system folder would
/// hide the image's own and shut NVIDIA's hook out, so from there it comes alone.
pub(super) fn mounts<'a>(libraries: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let is_system = |folder: &Path| {
        let multiarch = folder.to_string_lossy().ends_with("-linux-gnu");
        let base = folder.parent().filter(|_| multiarch).unwrap_or(folder);
        ["/", "/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|system| base == Path::new(system))
    };
    let mount =
        |file: &'a PathBuf| file.parent().filter(|folder| !is_system(folder)).unwrap_or(file).to_owned();
    libraries.map(mount).sorted().dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_folder_is_never_mounted_whole() {
        let files =
            ["/opt/cuda/lib/a.so", "/opt/cuda/lib/b.so", "/usr/lib/x86_64-linux-gnu/c.so", "/usr/lib64/d.so"];
        let expected = ["/opt/cuda/lib", "/usr/lib/x86_64-linux-gnu/c.so", "/usr/lib64/d.so"];
        assert_eq!(mounts(files.map(PathBuf::from).iter()), expected.map(PathBuf::from));
    }
}
