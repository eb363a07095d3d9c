//! `cusweep snapshot`: reads every release once, and keeps only what it found.

mod drivers;
mod frameworks;
mod libraries;
mod steps;

use std::{fs, path::PathBuf, thread};

use anyhow::{Context, Result};
use cusweep_compat::snapshot::Snapshot;
use cusweep_containers::interrupt;
use cusweep_matrix::PythonPackage;
use cusweep_packages::Store;

use self::steps::Steps;
use crate::exit::Code;
use crate::files::Draft;
use crate::output::{counted, note, print};
use crate::{run_folder, signals, threads};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep snapshot compat/data/snapshot.json                  everything; repeat the command to resume
  cusweep snapshot part.json --only torch-2.5,cuda-12.4       two entries

Exit codes:
  0  done
  3  some package could not be read; the file lists it as missing";

const METHOD: &str = "Read from the real x86-64 packages, with no GPU. Toolkits and drivers: cusweep sweep, with \
    the cases native-code, runtime-init and ptx-jit. cuBLAS, cuDNN and the frameworks' wheels: cusweep inspect. \
    Releases and their Pythons: pip index versions.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write
    #[arg(value_name = "FILE.json")]
    out: PathBuf,
    /// Where the findings wait between runs, and each package until it is read
    #[arg(long, value_name = "DIR", default_value = "cusweep-runs/snapshot")]
    work: PathBuf,
    /// Only the entries whose names start so, such as cuda-12, cudnn or tensorflow-1.2. A driver, such as
    /// driver-535, is judged against the toolkits that are named beside it
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<Code> {
    if cfg!(not(target_arch = "x86_64")) {
        crate::exit::refuse!("the snapshot is of x86-64 packages. Take it on such a machine");
    }
    let unwritable = || format!("cannot write {}. Check the path", args.out.display());
    // Found out now rather than after an hour.
    Draft::of(&args.out).with_context(unwritable)?;
    signals::catch()?;
    let (steps, store) = (Steps::open(&args.work, &args.only)?, Store::open(false));
    let mut snapshot = Snapshot { method: METHOD.into(), ..Snapshot::default() };
    thread::scope(|scope| {
        let families = PythonPackage::all().iter().filter(|row| row.exercise.is_some());
        let wheels = scope.spawn(|| threads::map(families, |row| frameworks::read(&steps, &store, row)));
        snapshot.cudnn = libraries::cudnn(&steps, &store);
        (snapshot.toolkits, snapshot.drivers) = libraries::toolkits(&steps, &store);
        snapshot.frameworks = threads::join(wheels).concat();
    });
    if interrupt::signal().is_some() {
        note("Interrupted. To resume, repeat the command");
    }
    interrupt::check()?;

    let (failed, absent) = steps.finish();
    let code = if failed.is_empty() { Code::Done } else { Code::Incomplete };
    snapshot.missing = failed.into_iter().chain(absent).collect();
    snapshot.date = run_folder::now()[..10].to_owned();
    let Snapshot { toolkits, cudnn, drivers, frameworks, missing, .. } = &snapshot;
    let count = toolkits.len() + cudnn.len() + drivers.len() + frameworks.len();
    if count == 0 && missing.is_empty() {
        crate::exit::refuse!("--only leaves nothing to read. Write names such as cuda-12.4 or tensorflow-2");
    }
    fs::write(&args.out, snapshot.to_json()).with_context(unwritable)?;
    print(&format!("{} read, {} missing\n", counted(count, "package"), missing.len()))?;
    Ok(code)
}
