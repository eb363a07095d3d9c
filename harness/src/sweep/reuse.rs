//! The suite's records from an earlier sweep of the very same files in the very same image, which need no container.
//! What cannot be read or written costs only a probe, which has verdicts of its own to reuse.

use std::collections::HashMap;
use std::fs::{self, File};
use std::{io::Write, os::unix::fs::MetadataExt, path::PathBuf};

use anyhow::Result;
use cusweep_matrix::protocol::{Assembler, StackFiles};
use cusweep_matrix::{Case, Cause, Cell, Outcome, Stack, sha256_of};

use super::{context::Sweep, ledger::Ledger};
use crate::probe::Place;

/// A file with a line for each cell.
pub(super) struct Reuse(PathBuf);

impl Reuse {
    /// Only the cache's packages in an image are known by their files. Without one, the host's libraries count too.
    pub(super) fn open(
        ledger: &Ledger<'_>,
        files: &StackFiles,
        assemblers: &[Assembler],
        place: &Place,
        sweep: &Sweep<'_>,
    ) -> Option<Self> {
        let is_plain = matches!(ledger.stack.stack, Stack::Packages { .. }) && ledger.stack.driver.is_none();
        let image = place.image.as_ref().filter(|_| is_plain && !sweep.args.no_reuse)?;
        let paths = files.layout.values().chain(assemblers.iter().map(|it| &it.path));
        let state = |path: &PathBuf| {
            let file = path.metadata().ok()?;
            Some((path.clone(), file.len(), file.ino(), file.ctime(), file.ctime_nsec()))
        };
        let states: Vec<_> = paths.map(state).collect::<Option<_>>()?;
        let key = (sweep.prober.engine.name(), &files.layout, &files.versions, states);
        let key = sha256_of(&*serde_json::to_vec(&key).ok()?).ok()?;
        let folder = sweep.fetcher.store.verdicts(sweep.prober.program, Some(&image.id))?;
        Some(Self(folder.join(format!("records-{key}.jsonl"))))
    }

    /// Settles the cells that it knows.
    pub(super) fn settle(&self, ledger: &mut Ledger<'_>) -> Result<()> {
        let lines = fs::read(&self.0).unwrap_or_default();
        let known = lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        let mut known: HashMap<Cell, Outcome> = known.collect();
        for cell in Vec::from_iter(ledger.cells(Case::is_compiled).cloned()) {
            if let Some(outcome) = known.remove(&cell) {
                ledger.settle_cell(&cell, Outcome { reused: true, ..outcome }, None)?;
            }
        }
        Ok(())
    }

    /// Keeps what the compiler decided of one of the suite's kernels, and nothing that befell it.
    pub(super) fn keep(&self, cell: &Cell, outcome: &Outcome) {
        let is_decided = outcome.cause().is_none_or(Cause::is_compilers_limit);
        if is_decided && Case::find(&cell.case).is_some_and(Case::is_compiled) {
            // One write, which begins a line even after a torn one.
            let line = serde_json::to_string(&(cell, outcome)).map(|line| format!("\n{line}"));
            let file = File::options().append(true).create(true).open(&self.0);
            let _ = line.ok().zip(file.ok()).map(|(line, mut file)| file.write_all(line.as_bytes()));
        }
    }
}
