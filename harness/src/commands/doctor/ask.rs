//! Short questions to the machine's own programs, any of which may be absent or hang.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{ffi::OsStr, path::PathBuf};

use cusweep_containers::interrupt;
use cusweep_matrix::Version;

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MOST_BYTES: u64 = 4 << 20;

/// Every program of this name on `PATH`, in order.
pub(super) fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    which::which_all(name.to_owned()).into_iter().flatten()
}

pub(super) fn first_version(text: &str) -> Option<Version> {
    text.split([' ', ',', '\n', ']']).filter(|word| word.contains('.')).find_map(|word| word.parse().ok())
}

/// What a program prints, or else its complaint.
pub(super) fn ask(program: impl AsRef<OsStr>, args: &[&str]) -> Result<String, String> {
    ask_within(TIME_LIMIT, Command::new(program).args(args))
}

pub(super) fn ask_within(limit: Duration, command: &mut Command) -> Result<String, String> {
    let mut run = || -> std::io::Result<_> {
        let temporary = || tempfile::tempfile().or_else(|_| tempfile::tempfile_in("/tmp"));
        let (stdout, stderr) = (temporary()?, temporary()?);
        command.env("LC_ALL", "C").env("PYTHONIOENCODING", "utf-8").stdin(Stdio::null());
        let mut child = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let start = Instant::now();
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if start.elapsed() > limit || interrupt::check().is_err() => {
                    child.kill().and_then(|()| child.wait())?;
                    return Ok(Err("it does not answer".into()));
                }
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        let (mut file, mut bytes) = (if status.success() { stdout } else { stderr }, Vec::new());
        file.rewind()?;
        file.take(MOST_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).trim().to_owned();
        Ok(if status.success() { Ok(text) } else { Err(text.chars().take(400).collect()) })
    };
    run().unwrap_or_else(|error| Err(error.to_string()))
}
