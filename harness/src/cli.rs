//! The commands by name. Each one's arguments stand beside its code.

use clap::{Parser, Subcommand};

#[cfg(windows)]
use crate::commands::sweep;
use crate::commands::{
    advise, bisect, cache, compare, dockerfile, doctor, explain, inspect, list, manual, merge, plan, report,
    snapshot,
};
#[cfg(unix)]
use crate::sweep;

const OVERVIEW: &str = "\
Examples:
  cusweep sweep                                   try CUDA 11, 12 and 13; needs no GPU and no Docker
  cusweep explain error.log                       find the cause of a failure
  cusweep advise --gpu rtx2070 --framework torch  choose versions that work
  cusweep doctor                                  check this machine
  cusweep help sweep                              a command's flags and examples";

#[derive(Parser)]
#[command(version, about, after_help = OVERVIEW, max_term_width = 110)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Try every case on every stack and target, and write a report
    #[command(after_help = sweep::EXAMPLES)]
    Sweep(Box<sweep::SweepArgs>),
    /// Find the releases in a range at which a verdict, the code or the speed changed
    #[command(after_help = bisect::EXAMPLES)]
    Bisect(Box<bisect::Args>),
    /// Write the report of one run or several, as HTML, CSV, JSON, JUnit, Markdown or a site
    #[command(after_help = report::EXAMPLES)]
    Report(report::Args),
    /// Say what broke, was fixed, or got slower or faster between two runs or two versions
    #[command(after_help = compare::examples())]
    Compare(compare::Args),
    /// Join runs from any hosts into one run folder, with its report
    #[command(after_help = merge::EXAMPLES)]
    Merge(merge::Args),
    /// Print a pipeline that sweeps a matrix each night and gates pull requests, and fails on a regression
    #[command(after_help = plan::EXAMPLES)]
    Plan(plan::Args),
    /// Find the cause of a failure in a program's output, and the smallest fix
    #[command(after_help = explain::EXAMPLES)]
    Explain(explain::Args),
    /// Check this machine's GPUs, driver, toolkits, Python frameworks and container engines
    #[command(after_help = doctor::EXAMPLES)]
    Doctor(doctor::Args),
    /// Say which stacks work for a GPU, driver, framework, Python and system, and how to install one
    #[command(after_help = advise::EXAMPLES)]
    Advise(Box<advise::Args>),
    /// Measure the real packages again, for the data file that ships in cusweep
    #[command(after_help = snapshot::EXAMPLES)]
    Snapshot(snapshot::Args),
    /// Read which GPUs a binary holds code for and which libraries it needs, without running it
    #[command(after_help = inspect::EXAMPLES)]
    Inspect(inspect::Args),
    /// Print a Dockerfile that builds one stack of a run, from the same packages
    #[command(after_help = dockerfile::EXAMPLES)]
    Dockerfile(dockerfile::Args),
    /// Show what a sweep can be asked for
    #[command(after_help = list::EXAMPLES)]
    List(list::Args),
    /// Show or free the downloaded packages, kept in CUSWEEP_CACHE or the user's cache folder
    #[command(after_help = cache::EXAMPLES)]
    Cache(cache::Args),
    /// Print the script that completes cusweep's commands in a shell
    #[command(after_help = manual::COMPLETIONS_EXAMPLES)]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = manual::MAN_EXAMPLES)]
    Man,
    #[command(name = cusweep_matrix::protocol::PROBE_COMMAND, hide = true)]
    Probe,
}
