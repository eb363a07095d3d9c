//! The files that `scripts/release.py` has left in `dist/`, used as they would be after a download.

mod arm;
mod linux;
mod windows;

use std::{fs, path::Path, path::PathBuf, process::Command};

use crate::common::packages::released;
use crate::common::{Ended, mirror::sha256};

/// Checks the archive of `platform` against its checksum, unpacks it into `folder`, and gives its program.
fn unpacked(platform: &str, folder: &Path) -> PathBuf {
    let is_zip = platform.starts_with("windows");
    let archive = released(&format!("{platform}.{}", if is_zip { "zip" } else { "tar.gz" })).unwrap();
    let line =
        format!("{}  {}\n", sha256(&fs::read(&archive).unwrap()), archive.file_name().unwrap().display());
    assert!(fs::read_to_string(archive.with_file_name("SHA256SUMS")).unwrap().contains(&line));
    let module = if is_zip { "zipfile" } else { "tarfile" };
    Ended::of(Command::new("python3").args(["-m", module, "-e"]).arg(archive).arg(folder)).exits(0);
    let name = if is_zip { "cusweep.exe" } else { "cusweep" };
    folder.join(format!("cusweep-{}-{platform}/{name}", env!("CARGO_PKG_VERSION")))
}
