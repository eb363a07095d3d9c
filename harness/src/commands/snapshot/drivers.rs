//! The drivers, and the sweeps that set them against a toolkit.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};
use cusweep_compat::snapshot::DriverReading;
use cusweep_matrix::{Record, Status, Version};
use cusweep_packages::{Store, debian_driver, unpack_driver};

use super::steps::Steps;

/// The branches before conda-forge's, by Debian's release and package.
const DEBIAN: [(u32, &str, &str); 7] = [
    (390, "bullseye", "libnvidia-legacy-390xx-cuda1"),
    (418, "bullseye", "libnvidia-tesla-418-cuda1"),
    (450, "bullseye", "libnvidia-tesla-450-cuda1"),
    (470, "bookworm", "libnvidia-tesla-470-cuda1"),
    (525, "bookworm", "libnvidia-tesla-cuda1"),
    (535, "bookworm", "libcuda1"),
    (550, "trixie", "libcuda1"),
];

/// A folder for each driver. They stay in the work folder, since every toolkit needs them.
pub(super) fn fetch(steps: &Steps<'_>, store: &Store) -> Vec<String> {
    let keep = |branch: String, unpack: &dyn Fn(&Path) -> Result<()>| {
        let (name, folder) = (format!("driver-{branch}"), steps.folder.join(format!("driver-{branch}")));
        steps.run(&name, |scratch| {
            let _ = fs::remove_dir_all(&folder);
            unpack(scratch)?;
            Ok(fs::rename(scratch, &folder)?)
        })?;
        Some(folder.to_string_lossy().into_owned())
    };
    let mut folders = Vec::new();
    for (branch, release, name) in DEBIAN {
        let unpack = |into: &Path| unpack_driver(&debian_driver(release, name, &steps.folder)?, into);
        folders.extend(keep(branch.to_string(), &unpack));
    }
    let branches = steps.wants("driver").then(|| steps.or_missing("driver", store.driver_branches()));
    for branch in branches.flatten().unwrap_or_default() {
        let unpack = |into: &Path| {
            let files = store.borrow(&store.driver(&branch)?, into)?;
            if !files.starts_with(into) {
                // The cache's copy may be cleaned away before the run resumes.
                for file in cusweep_kernels::find_driver(&files).map_err(anyhow::Error::msg)?.layout.values()
                {
                    fs::copy(file, into.join(file.file_name().unwrap_or_default()))?;
                }
            }
            Ok(())
        };
        folders.extend(keep(branch.to_string(), &unpack));
    }
    folders
}

/// The records of a sweep in which every cell got a verdict or a skip.
pub(super) fn sweep(scratch: &Path, args: &[&str]) -> Result<Vec<Record>> {
    let out = tempfile::tempdir_in(scratch)?.keep().join("run");
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["sweep", "--engine", "process", "--device", "none", "--out"]).arg(&out).args(args);
    let ended = command.stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&ended.stderr);
    let text = fs::read_to_string(out.join("records.jsonl")).with_context(|| said.trim().to_owned())?;
    let records = text.lines().map(serde_json::from_str).collect::<Result<Vec<Record>, _>>()?;
    if let Some(record) = records.iter().find(|record| record.outcome.status() == Status::Error) {
        bail!("{}: {}", record.case, record.outcome.message.as_deref().unwrap_or_default());
    }
    if !out.join("report.html").exists() {
        bail!("the sweep ended early ({}): {}", ended.status, said.trim());
    }
    Ok(records)
}

/// What each driver says of the toolkit `cuda` in `dirs`.
pub(super) fn judge(
    cuda: &Version,
    dirs: &str,
    folders: &[String],
    scratch: &Path,
) -> Result<Vec<DriverReading>> {
    let mut drivers = Vec::new();
    if folders.is_empty() {
        return Ok(drivers);
    }
    // Every pair of a toolkit and a driver that could fit knows one of these targets.
    for record in sweep(scratch, &["--dir", dirs, "--arch", "70,75", "--driver", &folders.join(",")])? {
        let Some(loaded) = record.driver.clone().filter(|_| record.outcome.status() != Status::Skipped)
        else {
            continue;
        };
        let version = loaded.version.context("a driver has no version")?;
        let verdict = [(cuda.clone(), record.outcome.status() == Status::Pass)].into();
        let mut driver = DriverReading { version, cuda: loaded.cuda, runtime: [].into(), ptx: [].into() };
        *(if record.case == "ptx-jit" { &mut driver.ptx } else { &mut driver.runtime }) = verdict;
        merge(&mut drivers, vec![driver]);
    }
    Ok(drivers)
}

/// A pass on any target is a pass.
pub(super) fn merge(drivers: &mut Vec<DriverReading>, more: Vec<DriverReading>) {
    for new in more {
        match drivers.binary_search_by_key(&&new.version, |known| &known.version) {
            Err(place) => drivers.insert(place, new),
            Ok(place) => {
                let DriverReading { runtime, ptx, .. } = &mut drivers[place];
                for (known, new) in [(runtime, new.runtime), (ptx, new.ptx)] {
                    new.into_iter().for_each(|(cuda, passes)| *known.entry(cuda).or_default() |= passes);
                }
            }
        }
    }
}
