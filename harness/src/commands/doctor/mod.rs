//! `cusweep doctor`: looks at the machine. `cusweep_advice::diagnosis::machine` judges what it sees.

mod ask;
mod libraries;
#[cfg(unix)]
mod linux;
mod privacy;
mod python;
mod show;
#[cfg(windows)]
mod windows;

use anyhow::Result;
use cusweep_advice::diagnosis::Conclusion;
use cusweep_advice::diagnosis::machine::{Checkup, Machine};
use cusweep_containers::interrupt;
use serde::Serialize;

#[cfg(unix)]
use self::linux::look;
use self::privacy::Privacy;
#[cfg(windows)]
use self::windows::look;
#[cfg(windows)]
pub(crate) use self::windows::probe_main;
use crate::output::print_json;
use crate::{exit::Code, signals};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep doctor                       in the Python environment that is active
  conda run -n train cusweep doctor    in another
  cusweep doctor --json > machine.json

The output holds no user or host name. Exits 1 if something is wrong, and 0 if nothing is.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    /// Of the first problem.
    cause: Conclusion,
    #[serde(flatten)]
    checkup: &'a Checkup,
    #[serde(flatten)]
    machine: &'a Machine,
}

pub(crate) fn run(Args { json }: Args) -> Result<Code> {
    signals::catch()?;
    let privacy = Privacy::of_this_machine();
    let machine = look(&privacy).map_err(|error| anyhow::anyhow!(privacy.hide(&format!("{error:#}"))))?;
    interrupt::check()?;
    let checkup = machine.check();
    if json {
        let cause = checkup.problems.first().map_or(Conclusion::None, |problem| problem.cause);
        print_json(&Answer { cause, checkup: &checkup, machine: &machine })?;
    } else {
        show::page(&machine, &checkup).print()?;
    }
    Ok(if checkup.problems.is_empty() { Code::Done } else { Code::Defect })
}
