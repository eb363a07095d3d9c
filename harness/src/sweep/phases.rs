//! The phases in their order: judge the environments, build with nvcc, choose the packages, fetch them while building, run the checks that
//! need no GPU, then run on the GPUs.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    sync::{OnceLock, mpsc},
    thread,
};

use anyhow::{Result, ensure};
use cusweep_containers::Cache;
use cusweep_matrix::Component;

use super::check::{self, ReadyCheck};
use super::{build, context::Sweep, environment, fetcher::DOWNLOADS, gpu, nvcc};
use super::{installed::Installed, kernel, ledger::Ledger, prepare, resolve, reuse::Reuse};
use crate::threads;

/// A stack of which nothing more is to be fetched.
struct ReadyStack<'a> {
    ledger: Ledger<'a>,
    installed: Installed,
    checks: Vec<ReadyCheck>,
}

/// Gives each cell of the `ledgers` a record.
pub(super) fn run(mut ledgers: Vec<Ledger<'_>>, sweep: &Sweep<'_>) -> Result<()> {
    let Sweep { gpus, fetcher, .. } = sweep;
    environment::sweep_all(ledgers.extract_if(.., |it| it.stack.stack.env().is_some()).collect(), sweep)?;
    let mut for_nvcc: Vec<_> =
        ledgers.iter_mut().map(|it| it.split_off(|case| case.needs == Component::Nvcc)).collect();
    for_nvcc.retain(|ledger| !ledger.is_settled());
    let programs = nvcc::build_all(&mut for_nvcc, sweep)?;
    ledgers.retain(|ledger| !ledger.is_settled());
    let ready = fetch_and_build(ledgers, sweep)?;
    fetcher.run.save_pins()?;
    ready.iter().try_for_each(|stack| check::run(&stack.ledger, &stack.checks, None, sweep))?;

    // Only now, so that no compiler competes for the cores that feed the GPUs.
    threads::for_each(gpus.iter(), gpus.len(), |gpu| {
        for ReadyStack { ledger, installed, checks } in &ready {
            let Some(_turn) = gpu::take_turn(ledger, gpu) else { continue };
            gpu::run_suite(ledger, installed, gpu, sweep)?;
            check::run(ledger, checks, Some(gpu), sweep)?;
        }
        programs.iter().try_for_each(|program| program.run(gpu, sweep))
    })?;
    ready.iter().try_for_each(|stack| gpu::run_together(&stack.ledger, &stack.installed, sweep))
}

/// Each stack is built as soon as it is on disk, while the others are still being looked up or fetched.
fn fetch_and_build<'a>(stacks: Vec<Ledger<'a>>, sweep: &Sweep<'_>) -> Result<Vec<ReadyStack<'a>>> {
    let jobs = sweep.jobs();
    let (count, arrived) = (stacks.len(), AtomicUsize::new(0));
    let slots: Vec<_> = stacks.iter().map(|_| OnceLock::new()).collect();
    let (sender, batches) = mpsc::channel();
    thread::scope(|scope| {
        let builders =
            scope.spawn(|| threads::for_each(batches.into_iter(), jobs, |batch| build::build(&batch, sweep)));
        let fetched = threads::for_each(stacks.into_iter().zip(&slots), DOWNLOADS, |(mut ledger, slot)| {
            let packages = resolve::resolve(&mut ledger, sweep.fetcher)?;
            if ledger.is_settled() {
                return Ok(());
            }
            resolve::announce(&ledger, &packages);
            let Some(mut installed) = prepare::prepare(&mut ledger, &packages, sweep)? else {
                return Ok(());
            };
            kernel::prepare(&mut ledger, &mut installed, sweep)?;
            let checks = check::prepare(&mut ledger, &installed, sweep)?;
            installed.reuse =
                Reuse::open(&ledger, &installed.files, &installed.assemblers, &installed.place, sweep);
            installed.reuse.iter().try_for_each(|reuse| reuse.settle(&mut ledger))?;
            // The last stacks are dealt out to several probes, so that no core is left idle.
            let pieces = jobs.div_ceil(count - arrived.fetch_add(1, Ordering::Relaxed));
            let stack = slot.get_or_init(|| ReadyStack { ledger, installed, checks });
            for batch in build::batches(&stack.ledger, &stack.installed, pieces) {
                ensure!(sender.send(batch).is_ok(), "the builders have stopped");
            }
            Ok(())
        });
        drop(sender);
        Cache::end_turn();
        threads::join(builders).and(fetched)
    })?;
    Ok(slots.into_iter().filter_map(OnceLock::into_inner).collect())
}
