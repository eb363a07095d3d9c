//! What a test may declare that it needs. Beyond these, it may count only on a plain Linux that links Rust:
//! `cc`, `sh`, `ldd`, `sed`, `grep`, `find` and the core utilities.

use std::process::Command;

use cusweep_test_runner::{
    Need,
    Tier::{Full, Quick, Standard},
    succeeds,
};

use crate::common::debian::{DRIVER_418, fetch_debian_driver};
use crate::common::packages::released;

pub(crate) static BASH: Need = Need::new("bash", Quick, || succeeds("bash --version"));
pub(crate) static BINUTILS: Need =
    Need::new("binutils", Quick, || succeeds("readelf --version") && succeeds("strip --version"));
pub(crate) static GIT: Need = Need::new("git", Quick, || succeeds("git --version"));
pub(crate) static GXX: Need = Need::new("g++ 12 or later", Quick, || {
    let said = Command::new("g++").arg("-dumpversion").output();
    said.is_ok_and(|said| {
        String::from_utf8_lossy(&said.stdout).trim().split('.').next().and_then(|major| major.parse().ok())
            >= Some(12)
    })
});
pub(crate) static OPENSSL: Need = Need::new("openssl", Quick, || succeeds("openssl version"));
pub(crate) static PIP: Need = Need::new("pip", Quick, || succeeds("python3 -m pip --version"));
pub(crate) static PYTHON: Need =
    Need::new("Python 3.9 or later", Quick, || succeeds("python3 -c str.removesuffix"));
pub(crate) static SHELLCHECK: Need = Need::new("shellcheck", Quick, || succeeds("shellcheck --version"));
pub(crate) static VENV: Need =
    Need::new("Python's ensurepip", Quick, || succeeds("python3 -m ensurepip --version"));

pub(crate) static WHEELS: Need = Need::new("pip's index", Standard, || {
    succeeds("python3 -m pip --retries 1 --timeout 30 index versions cuda-toolkit")
});
pub(crate) static CONDA: Need = Need::new("micromamba and conda-forge", Standard, || {
    succeeds("micromamba search -c conda-forge --override-channels cudatoolkit")
});
pub(crate) static DEBIAN: Need = Need::new("apt and a Debian mirror", Standard, || {
    succeeds("dpkg-deb --version") && fetch_debian_driver(DRIVER_418).is_ok()
});
/// For a test whose own packages come to a gigabyte or more.
pub(crate) static LARGE: Need = Need::new("large downloads", Full, || true);

// The files of `scripts/release.py`.
pub(crate) static LINUX_RELEASE: Need =
    Need::new("dist/ for linux-x86_64", Full, || released("linux-x86_64.tar.gz").is_some());
pub(crate) static ARM_RELEASE: Need =
    Need::new("dist/ for linux-aarch64", Full, || released("linux-aarch64.tar.gz").is_some());
pub(crate) static WINDOWS_RELEASE: Need =
    Need::new("dist/ for windows-x86_64", Full, || released("windows-x86_64.zip").is_some());
pub(crate) static WINE: Need = Need::new("wine", Full, || succeeds("wine --version"));
/// A namespace has had a table of interpreters of its own since Linux 6.7.
pub(crate) static QEMU: Need = Need::new("qemu-user, and binfmt_misc in a namespace", Full, || {
    succeeds("qemu-aarch64 --version")
        && succeeds("unshare -Urm mount -t binfmt_misc none /proc/sys/fs/binfmt_misc")
});

/// In a container, root may lack the right to mount.
pub(crate) static ROOT: Need = Need::new("root, with the right to mount", Standard, || {
    rustix::process::geteuid().is_root() && succeeds("unshare --mount --net --uts --pid --fork true")
});
pub(crate) static SLURM: Need = Need::new("Slurm's daemons and client, and munge", Standard, || {
    which::which("sbatch").is_ok() && ["slurmctld -V", "slurmd -V", "munged -V"].into_iter().all(succeeds)
});

// An engine's name is the one that `--engine` takes.
static PROCESS: Need = Need::new("process", Quick, || true);
pub(crate) static DOCKER: Need = Need::new("docker", Standard, || succeeds("docker info"));
pub(crate) static PODMAN: Need = Need::new("podman", Standard, || succeeds("podman ps"));
pub(crate) static APPTAINER: Need = Need::new("apptainer", Standard, || succeeds("apptainer --version"));

pub(crate) static ENGINES: [&Need; 4] = [&PROCESS, &DOCKER, &PODMAN, &APPTAINER];
pub(crate) static CONTAINER_ENGINES: [&Need; 3] = [&DOCKER, &PODMAN, &APPTAINER];
pub(crate) static PROCESS_AND_DOCKER: [&Need; 2] = [&PROCESS, &DOCKER];
