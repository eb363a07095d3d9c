//! Reads run folders, finished or not, as one run. It never writes to them.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, ErrorKind, Read},
    path::{Path, PathBuf},
};

use anyhow::Result;
use cusweep_matrix::{FORMAT_VERSION, InputError, Manifest, Record, Sharing, fleet::merge_records};
use serde::de::IgnoredAny;

use super::inside::Inside;
use super::manifest::{self, Unfit};
use super::{BOM, Listings, MANIFEST, MAX_MANIFEST_MIB, RECORDS};
use crate::exit::refuse;
use crate::output::{counted, note, warn_of_each};

const MAX_LINE_MIB: u64 = 16;

pub(crate) struct Runs {
    pub(crate) manifest: Manifest,
    pub(crate) records: Vec<Record>,
    /// For each `log` of the records, the real path of a plain file inside its run folder.
    pub(crate) logs: BTreeMap<String, PathBuf>,
    pub(crate) listings: Listings,
}

/// One folder is read as it is. Several are merged, and what they lack is noted.
pub(crate) fn runs(folders: &[impl AsRef<Path>]) -> Result<Runs> {
    read_as(folders, folders.len() > 1)
}

/// The records of any number of folders, none included.
pub(crate) fn records(folders: &[PathBuf]) -> Result<Vec<Record>> {
    if folders.is_empty() { Ok(Vec::new()) } else { Ok(runs(folders)?.records) }
}

pub(super) fn read_as(folders: &[impl AsRef<Path>], merging: bool) -> Result<Runs> {
    // Every manifest first, so that a mistyped folder is refused before a long read.
    let opened = folders.iter().map(|folder| open(folder.as_ref())).collect::<Result<Vec<_>>>()?;
    let (mut records, mut logs, mut sharing) = (Vec::new(), BTreeMap::new(), Sharing::default());
    for (folder, (inside, manifest)) in folders.iter().zip(&opened) {
        // The logs of a merged run already lie in a folder for each run.
        let subfolder = (merging && !manifest.is_merged()).then(|| manifest.run_id());
        let mut finder = LogFinder { inside, subfolder, seen: BTreeMap::new(), refused: 0 };
        read_records(folder.as_ref(), inside, |mut record| {
            record.log = record.log.take().and_then(|name| finder.find(name, &mut logs));
            records.push(sharing.share(record));
        })?;
        if finder.refused > 0 {
            let (logs, folder) = (counted(finder.refused, "log"), folder.as_ref().display());
            note(&format!(
                "warning: left out {logs} of {folder}: a log must be a plain file in its logs folder"
            ));
        }
    }
    merge_records(&mut records);
    let mut manifests = opened.into_iter().map(|(_, manifest)| manifest);
    let manifest = if merging { Manifest::merge(&Vec::from_iter(manifests)) } else { manifests.next() };
    let Some(manifest) = manifest else { refuse!("no run folder is named. Name one that a sweep wrote") };
    // Each alone was checked as it was read.
    if merging && let Err(error) = manifest.check_limits() {
        refuse!("these runs are too large together: {error}, or name fewer runs");
    }
    warn_of_each(manifest.missing_shards());
    Ok(Runs { manifest, records, logs, listings: Listings::of(folders) })
}

pub(super) fn open(folder: &Path) -> Result<(Inside, Manifest)> {
    let (shown, file) = (folder.display(), folder.join(MANIFEST));
    let inside = match Inside::new(folder) {
        Ok(_) if !folder.is_dir() => {
            refuse!("{shown} is not a folder. Name the folder that holds {MANIFEST}")
        }
        Ok(inside) => inside,
        Err(error) => refuse!("cannot open the run folder {shown}: {error}. Check the path"),
    };
    let (mut bytes, limit) = (Vec::new(), MAX_MANIFEST_MIB << 20);
    let read = inside.open(MANIFEST).and_then(|file| {
        if file.metadata()?.len() > limit {
            return Err(io::Error::other(format!("it is over the limit of {MAX_MANIFEST_MIB} MiB")));
        }
        file.take(limit).read_to_end(&mut bytes)
    });
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            refuse!("{shown} is not a run folder, since it has no {MANIFEST}. {}", way_to_runs(folder))
        }
        other => other.map_err(|error| unreadable(&file, &error))?,
    };
    match manifest::parse(&bytes) {
        Ok(manifest) => Ok((inside, manifest)),
        Err(Unfit::Newer(version)) => refuse!(
            "the run in {shown} has format {version}, and this cusweep knows {FORMAT_VERSION}. \
             To read it, upgrade cusweep"
        ),
        Err(Unfit::Damaged(error)) => Err(damaged(&file, &error.to_string()).into()),
        Err(Unfit::TooLarge(error)) => refuse!("{} is too large: {error}", file.display()),
    }
}

fn way_to_runs(folder: &Path) -> String {
    if crate::files::entries(folder).iter().any(|entry| entry.join(MANIFEST).is_file()) {
        format!("Name the folders in it: {}", folder.join("*/").display())
    } else {
        "Name a folder that a sweep or a merge wrote".into()
    }
}

fn read_records(folder: &Path, inside: &Inside, mut take: impl FnMut(Record)) -> Result<()> {
    let path = folder.join(RECORDS);
    let mut reader = match inside.open(RECORDS) {
        // A sweep that was killed at its very start has none.
        Err(error) if error.kind() == ErrorKind::NotFound && path.symlink_metadata().is_err() => {
            note(&format!("warning: {} has no {RECORDS}", folder.display()));
            return Ok(());
        }
        other => BufReader::with_capacity(1 << 16, other.map_err(|error| unreadable(&path, &error))?),
    };
    let (mut line, mut torn, limit) = (Vec::new(), None, MAX_LINE_MIB << 20);
    for number in 1u64.. {
        line.clear();
        let length = reader.by_ref().take(limit + 1).read_until(b'\n', &mut line);
        match length.map_err(|error| unreadable(&path, &error))? as u64 {
            0 => break,
            length if length > limit => {
                Err(damaged(&path, &format!("line {number} is over the limit of {MAX_LINE_MIB} MiB")))?
            }
            _ => {}
        }
        let json = line.strip_prefix(BOM).unwrap_or(&line).trim_ascii();
        if json.is_empty() {
            continue;
        }
        if let Some(number) = torn {
            Err(damaged(&path, &format!("line {number} is not JSON")))?;
        }
        match serde_json::from_slice(json) {
            Ok(record) => take(record),
            Err(_) if serde_json::from_slice::<IgnoredAny>(json).is_err() => torn = Some(number),
            Err(error) => {
                let why = error.to_string().replace(" at line 1 column ", " at column ");
                Err(damaged(&path, &format!("line {number} is not a record: {why}")))?
            }
        }
    }
    if let Some(number) = torn {
        note(&format!("note: left out line {number} of {}, the last, which is cut short", path.display()));
    }
    Ok(())
}

fn unreadable(file: &Path, error: &io::Error) -> InputError {
    InputError(format!("cannot read {}: {error}. Copy the run again, or leave it out", file.display()))
}

fn damaged(file: &Path, why: &str) -> InputError {
    // The parser quotes what it found, however long that is.
    let why = console::truncate_str(why, 300, "...");
    InputError(format!("{} is damaged: {why}. Copy the run again, or leave it out", file.display()))
}

/// Keeps a record's `log` only where it names a plain file under the folder's own `logs`.
struct LogFinder<'a> {
    inside: &'a Inside,
    /// Where in `logs` a merge puts this folder's.
    subfolder: Option<String>,
    seen: BTreeMap<String, Option<String>>,
    refused: usize,
}

impl LogFinder<'_> {
    /// The name that the log goes by, which `logs` then has.
    fn find(&mut self, name: String, logs: &mut BTreeMap<String, PathBuf>) -> Option<String> {
        let found = self.seen.entry(name).or_insert_with_key(|name| {
            let is_plain = |rest: &&str| {
                rest.split(std::path::is_separator).all(|part| !matches!(part, "" | "." | ".."))
            };
            let rest = name.strip_prefix("logs/").filter(is_plain);
            match rest.map(|rest| (rest, self.inside.find(name))) {
                Some((rest, Ok(path))) => {
                    let name = self
                        .subfolder
                        .as_ref()
                        .map_or_else(|| name.clone(), |run| format!("logs/{run}/{rest}"));
                    // Of two copies of a run, the later one has the longer log.
                    let size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
                    if logs.get(&name).is_none_or(|other| size(other) < size(&path)) {
                        logs.insert(name.clone(), path);
                    }
                    Some(name)
                }
                Some((_, Err(error))) if error.kind() == ErrorKind::NotFound => None,
                _ => {
                    self.refused += 1;
                    None
                }
            }
        });
        found.clone()
    }
}
