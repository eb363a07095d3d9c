//! An environment that has been read and loaded, and can answer for any card and driver.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;
use cusweep_binaries::Site;
use cusweep_binaries::{EmbeddedPtx, Trial};
use cusweep_compat::environment::{self, Distribution, Environment, JudgedEnvironment, load_orders};
use cusweep_matrix::loading::Loading;
use cusweep_matrix::protocol::{Job, Layout, StackFiles};
use cusweep_matrix::{Arch, Coverage, Outcome, PlannedStack};
use itertools::Itertools;

use super::{drivers, obtain::Obtained, support};
use crate::environments::{fix::Answers, read};
use crate::probe::Place;
use crate::sweep::installed::{Installed, mounts};
use crate::sweep::{assemblers, context::Sweep, ledger::Ledger};
use crate::threads::{self, locked};

pub(super) struct Loaded {
    pub(super) obtained: Obtained,
    pub(super) environment: Environment,
    /// What a probe on a GPU is given.
    pub(super) files: StackFiles,
    pub(super) place: Place,
    pub(super) log: Option<String>,
    site: Site,
    orders: Vec<Vec<Loading>>,
    /// By the code's main file and the target.
    trials: RefCell<BTreeMap<(String, Arch), Trial>>,
}

impl Loaded {
    pub(super) fn of(
        obtained: Obtained,
        toolkit: &Installed,
        targets: &[Arch],
        stack: &PlannedStack,
        sweep: &Sweep<'_>,
    ) -> Result<Self> {
        let (Sweep { prober, fetcher, .. }, Obtained { prefix, resolution }) = (sweep, &obtained);
        let id = stack.stack.id();
        fetcher.progress.status(&format!("reading {id}"));
        let mut site = read::installed(prefix, resolution.as_ref());
        site.add_toolkit(&toolkit.files.layout);
        let environment =
            Environment { distributions: std::mem::take(&mut site.distributions), ..Environment::default() };

        let mut files = StackFiles { layout: toolkit.files.layout.clone(), ..StackFiles::default() };
        let mut read_only = [prefix.mounts(), mounts(files.layout.values())].concat();
        read_only.extend(site.projects.iter().cloned());
        if prober.engine.has_containers() {
            let support = support::of(prefix, &environment);
            read_only.extend(support.values().cloned());
            files.layout.extend(support);
        }
        let place = prober.in_base_image(&id, read_only.into_iter().unique().collect());

        let (mut with_driver, mut at) = (files.clone(), place.clone());
        let driver = driver_for_imports(&environment.distributions, stack, sweep);
        at.read_only.extend(driver.values().cloned());
        with_driver.layout.extend(driver);
        fetcher.progress.status(&format!("loading {id}"));
        let job = |tasks| Job::Packages { stack: with_driver.clone(), python: prefix.program(), tasks };
        let done = Mutex::new(BTreeMap::new());
        threads::for_each(
            load_orders(&environment, targets).into_iter().enumerate(),
            sweep.jobs(),
            |(number, tasks)| {
                let loadings = prober.loadings(&at, job, tasks)?;
                locked(&done).insert(number, loadings);
                Ok(())
            },
        )?;
        let (orders, logs): (Vec<_>, Vec<_>) = std::mem::take(&mut *locked(&done)).into_values().unzip();
        let log = logs.into_iter().flatten().next();
        Ok(Self { obtained, environment, files, place, log, site, orders, trials: RefCell::default() })
    }

    pub(super) fn judged(&self) -> JudgedEnvironment<'_> {
        JudgedEnvironment::new(&self.environment, &self.orders)
    }

    /// `package-code` in each place, or `package-load` in one with no card.
    pub(super) fn judge(
        &self,
        places: &[environment::Place],
        ledger: &Ledger<'_>,
        sweep: &Sweep<'_>,
    ) -> Answers {
        let assemble = |code: &Coverage, gpu| {
            let (ptx, mut borrowed) = (EmbeddedPtx(self.site.binaries(code)), Vec::new());
            match assemblers::borrow(ledger, sweep.fetcher, ptx.assembler_wanted(gpu), &mut borrowed) {
                Ok(()) => ptx.assemble(gpu, &assemblers::judges(&borrowed, &mut Place::default(), sweep)),
                Err(error) => Trial::Untried(format!("{error:#}")),
            }
        };
        let trial = |code: &Coverage, gpu, outcome: Outcome| {
            let mut trials = self.trials.borrow_mut();
            Trial::settle(outcome, || {
                trials.entry((code.main_file().into(), gpu)).or_insert_with(|| assemble(code, gpu)).clone()
            })
        };
        let judged = self.judged();
        places.iter().map(|place| judged.code(place, &trial)).collect()
    }
}

/// A real driver's libraries, if an extension module links to them. With no GPU they only let its import go through.
fn driver_for_imports(distributions: &[Distribution], stack: &PlannedStack, sweep: &Sweep<'_>) -> Layout {
    let mut files =
        distributions.iter().flat_map(|it| &it.files).filter(|file| !file.name.starts_with("lib"));
    if !files.any(|file| file.links.iter().any(|name| name == "libcuda.so.1")) {
        return Layout::new();
    }
    drivers::files(&drivers::newest_known(), stack, sweep).map(|it| it.layout).unwrap_or_else(|error| {
        sweep
            .fetcher
            .progress
            .note(&format!("note: a package that links to the driver cannot be loaded: {error:#}"));
        Layout::new()
    })
}
