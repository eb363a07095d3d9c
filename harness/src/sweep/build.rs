//! The phase that needs no GPU: compiling for each target, and loading the libraries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use cusweep_matrix::protocol::Job;
use cusweep_matrix::{Arch, Case, Cell};

use super::ledger::{Ledger, is_check};
use super::{context::Sweep, installed::Installed, kernel};
use crate::output::joined;

/// Any compiled case brings the timing kernel with it, and this one is the cheapest.
const ANY_KERNEL: &str = "native-code";

/// The share of a stack's cells that one probe takes.
pub(super) struct Batch<'a> {
    ledger: &'a Ledger<'a>,
    installed: &'a Installed,
    /// Those that are not in the ledger only build code for a GPU.
    cells: Vec<Cell>,
    /// The targets whose code a GPU will run.
    keep: Vec<Arch>,
    _tally: Arc<Tally<'a>>,
}

/// Tells a stack's verdicts when its last batch has ended, long before a large sweep does.
struct Tally<'a>(&'a Ledger<'a>);

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        let [pass, fail] = self.0.verdicts();
        if pass + fail > 0 {
            self.0.progress().note(&format!("{}: {pass} pass, {fail} fail, with no GPU", self.0.stack.id));
        }
    }
}

/// Deals the stack's targets out to at most `pieces` probes.
pub(super) fn batches<'a>(ledger: &'a Ledger<'a>, installed: &'a Installed, pieces: usize) -> Vec<Batch<'a>> {
    let mut by_target: BTreeMap<Option<Arch>, Vec<&str>> = BTreeMap::new();
    let mut keep = BTreeSet::new();
    // A framework has nothing to build.
    for cell in ledger.cells(|case| installed.framework.is_none() && !is_check(case)) {
        let cases = by_target.entry(cell.arch).or_default();
        keep.extend(cell.arch.filter(|_| cell.gpu.is_some()));
        let is_built = cell.gpu.is_none() || ledger.stack.case(&cell.case).is_some_and(Case::is_compiled);
        if is_built && !cases.contains(&cell.case.as_str()) {
            cases.push(&cell.case);
        }
    }
    let tally = Arc::new(Tally(ledger));
    let mut batches: Vec<_> = (0..pieces.min(by_target.len()))
        .map(|_| Batch { ledger, installed, cells: Vec::new(), keep: Vec::new(), _tally: Arc::clone(&tally) })
        .collect();
    for (index, (arch, mut cases)) in by_target.into_iter().enumerate() {
        let batch = &mut batches[index % pieces];
        if let Some(arch) = arch.filter(|arch| keep.contains(arch)) {
            batch.keep.push(arch);
            if !cases.iter().filter_map(|id| Case::find(id)).any(Case::is_compiled) {
                cases.push(ANY_KERNEL);
            }
        }
        batch.cells.extend(cases.into_iter().map(|case| Cell { case: case.to_owned(), arch, gpu: None }));
    }
    batches
}

pub(super) fn build(batch: &Batch<'_>, sweep: &Sweep<'_>) -> Result<()> {
    let Sweep { prober, .. } = sweep;
    let Batch { ledger, installed, cells, keep, .. } = batch;
    let targets: BTreeSet<_> = cells.iter().filter_map(|cell| cell.arch).collect();
    ledger.progress().status(&match joined(targets) {
        targets if targets.is_empty() => format!("loading {}", ledger.stack.id),
        targets => format!("building {} for {targets}", ledger.stack.id),
    });
    let mut place = installed.place.clone();
    place.read_only.extend(kernel::folders(&installed.files));
    place.writable.push(installed.files.code_dir.clone());
    place.writable.extend(installed.files.kernels.first().map(|_| installed.files.listings.clone()));
    let judges = super::assemblers::judges(&installed.assemblers, &mut place, sweep);
    let job = |steps| match installed.driver.clone() {
        Some(driver) => Job::Driver { stack: installed.files.clone(), driver, steps },
        None => Job::Build {
            stack: installed.files.clone(),
            judges: judges.clone(),
            keep: keep.clone(),
            together: true,
            steps,
        },
    };
    prober.run_steps(&place, job, cells, &mut |cell, outcome, log| {
        // Those that only build code for a GPU come again in each sweep.
        let reuse = installed.reuse.as_ref().filter(|_| ledger.is_open(cell));
        reuse.inspect(|reuse| reuse.keep(cell, &outcome));
        ledger.record(cell, outcome, log)
    })
}
