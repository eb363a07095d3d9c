//! The folder of unpacked packages. An entry appears whole, by a rename, or not at all.

mod bound;
mod lease;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, anyhow};
use cusweep_matrix::{InputError, Package, PackageSource};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::lock::{self, Lock, Mode};

const PACKAGES: &str = "packages";
const STAGING: &str = "staging";
const VERDICTS: &str = "verdicts";
const LOCKS: &str = "locks";
const IN_USE: &str = "in-use.lock";
/// uv's own cache. Unlike an entry, it grows.
const UV: &str = "wheel_uv-cache";
/// How the names of the environments that are linked into it begin.
const ENVIRONMENTS: &str = "wheel_environments-";
const RECEIPT: &str = "cusweep.json";

static IS_OFFLINE: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Clone)]
pub struct Cache {
    root: PathBuf,
    /// `CUSWEEP_CACHE_MAX`, in bytes.
    bound: Option<u64>,
    is_only_read: bool,
}

/// A package that a client offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub package: Package,
    /// conda's constraints on the CUDA version, such as `10.2.*`.
    pub cuda: Vec<String>,
}

/// What an entry holds, as written when it was unpacked.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cached {
    pub release: Release,
    pub bytes: u64,
}

impl Cache {
    /// Finds the cache without creating it.
    pub fn locate() -> Result<Self> {
        let root = match env::var_os("CUSWEEP_CACHE").filter(|path| !path.is_empty()) {
            Some(path) => std::path::absolute(path)?,
            None => dirs::cache_dir()
                .context("there is no home folder. Set CUSWEEP_CACHE to a folder")?
                .join("cusweep"),
        };
        let bound = Self::bound()?.filter(|_| !IS_OFFLINE.load(Ordering::Relaxed));
        Ok(Self { root, bound, is_only_read: false })
    }

    /// The most bytes that the user lets the cache hold.
    pub fn bound() -> Result<Option<u64>, InputError> {
        let typed = env::var_os("CUSWEEP_CACHE_MAX").unwrap_or_default();
        let parse = |typed| {
            Self::parse_size(typed).map_err(|error| InputError(format!("CUSWEEP_CACHE_MAX: {error}")))
        };
        Some(typed.to_string_lossy().trim()).filter(|typed| !typed.is_empty()).map(parse).transpose()
    }

    /// A number needs its unit, since 10 is seldom meant as bytes.
    pub fn parse_size(typed: &str) -> Result<u64, InputError> {
        let typed = typed.trim();
        let size = typed.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
        size.filter(|&bytes| bytes == 0 || typed.ends_with(char::is_alphabetic)).ok_or_else(|| {
            let typed = cusweep_matrix::input::quoted(typed);
            InputError(format!("{typed} is not a size. Write one with its unit, such as 10GiB or 500MB"))
        })
    }

    /// This process has no network, and could not get back what it evicted. So it keeps to no bound.
    pub fn go_offline() {
        IS_OFFLINE.store(true, Ordering::Relaxed);
    }

    /// For a look that leaves no trace.
    pub fn only_read(self) -> Self {
        Self { bound: None, is_only_read: true, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Keeps `clean` away. A cache that cannot be written needs no guard, and may still be read.
    pub fn hold(&self) -> Option<Lock> {
        (!self.is_only_read).then(|| fs::create_dir_all(&self.root).ok())??;
        lock::wait(&self.root.join(IN_USE), Mode::Shared, || ()).ok()
    }

    /// Every whole entry for this kind of processor.
    pub fn entries(&self) -> Vec<Cached> {
        self.entries_from("")
    }

    /// Checking an entry walks all its files, so those that cannot be of this package are left alone.
    pub fn entries_of(&self, source: PackageSource, name: &str) -> Vec<Cached> {
        self.entries_from(&plain(&format!("{source} {name} ")))
    }

    fn entries_from(&self, start: &str) -> Vec<Cached> {
        let folders = fs::read_dir(self.root.join(PACKAGES)).into_iter().flatten().flatten();
        let folders = folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(start));
        let ours = |folder: PathBuf| {
            receipt(&folder).filter(|cached| folder.ends_with(entry_name(&cached.release.package)))
        };
        let mut entries: Vec<_> = folders.filter_map(|folder| ours(folder.path())).collect();
        entries.sort_by(|a, b| a.release.package.cmp(&b.release.package));
        entries
    }

    pub fn find(&self, package: &Package) -> Option<PathBuf> {
        Some(self.root.join(PACKAGES).join(entry_name(package))).filter(|folder| receipt(folder).is_some())
    }

    /// The package's folder. If it is absent, `unpack` is given a scratch folder and answers with
    /// the folder in it that becomes the entry.
    pub fn get_or_insert(
        &self,
        package: &Package,
        unpack: impl FnOnce(&Path) -> Result<(Release, PathBuf)>,
    ) -> Result<PathBuf> {
        let fill = |scratch: &Path| {
            let (release, folder) = unpack(scratch)?;
            let receipt = serde_json::to_vec(&Cached { release, bytes: size(&folder) })?;
            fs::write(folder.join(RECEIPT), receipt).with_context(|| self.unwritable())?;
            Ok(folder)
        };
        self.insert(&entry_name(package), || self.find(package), fill)
    }

    /// The folder of an image that was pulled for an engine with no store of its own.
    pub fn find_image(&self, name: &str) -> Option<PathBuf> {
        self.lease(&image_entry(name)).ok()?;
        Some(self.root.join(PACKAGES).join(image_entry(name))).filter(|folder| folder.is_dir())
    }

    pub fn insert_image(&self, name: &str, pull: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<()> {
        self.insert(&image_entry(name), || self.find_image(name), pull).map(drop)
    }

    fn insert(
        &self,
        name: &str,
        find: impl Fn() -> Option<PathBuf>,
        fill: impl FnOnce(&Path) -> Result<PathBuf>,
    ) -> Result<PathBuf> {
        let unwritable = || self.unwritable();
        self.lease(name)?;
        if let Some(folder) = find() {
            return Ok(folder);
        }
        for part in [PACKAGES, STAGING, LOCKS] {
            fs::create_dir_all(self.root.join(part)).with_context(unwritable)?;
        }
        self.take_turn()?;
        let _lock = self.lock_to_fill(name)?;
        if let Some(folder) = find() {
            return Ok(folder);
        }
        // A killed download's client may still be writing, so each attempt has a folder of its own.
        let staging = self.root.join(STAGING).join(name);
        let _ = fs::remove_dir_all(&staging);
        fs::create_dir_all(&staging).with_context(unwritable)?;
        let scratch = tempfile::tempdir_in(&staging).with_context(unwritable)?;
        let entry = self.root.join(PACKAGES).join(name);
        let inserted = self.while_growing(|| fill(scratch.path())).and_then(|folder| {
            remove(&entry).and_then(|()| fs::rename(folder, &entry)).with_context(unwritable)
        });
        let _ = fs::remove_dir_all(&staging);
        inserted.map(|()| entry)
    }

    /// The folder for the compilers' verdicts under `scope`, if the cache can be written.
    pub fn verdicts(&self, scope: &str) -> Option<PathBuf> {
        let name = format!("compiled_{}", hex::encode(&Sha256::digest(scope)[..12]));
        self.lease(&name).ok()?;
        let folder = self.root.join(VERDICTS).join(name);
        fs::create_dir_all(&folder).ok()?;
        folder.canonicalize().ok()
    }

    /// uv's own cache, and a folder on the same disk that lasts for one command. uv links its files into that.
    pub fn for_environments(&self) -> Result<(PathBuf, tempfile::TempDir)> {
        self.leave_room_for_uv()?;
        self.lease(UV)?;
        let (own, staging) = (self.root.join(PACKAGES).join(UV), self.root.join(STAGING));
        let make = || -> io::Result<_> {
            [&own, &staging].into_iter().try_for_each(fs::create_dir_all)?;
            Ok((
                own.clone(),
                tempfile::Builder::new().prefix(ENVIRONMENTS).tempdir_in(staging.canonicalize()?)?,
            ))
        };
        make().with_context(|| self.unwritable())
    }

    fn unwritable(&self) -> String {
        format!("cannot write to the cache {}. Free some space, or set CUSWEEP_CACHE", self.root.display())
    }

    /// The bytes that a download of `package` has written so far.
    pub fn staged_bytes(&self, package: &Package) -> u64 {
        size(&self.root.join(STAGING).join(entry_name(package)))
    }

    /// The bytes of all that `clean` would remove.
    pub fn bytes(&self) -> u64 {
        self.own_folders().iter().map(|folder| size(folder)).sum()
    }

    /// Empties the cache, or answers `None` while a sweep is using it.
    pub fn clean(&self) -> Result<Option<u64>> {
        if !self.root.exists() {
            return Ok(Some(0));
        }
        let refusal = |error| anyhow!("cannot clean {}: {error}", self.root.display());
        let Some(_lock) = lock::attempt(&self.root.join(IN_USE), Mode::Exclusive).map_err(refusal)? else {
            return Ok(None);
        };
        let bytes = self.bytes();
        self.own_folders().iter().try_for_each(|folder| remove(folder)).map_err(refusal)?;
        Ok(Some(bytes))
    }

    /// CUSWEEP_CACHE may name a folder that holds other things, so only what shows itself to be ours counts.
    fn own_folders(&self) -> Vec<PathBuf> {
        let parts = [PACKAGES, STAGING, VERDICTS].map(|part| fs::read_dir(self.root.join(part)));
        let is_ours = |folder: &PathBuf| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_entry = ["wheel_", "conda_", "image_"].iter().any(|start| name.starts_with(start))
                && (folder.join(RECEIPT).exists() || self.root.join(LOCKS).join(&*name).exists());
            let has_verdicts = name.strip_prefix("compiled_").is_some_and(|it| hex::decode(it).is_ok());
            is_entry || has_verdicts || name == UV || name.starts_with(ENVIRONMENTS)
        };
        parts.into_iter().flatten().flatten().flatten().map(|entry| entry.path()).filter(is_ours).collect()
    }
}

/// One home folder may serve machines with different processors.
fn entry_name(package: &Package) -> String {
    plain(&format!("{} {package} {}", package.source, env::consts::ARCH))
}

/// Names that differ only in their punctuation are different images.
fn image_entry(name: &str) -> String {
    let short: String = name.chars().take(100).collect();
    plain(&format!("image {short} {} {}", hex::encode(&Sha256::digest(name)[..6]), env::consts::ARCH))
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c), "_")
}

/// An entry that has lost or gained bytes would give false verdicts, so it counts as absent.
fn receipt(folder: &Path) -> Option<Cached> {
    let cached: Cached = serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()?;
    (size(folder) == cached.bytes).then_some(cached)
}

fn size(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten();
    let counted = files.filter(|entry| entry.file_type().is_file() && entry.file_name() != RECEIPT);
    counted.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}

fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use cusweep_matrix::Version;

    use super::*;

    fn package() -> Package {
        Package {
            source: PackageSource::Wheel,
            name: "../x".into(),
            version: Version::new(&[1]),
            build: None,
        }
    }

    fn insert(cache: &Cache) -> PathBuf {
        let unpack = |scratch: &Path| {
            fs::create_dir(scratch.join("files"))?;
            fs::write(scratch.join("files/library"), "12345")?;
            Ok((Release { package: package(), cuda: Vec::new() }, scratch.join("files")))
        };
        cache.get_or_insert(&package(), unpack).unwrap()
    }

    #[test]
    fn a_failed_or_damaged_entry_is_absent_and_is_made_again() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().into(), bound: None, is_only_read: false };
        assert!(cache.get_or_insert(&package(), |_| Err(anyhow!("no network"))).is_err());
        assert!(cache.entries().is_empty());

        let folder = insert(&cache);
        assert_eq!(folder.parent().unwrap(), root.path().join(PACKAGES));
        fs::remove_file(folder.join("library")).unwrap();
        assert_eq!(cache.find(&package()), None);
        assert!(insert(&cache).join("library").exists());
    }

    #[test]
    fn cleaning_waits_for_sweeps_and_spares_other_files() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache { root: root.path().into(), bound: None, is_only_read: false };
        insert(&cache);
        let foreign =
            ["packages/mine", "packages/image_utils", "staging/conda_recipes", "verdicts/compiled_notes"];
        let foreign = foreign.map(|name| root.path().join(name));
        foreign.iter().try_for_each(fs::create_dir_all).unwrap();

        let held = cache.hold();
        assert_eq!(cache.clean().unwrap(), None);
        drop(held);
        assert_eq!(cache.clean().unwrap(), Some(5));
        assert!(cache.entries().is_empty() && foreign.iter().all(|folder| folder.exists()));
    }
}
