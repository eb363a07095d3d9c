//! The `cusweep` command: the command line, scheduling, the run folder and progress.
//!
//! It judges nothing itself, and only its probe subcommand loads NVIDIA's libraries.

// Much of what the commands share serves only those that need Linux.
#![cfg_attr(windows, allow(dead_code, unused_imports))]

mod cli;
mod commands;
mod environments;
mod exit;
mod files;
mod output;
#[cfg(unix)]
mod probe;
mod run_folder;
mod signals;
#[cfg(unix)]
mod sweep;
mod threads;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};
#[cfg(windows)]
use crate::commands::sweep;
use crate::commands::{
    advise, bisect, cache, compare, dockerfile, doctor, explain, inspect, list, manual, merge, plan, report,
    snapshot,
};
use crate::exit::Code;

fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return output::usage(&error).into(),
    };
    cusweep_containers::Cache::tell_waits_to(output::note);
    let result = match command {
        #[cfg(unix)]
        Command::Probe => return cusweep_kernels::probe_main(),
        #[cfg(windows)]
        Command::Probe => return doctor::probe_main(),
        Command::Sweep(args) => sweep::run(&args),
        Command::Bisect(args) => bisect::run(*args),
        Command::Report(args) => report::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Merge(args) => merge::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Advise(args) => advise::run(*args),
        Command::Snapshot(args) => snapshot::run(&args),
        Command::Inspect(args) => inspect::run(args),
        Command::Dockerfile(args) => dockerfile::run(args),
        Command::List(args) => list::run(args),
        Command::Cache(args) => cache::run(args),
        Command::Completions { shell } => manual::completions(&Cli::command(), shell),
        Command::Man => manual::man(&Cli::command()),
    };
    signals::obey();
    let code = result.unwrap_or_else(|error| {
        output::note(&format!("error: {error:#}"));
        Code::of_error(&error)
    });
    code.into()
}
