//! A wheel for another platform, such as Windows. It cannot be loaded, so its binaries answer alone.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cusweep_binaries::inspect;
use cusweep_binaries::{EmbeddedPtx, Trial};
use cusweep_compat::{Release, Setup, inspected_outcome};
use cusweep_matrix::protocol::Versions;
use cusweep_matrix::{Case, Cause, Framework, Outcome, Route, Stack, Stage, Status, Version, Wheel};

use super::clash;
use crate::probe::Place;
use crate::sweep::ledger::{Ledger, every_case};
use crate::sweep::{assemblers, context::Sweep};

pub(super) fn is_foreign(wheel: &Wheel) -> bool {
    !(wheel.platform.contains("linux") && wheel.platform.ends_with(std::env::consts::ARCH))
}

pub(super) fn judge(
    ledger: &mut Ledger<'_>,
    framework: &Framework,
    wheel: &Wheel,
    sweep: &Sweep<'_>,
) -> Result<()> {
    let found = inspect(&wheel.path).with_context(|| format!("cannot read {}", wheel.path.display()));
    let Some(found) = ledger.require(every_case, found)? else { return Ok(()) };
    let ptx = EmbeddedPtx::of(&wheel.path, &found, &found.coverage());
    let (base, own) =
        (ledger.stack.stack.base(), Versions { cuda: found.cuda.clone(), cudnn: found.cudnn.clone() });
    let (os, version) =
        (wheel.platform.parse().unwrap_or_default(), framework.named_version().unwrap_or(Version::new(&[0])));
    let read = Release::read(
        framework.family(),
        &found.into_reading(framework.name(), version.clone(), os),
        &version,
    );
    let release = Release { path: Some(framework.to_string()), ..read };
    if base.is_none() {
        ledger.label.versions = own;
    } else if let Some(reason) = clash(base, &own).filter(|_| own.cuda.is_some() && release.brings_cuda()) {
        return ledger.settle(every_case, &Outcome::skipped(Stage::Plan, reason));
    }
    let (cuda, cudnn, missing) = match base {
        Some(Stack::Packages { cuda, cudnn: None }) => (Some(cuda.clone()), None, release.cudnn_files()),
        Some(Stack::Packages { cuda, cudnn }) => (Some(cuda.clone()), cudnn.clone(), Vec::new()),
        _ => (None, release.cudnn.clone(), Vec::new()),
    };
    let setup = Setup { os, cuda, cudnn, package: Some(&release), missing: &missing, ..Setup::default() };
    let elsewhere =
        Outcome::skipped(Stage::Load, format!("a wheel for {} cannot be loaded here", wheel.platform));
    let mut trials = BTreeMap::new();
    for cell in Vec::from_iter(ledger.cells(every_case).cloned()) {
        let mut outcome =
            inspected_outcome(&Setup { gpu: cell.arch, case: Case::find(&cell.case), ..setup.clone() });
        if cell.gpu.is_some() || (cell.arch.is_none() && outcome.cause() != Some(Cause::MissingLibrary)) {
            outcome = elsewhere.clone();
        } else if let Some(gpu) = cell.arch.filter(|_| outcome.route == Some(Route::Jit)) {
            let mut borrowed = Vec::new();
            assemblers::borrow(ledger, sweep.fetcher, ptx.assembler_wanted(gpu), &mut borrowed)?;
            let judges = assemblers::judges(&borrowed, &mut Place::default(), sweep);
            outcome = Trial::settle(outcome, || {
                trials.entry(gpu).or_insert_with(|| ptx.assemble(gpu, &judges)).clone()
            });
        }
        if outcome.status() == Status::Pass {
            outcome.warnings.push("only the wheel's own code was read, and nothing was loaded".into());
        }
        ledger.settle_cell(&cell, outcome, None)?;
    }
    Ok(())
}
