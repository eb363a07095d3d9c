//! Locks between sweeps. The kernel releases them when a process dies, so none goes stale.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

use anyhow::{Context, Result};

use crate::{files, interrupt};

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock {
    file: File,
}

impl Lock {
    /// Dates the lock's file to now, if it is this user's.
    pub(crate) fn touch(&self) {
        let _ = self.file.set_modified(std::time::SystemTime::now());
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Mode {
    Shared,
    Exclusive,
}

/// Takes the lock, or answers `None` if someone else has it.
pub fn attempt(path: &Path, mode: Mode) -> io::Result<Option<Lock>> {
    // The file may be another user's, in a shared folder.
    let options = files::wary();
    let writable = options.clone().write(true).create(true).truncate(false).open(path);
    let file = writable.or_else(|error| options.open(path).map_err(|_| error))?;
    let taken = match mode {
        Mode::Shared => file.try_lock_shared(),
        Mode::Exclusive => file.try_lock(),
    };
    match taken {
        Err(TryLockError::WouldBlock) => Ok(None),
        // Some cluster file systems have no locks. Work goes on there, unguarded.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(Lock { file })),
    }
}

/// Waits for the lock, calling `on_wait` once if someone else has it.
pub fn wait(path: &Path, mode: Mode, on_wait: impl FnOnce()) -> Result<Lock> {
    let mut on_wait = Some(on_wait);
    loop {
        if let Some(lock) = attempt(path, mode).with_context(|| format!("cannot lock {}", path.display()))? {
            return Ok(lock);
        }
        if let Some(on_wait) = on_wait.take() {
            on_wait();
        }
        interrupt::pause()?;
    }
}
