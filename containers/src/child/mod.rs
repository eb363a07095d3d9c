//! Child processes that do not outlive the sweep.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{
    cell::RefCell,
    io::{self, Read, Seek},
    process::{Command, ExitStatus},
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use itertools::Itertools;

#[cfg(unix)]
pub(crate) use self::unix::Child;
#[cfg(unix)]
pub use self::unix::limit_files;
#[cfg(windows)]
use self::windows::Child;
#[cfg(windows)]
pub use self::windows::limit_files;
use crate::{interrupt, redact::hosts_only};

/// Says how long a client may run before it is asked again, or why the client must end.
type Supervisor = Rc<dyn Fn() -> Result<Duration>>;

thread_local! {
    static SUPERVISOR: RefCell<Option<Supervisor>> = const { RefCell::new(None) };
}

/// The clients that this thread starts during `work` run only while `supervisor` lets them.
pub(crate) fn supervised<T>(supervisor: Supervisor, work: impl FnOnce() -> T) -> T {
    let outer = SUPERVISOR.replace(Some(supervisor));
    let result = work();
    SUPERVISOR.set(outer);
    result
}

/// Runs a client to its end and returns what it printed. A failure carries its last words.
pub fn output(command: &mut Command) -> Result<String> {
    output_explained(command, |_, _| None)
}

/// As [`output`], for a client whose last words are not its reason. `reason` is given its standard
/// output and its standard error, and picks the lines that are.
pub fn output_explained(command: &mut Command, reason: Reason) -> Result<String> {
    run(command, interrupt::pause, reason)
}

/// What it printed, or else all of its complaint, in which no address keeps more than its host.
pub fn attempt(command: &mut Command) -> Result<Result<String, String>> {
    let (status, stdout, stderr) = finish(command, interrupt::pause)?;
    Ok(if status.success() { Ok(stdout) } else { Err(hosts_only(&stderr).to_string()) })
}

type Reason = fn(&str, &str) -> Option<String>;

/// As [`output`], for what must be done even after Ctrl-C.
#[cfg(unix)]
pub(crate) fn clean_up(command: &mut Command) -> Result<String> {
    const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(60);
    let start = Instant::now();
    let pause = || {
        std::thread::sleep(interrupt::POLL);
        anyhow::ensure!(start.elapsed() < TIME_TO_CLEAN_UP, "it does not answer");
        Ok(())
    };
    run(command, pause, |_, _| None)
}

fn run(command: &mut Command, pause: impl Fn() -> Result<()>, reason: Reason) -> Result<String> {
    let (status, stdout, stderr) = finish(command, pause)?;
    if !status.success() {
        let said = reason(&stdout, &stderr).unwrap_or(if stderr.trim().is_empty() { stdout } else { stderr });
        bail!("{} ({status})", last_words(&said));
    }
    Ok(stdout)
}

fn finish(command: &mut Command, pause: impl Fn() -> Result<()>) -> Result<(ExitStatus, String, String)> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let supervisor = SUPERVISOR.with_borrow(Clone::clone);
    let next_check = || supervisor.as_ref().map(|it| it().map(|time| Instant::now() + time)).transpose();
    let mut due = next_check()?;
    let mut child = Child::spawn(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?))?;
    let status = loop {
        match child.status()? {
            Some(status) => break status,
            None if due.is_some_and(|due| due <= Instant::now()) => due = child.while_stopped(next_check)?,
            None => pause()?,
        }
    };
    let read = |mut file: std::fs::File| -> io::Result<String> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok((status, read(stdout)?, read(stderr)?))
}

/// They end up in records and reports, so no address keeps more than its host.
pub fn last_words(text: &str) -> String {
    let text = hosts_only(text);
    let telling = |line: &&str| !line.is_empty() && !line.contains("experimental command");
    let last = text.lines().map(str::trim).filter(telling).tail(3);
    last.map(|line| line.chars().take(400).collect::<String>()).join(" / ")
}
