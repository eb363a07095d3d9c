//! From the versions that a user names to unpacked packages.
//!
//! Nothing here loads an NVIDIA library, knows about cases or names a package host: downloads go
//! through the user's own pip, uv, conda client or apt, or to an address that uv gave.
//!
//! This crate is internal. Scripts rely on the `cusweep` command and the files that it writes.

mod choose;
mod conda;
mod conda_failure;
mod constraint;
#[cfg(unix)]
mod debian;
mod dockerfile;
mod environment;
mod framework;
mod host_tools;
mod listing;
mod loan;
mod locked;
mod nvcc;
mod pip;
mod pip_client;
mod pip_settings;
mod prefix;
mod python;
pub mod requirements;
mod resolve;
mod size;
mod toolkit;
#[cfg(unix)]
mod toolkit_folder;
mod uv;
mod wheel;

use std::{
    collections::BTreeMap,
    fmt::Display,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use anyhow::{Context, Result, anyhow};
use cusweep_matrix::{Package, PackageSource, sha256_of};

pub use self::choose::wheel_name;
pub use self::nvcc::{LINK_TIME_OPTIMISER, nvcc_package};
#[cfg(unix)]
pub use self::{
    debian::{debian_driver, unpack_driver},
    toolkit_folder::link_toolkit,
};
pub use self::{environment::Environment, framework::Choice, listing::Listing, resolve::Role};
pub use self::{prefix::Prefix, size::PackageSize};
use cusweep_containers::{Cache, Release, lock::Lock};

/// In a cache entry, the SHA-256 of the archive that it was unpacked from.
const ARCHIVE_HASH: &str = "cusweep.sha256";

/// How long a client may wait for the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Patience {
    /// As the user has configured it.
    Full,
    /// For what a sweep can do without.
    Brief,
}

/// A release and, for conda, its address. That may hold credentials, so it is never stored.
type Offer = (Release, Option<String>);
type Answer = Arc<OnceLock<Result<Vec<Offer>, String>>>;

/// Only conda's packages name the CUDA versions that they fit.
fn for_any_cuda(package: &Package) -> Release {
    Release { package: package.clone(), cuda: Vec::new() }
}

fn not_cached(what: impl Display, instead: &str) -> anyhow::Error {
    anyhow!("{what} is not in the cache{instead}. Run once without --offline")
}

/// The package clients in front of the cache. Each client is asked about a name only once.
pub struct Store {
    cache: Result<Cache, String>,
    offline: bool,
    expected: locked::Expected,
    answers: Mutex<BTreeMap<(PackageSource, String, Patience), Answer>>,
    _in_use: Option<Lock>,
}

impl Store {
    /// Where the probe `program` keeps compilers' verdicts in `image`. Another build of it may judge
    /// differently, so each has its own.
    pub fn verdicts(&self, program: &Path, image: Option<&str>) -> Option<PathBuf> {
        static BUILD: OnceLock<Option<String>> = OnceLock::new();
        let build = BUILD.get_or_init(|| sha256_of(std::fs::File::open(program).ok()?).ok()).as_ref()?;
        self.cache().ok()?.verdicts(&format!("{build} {}", image.unwrap_or_default()))
    }

    /// A cache that cannot be used fails only the stacks that need a package.
    pub fn open(offline: bool) -> Self {
        if offline {
            Cache::go_offline();
        }
        Self::on(Cache::locate(), offline)
    }

    /// One that only tells what the cache has.
    pub fn only_read() -> Self {
        Self::on(Cache::locate().map(Cache::only_read), true)
    }

    fn on(cache: Result<Cache>, offline: bool) -> Self {
        let cache = cache.map_err(|error| format!("{error:#}"));
        let _in_use = cache.as_ref().ok().and_then(Cache::hold);
        Self { cache, offline, expected: locked::Expected::default(), answers: Mutex::default(), _in_use }
    }

    fn cache(&self) -> Result<&Cache> {
        self.cache.as_ref().map_err(|error| anyhow!("{error}"))
    }

    pub fn has(&self, package: &Package) -> bool {
        self.cache().is_ok_and(|cache| cache.find(package).is_some())
    }

    /// The bytes that a fetch in progress has written so far.
    pub fn staged_bytes(&self, package: &Package) -> u64 {
        self.cache().map_or(0, |cache| cache.staged_bytes(package))
    }

    /// The folder that holds the package's files, downloading it if need be.
    pub fn fetch(&self, package: &Package) -> Result<PathBuf> {
        self.entry(package, "fetch", |scratch| self.download(package, scratch))
    }

    fn download(&self, package: &Package, scratch: &Path) -> Result<(Release, PathBuf)> {
        if package.source == PackageSource::Wheel {
            return Ok((for_any_cuda(package), pip::unpack(package, scratch, self.cache()?)?));
        }
        let offers = self.offers(PackageSource::Conda, &package.name, Patience::Full)?;
        let offer = offers.into_iter().find(|(release, _)| release.package == *package);
        let (release, url) = offer
            .and_then(|(release, url)| Some((release, url?)))
            .context("conda-forge no longer has it. Use --fresh to choose again")?;
        Ok((release, conda::unpack(&url, scratch)?))
    }

    /// The releases of `name`, oldest first. Offline, these are the cached ones.
    fn releases(&self, source: PackageSource, name: &str, patience: Patience) -> Result<Vec<Release>> {
        self.expected.may_choose(name)?;
        if self.offline {
            return self.cached(source, name);
        }
        Ok(self.offers(source, name, patience)?.into_iter().map(|(release, _)| release).collect())
    }

    fn cached(&self, source: PackageSource, name: &str) -> Result<Vec<Release>> {
        let releases = self.cache()?.entries_of(source, name).into_iter().map(|cached| cached.release);
        Ok(releases
            .filter(|release| release.package.source == source && release.package.name == name)
            .filter(|release| self.expected.allows(&release.package))
            .collect())
    }

    fn offers(&self, source: PackageSource, name: &str, patience: Patience) -> Result<Vec<Offer>> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = Arc::clone(answers.entry((source, name.to_owned(), patience)).or_default());
        drop(answers);
        let ask = || match source {
            PackageSource::Wheel => pip::releases(name, patience),
            PackageSource::Conda => conda::releases(name),
        };
        answer
            .get_or_init(|| ask().map_err(|error| format!("{error:#}")))
            .clone()
            .map_err(|error| anyhow!(error))
    }
}
