//! The rules of compatibility, each once. A rule is silent where the setup lacks its facts.

mod cudnn;
mod defects;
mod driver;
mod package;
mod runs;
mod toolkit;

use cusweep_matrix::{CaseKind, Cause, Component, Coverage, Evidence, Route};

use crate::findings::{Findings, Topic};
use crate::release::DeviceCode;
use crate::setup::Setup;

/// What the tables, the snapshot and the user's runs say of `setup`. It depends on nothing else.
pub fn judge(setup: &Setup<'_>) -> Findings {
    let mut found = Findings { cuda: setup.cuda.clone(), cudnn: setup.cudnn.clone(), ..Findings::default() };
    if let Some(release) = setup.package {
        package::judge(setup, release, &mut found);
    }
    libraries(setup, &mut found);
    defects::warn(setup, &mut found);
    toolkit::host_compiler(setup, &mut found);
    driver::judge(setup, &mut found);
    runs::weigh(setup, &mut found);
    found
}

/// `libcublas.so.12 holds`.
pub(crate) fn holder(code: &Coverage) -> String {
    format!("{} holds", code.main_file())
}

/// The parts of the toolkit, and cuDNN, as far as the work uses them.
fn libraries(setup: &Setup<'_>, found: &mut Findings) {
    let case = setup.case.map(|case| case.work());
    if let (Some(Component::Framework), Some(code)) = (setup.case.map(|case| case.needs), setup.code) {
        found.reach((Topic::Code, Evidence::Inspected), &holder(code), code, setup.gpu);
        return;
    }
    let knows_targets = setup.package.is_some_and(|release| release.code != DeviceCode::Unknown);
    // What a package brings was chosen for the GPUs that it has machine code for.
    let has_machine_code = found.route().map_or(!found.is_unsure, |route| route != Route::Jit);
    if knows_targets && setup.package.is_some_and(|it| it.brings_cuda()) && has_machine_code {
        return;
    }
    if !knows_targets && setup.code.is_none() && case.is_none_or(|case| case.kind != CaseKind::Load) {
        toolkit::compiler(setup, found);
    }
    if found.problems().any(|it| matches!(it.cause(), Some(Cause::ArchTooOld | Cause::ArchTooNew))) {
        return;
    }
    let uses = |part| case.is_none_or(|case| [part, Component::Framework].contains(&case.needs));
    if uses(Component::Cublas) {
        toolkit::cublas(setup, found);
    }
    if uses(Component::Cudnn) {
        cudnn::judge(setup, found);
    }
    if case.is_some_and(|case| case.needs == Component::Nccl) {
        toolkit::nccl(setup, found);
    }
    toolkit::feature(setup, found);
}
