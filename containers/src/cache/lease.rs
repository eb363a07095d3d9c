//! Which entries are in use. A process holds a shared lock on each, which keeps eviction away and dates the last use.
//!
//! Processes with a bound take turns to add to the cache. One takes its turn before its first lease, so the one that
//! has the turn can wait for the others' entries without being waited for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fs, time::SystemTime};

use anyhow::Result;

use super::{Cache, LOCKS};
use crate::interrupt;
use crate::lock::{self, Lock, Mode};

/// Held by each process with no bound that waits for another's download.
const WAITING: &str = "waiting";

static LEASES: Mutex<BTreeMap<PathBuf, Lock>> = Mutex::new(BTreeMap::new());
static TURN: Mutex<Option<Lock>> = Mutex::new(None);
static TELL: OnceLock<fn(&str)> = OnceLock::new();

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn tell_of_wait() {
    TELL.get().inspect(|tell| tell("Waiting for another sweep to leave room in the cache"));
}

impl Cache {
    /// Has `tell` say so whenever this process waits for another.
    pub fn tell_waits_to(tell: fn(&str)) {
        let _ = TELL.set(tell);
    }

    /// This process will add nothing more for now.
    pub fn end_turn() {
        *locked(&TURN) = None;
    }

    /// This process is done with every folder that the cache gave it.
    pub fn release_all() {
        std::mem::take(&mut *locked(&LEASES)).values().for_each(Lock::touch);
        Self::end_turn();
    }

    fn lease_file(&self, name: &str) -> PathBuf {
        self.root.join(LOCKS).join(format!("{name}.used"))
    }

    /// A cache that cannot be written gives no lease, and may still be read.
    pub(super) fn lease(&self, name: &str) -> Result<()> {
        let file = self.lease_file(name);
        if self.is_only_read
            || self.is_leased_here(name)
            || fs::create_dir_all(self.root.join(LOCKS)).is_err()
        {
            return Ok(());
        }
        let is_first = locked(&LEASES).is_empty();
        if is_first {
            self.take_turn()?;
        }
        let Ok(lock) = lock::wait(&file, Mode::Shared, || ()) else { return interrupt::check() };
        lock.touch();
        locked(&LEASES).insert(file, lock);
        if is_first { self.keep_to_bound() } else { Ok(()) }
    }

    pub(super) fn take_turn(&self) -> Result<()> {
        let mut turn = locked(&TURN);
        if self.bound.is_some() && turn.is_none() {
            *turn = lock::wait(&self.root.join(LOCKS).join("turn"), Mode::Exclusive, tell_of_wait).ok();
        }
        interrupt::check()
    }

    /// Waits until nobody else is making this entry.
    pub(super) fn lock_to_fill(&self, name: &str) -> Result<Lock> {
        let (locks, mut _waiting) = (self.root.join(LOCKS), None);
        lock::wait(&locks.join(name), Mode::Exclusive, || {
            if self.bound.is_none() {
                _waiting = lock::wait(&locks.join(WAITING), Mode::Shared, || ()).ok();
            }
        })
    }

    /// A process with no bound takes no turn, so it may hold the very room that this one would wait for.
    pub(super) fn may_be_waited_for(&self) -> bool {
        matches!(lock::attempt(&self.root.join(LOCKS).join(WAITING), Mode::Exclusive), Ok(None))
    }

    pub(super) fn is_leased_here(&self, name: &str) -> bool {
        locked(&LEASES).contains_key(&self.lease_file(name))
    }

    /// Keeps everyone from using the entry, if nobody is.
    pub(super) fn seize(&self, name: &str) -> std::io::Result<Option<Lock>> {
        fs::create_dir_all(self.root.join(LOCKS))?;
        lock::attempt(&self.lease_file(name), Mode::Exclusive)
    }

    pub(super) fn last_use(&self, name: &str) -> Option<SystemTime> {
        self.lease_file(name).metadata().ok()?.modified().ok()
    }
}
