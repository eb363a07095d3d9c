//! What every phase of a sweep works with.

use std::{env, num::NonZero, thread};

use cusweep_matrix::{Driver, Gpu};

use super::{SweepArgs, driver::UnpackedDrivers, fetcher::Fetcher, handover::Handovers, own_files::Paths};
use crate::probe::Prober;

pub(super) struct Sweep<'a> {
    pub(super) args: &'a SweepArgs,
    pub(super) gpus: &'a [Gpu],
    pub(super) host_driver: Option<&'a Driver>,
    /// Whether the targets are other than the default list.
    pub(super) has_named_targets: bool,
    pub(super) paths: &'a Paths,
    pub(super) fetcher: &'a Fetcher<'a>,
    pub(super) drivers: UnpackedDrivers,
    pub(super) prober: &'a Prober<'a>,
    pub(super) handovers: &'a Handovers<'a>,
}

impl Sweep<'_> {
    /// The path of programs for a user's own work, where no image has one.
    pub(super) fn outer_path(&self) -> Option<String> {
        env::var("PATH").ok().filter(|_| !self.prober.engine.has_containers())
    }

    /// How many probes may compile at once.
    pub(super) fn jobs(&self) -> usize {
        self.args.jobs.map_or_else(|| thread::available_parallelism().map_or(1, NonZero::get), usize::from)
    }
}
