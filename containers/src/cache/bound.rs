//! Keeping the cache under a size. Whoever writes to it is first promised the room, which is made by evicting
//! the entries that have gone unused for longest.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::{Duration, SystemTime};
use std::{fs, rc::Rc};

use anyhow::{Result, bail};
use bytesize::ByteSize;
use walkdir::WalkDir;

use super::lease::{locked, tell_of_wait};
use super::{Cache, ENVIRONMENTS, PACKAGES, STAGING, UV, remove};
use crate::{child, interrupt};

const MIB: u64 = 1 << 20;
/// A file or a folder takes whole blocks.
const BLOCK: u64 = 4096;
/// The room that is kept ahead of a client whose needs are not known: the least, and what is worth evicting for.
const HEADROOM: (u64, u64) = (64 * MIB, 256 * MIB);
/// No client is expected to write more bytes in a second.
const FASTEST: f64 = 4e9;

enum Promise {
    /// This folder will come to no more.
    Total(PathBuf, u64),
    /// A client will write no more before it is next stopped.
    More(u64),
}

struct Accounts {
    promises: Vec<(ThreadId, Promise)>,
    /// Entries do not change, so each is measured once.
    sizes: BTreeMap<PathBuf, u64>,
}

static ACCOUNTS: Mutex<Accounts> = Mutex::new(Accounts { promises: Vec::new(), sizes: BTreeMap::new() });

/// A folder of the cache.
struct Part {
    /// That of the lease which protects it.
    name: String,
    folder: PathBuf,
    bytes: u64,
}

/// What is left after an eviction.
struct Left {
    bytes: u64,
    /// How much of that other processes are using.
    of_others: u64,
}

impl Cache {
    /// What files of these lengths take on disk.
    pub fn blocks(lengths: impl Iterator<Item = u64>) -> u64 {
        lengths.map(|length| length.div_ceil(BLOCK).saturating_mul(BLOCK)).fold(0, u64::saturating_add)
    }

    /// How much of `bound` packages may take. The rest is for compilers' verdicts and for locks.
    pub fn room_in(bound: u64) -> u64 {
        bound.saturating_sub(8 * MIB + bound / 100)
    }

    /// Lets an entry's `scratch` folder grow to `least` bytes or more, and evicts for up to `wanted`. Gives the
    /// limit, which the caller must keep to, or nothing where there is none.
    pub fn reserve(&self, scratch: &Path, least: u64, wanted: u64) -> Result<Option<u64>> {
        if self.bound.is_none() || !scratch.starts_with(&self.root) {
            return Ok(None);
        }
        let held = on_disk(scratch, &mut HashSet::new());
        let more = (least.saturating_sub(held), wanted.saturating_sub(held));
        let granted = self.promise(more, |granted| Promise::Total(scratch.into(), held + granted))?;
        Ok(Some(held + granted))
    }

    /// During `work`, a client that this thread starts is stopped from time to time, and room is made ahead of it.
    pub fn while_growing<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.bound.is_none() {
            return work();
        }
        let (cache, thread) = (self.clone(), thread::current().id());
        let supervisor = move || {
            let is_reserved =
                |(owner, promise): &(_, Promise)| *owner == thread && matches!(promise, Promise::Total(..));
            if locked(&ACCOUNTS).promises.iter().any(is_reserved) {
                return Ok(Duration::from_secs(3600));
            }
            let granted = cache.promise(HEADROOM, Promise::More)?;
            Ok(Duration::from_secs_f64((granted as f64 / FASTEST).min(1.0)))
        };
        let result = child::supervised(Rc::new(supervisor), work);
        locked(&ACCOUNTS).promises.retain(|(owner, _)| *owner != thread);
        result
    }

    /// Evicts down to `bytes`, as far as entries in use allow. Gives what was freed and what is left.
    pub fn trim(&self, bytes: u64) -> (u64, u64) {
        let parts = self.parts(&mut locked(&ACCOUNTS));
        let before: u64 = parts.iter().map(|part| part.bytes).sum();
        let left = self.evict(parts, bytes).bytes;
        (before - left, left)
    }

    /// The bound may be lower than it was when the cache was filled.
    pub(super) fn keep_to_bound(&self) -> Result<()> {
        self.bound.inspect(|&bound| _ = self.trim(Self::room_in(bound)));
        interrupt::check()
    }

    /// uv's cache can only go whole, and not once it is in use. So a large one goes before the next environment.
    pub(super) fn leave_room_for_uv(&self) -> Result<()> {
        let Some(bound) = self.bound.filter(|_| !self.is_leased_here(UV)) else { return Ok(()) };
        self.take_turn()?;
        let mut parts = self.parts(&mut locked(&ACCOUNTS));
        parts.retain(|part| part.name == UV);
        if parts.iter().map(|part| part.bytes).sum::<u64>() > bound / 4 {
            self.evict(parts, 0);
        }
        Ok(())
    }

    /// Replaces this thread's promise, and gives the further bytes that it is for.
    fn promise(&self, (least, wanted): (u64, u64), kind: impl FnOnce(u64) -> Promise) -> Result<u64> {
        let (bound, thread) = (self.bound.unwrap_or(u64::MAX), thread::current().id());
        self.take_turn()?;
        let mut accounts = locked(&ACCOUNTS);
        accounts.promises.retain(|(owner, _)| *owner != thread);
        let mut has_waited = false;
        loop {
            // Before the parts are measured, so that what is written in between counts twice rather than never.
            let owed = accounts.promises.iter().map(|(_, promise)| match promise {
                Promise::Total(folder, bytes) => bytes.saturating_sub(on_disk(folder, &mut HashSet::new())),
                Promise::More(bytes) => *bytes,
            });
            let room = Self::room_in(bound).saturating_sub(owed.sum());
            let left = self.evict(self.parts(&mut accounts), room.saturating_sub(wanted));
            let free = room.saturating_sub(left.bytes);
            if free >= least {
                // Other threads may want room too.
                let granted = wanted.min(free).max(free / 16);
                accounts.promises.push((thread, kind(granted)));
                return Ok(granted);
            }
            if room.saturating_sub(left.bytes - left.of_others) < least {
                let [bound, needed] =
                    [bound, (bound - room + left.bytes - left.of_others).saturating_add(least)];
                bail!(
                    "CUSWEEP_CACHE_MAX is {}, and this stack needs {} or more. Raise it",
                    ByteSize(bound),
                    ByteSize(needed)
                );
            }
            if self.may_be_waited_for() {
                bail!("a sweep with no bound is using the room. Give it the same CUSWEEP_CACHE_MAX");
            }
            if !std::mem::replace(&mut has_waited, true) {
                tell_of_wait();
            }
            (0..20).try_for_each(|_| interrupt::pause())?;
        }
    }

    /// In the order of eviction.
    fn parts(&self, accounts: &mut Accounts) -> Vec<Part> {
        let mut seen = HashSet::new();
        let mut parts = Vec::from_iter(self.own_folders().into_iter().map(|folder| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let name = if name.starts_with(ENVIRONMENTS) { UV.into() } else { name };
            let bytes = match name != UV && folder.starts_with(self.root.join(PACKAGES)) {
                true => *accounts.sizes.entry(folder.clone()).or_insert_with(|| on_disk(&folder, &mut seen)),
                false => on_disk(&folder, &mut seen),
            };
            Part { name, folder, bytes }
        }));
        // What a killed download left is of no use to anyone.
        let last_use = |part: &Part| -> Option<SystemTime> {
            let made = || part.folder.metadata().ok()?.modified().ok();
            self.last_use(&part.name)
                .or_else(made)
                .filter(|_| !part.folder.starts_with(self.root.join(STAGING)))
        };
        parts.sort_by_cached_key(last_use);
        parts
    }

    fn evict(&self, parts: Vec<Part>, most: u64) -> Left {
        let mut left = Left { bytes: parts.iter().map(|part| part.bytes).sum(), of_others: 0 };
        for part in parts.iter().filter(|part| !self.is_leased_here(&part.name)) {
            if left.bytes <= most {
                break;
            }
            match self.seize(&part.name) {
                Ok(None) => left.of_others += part.bytes,
                Ok(Some(_lock)) if self.discard(part).is_ok() => left.bytes -= part.bytes,
                // It may be another user's.
                _ => {}
            }
        }
        left
    }

    /// The folder first leaves its place, so that a kill leaves no half of an entry.
    fn discard(&self, part: &Part) -> std::io::Result<()> {
        let aside = self.root.join(STAGING).join(part.folder.file_name().unwrap_or_default());
        if aside != part.folder {
            fs::create_dir_all(self.root.join(STAGING))?;
            remove(&aside)?;
            fs::rename(&part.folder, &aside)?;
        }
        remove(&aside)
    }
}

/// A file with several names counts once among all the folders that share `seen`.
fn on_disk(folder: &Path, seen: &mut HashSet<u64>) -> u64 {
    let all = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    Cache::blocks(all.filter(|file| inode(file).is_none_or(|it| seen.insert(it))).map(|file| file.len()))
}

#[cfg(unix)]
fn inode(file: &fs::Metadata) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    (file.is_file() && file.nlink() > 1).then(|| file.ino())
}

#[cfg(windows)]
fn inode(_: &fs::Metadata) -> Option<u64> {
    None
}
