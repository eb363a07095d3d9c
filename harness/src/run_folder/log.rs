//! A probe's log, which is written when the probe ends. Its records come earlier, so a full disk or a
//! kill can leave them pointing at a log that is empty or cut.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cusweep_matrix::Record;

use super::{LOGS, inside::Inside, unwritable};
use crate::files::create_first;
use crate::output::{counted, note};

const ENDING: &str = "[the probe ";
const MARK: &str =
    "[this log is incomplete: the disk was full, or the sweep was stopped, before it was written]\n";

pub(crate) struct Log {
    root: PathBuf,
    /// Relative to the run folder.
    pub(crate) name: String,
    heading: String,
}

impl Log {
    pub(crate) fn create(root: &Path, heading: String, label: &str) -> io::Result<Self> {
        let plain = label.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        // The end of a long path tells stacks apart better than its start.
        let stem = plain[plain.len().saturating_sub(100)..].trim_start_matches(['-', '.']);
        let numbered = |number| format!("{LOGS}/{stem}-{number}.log");
        let name = create_first(numbered, |name| File::create_new(root.join(name)))?;
        Ok(Self { root: root.into(), name, heading })
    }

    pub(crate) fn write(&self, output: &str, how_it_ended: &str) -> Result<()> {
        let text = format!("[{}]\n{output}{ENDING}{how_it_ended}]\n", self.heading);
        fs::write(self.root.join(&self.name), text).with_context(|| unwritable(&self.root))
    }
}

/// Adds a line that says so to a log that lacks its ending, and tells whether it did.
pub(super) fn mark_if_cut_short(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut end = vec![0; length.min(512) as usize];
    let start = length - end.len() as u64;
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut end)?;
    let end = String::from_utf8_lossy(&end);
    let last = end.lines().next_back().unwrap_or_default();
    if last == MARK.trim_end() || (last.contains(ENDING) && last.ends_with(']')) {
        return Ok(false);
    }
    let gap = if end.is_empty() || end.ends_with('\n') { "" } else { "\n" };
    write!(File::options().append(true).open(path)?, "{gap}{MARK}").map(|()| true)
}

pub(super) fn mark_those_cut_short(root: &Path, records: &[Record]) -> io::Result<()> {
    let (inside, mut marked) = (Inside::new(root)?, 0);
    let names = BTreeSet::from_iter(records.iter().filter_map(|record| record.log.as_deref()));
    let found = names.into_iter().filter_map(|name| inside.find(name).ok());
    for path in found.filter(|path| path.starts_with(root.join(LOGS))) {
        marked += usize::from(mark_if_cut_short(&path)?);
    }
    if marked > 0 {
        note(&format!(
            "warning: an earlier try left {} incomplete, and marked as such now. The results stand. \
             For whole logs, run again with --fresh",
            counted(marked, "log")
        ));
    }
    Ok(())
}
