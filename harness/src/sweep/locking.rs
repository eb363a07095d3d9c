//! `--lock` and `--locked`: the same packages and images on every host and every night.

use std::{
    collections::BTreeMap,
    env::consts::ARCH,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use cusweep_containers::Image;
use cusweep_matrix::lock::{Fingerprint, LockFile, Locked, LockedImage, MAX_LOCK_BYTES};
use cusweep_matrix::{DriverSource, Plan, PlannedStack, Stack};
use cusweep_packages::Store;

use super::SweepArgs;
use crate::files::{Draft, folder_of, read_up_to};
use crate::output::{counted, listed, note};
use crate::{exit::refuse, run_folder::RunFolder};

const DEFAULT_NAME: &str = "cusweep.lock";
const TO_ADD: &str = "Sweep once with --lock and without --locked to add";

pub(super) struct Locking {
    /// `None` without either flag.
    path: Option<PathBuf>,
    file: LockFile,
    pub(super) is_strict: bool,
}

fn path(args: &SweepArgs) -> Option<PathBuf> {
    let matrix = args.matrix.as_ref().filter(|matrix| matrix.is_file());
    let default = || matrix.map_or(DEFAULT_NAME.into(), |matrix| matrix.with_file_name(DEFAULT_NAME));
    args.lock.clone().or_else(|| args.locked.then(default))
}

/// The lock file, if the sweep may use nothing else and the file can be read. `Locking::open` says why it cannot.
pub(super) fn strict_file(args: &SweepArgs) -> Option<LockFile> {
    read(&path(args).filter(|_| args.locked)?).ok()?
}

impl Locking {
    /// Refuses what it can before anything is written.
    pub(super) fn open(args: &SweepArgs, plan: &Plan) -> Result<Self> {
        let path = path(args);
        let mut file = LockFile::new(ARCH);
        if let Some(path) = &path {
            match read(path)? {
                Some(found) => file = found,
                None if args.locked => refuse!(
                    "--locked needs the lock file {0}, which does not exist. Sweep once with --lock {0} to write it",
                    path.display()
                ),
                None => {}
            }
            if args.locked {
                check_plan(path, &file, plan)?;
            } else if let Err(error) = Draft::of(path) {
                refuse!(
                    "cannot write the lock file {}: {error}. Check the path, or add --locked",
                    path.display()
                );
            }
        }
        Ok(Self { path, file, is_strict: args.locked })
    }

    /// Makes the lock file's packages the run's first choice.
    pub(super) fn bind(&self, plan: &Plan, folder: &RunFolder) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        for stack in &plan.stacks {
            let locked = self.file.stacks.get(&stack.id).map_or(&[][..], Vec::as_slice);
            for package in folder.pinned(&stack.id) {
                let is_displaced = self.is_strict || locked.iter().any(|it| it.takes_the_place_of(&package));
                if is_displaced && !locked.iter().any(|it| it.package == package) {
                    let (run, lock) = (folder.shown.display(), path.display());
                    refuse!(
                        "the run in {run} began with {package}, which is not what {lock} has. Use --fresh"
                    );
                }
            }
            folder.prefer(&stack.id, locked.iter().map(|it| it.package.clone()).collect());
        }
        Ok(())
    }

    pub(super) fn store(&self, offline: bool) -> Store {
        Store::open(offline).locked_to(&self.file, self.is_strict)
    }

    /// Adds the packages that the run has used and the file lacks.
    pub(super) fn save(&self, plan: &Plan, folder: &RunFolder) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !self.is_strict) else { return Ok(()) };
        self.keep(&plan.stacks, folder)?;
        if read(path)?.is_some_and(|file| file != self.file) {
            note(&format!("Wrote {}", path.display()));
        }
        Ok(())
    }

    /// The same for some of its `stacks`, and with no note.
    pub(super) fn keep<'a>(
        &self,
        stacks: impl IntoIterator<Item = &'a PlannedStack>,
        folder: &RunFolder,
    ) -> Result<()> {
        if self.path.is_none() || self.is_strict {
            return Ok(());
        }
        let (mut used, store) = (LockFile::new(ARCH), Store::only_read());
        let mut fingerprints = BTreeMap::new();
        for stack in stacks {
            let packages = folder.pinned(&stack.id).into_iter().filter_map(|package| {
                let known =
                    fingerprints.entry(package.clone()).or_insert_with(|| store.fingerprint(&package));
                Some(Locked { fingerprint: known.clone()?, package })
            });
            let packages: Vec<_> = packages.collect();
            if !packages.is_empty() || needs_entry(stack) {
                used.stacks.insert(stack.id.clone(), packages);
            }
        }
        self.add(|file| *file = used)
    }

    fn add(&self, fill: impl FnOnce(&mut LockFile)) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| !self.is_strict) else { return Ok(()) };
        let mut used = LockFile::new(ARCH);
        fill(&mut used);
        add(path, used).with_context(|| format!("cannot write the lock file {}", path.display()))
    }

    /// The image of this name, or the one that had the name when it was locked. `get` is given a name,
    /// and whether it may pull.
    pub(super) fn image(&self, name: &str, get: impl Fn(&str, bool) -> Result<Image>) -> Result<Image> {
        let Some(locked) = self.file.images.get(name) else {
            ensure!(!self.is_strict, "the lock file has no image {name}. {TO_ADD} it");
            let image = get(name, true)?;
            let used = LockedImage { id: image.id.clone(), digest: image.digests.first().cloned() };
            self.add(|file| file.images = [(name.into(), used)].into())?;
            return Ok(image);
        };
        let is_it = |image: &Image| {
            image.id == locked.id || locked.digest.iter().any(|it| image.digests.contains(it))
        };
        let named = get(name, locked.digest.is_none());
        let image = match &locked.digest {
            Some(digest) if !named.as_ref().is_ok_and(is_it) => {
                get(&format!("{}@{digest}", repository(name)), true)?
            }
            _ => named?,
        };
        ensure!(
            is_it(&image),
            "{name} is now {}, and the lock file has {}. Bring that image back, or write a new lock file",
            image.id,
            locked.id
        );
        Ok(image)
    }

    /// Installs the wheels of the check with this `label`. Those from an index are locked, and files are not.
    pub(super) fn wheels(
        &self,
        label: &str,
        install: impl FnOnce(&Fingerprint) -> Result<Fingerprint>,
    ) -> Result<()> {
        let locked = self.file.checks.get(label);
        ensure!(locked.is_some() || !self.is_strict, "the lock file has none of its wheels. {TO_ADD} them");
        let mut locked = locked.cloned().unwrap_or_default();
        let found = install(&locked)?;
        if !self.is_strict {
            locked.add(&found);
        }
        if let Some(difference) = locked.difference(&found) {
            bail!("{difference}. {TO_ADD} what is new, or write a new lock file");
        }
        self.add(|file| file.checks = [(label.into(), found)].into())
    }
}

/// Whether the stack is made of packages, whichever cases it has.
fn needs_entry(stack: &PlannedStack) -> bool {
    let is_fetched = matches!(stack.stack, Stack::Packages { .. } | Stack::Framework { .. });
    stack.skipped.is_none()
        && stack.stack.env().is_none()
        && (is_fetched || matches!(stack.driver, Some(DriverSource::Version(_))))
}

fn check_plan(path: &Path, file: &LockFile, plan: &Plan) -> Result<()> {
    let is_absent = |stack: &&PlannedStack| {
        matches!(&stack.stack, Stack::Image { image } if !file.images.contains_key(image))
            || needs_entry(stack) && !file.stacks.contains_key(&stack.id)
    };
    let absent: Vec<_> = plan.stacks.iter().filter(is_absent).map(|stack| &stack.id).collect();
    if !absent.is_empty() {
        refuse!("{} lacks {}. {TO_ADD} what is new", path.display(), listed(absent, 5));
    }
    let is_local = |stack: &&PlannedStack| {
        matches!(stack.stack.base(), Some(Stack::Dir { .. }))
            || stack.stack.env().is_some()
            || matches!(stack.driver, Some(DriverSource::Path(_)))
    };
    match plan.stacks.iter().filter(is_local).count() {
        0 => {}
        count => note(&format!(
            "note: no lock holds a folder, a .deb or an environment's packages, as in {} here",
            counted(count, "stack")
        )),
    }
    Ok(())
}

fn read(path: &Path) -> Result<Option<LockFile>> {
    match read_up_to(path, MAX_LOCK_BYTES as u64 + 1) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => refuse!("cannot read the lock file {}: {error}. Check the path", path.display()),
        Ok(bytes) => LockFile::parse(&bytes, ARCH).map(Some).with_context(|| path.display().to_string()),
    }
}

/// Shards may end at the same moment, so they take turns, and each reads the file anew.
fn add(path: &Path, used: LockFile) -> Result<()> {
    let real = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let turn = File::open(folder_of(real))?;
    // Some cluster file systems have no locks.
    let _ = turn.lock();
    let before = read(real)?;
    let mut file = before.clone().unwrap_or_else(|| LockFile::new(ARCH));
    file.add(used);
    if before.as_ref() != Some(&file) {
        Draft::of(real)?.commit(&file.to_json())?;
    }
    Ok(())
}

/// An image's name without its tag and digest.
fn repository(name: &str) -> &str {
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(repository, _)| repository)
}
