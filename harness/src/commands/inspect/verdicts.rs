//! Each GPU's verdict, on the whole and on each package.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use cusweep_binaries::Inspection;
use cusweep_binaries::{EmbeddedPtx, Trial};
use cusweep_matrix::protocol::{Assembler, PtxJudges};
use cusweep_matrix::{Arch, Architecture, Cause, Coverage, Route, Serving, architectures};
use cusweep_packages::{Patience, Store};

/// Kepler. No package has a toolkit for anything older.
const OLDEST_GPU: Arch = Arch::sm(30);

pub(super) struct Verdicts<'a> {
    pub(super) found: &'a Inspection,
    /// By the main file of the code that was tried.
    trials: BTreeMap<(&'a str, Arch), Trial>,
}

pub(super) struct Verdict<'a> {
    pub(super) gpu: &'static Architecture,
    pub(super) serving: Serving<'a>,
    pub(super) trial: Option<&'a Trial>,
}

impl<'a> Verdicts<'a> {
    pub(super) fn new(found: &'a Inspection) -> Self {
        Self { found, trials: BTreeMap::new() }
    }

    /// Only ARM binaries can meet a Tegra.
    fn gpus(&self) -> impl Iterator<Item = &'static Architecture> + use<> {
        let is_arm = self.found.platform.as_ref().is_some_and(|platform| platform.contains("aarch64"));
        architectures().iter().filter(move |gpu| gpu.arch >= OLDEST_GPU && (is_arm || !gpu.tegra))
    }

    /// Tries each package's routes through JIT, and says why any went untried.
    pub(super) fn assemble(&mut self, path: &Path) -> Result<Vec<String>> {
        let store = Store::open(false);
        let mut judges =
            PtxJudges { verdicts: store.verdicts(&std::env::current_exe()?, None), ..PtxJudges::default() };
        let (mut asked, mut troubles) = (Vec::new(), Vec::new());
        for code in self.found.subjects().map(|package| &package.code) {
            let ptx = EmbeddedPtx::of(path, self.found, code);
            for gpu in
                self.gpus().map(|row| row.arch).filter(|&gpu| matches!(code.route(gpu), Ok((Route::Jit, _))))
            {
                if let Some(minor) = ptx.assembler_wanted(gpu).filter(|minor| !asked.contains(minor)) {
                    let fetch = |package| Ok(Assembler::in_wheel(&package, &store.fetch(&package)?));
                    match store.assembler(&minor, Patience::Full).and_then(fetch) {
                        Ok(assembler) => judges.assemblers.push(assembler),
                        Err(error) => troubles.push(format!("{error:#}")),
                    }
                    asked.push(minor);
                }
                let trial = ptx.assemble(gpu, &judges);
                if let Trial::Untried(why) = &trial {
                    troubles.push(why.clone());
                }
                self.trials.insert((code.main_file(), gpu), trial);
            }
        }
        Ok(troubles)
    }

    /// With no device code there is nothing to judge a GPU by.
    pub(super) fn of_all(&self) -> impl Iterator<Item = Verdict<'_>> {
        self.gpus().filter_map(|gpu| {
            let trials =
                self.trials.iter().filter(|((_, tried), _)| *tried == gpu.arch).map(|(_, trial)| trial);
            let worst = trials.min_by_key(|trial| {
                (!matches!(trial, Trial::Refused(_)), matches!(trial, Trial::Assembled(_)))
            });
            Some(Verdict::new(gpu, self.found.serving(gpu.arch)?, worst))
        })
    }

    pub(super) fn of<'b>(&'b self, code: &'b Coverage) -> impl Iterator<Item = Verdict<'b>> {
        let trials: &BTreeMap<(&'b str, Arch), Trial> = &self.trials;
        self.gpus()
            .map(|gpu| Verdict::new(gpu, code.serving(gpu.arch), trials.get(&(code.main_file(), gpu.arch))))
    }
}

impl<'a> Verdict<'a> {
    fn new(gpu: &'static Architecture, mut serving: Serving<'a>, trial: Option<&'a Trial>) -> Self {
        if let Some(Trial::Refused(_)) = trial {
            serving.route = Err(Cause::ArchTooNew);
        }
        Self { gpu, serving, trial }
    }
}
