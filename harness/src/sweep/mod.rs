//! `cusweep sweep`: opens the run folder, has the phases fill it, and gives the exit code.

mod args;
mod assemblers;
mod build;
mod check;
mod context;
mod defects;
pub(crate) mod devices;
mod driver;
pub(crate) mod dry_run;
pub(crate) mod engine;
mod environment;
mod fetcher;
mod footprint;
mod framework;
mod gpu;
mod grant;
mod handover;
mod image;
mod installed;
mod kernel;
mod ledger;
mod locking;
mod nvcc;
mod own_files;
mod phases;
mod prepare;
mod progress;
pub(crate) mod ranges;
mod recorder;
pub(crate) mod request;
mod resolve;
mod reuse;
mod sources;
mod unproven;
mod waves;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cusweep_containers::{Cache, Engine, interrupt};
use cusweep_matrix::{Cause, Cell, Gate, Host, Manifest, Outcome, Plan, PlannedStack, Record, Stage, Status};

pub(crate) use self::args::{EXAMPLES, SweepArgs};
use self::ledger::{Ledger, every_case};
use self::{args::FailOn, fetcher::Fetcher, handover::Handovers, locking::Locking};
use self::{context::Sweep, own_files::Paths, progress::Progress, recorder::Recorder};
use crate::output::{note, print_summary};
use crate::{
    exit::{Code, refuse},
    probe::Prober,
    run_folder::{self, OpenCells, RunFolder},
    signals,
};

pub(crate) fn run(args: &SweepArgs) -> Result<Code> {
    let (plan, left_out) = request::plan(args)?;
    if let Some(sentence) = plan.left_out_note(&left_out) {
        note(&format!("note: {sentence} See `cases` and --case"));
    }
    if args.dry_run {
        return dry_run::dry_run(&plan, args);
    }
    let (manifest, records, report) = carry_out(args, &plan, left_out)?;
    print_summary(&manifest, &records, &report)?;
    let is_surprised = args.fail_on == Some(FailOn::Surprise) && records.iter().any(Record::is_surprise);
    if is_surprised || !Gate::of(&manifest, &records).unmet.is_empty() {
        return Ok(Code::Defect);
    }
    // An empty shard is done, and so is one that drew only impossible stacks.
    if plan.shard.is_some() && records.iter().all(|record| record.outcome.status() == Status::Skipped) {
        return Ok(Code::Done);
    }
    Ok(Code::of_outcomes(records.iter().map(|record| &*record.outcome)))
}

/// Fills a run folder, and gives what that holds, with the path of its report.
pub(crate) fn carry_out(
    args: &SweepArgs,
    plan: &Plan,
    left_out: Vec<String>,
) -> Result<(Manifest, Vec<Record>, PathBuf)> {
    if !args.probe_wrapper.is_empty() && args.engine != "process" {
        refuse!("--probe-wrapper names a program of this machine. Add --engine process");
    }
    waves::check(plan, args)?;
    signals::catch()?;
    let program = std::env::current_exe().context("cannot find cusweep's own binary. Is /proc mounted?")?;
    let locking = Locking::open(args, plan)?;
    let host = devices::host(args, &program)?;
    let problem = host.hardware.problem.as_deref().unwrap_or("the driver offers none");
    ensure!(!args.require_gpu || !host.hardware.gpus.is_empty(), "--require-gpu found no GPU: {problem}");
    let wanted = Manifest { left_out, ..Manifest::begin(run_folder::now(), host.clone(), plan.clone()) };
    let (folder, open) = RunFolder::open(args.out.as_deref(), args.fresh, wanted)?;
    locking.bind(plan, &folder)?;
    devices::describe(&host.hardware);

    let filled = fill(args, plan, open, &host, &folder, &locking, &program);
    let locked = locking.save(plan, &folder);
    if interrupt::signal().is_some() {
        note(&format!("Interrupted. To resume, repeat the command with --out {}", folder.shown.display()));
    }
    filled.and(locked)?;
    folder.finish()
}

/// The stacks with cells that have no record.
fn open_cells<'a>(
    plan: &'a Plan,
    host: &Host,
    open: Option<OpenCells>,
) -> Vec<(&'a PlannedStack, Vec<Cell>)> {
    let with_cells = plan.stacks.iter().map(|stack| {
        let mut cells = plan.cells(stack, &host.hardware.gpus);
        if let Some(open) = open.as_ref().map(|open| open.get(&stack.id)) {
            cells.retain(|cell| open.is_some_and(|open| open.contains(cell)));
        }
        (stack, cells)
    });
    with_cells.filter(|(_, cells)| !cells.is_empty()).collect()
}

/// Gives each open cell a record.
fn fill(
    args: &SweepArgs,
    plan: &Plan,
    open: Option<OpenCells>,
    host: &Host,
    folder: &RunFolder,
    locking: &Locking,
    program: &Path,
) -> Result<()> {
    let open = open_cells(plan, host, open);
    let (gpus, work) = (&host.hardware.gpus, &folder.work());
    let on_host =
        Prober { engine: &Engine::process(), program, work, run_folder: None, timeout: args.timeout };
    // Even with nothing left to do, since that removes the containers of a sweep that was killed.
    let engine = engine::choose(&args.engine, gpus.first(), &folder.root, &on_host);
    let engine = engine.map(|engine| engine.with_memory_limit(args.memory));
    let progress = &Progress::new(open.iter().map(|(_, cells)| cells.len()).sum());
    let handovers = &Handovers::new(host.hardware.driver.as_ref(), progress);
    let name = engine.as_ref().ok().map(|engine| engine.name());
    let recorder = Recorder { host, folder, handovers, progress, engine: name };
    let mut ledgers = open.into_iter().map(|(stack, cells)| Ledger::new(stack, cells, &recorder));
    match &engine {
        Ok(engine) => {
            let prober = &Prober { engine, run_folder: Some(&folder.root), ..on_host };
            let store = locking.store(args.offline);
            let fetcher = &Fetcher { store, run: folder, locking, progress, is_offline: args.offline };
            let paths = &Paths::of(args.matrix.as_deref())?;
            let (host_driver, has_named_targets) =
                (host.hardware.driver.as_ref(), folder.has_named_targets());
            for wave in waves::split(ledgers.collect(), plan, args, paths)? {
                let (stacks, drivers) =
                    (Vec::from_iter(wave.iter().map(|ledger| ledger.stack)), Default::default());
                let sweep = Sweep {
                    args,
                    gpus,
                    host_driver,
                    has_named_targets,
                    paths,
                    fetcher,
                    drivers,
                    prober,
                    handovers,
                };
                phases::run(wave, &sweep)?;
                // While the cache still has their hashes.
                locking.keep(stacks, folder)?;
                Cache::release_all();
            }
            Ok(())
        }
        Err(error) => {
            let message = format!("{error:#}. Install or mend the engine, or use --engine process");
            let outcome = Outcome::error(Stage::Start, Cause::EngineFailed, message);
            ledgers.try_for_each(|mut ledger| {
                ledger.skip_impossible()?;
                ledger.settle(every_case, &outcome)
            })
        }
    }
}
