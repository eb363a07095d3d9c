//! Packages that are read once and not kept: they go into the caller's folder, never into the cache.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cusweep_compat::published::Os;
use cusweep_matrix::{Package, PackageSource, Version};
use itertools::Itertools;

use crate::{Patience, Store, pip};

impl Store {
    /// The final releases of a framework that have a wheel for `python` under `os`.
    pub fn framework_releases(&self, name: &str, python: &Version, os: Os) -> Result<Vec<Version>> {
        let versions = pip::any_framework_versions(name, python, Some(os))?;
        Ok(versions.iter().filter_map(|version| version.to_string().parse().ok()).collect())
    }

    /// Downloads one wheel into `scratch`.
    pub fn borrow_wheel(
        &self,
        requirement: &str,
        python: &Version,
        os: Os,
        scratch: &Path,
    ) -> Result<PathBuf> {
        pip::download(requirement, &pip::wheels_for(python, Some(os)), scratch)
    }

    /// The package's files: the cache's if it has them, or else a copy in `scratch`.
    pub fn borrow(&self, package: &Package, scratch: &Path) -> Result<PathBuf> {
        if self.has(package) {
            return self.fetch(package);
        }
        Ok(self.download(package, &tempfile::tempdir_in(scratch)?.keep())?.1)
    }

    /// The driver branches that conda-forge has.
    pub fn driver_branches(&self) -> Result<Vec<Version>> {
        let releases = self.releases(PackageSource::Conda, "cuda-compat-impl", Patience::Full)?;
        Ok(releases.iter().map(|release| release.package.version.truncated(1)).dedup().collect())
    }
}
