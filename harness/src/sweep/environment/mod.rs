//! The stacks that are Python environments. One is installed, read and loaded once, and then judged for every card
//! and driver.

mod drivers;
mod loaded;
mod obtain;
mod run;
mod support;

use anyhow::Result;
use cusweep_compat::environment::{PackageOutcome, Place};
use cusweep_containers::interrupt;
use cusweep_matrix::{Case, Cell, EnvironmentNotes, PinFix, Stack};
use cusweep_packages::requirements::{Resolution, Resolver};
use itertools::Itertools;

use self::loaded::Loaded;
use self::obtain::{Obtained, Obtainer};
use super::ledger::{Ledger, every_case};
use super::{context::Sweep, framework, installed::Installed};
use crate::environments::fix::{Answers, Search};
use crate::threads;

/// Gives each cell of the `ledgers` its records.
pub(super) fn sweep_all(mut ledgers: Vec<Ledger<'_>>, sweep: &Sweep<'_>) -> Result<()> {
    ledgers.sort_by_key(|ledger| &ledger.stack.stack);
    ledgers.chunk_by_mut(|a, b| a.stack.stack == b.stack.stack).try_for_each(|same| sweep_one(same, sweep))
}

/// `ledgers` differ only in their drivers.
fn sweep_one(ledgers: &mut [Ledger<'_>], sweep: &Sweep<'_>) -> Result<()> {
    let stack = &ledgers[0].stack.stack;
    let Stack::Env { env, python, .. } = stack else { return Ok(()) };
    let mut toolkit = Installed::default();
    for ledger in ledgers.iter_mut() {
        ledger.skip_impossible()?;
        let found = framework::named_toolkit(ledger, sweep.fetcher);
        toolkit = ledger.require(every_case, found)?.unwrap_or(toolkit);
    }
    let mut ledgers = Vec::from_iter(ledgers.iter_mut().filter(|ledger| !ledger.is_settled()));
    let Some(first) = ledgers.first().map(|ledger| ledger.stack) else { return Ok(()) };
    let targets = Vec::from_iter(
        ledgers.iter().flat_map(|it| it.cells(every_case)).filter_map(|cell| cell.arch).sorted().dedup(),
    );
    let obtainer = Obtainer::new(first, sweep);
    let planned = Vec::from_iter(ledgers.iter().map(|ledger| ledger.stack));
    let (drivers, loaded) = std::thread::scope(|scope| {
        let drivers = scope.spawn(|| threads::map(planned.iter(), |stack| drivers::find(stack, sweep)));
        let obtained =
            obtainer.obtain(&sweep.paths.whole(env), python.as_ref(), drivers::oldest_cuda(&planned, sweep));
        let load = |obtained| Loaded::of(obtained, &toolkit, &targets, first, sweep);
        let loaded = obtained.and_then(|it| it.map_or_else(|why| Ok(Err(why)), |it| load(it).map(Ok)));
        (threads::join(drivers), loaded)
    });
    interrupt::check()?;
    for (ledger, driver) in ledgers.iter_mut().zip(drivers) {
        ledger.label.driver = ledger.require(every_case, driver)?.flatten();
    }
    let loaded = match loaded {
        Ok(Ok(loaded)) => loaded,
        Ok(Err(why)) => return ledgers.iter_mut().try_for_each(|it| it.settle(every_case, &why.outcome())),
        Err(error) => {
            let again = || Err::<(), _>(anyhow::anyhow!("{error:#}"));
            return ledgers.iter_mut().try_for_each(|it| it.require(every_case, again()).map(drop));
        }
    };

    let (mut goals, mut answers) = (Vec::new(), Vec::new());
    for ledger in &mut ledgers {
        ledger.label.image.clone_from(&loaded.place.image);
        let cells = Vec::from_iter(ledger.cells(|case| case.id != Case::PACKAGE_RUN).cloned());
        let places = Vec::from_iter(cells.iter().map(|cell| drivers::place(ledger, cell, sweep)));
        for ((cell, answer), place) in cells.iter().zip(loaded.judge(&places, ledger, sweep)).zip(places) {
            ledger.record_packages(cell, &answer, loaded.log.as_ref())?;
            if is_goal(cell, sweep) {
                goals.push(place);
                answers.push(answer);
            }
        }
        for gpu in sweep.gpus {
            run::on_gpu(ledger, &loaded, gpu, sweep)?;
        }
    }
    let Obtained { prefix, .. } = &loaded.obtained;
    let packages = loaded
        .environment
        .distributions
        .iter()
        .filter(|it| !it.version.is_empty())
        .map(|it| it.label())
        .collect();
    let mut notes = EnvironmentNotes { python: Some(prefix.python.clone()), packages, fix: None };
    if let Some(ledger) = ledgers.first().filter(|_| !sweep.args.no_fix) {
        let in_full = |resolution: &Resolution, resolver: &Resolver<'_>| {
            let candidate = obtainer
                .install(resolver, resolution.clone())?
                .map_err(|why| anyhow::anyhow!(why.outcome().message.unwrap_or_default()))?;
            let candidate = Loaded::of(candidate, &toolkit, &targets, first, sweep)?;
            let answers = candidate.judge(&goals, ledger, sweep);
            resolver.discard(&candidate.obtained.prefix);
            Ok(answers)
        };
        let found = search(&loaded, &obtainer, (&goals, answers), &in_full, sweep);
        interrupt::check()?;
        notes.fix = found.unwrap_or_else(|error| {
            Some(PinFix { changes: Vec::new(), result: format!("The search ended early: {error:#}") })
        });
    }
    sweep.fetcher.run.note_environment(stack.id(), notes);
    Ok(())
}

/// Nobody has the whole default list of targets, so pins are not changed for its sake.
fn is_goal(cell: &Cell, sweep: &Sweep<'_>) -> bool {
    match cell.arch {
        Some(_) => cell.gpu.is_some() || sweep.has_named_targets,
        None => !sweep.has_named_targets && sweep.gpus.is_empty(),
    }
}

fn search(
    loaded: &Loaded,
    obtainer: &Obtainer<'_>,
    (places, answers): (&[Place], Answers),
    in_full: &dyn Fn(&Resolution, &Resolver<'_>) -> Result<Answers>,
    sweep: &Sweep<'_>,
) -> Result<Option<PinFix>> {
    let breaks = |(package, outcome): &PackageOutcome| {
        package.is_some() && outcome.status() == cusweep_matrix::Status::Fail
    };
    let Obtained { prefix, resolution } = &loaded.obtained;
    if !answers.iter().flatten().any(breaks) {
        return Ok(None);
    }
    if prefix.is_condas() {
        return Ok(Some(PinFix {
            changes: Vec::new(),
            result: "Other pins are looked for only among pip's packages, and this is a conda prefix.".into(),
        }));
    }
    let progress = sweep.fetcher.progress;
    progress.note("Looking for other pins. --no-fix leaves that out");
    let resolver = obtainer.resolver()?;
    let search = Search {
        resolver,
        environment: &loaded.environment,
        site: &prefix.sites[0],
        resolution: resolution.as_ref(),
        python: &prefix.python,
        places,
        in_full: Some(&|resolution| in_full(resolution, resolver)),
        note: &|line| progress.note(line),
    };
    search.run(answers)
}
