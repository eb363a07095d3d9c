//! The assemblers that a stack borrows from other toolkits. It goes on without one that is not to be had,
//! since an installed stack may be on a machine with no network.

use std::collections::BTreeSet;

use anyhow::Result;
use cusweep_binaries::assembler_for;
use cusweep_containers::interrupt;
use cusweep_kernels::LibraryCode;
use cusweep_matrix::protocol::{Assembler, Layout, PtxJudges};
use cusweep_matrix::{Arch, Component, Version};
use cusweep_packages::{Patience, Role};

use super::{context::Sweep, fetcher::Fetcher, ledger::Ledger, resolve::pinned};
use crate::probe::Place;

/// Adds to `borrowed` the `ptxas` of each of these toolkits that it lacks.
pub(super) fn borrow(
    ledger: &Ledger<'_>,
    fetcher: &Fetcher<'_>,
    toolkits: impl IntoIterator<Item = Version>,
    borrowed: &mut Vec<Assembler>,
) -> Result<()> {
    let id = &ledger.stack.id;
    for minor in BTreeSet::from_iter(toolkits) {
        if borrowed.iter().any(|it| minor.covers(&it.version)) {
            continue;
        }
        let package = pinned(ledger, fetcher, Role::Assembler, Some(&minor));
        let package = package.map_or_else(|| fetcher.store.assembler(&minor, Patience::Brief), Ok);
        match package.and_then(|package| Ok((fetcher.fetch(&package)?, package))) {
            Ok((folder, package)) => {
                fetcher.run.pin(id, &package)?;
                borrowed.push(Assembler::in_wheel(&package, &folder));
            }
            Err(error) => {
                interrupt::check()?;
                ledger.progress().note(&format!(
                    "note: {id} goes on without ptxas {minor}, so some evidence is weaker: {error:#}"
                ));
            }
        }
    }
    borrowed.sort_by(|a, b| a.version.cmp(&b.version));
    Ok(())
}

/// The targets for which a case that hands its work to `part` is to be judged with no GPU.
pub(super) fn judged_targets(ledger: &Ledger<'_>, part: Component) -> BTreeSet<Arch> {
    let cells = ledger.cells(|case| {
        [case.needs, case.work().needs].contains(&part) && ledger.stack.reason_to_skip(case).is_none()
    });
    cells.filter(|cell| cell.gpu.is_none()).filter_map(|cell| cell.arch).collect()
}

/// The toolkits whose `ptxas` must try the PTX inside the stack's cuBLAS and cuDNN.
pub(super) fn for_libraries(ledger: &Ledger<'_>, layout: &Layout, is_in_image: bool) -> Vec<Version> {
    let mut wanted = Vec::new();
    for part in [Component::Cublas, Component::Cudnn, Component::Nccl] {
        let targets = judged_targets(ledger, part);
        if is_in_image {
            // Only the probe can read its files, so its toolkit stands for them.
            let Some(cuda) = &ledger.label.versions.cuda else { continue };
            let isa = cusweep_compat::published::toolkit(cuda).map(|row| &row.ptx_isa);
            let is_later = |gpu: &Arch| gpu.facts().is_some_and(|row| cuda.is_before(row.first_cuda.parts()));
            wanted.extend(targets.into_iter().filter(is_later).filter_map(|gpu| assembler_for(gpu, isa)));
        } else if let Some((code, _)) = targets.first().and_then(|_| LibraryCode::named_in(layout, part)) {
            wanted.extend(targets.into_iter().filter_map(|gpu| code.assembler_wanted(gpu)));
        }
    }
    wanted
}

/// Lets a probe at `place` reach the assemblers, and the verdicts of earlier runs if those may be reused.
pub(super) fn judges(assemblers: &[Assembler], place: &mut Place, sweep: &Sweep<'_>) -> PtxJudges {
    // An image may change how a compiler behaves, and must not speak for any other.
    let image = place.image.as_ref().map(|image| image.id.as_str());
    let verdicts =
        (!sweep.args.no_reuse).then(|| sweep.fetcher.store.verdicts(sweep.prober.program, image)).flatten();
    place.read_only.extend(assemblers.iter().map(|assembler| assembler.path.clone()));
    place.writable.extend(verdicts.clone());
    PtxJudges { assemblers: assemblers.to_vec(), verdicts }
}
