//! Timing work on a GPU with CUDA events, by the method in `docs/reference/timing.md`.

pub(crate) mod energy;
pub(crate) mod load;
mod peak;
mod stop_rule;

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use cusweep_matrix::{Conditions, Timing};

pub(crate) use self::peak::{Ceiling, peak};
pub(crate) use self::stop_rule::summarize;
use crate::fault::Result;
use crate::gpu::{Buffer, Context, Kernel, Pinned, monitor::Monitor};

/// Long enough for the clocks to leave their idle state.
const WARM_UP: Duration = Duration::from_millis(50);
/// Below the two seconds at which a display's watchdog ends a kernel.
const GATE_LIMIT_NS: u64 = 1_000_000_000;
const OPEN: usize = 0;
const GAVE_UP: usize = 1;

/// The state of the L2 cache at the start of each sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cache {
    Flushed,
    Warm,
}

/// Takes samples of one piece of work.
pub(crate) struct Timer<'a> {
    context: &'a Context,
    work: &'a dyn Fn() -> Result,
    flush: Option<Buffer<'a, u8>>,
    flags: Pinned<'a>,
    gate: Cell<Option<&'a Kernel<'a>>>,
}

impl<'a> Timer<'a> {
    /// Warms up. The exact call must have run before it is gated, because loading its code lazily
    /// would wait for the gate, which waits for the call.
    pub(crate) fn new(
        context: &'a Context,
        gate: Option<&'a Kernel<'a>>,
        cache: Cache,
        work: &'a dyn Fn() -> Result,
    ) -> Result<Self> {
        let flush_bytes = 2 * context.device.l2_bytes;
        let flush = (cache == Cache::Flushed && flush_bytes > 0)
            .then(|| Buffer::poisoned(context, flush_bytes))
            .transpose()?;
        let timer =
            Self { context, work, flush, flags: Pinned::holding(context, &[0, 0])?, gate: Cell::new(gate) };
        context.time_roughly(work)?;
        let start = Instant::now();
        while start.elapsed() < WARM_UP {
            timer.sample()?;
        }
        Ok(timer)
    }

    /// Whether the samples are free of the time that the host takes to queue the work.
    pub(crate) fn is_gated(&self) -> bool {
        self.gate.get().is_some()
    }

    /// The seconds of one run.
    pub(crate) fn sample(&self) -> Result<f64> {
        self.flush.iter().try_for_each(Buffer::poison)?;
        let Some(gate) = self.gate.get() else { return self.context.time_roughly(self.work) };
        self.flags.set(OPEN, 0);
        gate.launch(1, &[&self.flags.device_address()?, &GATE_LIMIT_NS])?;
        let queued = self.context.bracket(self.work);
        self.flags.set(OPEN, 1);
        queued?;
        let seconds = self.context.elapsed()?;
        if self.flags.get(GAVE_UP) != 0 {
            // The call waits for the device itself, so it cannot be gated.
            self.gate.set(None);
            return self.sample();
        }
        Ok(seconds)
    }

    /// Samples until the noise settles or the time is up. An NVML call can take milliseconds and
    /// lock the driver, so none falls between two samples.
    pub(crate) fn measure(&self) -> Result<(Timing, Conditions)> {
        let monitor = Monitor::new(&self.context.device.bus_id);
        let before = monitor.reading();
        // This one meets a GPU that has rested.
        self.sample()?;
        let (mut samples, start) = (Vec::new(), Instant::now());
        while !stop_rule::is_enough(&samples, start.elapsed().as_secs_f64()) {
            samples.push(self.sample()?);
        }
        let after = monitor.reading();
        let other_processes = before.other_processes.max(after.other_processes);
        // One reading alone is a moment's, which a median does not feel. So the lesser counts.
        let throttled = before.throttled_samples.min(after.throttled_samples);
        let conditions = Conditions {
            sm_clock_mhz: before.sm_clock_mhz.into_iter().chain(after.sm_clock_mhz).min(),
            memory_clock_mhz: after.memory_clock_mhz,
            other_processes,
            slowed_down: before.slowed_down.min(after.slowed_down),
            throttled_samples: throttled.map(|one| one * samples.len()),
            others_busy_percent: (other_processes > Some(0)).then(|| monitor.others_busy_percent()).flatten(),
        };
        Ok((summarize(&samples), conditions))
    }
}
