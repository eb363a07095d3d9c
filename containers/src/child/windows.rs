//! A child that is killed when dropped. It shares the console, so Ctrl-C reaches its descendants too.

use std::{
    io,
    process::{Command, ExitStatus, Stdio},
};

pub(super) struct Child(std::process::Child);

impl Child {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        command.stdin(Stdio::null()).spawn().map(Self)
    }

    pub(super) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// Windows has no signal that stops a process, so the child runs on.
    pub(super) fn while_stopped<T>(&self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Windows has no such limit.
pub fn limit_files(_: &mut Command, _: u64) {}
