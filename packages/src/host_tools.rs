//! Host compilers and build tools. Each is a conda-forge prefix of its own, with all that it depends on.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use cusweep_matrix::{HostCompiler, Package, PackageSource, Version};

use crate::{Store, conda, for_any_cuda, nvcc::for_this_processor};

const CLANG: &str = "clangxx";
/// The C library that programs are built against. NVIDIA's own libraries need 2.27 from CUDA 12.8 on.
const SYSROOT: &str = "2.28";
/// The tools that a `[[build]]` may be given.
const BUILD_TOOLS: [&str; 3] = ["make", "cmake", "ninja"];

pub(crate) fn is_host_tool(name: &str) -> bool {
    name == CLANG || name.starts_with("gxx_impl") || BUILD_TOOLS.contains(&name)
}

fn gcc() -> String {
    for_this_processor("gxx_impl")
}

impl Store {
    /// `None` for `system`.
    pub fn host_compiler(&self, compiler: &HostCompiler, pinned: &[Package]) -> Result<Option<Package>> {
        let Some(version) = compiler.version() else { return Ok(None) };
        let name = if matches!(compiler, HostCompiler::Gcc(_)) { gcc() } else { CLANG.into() };
        self.host_tool(&name, Some(version), &compiler.to_string(), pinned).map(Some)
    }

    /// The newest gcc on offer up to the major version `limit`.
    pub fn newest_gcc(&self, limit: Option<u32>, pinned: &[Package]) -> Result<HostCompiler> {
        let (name, is_taken) = (gcc(), |major: &u32| limit.is_none_or(|limit| *major <= limit));
        let cached =
            self.cached(PackageSource::Conda, &name)?.into_iter().map(|it| it.package.version.major());
        let pinned = pinned.iter().filter(|it| it.name == name).map(|it| it.version.major());
        let major = match pinned.chain(cached.filter(|&major| Some(major) == limit)).next() {
            Some(major) => Some(major),
            None => self.versions(PackageSource::Conda, &name)?.iter().map(Version::major).rfind(is_taken),
        };
        let major = major
            .context("no gcc that this nvcc accepts is at hand. Name a compiler with --host-compiler")?;
        Ok(HostCompiler::Gcc(Version::new(&[major])))
    }

    /// The newest release under `version`. They are large, so a cached one is kept.
    pub fn host_tool(
        &self,
        name: &str,
        version: Option<&Version>,
        what: &str,
        pinned: &[Package],
    ) -> Result<Package> {
        let fits =
            |it: &Package| it.name == name && version.is_none_or(|version| version.covers(&it.version));
        let cached = || {
            self.cached(PackageSource::Conda, name)
                .into_iter()
                .flatten()
                .rev()
                .map(|it| it.package)
                .find(fits)
        };
        if let Some(package) = pinned.iter().find(|it| fits(it)).cloned().or_else(cached) {
            return Ok(package);
        }
        let releases = self.fitting_releases(PackageSource::Conda, name, |_| true)?;
        let newest = releases.iter().map(|release| &release.package).rfind(|it| fits(it));
        newest.cloned().ok_or_else(|| self.absent(what, name, &releases))
    }

    /// Its prefix, installing it if need be.
    pub fn host_tool_prefix(&self, package: &Package) -> Result<PathBuf> {
        self.entry(package, "install", |scratch| {
            let build = package.build.as_ref().map(|build| format!("={build}")).unwrap_or_default();
            let mut specs = vec![format!("{}={}{build}", package.name, package.version)];
            if !BUILD_TOOLS.contains(&&*package.name) {
                specs.push(format!("{}={SYSROOT}", for_this_processor("sysroot")));
            }
            let prefix = conda::solve(&specs, scratch)?;
            // A third of a compiler's prefix, which no compiler reads.
            let locales = format!("{}-conda-linux-gnu/sysroot/usr/lib64/locale", std::env::consts::ARCH);
            let _ = fs::remove_dir_all(prefix.join(locales));
            Ok((for_any_cuda(package), prefix))
        })
    }
}
