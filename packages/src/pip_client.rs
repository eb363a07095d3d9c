//! Finds a pip, and starts every call of one.

use std::{path::Path, process::Command, sync::OnceLock};

use anyhow::{Context, Result, anyhow, ensure};

use crate::pip_settings::{PipSettings, without_settings};
use crate::uv;
use cusweep_containers::{child, retry::patiently};

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const INSTALLED: [&[&str]; 3] = [&[PYTHON, "-m", "pip"], &["pip3"], &["pip"]];
pub(crate) const DOWNLOAD_FAILED: &str = "check the network and the free disk space. pip said";
const UNATTENDED: [&str; 4] = ["--no-input", "--disable-pip-version-check", "--no-color", "--no-cache-dir"];

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    // `-m` would otherwise import from the current folder first.
    command.args(&words[1..]).env("PYTHONSAFEPATH", "1");
    command
}

fn installed() -> Option<&'static [&'static str]> {
    static FOUND: OnceLock<Option<&[&str]>> = OnceLock::new();
    let works =
        |words: &&[&str]| child::output(without_settings(&mut command(words)).arg("--version")).is_ok();
    *FOUND.get_or_init(|| INSTALLED.into_iter().find(works))
}

/// The installed pip, or else uv's.
fn users_pip() -> Command {
    installed().map_or_else(uv::pip, command)
}

fn users_settings() -> Result<&'static PipSettings> {
    static FOUND: OnceLock<Result<PipSettings, String>> = OnceLock::new();
    let read = || {
        if installed().is_some() {
            return PipSettings::read(users_pip());
        }
        ensure!(
            uv::is_installed(),
            "neither pip nor uv is installed, and CUDA 11.7 and later come as wheels. Install pip 21.2 or \
             later (python3-pip) or uv, or name an installed toolkit with --dir"
        );
        child::output_explained(without_settings(&mut uv::pip()).arg("--version"), uv::reason).context(
            "pip is not installed, and uv cannot fetch it. Install pip, or give uv a Python and an \
             index that has pip. uv said",
        )?;
        let mut settings = PipSettings::read(uv::pip())?;
        uv::sources()?.iter().for_each(|(name, value)| settings.set_fallback(name, value));
        Ok(settings)
    };
    FOUND
        .get_or_init(|| read().map_err(|error| format!("{error:#}")))
        .as_ref()
        .map_err(|error| anyhow!("{error}"))
}

/// Where the installed pip gets packages from, as its variables say it.
pub(crate) fn sources() -> Vec<(String, String)> {
    installed().and_then(|_| users_settings().ok()).map(|it| it.variables("install")).unwrap_or_default()
}

/// What `pip` prints. With `again`, a failure gets more tries.
pub(crate) fn run(pip: &mut Command, again: bool) -> Result<String> {
    if again { patiently(|| child::output(pip)) } else { child::output(pip) }
}

/// The user's pip, with its command `action`, such as `download`.
pub(crate) fn pip(action: &str) -> Result<Command> {
    let mut command = users_pip();
    users_settings()?.apply(command.arg(action).args(UNATTENDED), action);
    Ok(command)
}

/// `pip install` on the Python in `prefix`. Only a pip that runs on it resolves its requirements rightly.
pub(crate) fn pip_install(prefix: &Path, scratch: &Path, offline: bool) -> Result<Command> {
    let own = || {
        let mut command = Command::new(prefix.join("bin/python"));
        command.args(["-I", "-B", "-m", "pip"]);
        command
    };
    // uv would have to fetch its pip.
    let has_client = installed().is_some() || (!offline && uv::is_installed());
    let settings = if has_client { users_settings()?.clone() } else { PipSettings::read(own())? };
    let mut command = own();
    command.arg("install").args(UNATTENDED).args(["--no-compile", "--prefer-binary", "--progress-bar=off"]);
    settings.portable().apply(command.env("TMPDIR", scratch), "install");
    Ok(command)
}
