//! Chooses the packages that a stack's open cells need, keeping to what the run chose before.

use anyhow::Result;
use cusweep_matrix::protocol::Versions;
use cusweep_matrix::{Case, Component, DriverSource, Package, PackageSource, Stack, Version};
use cusweep_packages::{Patience, Role};

use super::fetcher::Fetcher;
use super::ledger::{Ledger, every_case};
use crate::output::joined;

/// Whether `case` cannot do without a package in `role`. cuDNN calls cuBLAS, and NVRTC too.
pub(super) fn needs(role: Role) -> impl Fn(&Case) -> bool {
    move |case| match role {
        Role::Cuda | Role::Driver => true,
        Role::Runtime => {
            matches!(case.needs, Component::Runtime | Component::Framework | Component::Environment)
        }
        Role::Cublas => !matches!(case.needs, Component::Nvrtc | Component::Runtime | Component::Nccl),
        Role::Nccl => case.needs == Component::Nccl,
        Role::Cudnn => matches!(case.needs, Component::Cudnn | Component::Framework | Component::Environment),
        Role::Framework => matches!(case.needs, Component::Framework | Component::Environment),
        Role::Assembler | Role::Headers => case.is_compiled(),
        Role::Toolchain => case.needs == Component::Nvcc,
    }
}

pub(super) fn resolve(ledger: &mut Ledger<'_>, fetcher: &Fetcher<'_>) -> Result<Vec<Package>> {
    let mut chosen = match &ledger.stack.stack {
        Stack::Packages { cuda, cudnn } => libraries(ledger, fetcher, cuda, cudnn.as_ref())?,
        _ => Vec::new(),
    };
    if let Some(DriverSource::Version(version)) = &ledger.stack.driver {
        chosen.extend(choose(ledger, fetcher, Role::Driver, None, || fetcher.store.driver(version))?);
    }
    ledger.skip_impossible()?;
    Ok(chosen)
}

/// The packages of these versions, and the assemblers that go with them.
pub(super) fn libraries(
    ledger: &mut Ledger<'_>,
    fetcher: &Fetcher<'_>,
    cuda: &Version,
    cudnn: Option<&Version>,
) -> Result<Vec<Package>> {
    let store = &fetcher.store;
    // On resuming, even a package that is no longer needed labels the new records.
    for package in fetcher.run.pinned(&ledger.stack.id) {
        note_version(&mut ledger.label.versions, &package);
    }
    let Some(toolkit) = choose(ledger, fetcher, Role::Cuda, None, || store.cuda(cuda))? else {
        return Ok(Vec::new());
    };
    let mut chosen = vec![toolkit.clone()];
    if let Some(cudnn) = cudnn {
        chosen.extend(choose(ledger, fetcher, Role::Cudnn, None, || store.cudnn(&toolkit.version, cudnn))?);
    }
    if toolkit.source == PackageSource::Wheel {
        chosen.extend(choose(ledger, fetcher, Role::Cublas, None, || store.cublas(cuda, &toolkit))?);
        chosen.extend(choose(ledger, fetcher, Role::Runtime, None, || store.runtime(&toolkit))?);
        chosen.extend(choose(ledger, fetcher, Role::Nccl, None, || store.nccl(&toolkit.version))?);
    }
    let mut targets = ledger.compiled_targets();
    let wanted = cusweep_kernels::assemblers_wanted(&toolkit.version, &targets);
    targets
        .retain(|&arch| ledger.cells(every_case).any(|cell| cell.gpu.is_none() && cell.arch == Some(arch)));
    let needed = cusweep_kernels::assemblers_wanted(&toolkit.version, &targets);
    for minor in wanted {
        // A lock file or a cache from another host could not know this one's GPU, whose driver
        // will judge the PTX anyway.
        if fetcher.is_closed()
            && !needed.contains(&minor)
            && pinned(ledger, fetcher, Role::Assembler, Some(&minor)).is_none()
            && store.assembler(&minor, Patience::Brief).is_err()
        {
            continue;
        }
        let look_up = || store.assembler(&minor, Patience::Full);
        chosen.extend(choose(ledger, fetcher, Role::Assembler, Some(&minor), look_up)?);
    }
    Ok(chosen)
}

pub(super) fn pinned(
    ledger: &Ledger<'_>,
    fetcher: &Fetcher<'_>,
    role: Role,
    under: Option<&Version>,
) -> Option<Package> {
    let fits = |package: &Package| {
        Role::of(package) == role && under.is_none_or(|under| under.covers(&package.version))
    };
    fetcher.run.pinned(&ledger.stack.id).into_iter().find(fits)
}

/// The package for `role`, if a cell needs it. Its absence costs only those cells.
fn choose(
    ledger: &mut Ledger<'_>,
    fetcher: &Fetcher<'_>,
    role: Role,
    under: Option<&Version>,
    look_up: impl FnOnce() -> Result<Package>,
) -> Result<Option<Package>> {
    if !ledger.wants(needs(role)) {
        return Ok(None);
    }
    let found = pinned(ledger, fetcher, role, under).map_or_else(look_up, Ok);
    let chosen = ledger.require(needs(role), found)?;
    if let Some(package) = &chosen {
        fetcher.run.pin(&ledger.stack.id, package)?;
        note_version(&mut ledger.label.versions, package);
    }
    Ok(chosen)
}

/// Says what the stack's short versions came to.
pub(super) fn announce(ledger: &Ledger<'_>, packages: &[Package]) {
    let wanted = joined(packages.iter().filter(|package| ledger.wants(needs(Role::of(package)))));
    if !wanted.is_empty() {
        ledger.progress().note(&format!("{} is {wanted}", ledger.stack.id));
    }
}

/// Takes the version of `package`, if it is the stack's CUDA or its cuDNN.
pub(super) fn note_version(versions: &mut Versions, package: &Package) {
    match Role::of(package) {
        Role::Cuda => versions.cuda = Some(package.version.clone()),
        Role::Cudnn => versions.cudnn = Some(package.version.clone()),
        _ => {}
    }
}
