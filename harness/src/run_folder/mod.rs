//! The run folder. Records are appended as they arrive; every other file appears whole.

mod claim;
mod inside;
mod journal;
mod listings;
pub(crate) mod log;
mod manifest;
pub(crate) mod merged;
pub(crate) mod read;
mod records;

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    sync::Mutex,
    time::SystemTime,
};

use anyhow::{Context, Result};
use cusweep_containers::lock::Lock;
use cusweep_matrix::{EnvironmentNotes, KernelCode, Manifest, Package, Record, Sharing};
use cusweep_reports::{Logs, render_page};

use self::journal::Journal;
pub(crate) use self::listings::Listings;
pub(crate) use self::records::OpenCells;
use crate::threads::locked;

const MANIFEST: &str = "run.json";
const RECORDS: &str = "records.jsonl";
const UNREADABLE: &str = "records.unreadable";
const RESULTS: &str = "results.csv";
pub(crate) const REPORT: &str = "report.html";
const LOCK: &str = ".cusweep.lock";
const LOGS: &str = "logs";
const WORK: &str = "work";

/// Packages that are chosen, but not yet in the manifest. To write all of that for each would take
/// a time that grows with the square of the plan.
const PINS: &str = ".cusweep.pins";
const DRAFT: &str = ".cusweep.draft";

const MAX_MANIFEST_MIB: u64 = 256;
/// An editor may have put this before a file's first line.
const BOM: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct RunFolder {
    /// As it was typed, for messages.
    pub(crate) shown: PathBuf,
    pub(crate) root: PathBuf,
    state: Mutex<State>,
    _lock: Lock,
}

struct State {
    manifest: Manifest,
    /// A lock file's packages, by the stack's id.
    preferred: HashMap<String, Vec<Package>>,
    records: Journal,
    record_count: usize,
    pins: Option<Journal>,
}

pub(crate) fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

impl RunFolder {
    /// Begins the `wanted` run, or resumes the unfinished one in `out` and tells which of its cells are open.
    pub(crate) fn open(
        out: Option<&Path>,
        fresh: bool,
        wanted: Manifest,
    ) -> Result<(Self, Option<OpenCells>)> {
        wanted.check_limits().context("with this machine's GPUs")?;
        let claim::Claim { shown, root, lock, mut manifest, kept } = claim::claim(out, fresh, wanted)?;
        let mut prepare = || -> Result<Journal> {
            // First, since on a full disk it makes room.
            let _ = fs::remove_dir_all(root.join(WORK));
            // A report is the sign of a finished run, so a stale one goes before anything changes.
            let _ = [REPORT, RESULTS].map(|name| fs::remove_file(root.join(name)));
            records::each_line(&root.join(PINS), |line| {
                let pin = serde_json::from_slice::<(String, Package)>(line);
                pin.iter().for_each(|(stack, package)| _ = add_pin(&mut manifest, stack, package));
                Ok(())
            })?;
            write_manifest(&root, &manifest)?;
            [LOGS, WORK].iter().try_for_each(|name| fs::create_dir_all(root.join(name)))?;
            kept.rewrite(&root)?;
            Journal::open(&root.join(RECORDS))
        };
        let records = prepare().with_context(|| unwritable(&shown))?;
        let state =
            State { manifest, preferred: HashMap::new(), records, record_count: kept.records(), pins: None };
        Ok((Self { shown, root, state: Mutex::new(state), _lock: lock }, kept.open))
    }

    /// Scratch space, which is removed when the sweep ends.
    pub(crate) fn work(&self) -> PathBuf {
        self.root.join(WORK)
    }

    /// The folder of the kernels' listings, which it makes.
    pub(crate) fn listings(&self) -> Result<PathBuf> {
        let folder = self.root.join(KernelCode::LISTINGS);
        // What has that name may be a link that leads out of the folder.
        let _ = fs::remove_file(&folder);
        fs::create_dir_all(&folder).with_context(|| unwritable(&self.shown)).map(|()| folder)
    }

    pub(crate) fn started(&self) -> String {
        locked(&self.state).manifest.started.clone()
    }

    pub(crate) fn has_named_targets(&self) -> bool {
        let usual = cusweep_matrix::architectures().iter().filter(|row| row.default).map(|row| row.arch);
        let plan = &locked(&self.state).manifest.plan;
        !plan.arch.is_empty() && !plan.arch.iter().copied().eq(usual)
    }

    pub(crate) fn note_environment(&self, id: String, notes: EnvironmentNotes) {
        locked(&self.state).manifest.environments.insert(id, notes);
    }

    pub(crate) fn append(&self, record: Record) -> Result<()> {
        let mut state = locked(&self.state);
        state.records.append(&record).with_context(|| unwritable(&self.shown))?;
        state.record_count += 1;
        Ok(())
    }

    /// The packages that were chosen for `stack` earlier in this run, then those of a lock file.
    pub(crate) fn pinned(&self, stack: &str) -> Vec<Package> {
        let state = locked(&self.state);
        let mut packages = state.manifest.packages.get(stack).cloned().unwrap_or_default();
        for package in state.preferred.get(stack).into_iter().flatten() {
            if !packages.contains(package) {
                packages.push(package.clone());
            }
        }
        packages
    }

    /// Unlike a pin, this leaves out of `run.json` a package that the run does not come to use.
    pub(crate) fn prefer(&self, stack: &str, packages: Vec<Package>) {
        locked(&self.state).preferred.insert(stack.to_owned(), packages);
    }

    pub(crate) fn pin(&self, stack: &str, package: &Package) -> Result<()> {
        let mut state = locked(&self.state);
        if !add_pin(&mut state.manifest, stack, package) {
            return Ok(());
        }
        let pins = state.pins.take().map_or_else(|| Journal::open(&self.root.join(PINS)), Ok);
        pins.and_then(|pins| state.pins.insert(pins).append(&(stack, package)))
            .with_context(|| unwritable(&self.shown))
    }

    /// Brings `run.json` up to date with the pins.
    pub(crate) fn save_pins(&self) -> Result<()> {
        let mut state = locked(&self.state);
        if state.pins.is_some() {
            write_manifest(&self.root, &state.manifest).with_context(|| unwritable(&self.shown))?;
            state.pins = None;
        }
        Ok(())
    }

    /// Writes the results and, last, the report, whose path it returns with what it shows.
    pub(crate) fn finish(&self) -> Result<(Manifest, Vec<Record>, PathBuf)> {
        let mut state = locked(&self.state);
        let (mut records, mut sharing) = (Vec::with_capacity(state.record_count), Sharing::default());
        records::each_line(&self.root.join(RECORDS), |line| {
            records.push(sharing.share(serde_json::from_slice(line)?));
            Ok(())
        })
        .with_context(|| format!("{RECORDS} in {} has changed. Repeat the command", self.shown.display()))?;
        state.manifest.finished = Some(now());
        state.pins = None;
        let write = || {
            state.records.sync()?;
            log::mark_those_cut_short(&self.root, &records)?;
            write_manifest(&self.root, &state.manifest)?;
            write_reports(&self.root, &state.manifest, &records)
        };
        write().with_context(|| unwritable(&self.shown))?;
        Ok((state.manifest.clone(), records, self.shown.join(REPORT)))
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.work());
        // If this fails, the next sweep finds them where they are.
        let _ = self.save_pins();
    }
}

/// Whether the package is new to the stack.
fn add_pin(manifest: &mut Manifest, stack: &str, package: &Package) -> bool {
    let pinned = manifest.packages.entry(stack.to_owned()).or_default();
    let is_new = !pinned.contains(package);
    pinned.extend(is_new.then(|| package.clone()));
    is_new
}

fn unwritable(folder: &Path) -> String {
    format!("cannot write to {0}. Free some space, then repeat the command with --out {0}", folder.display())
}

/// `manifest` holds every pin, so their own file goes.
fn write_manifest(root: &Path, manifest: &Manifest) -> Result<()> {
    write_whole(&root.join(MANIFEST), |out| {
        serde_json::to_writer_pretty(&mut *out, manifest)?;
        Ok(out.write_all(b"\n")?)
    })?;
    let _ = fs::remove_file(root.join(PINS));
    Ok(())
}

/// The report is last, since it is the sign of a finished run.
fn write_reports(root: &Path, manifest: &Manifest, records: &[Record]) -> Result<()> {
    write_whole(&root.join(RESULTS), |out| cusweep_reports::write_csv(out, records))?;
    let listings = Listings::of(&[root]);
    let html = render_page(manifest, records, Logs::Linked, &|hash| listings.read(hash))?;
    write_whole(&root.join(REPORT), |out| Ok(out.write_all(html.as_bytes())?))
}

fn write_whole(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let draft = path.with_file_name(DRAFT);
    // What has that name may be a link that leads out of the folder.
    let _ = fs::remove_file(&draft);
    let write = || {
        let mut out = BufWriter::new(File::create_new(&draft)?);
        fill(&mut out)?;
        out.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        Ok(fs::rename(&draft, path)?)
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft))
}
