//! The cells of one stack that are still owed a record. A cell leaves the ledger only with one.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use cusweep_compat::environment::PackageOutcome;
use cusweep_matrix::protocol::Versions;
use cusweep_matrix::{Arch, Case, CaseKind, Cause, Cell, Outcome, PlannedStack, Stack, Stage};
use itertools::Itertools;

use super::progress::Progress;
use super::recorder::{Recorder, StackLabel};

pub(super) struct Ledger<'a> {
    pub(super) stack: &'a PlannedStack,
    pub(super) label: StackLabel,
    cells: Vec<Cell>,
    /// How many have passed, and how many have failed.
    verdicts: [AtomicUsize; 2],
    recorder: &'a Recorder<'a>,
}

pub(super) fn every_case(_: &Case) -> bool {
    true
}

pub(super) fn is_check(case: &Case) -> bool {
    case.kind == CaseKind::Command
}

impl<'a> Ledger<'a> {
    pub(super) fn new(stack: &'a PlannedStack, cells: Vec<Cell>, recorder: &'a Recorder<'a>) -> Self {
        let versions = match stack.stack.base() {
            Some(Stack::Packages { cuda, cudnn }) => {
                Versions { cuda: Some(cuda.clone()), cudnn: cudnn.clone() }
            }
            _ => Versions::default(),
        };
        let framework = stack.stack.framework().map(ToString::to_string);
        let label = StackLabel { id: stack.id.clone(), versions, framework, ..StackLabel::default() };
        Self { stack, label, cells, verdicts: Default::default(), recorder }
    }

    /// Takes out the cells whose case passes `test`, for a phase that has a label of its own.
    pub(super) fn split_off(&mut self, test: impl Fn(&Case) -> bool) -> Self {
        let cells =
            self.cells.extract_if(.., |cell| self.stack.case(&cell.case).is_some_and(&test)).collect();
        let mut ledger = Self::new(self.stack, cells, self.recorder);
        ledger.label.host_compiler.clone_from(&self.stack.host_compiler);
        ledger
    }

    pub(super) fn progress(&self) -> &'a Progress {
        self.recorder.progress
    }

    pub(super) fn is_settled(&self) -> bool {
        self.cells.is_empty()
    }

    pub(super) fn is_open(&self, cell: &Cell) -> bool {
        self.cells.contains(cell)
    }

    /// The passes and the failures so far.
    pub(super) fn verdicts(&self) -> [usize; 2] {
        self.verdicts.each_ref().map(|count| count.load(Ordering::Relaxed))
    }

    /// The open cells whose case passes `test`.
    pub(super) fn cells(&self, test: impl Fn(&Case) -> bool) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(move |cell| self.stack.case(&cell.case).is_some_and(&test))
    }

    /// Whether a case that passes `test` is still to be tried.
    pub(super) fn wants(&self, test: impl Fn(&Case) -> bool) -> bool {
        self.cells(|case| test(case) && self.stack.reason_to_skip(case).is_none()).next().is_some()
    }

    /// The targets for which a kernel is still to be compiled. An unpacked driver needs no assembler.
    pub(super) fn compiled_targets(&self) -> Vec<Arch> {
        let compiled = self.cells(|case| self.stack.driver.is_none() && case.is_compiled());
        compiled.filter_map(|cell| cell.arch).sorted().dedup().collect()
    }

    /// Records a probe's answer, if it is to one of the open cells. Probes share the ledger, and
    /// each has cells of its own, so the cell is not struck off.
    pub(super) fn record(&self, cell: &Cell, outcome: Outcome, log: Option<String>) -> Result<()> {
        if self.is_open(cell) {
            if outcome.evidence().is_some() {
                self.verdicts[usize::from(outcome.cause().is_some())].fetch_add(1, Ordering::Relaxed);
            }
            self.progress().cell_done();
            self.recorder.record(&self.label, (cell, None), self.stack.case(&cell.case), outcome, log)
        } else {
            Ok(())
        }
    }

    /// The same for a cell of an environment, which has a record for each package.
    pub(super) fn record_packages(
        &self,
        cell: &Cell,
        answers: &[PackageOutcome],
        log: Option<&String>,
    ) -> Result<()> {
        self.progress().cell_done();
        answers.iter().cloned().try_for_each(|(package, outcome)| {
            self.recorder.record(
                &self.label,
                (cell, package),
                self.stack.case(&cell.case),
                outcome,
                log.cloned(),
            )
        })
    }

    /// Records one cell, so that no later phase sees it.
    pub(super) fn settle_cell(&mut self, cell: &Cell, outcome: Outcome, log: Option<String>) -> Result<()> {
        self.record(cell, outcome, log)?;
        self.cells.retain(|open| open != cell);
        Ok(())
    }

    /// Gives `outcome` to every open cell whose case passes `test`.
    pub(super) fn settle(&mut self, test: impl Fn(&Case) -> bool, outcome: &Outcome) -> Result<()> {
        let mut settled = self.cells.extract_if(.., |cell| self.stack.case(&cell.case).is_some_and(&test));
        settled.try_for_each(|cell| {
            self.recorder.progress.cell_done();
            self.recorder.record(
                &self.label,
                (&cell, None),
                self.stack.case(&cell.case),
                outcome.clone(),
                None,
            )
        })
    }

    /// Settles the cells that the plan alone rules out.
    pub(super) fn skip_impossible(&mut self) -> Result<()> {
        let stack = self.stack;
        for (id, reason) in stack.cases().filter_map(|case| Some((&case.id, stack.reason_to_skip(case)?))) {
            self.settle(|case| case.id == *id, &Outcome::skipped(Stage::Plan, reason))?;
        }
        Ok(())
    }

    /// Passes on a `part` of the stack. If it is not to be had, the cases that need it get no verdict.
    pub(super) fn require<T>(
        &mut self,
        needs_it: impl Fn(&Case) -> bool,
        part: Result<T>,
    ) -> Result<Option<T>> {
        let Err(error) = &part else { return part.map(Some) };
        self.skip_impossible()?;
        self.settle(needs_it, &Outcome::error(Stage::Fetch, Cause::StackUnavailable, format!("{error:#}")))?;
        self.progress().note(&format!("error: {}: {error:#}", self.stack.id));
        Ok(None)
    }
}
