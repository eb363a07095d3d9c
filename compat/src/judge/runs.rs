//! What the user's own sweeps add. Only work that ran on a GPU overturns a refusal.

use std::collections::BTreeSet;

use cusweep_matrix::text::joined;
use cusweep_matrix::{Case, CaseKind, Cause, Component, Evidence, Record, Route, Status, Verdict};

use crate::findings::Ruling::{Fails, Holds, Remark};
use crate::findings::{Findings, Topic};
use crate::published::Os;
use crate::setup::Setup;

/// Whether the record's stack and target are the setup's. A sweep also tries stacks that lack a part.
fn is_of(setup: &Setup<'_>, found: &Findings, record: &Record) -> bool {
    let needs = Case::find(&record.case).map(|case| case.needs);
    let is_same_cudnn = match (&found.cudnn, &record.cudnn) {
        _ if !matches!(needs, Some(Component::Cudnn | Component::Framework)) => true,
        _ if setup.package.is_some_and(|release| release.brings_cuda()) => true,
        (Some(own), Some(other)) => own.covers(other) || record.outcome.status() == Status::Pass,
        (own, _) => own.is_none(),
    };
    // A sweep runs on Linux, though it reads other systems' wheels.
    (setup.os == Os::Linux || setup.package.is_some_and(|release| release.path.is_some()))
        && record.cuda == found.cuda
        && (record.arch.is_none() || record.arch == setup.gpu)
        && is_same_cudnn
        && setup
            .package
            .map_or(record.framework.is_none() && !record.stack.contains(".whl"), |it| it.made(record))
}

fn is_of_the_driver(cause: Cause) -> bool {
    matches!(cause, Cause::DriverTooOld | Cause::PtxTooNew | Cause::NoDevice)
}

fn has_own_driver(setup: &Setup<'_>, record: &Record) -> bool {
    let theirs = record.driver.as_ref().and_then(|driver| driver.version.as_ref());
    setup.driver.as_ref().zip(theirs).is_some_and(|(own, theirs)| own.covers(theirs))
}

pub(super) fn weigh(setup: &Setup<'_>, found: &mut Findings) {
    let records: Vec<_> = setup.runs.iter().filter(|record| is_of(setup, found, record)).collect();
    let passed = records.iter().copied().filter(|record| record.outcome.status() == Status::Pass);
    let is_work = |record: &&Record| {
        Case::find(&record.case)
            .is_some_and(|case| case.kind != CaseKind::Load && !case.uses_only_the_driver())
    };
    let ran: Vec<_> =
        passed.clone().filter(is_work).filter(|it| it.outcome.evidence() == Some(Evidence::Ran)).collect();
    if !ran.is_empty() {
        passes(setup, &ran, found);
    } else if let Some(best) = passed.max_by_key(|record| (record.arch.is_some(), record.outcome.evidence()))
        && let Verdict::Pass(evidence) = best.outcome.verdict
    {
        found.is_unsure &= best.arch.is_none();
        found.add(Topic::Runs, Holds, evidence, format!("In your runs, {} passed, with no GPU.", best.case));
    }
    let (is_bare, mut said) = (setup.package.is_none(), BTreeSet::new());
    for record in records {
        let Verdict::Fail(evidence, cause) = record.outcome.verdict else { continue };
        let is_telling = if is_of_the_driver(cause) {
            has_own_driver(setup, record)
        } else {
            // A toolkit's compiler refuses features by design, and a Python is not recorded.
            let went_wrong = cause == Cause::WrongResult || evidence == Evidence::Ran && cause.is_defect();
            cause != Cause::PythonAbiMismatch && (!is_bare || went_wrong)
        };
        if !is_telling || (found.has_run && evidence != Evidence::Ran) || !said.insert(cause) {
            continue;
        }
        let message =
            record.outcome.message.as_deref().and_then(|text| text.lines().next()).unwrap_or_default();
        let text =
            format!("In your runs, {} failed on {} ({cause}): {message:.200}", record.case, record.host);
        let is_ptx_only = Case::find(&record.case).is_some_and(|case| case.route == Some(Route::Jit));
        let is_outweighed = ran.iter().any(|it| it.case == record.case)
            || (is_bare && cause != Cause::WrongResult && (found.has_run || is_ptx_only));
        found.add(Topic::Runs, if is_outweighed { Remark } else { Fails(cause) }, evidence, text);
    }
}

/// `ran` is work that passed on a GPU, and is not empty.
fn passes(setup: &Setup<'_>, ran: &[&Record], found: &mut Findings) {
    let calls_cudnn =
        |record: &&&Record| Case::find(&record.case).is_some_and(|it| it.work().needs == Component::Cudnn);
    let (with_cudnn, is_bare) = (ran.iter().find(calls_cudnn), setup.package.is_none());
    // A package's refusals may be about cuDNN, so that must have run too.
    found.has_run = is_bare || with_cudnn.is_some();
    if found.has_run {
        let on_own_driver = ran.iter().any(|record| has_own_driver(setup, record));
        let is_overturned =
            |cause| cause != Cause::PythonAbiMismatch && (on_own_driver || !is_of_the_driver(cause));
        found
            .all
            .iter_mut()
            .filter(|it| it.cause().is_some_and(is_overturned))
            .for_each(|it| it.outrank(false));
        found.is_unsure = false;
        found.cudnn = with_cudnn.and_then(|it| Some(it.cudnn.as_ref()?.truncated(2))).or(found.cudnn.take());
    }
    let cases = BTreeSet::from_iter(ran.iter().map(|record| &record.case));
    let what = if cases.len() > 3 { format!("{} cases", cases.len()) } else { joined(cases) };
    let gpu = ran[0].gpu.as_ref().map_or("the GPU", |gpu| &gpu.name);
    let driver = ran[0].driver.as_ref().and_then(|it| Some(format!(" with driver {}", it.version.as_ref()?)));
    let route = ran.iter().filter_map(|record| record.outcome.route).max();
    let route = route.filter(|route| found.has_run && (!is_bare || *route != Route::Jit));
    let text = format!("In your runs, {what} passed on {gpu}{}.", driver.unwrap_or_default());
    found.add(Topic::Runs, Holds, Evidence::Ran, text).route = route;
}
