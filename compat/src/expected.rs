//! What the vendors' tables predict for a cell: the judge's findings that rest on them alone. Where they are
//! silent, so is this.

use cusweep_matrix::{
    Arch, Case, CaseKind, CaseMark, Component, DriverKind, Evidence, Expected, PythonPackage, Record, Version,
};

use crate::findings::Ruling;
use crate::judge::judge;
use crate::published::{self, ListedBuild, Os, knows_target};
use crate::release::Release;
use crate::setup::Setup;

pub fn expected(record: &Record) -> Option<Expected> {
    let case = Case::find(&record.case).filter(|case| case.needs != Component::Environment)?;
    let toolkit = published::toolkits().iter().find(|row| Some(&row.cuda) == record.cuda.as_ref())?;
    let release = (case.needs == Component::Framework).then(|| listed(record)).flatten();
    let missing =
        release.as_ref().filter(|_| record.cudnn.is_none()).map(Release::cudnn_files).unwrap_or_default();
    let target = record.arch.map(Arch::facts);
    let is_spoken_of =
        target.is_none_or(|row| row.is_some()) && (release.is_some() || case.needs != Component::Framework);
    let found = judge(&Setup {
        gpu: record.arch.filter(|_| is_spoken_of),
        driver: record.driver.as_ref().and_then(|driver| driver.version.clone()),
        driver_lists_gpu: true,
        cuda: Some(toolkit.cuda.clone()),
        // An unlisted package may bring a cuDNN of its own.
        cudnn: record.cudnn.clone().filter(|_| release.is_some() || case.needs != Component::Framework),
        package: release.as_ref(),
        missing: &missing,
        case: Some(case),
        ..Setup::default()
    });
    let rulings = || found.all.iter().filter(|it| it.evidence == Evidence::Published).map(|it| it.ruling);
    if rulings().any(|ruling| matches!(ruling, Ruling::Fails(_))) {
        return Some(Expected::Fail);
    }
    let is_in_a_table =
        !case.uses_only_the_driver() && record.arch.is_some() != (case.kind == CaseKind::Load);
    // An unpacked driver also meets targets that it was never meant for.
    let is_drivers_own = record.driver.as_ref().is_none_or(|driver| {
        let is_meant = driver.kind != DriverKind::Unpacked
            || target.flatten().is_none_or(|it| it.is_known_to(&driver.cuda));
        driver.version.is_some() && is_meant
    });
    // A package that stands on a toolkit lists the Pythons that were tested, and says nothing of the rest.
    let python =
        record.outcome.libraries.iter().find(|it| it.name == "python").and_then(|it| it.version.as_ref());
    let is_tested = release.is_none_or(|it| {
        it.brings_cuda() || python.is_some_and(|own| it.pythons.contains(&own.truncated(2)))
    });
    let is_settled = rulings().all(|ruling| ruling != Ruling::Open);
    (is_spoken_of && is_in_a_table && is_drivers_own && is_tested && is_settled).then_some(Expected::Pass)
}

/// The record's framework, as its table has it.
fn listed(record: &Record) -> Option<Release> {
    let (name, version) = record.framework_release()?;
    // A wheel on disk may be anybody's build, whatever its version.
    let family = PythonPackage::named(name)
        .filter(|it| it.is_gpu_build(name, &version) && !record.stack.contains(".whl"))?;
    // With no wheel for the Python, nothing was loaded that the table speaks of.
    let is_brought = |row: &&ListedBuild| row.cuda == record.cuda && !record.outcome.libraries.is_empty();
    let row = ListedBuild::only(family, &version, Os::Linux)
        .or_else(|| ListedBuild::of(family, &version, Os::Linux).find(is_brought))?;
    Some(Release::listed(family, row, &version, Os::Linux)).filter(|release| release.cuda.is_some())
}

/// The architecture that `cuda` will likely build for to reach `target`, and whether it will likely
/// take a case there. This only groups a compiler's work: a wrong guess costs time, never a verdict.
pub fn foresee_build(cuda: &Version, target: Arch) -> Option<(Arch, impl Fn(&Case) -> bool)> {
    let toolkit = published::toolkits().iter().rfind(|row| row.cuda <= *cuda)?;
    let built_for = if knows_target(&toolkit.cuda, target) == Some(true) {
        target
    } else {
        toolkit.builds_for(target)?
    };
    // A later assembler may have dropped what this compiler still has.
    Some((built_for, move |case: &Case| {
        case.removed_from.is_none()
            && !case.is_marked(CaseMark::Suffix)
            && toolkit.has_instruction(case, built_for)
    }))
}
