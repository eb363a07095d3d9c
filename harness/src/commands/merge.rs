//! `cusweep merge`.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use cusweep_matrix::fleet::{disagreements, open_errors};
use cusweep_matrix::{Gate, Manifest, Record, Status};

use crate::exit::Code;
use crate::output::{counted, note, print_summary, warn_of_each};
use crate::run_folder::{
    REPORT,
    merged::{merge, name},
    read::Runs,
};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep merge runs/* --out whole                 shards, or runs from many hosts
  cusweep merge baseline tonight --out baseline    add a night to an earlier merge

Exit codes, as for one sweep that had done it all:
  0  done
  1  a wrong result, a crash, a timeout, an unknown failure or an unmet requirement
  2  bad usage or input; nothing is written
  3  incomplete: a shard is missing, a run is unfinished, or some cell has no verdict";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders that sweeps or merges wrote, in any order
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// A new folder, or an earlier merge of some of these runs
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(crate) fn run(Args { runs, out }: Args) -> Result<Code> {
    let Runs { manifest, records, .. } = &merge(&runs, &out)?;
    let is_whole = describe(manifest, records);
    print_summary(manifest, records, &out.join(REPORT))?;
    Ok(judge(manifest, records, is_whole))
}

/// The code of one sweep that had done it all.
fn judge(manifest: &Manifest, records: &[Record], is_whole: bool) -> Code {
    if !Gate::of(manifest, records).unmet.is_empty() {
        return Code::Defect;
    }
    let settled = records.iter().filter(|record| record.outcome.status() != Status::Error);
    match Code::of_outcomes(settled.chain(open_errors(records)).map(|record| &*record.outcome)) {
        Code::Done if !is_whole => Code::Incomplete,
        code => code,
    }
}

/// Says what went in and what is amiss, and returns whether every shard and record is there.
fn describe(manifest: &Manifest, records: &[Record]) -> bool {
    let hosts: BTreeSet<_> = manifest.runs().iter().map(|run| &run.host.label).collect();
    let (runs, hosts) = (counted(manifest.runs().len(), "run"), counted(hosts.len(), "host"));
    note(&format!("Merged {runs} from {hosts}: {}", counted(records.len(), "record")));
    let runs = manifest.runs().iter().zip(manifest.lacking(records));
    let amiss = Vec::from_iter(runs.filter_map(|(run, lacking)| match (&run.finished, lacking) {
        (None, _) => Some(format!("{} is unfinished. Resume it, and merge again", name(run))),
        (_, 1..) => Some(format!("{} has lost {}. Copy it again", name(run), counted(lacking, "record"))),
        _ => None,
    }));
    warn_of_each(&amiss);
    warn_of_each(disagreements(records).iter().map(|it| format!("the results disagree for {it}")));
    manifest.finished.is_some() && amiss.is_empty()
}
