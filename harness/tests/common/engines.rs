//! The container engines, and a user who is not root.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::Ended;

pub(crate) const NOBODY: u32 = 65534;

pub(crate) fn docker_socket() -> String {
    std::env::var("DOCKER_HOST").unwrap_or("/var/run/docker.sock".into()).trim_start_matches("unix://").into()
}

/// The ids of the containers that Docker or Podman has for a run folder.
pub(crate) fn containers(engine: &str, folder: &Path) -> Vec<String> {
    let label = format!("label=cusweep.run={}", folder.display());
    let listed = Ended::of(Command::new(engine).args(["ps", "--all", "--quiet", "--filter", &label]));
    listed.exits(0).stdout.lines().map(String::from).collect()
}

/// An ordinary user's home. The build folder and the cache may be out of that user's reach.
pub(crate) struct Guest(pub(crate) TempDir);

impl Guest {
    pub(crate) fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        fs::set_permissions(&home, fs::Permissions::from_mode(0o777)).unwrap();
        Self(home)
    }

    pub(crate) fn copy(&self, file: &Path) -> PathBuf {
        let copy = self.0.path().join(file.file_name().unwrap());
        // By another process, since a file that this one has open for writing cannot be run.
        Ended::of(Command::new("cp").arg("-r").arg(file).arg(&copy)).exits(0);
        copy
    }

    /// Runs a copy of `program`, as `nobody` if this is root.
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(self.copy(program));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.0).env("HOME", self.0.path());
        command.env_remove("XDG_CACHE_HOME").env_remove("CUSWEEP_CACHE");
        command
    }
}
