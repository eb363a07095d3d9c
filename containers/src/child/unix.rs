//! A child in a process group of its own.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Resource, Rlimit, Signal};
use rustix::process::{getrlimit, kill_process_group, set_parent_process_death_signal, setrlimit};

/// A process stuck in the GPU's driver may not die at all.
const TIME_TO_DIE: Duration = Duration::from_secs(10);

/// Kills its whole process group when dropped.
pub(crate) struct Child {
    process: std::process::Child,
    /// Leads the group, and kills it when its input closes.
    guard: Option<std::process::Child>,
}

impl Child {
    /// The child also dies with the thread that calls this, even when the sweep is killed outright.
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        Ok(Self { process: start(command, 0)?, guard: None })
    }

    /// Here the child's descendants die with the sweep too. So does a child that loses the
    /// kernel's signal on its way into a container, as Apptainer does.
    pub(crate) fn spawn_guarded(command: &mut Command) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", "read line; kill -s KILL 0"]).env_clear().process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let Ok(mut guard) = guard.spawn() else { return Self::spawn(command) };
        match start(command, Pid::from_child(&guard).as_raw_nonzero().get()) {
            Ok(process) => Ok(Self { process, guard: Some(guard) }),
            Err(error) => guard.wait().and(Err(error)),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.try_wait()
    }

    /// Keeps a child from `spawn`, which has not been reaped, from running during `work`.
    pub(super) fn while_stopped<T>(&self, work: impl FnOnce() -> T) -> T {
        let signal = |signal| _ = kill_process_group(Pid::from_child(&self.process), signal);
        signal(Signal::STOP);
        let result = work();
        signal(Signal::CONT);
        result
    }
}

fn start(command: &mut Command, group: i32) -> io::Result<std::process::Child> {
    // Outside the sweep's group it misses the terminal's Ctrl-C, which would look like a crash.
    command.stdin(Stdio::null()).process_group(group);
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    command.spawn()
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(guard) = &mut self.guard {
            let _ = kill_process_group(Pid::from_child(guard), Signal::KILL);
            let _ = guard.wait();
        }
        // Once the child is reaped, its id may be someone else's.
        if matches!(self.status(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        let start = Instant::now();
        while matches!(self.status(), Ok(None)) && start.elapsed() < TIME_TO_DIE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Has the kernel fail any write of the command's that would make a file longer than `bytes`.
pub fn limit_files(command: &mut Command, bytes: u64) {
    let usual = getrlimit(Resource::Fsize);
    let limit = Rlimit { current: Some(usual.current.unwrap_or(bytes).min(bytes)), ..usual };
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Fsize, limit)?)) };
}
