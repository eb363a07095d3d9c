//! Under `CUSWEEP_CACHE_MAX`, stacks are swept in waves, and each may evict the packages of those before it.

use anyhow::Result;
use bytesize::ByteSize;
use cusweep_containers::Cache;
use cusweep_matrix::{Plan, Stack};

use super::footprint::{Footprints, MB, bound_for};
use super::{SweepArgs, ledger::Ledger, own_files::Paths};
use crate::exit::refuse;

/// For headers, the runtime and the assemblers that libraries call for, which a footprint leaves out.
const BESIDES: u64 = 200 * MB;

/// With no network, nothing is fetched or evicted.
fn bound(args: &SweepArgs) -> Result<Option<u64>> {
    Ok(Cache::bound()?.filter(|_| !args.offline))
}

/// Refuses a bound that some stack is known not to fit.
pub(super) fn check(plan: &Plan, args: &SweepArgs) -> Result<()> {
    let Some(bound) = bound(args)? else { return Ok(()) };
    let paths = Paths::of(args.matrix.as_deref())?;
    let mut footprints = Footprints::new(plan, &paths);
    // Sources that cannot be read get their own error later.
    let needs =
        plan.stacks.iter().filter_map(|stack| Some((footprints.of(stack).ok()?.at_least(), &stack.id)));
    match needs.max() {
        Some((bytes, id)) if bytes > Cache::room_in(bound) => refuse!(
            "CUSWEEP_CACHE_MAX is {}, and {id} alone needs at least {}MiB while it is unpacked. Raise it, or leave \
             out that stack's largest libraries with --case. --dry-run gives the sizes",
            ByteSize(bound),
            bound_for(bytes)
        ),
        _ => Ok(()),
    }
}

/// Stacks share a wave while they would fill half of the cache at most, since their sizes are estimates.
pub(super) fn split<'a>(
    ledgers: Vec<Ledger<'a>>,
    plan: &Plan,
    args: &SweepArgs,
    paths: &Paths,
) -> Result<Vec<Vec<Ledger<'a>>>> {
    let Some(bound) = bound(args)? else { return Ok(vec![ledgers]) };
    let (mut waves, mut footprints, mut filled) =
        (Vec::<Vec<Ledger<'a>>>::new(), Footprints::new(plan, paths), 0u64);
    for ledger in ledgers {
        // An environment is solved once for all of its drivers, and has one fix.
        let stack = &ledger.stack.stack;
        if matches!(stack, Stack::Env { .. })
            && let Some(wave) = waves.iter_mut().find(|wave| wave[0].stack.stack == *stack)
        {
            wave.push(ledger);
            continue;
        }
        let known = footprints.of(ledger.stack).ok().and_then(|it| it.at_most());
        let bytes = known.map_or(bound, |bytes| bytes + BESIDES);
        filled = filled.saturating_add(bytes);
        match waves.last_mut() {
            Some(wave) if filled <= bound / 2 => wave.push(ledger),
            _ => {
                filled = bytes;
                waves.push(vec![ledger]);
            }
        }
    }
    Ok(waves)
}
