//! `cusweep bisect`: a sweep of every release in a range, and what changed between neighbours.

mod answer;
mod question;

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cusweep_matrix::compare::{Aspect, History};
use cusweep_matrix::{Manifest, Plan, Record, Status};
use strum::IntoEnumIterator;

use self::{answer::Answer, question::Question};
use crate::exit::Code;
use crate::output::{note, print_json};
use crate::run_folder::{Listings, REPORT, read};
use crate::sweep::{self, SweepArgs, dry_run::dry_run};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep bisect --source k.cu --cuda 12.0..13.2                         which nvcc broke the build
  cusweep bisect --source k.cu --cuda 13.1..13.2 --arch sm_120 --by code which changed its code
  cusweep bisect --source k.cu --cuda 12.4 --host-compiler gcc-11..15    which compiler is refused
  cusweep bisect matrix.toml --cuda 12.0..13.2 --out runs/why            repeat the command to resume
  cusweep bisect --cuda 12 --cudnn 9.1..9.10 --case 'cudnn-*' --by speed on a GPU

Exit codes:
  0  no change
  1  a change
  2  bad usage or input
  3  no change was found, but a release that was not tried may hide one";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to follow from release to release
    #[arg(long, value_name = "WHAT", default_value = "verdict", ignore_case = true, value_parser = aspects())]
    by: Aspect,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sweep: SweepArgs,
}

fn aspects() -> impl TypedValueParser<Value = Aspect> {
    let named = |word: String| {
        Aspect::iter().find(|it| word.eq_ignore_ascii_case(it.into())).expect("it is one of them")
    };
    PossibleValuesParser::new(Aspect::iter().map(<&str>::from)).map(named)
}

pub(crate) fn run(Args { by, json, mut sweep }: Args) -> Result<Code> {
    let question = Question::new(&mut sweep, by)?;
    if sweep.dry_run {
        return dry_run(&question.plan, &sweep);
    }
    let (manifest, records, report) = match finished(&sweep, &question.plan) {
        Some(earlier) => {
            note("Answering from the finished run in --out. To try again, add --fresh");
            earlier
        }
        None => sweep::carry_out(&sweep, &question.plan, Vec::new())?,
    };
    let history = History::new(&manifest, &records, question.axis, by);
    let listings = Listings::of(report.parent().as_slice());
    let answer = Answer::new(&history, &question, &sweep, &|hash| listings.read(hash), &report);
    if json { print_json(&answer) } else { answer.print() }?;
    Ok(answer.code())
}

/// The run in `--out`, if it has all the answers. So another `--by` with the same plan sweeps nothing.
fn finished(args: &SweepArgs, plan: &Plan) -> Option<(Manifest, Vec<Record>, PathBuf)> {
    let folder = args.out.as_ref().filter(|folder| !args.fresh && folder.join(REPORT).is_file())?;
    let run = read::runs(&[folder]).ok()?;
    let is_whole = run.records.iter().all(|record| record.outcome.status() != Status::Error);
    (is_whole && run.manifest.plan == *plan).then(|| (run.manifest, run.records, folder.join(REPORT)))
}
