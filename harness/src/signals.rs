//! Ctrl-C and its kin: clean up first, then die by the signal, as the shell expects.

use anyhow::Result;
use cusweep_containers::interrupt;
use signal_hook::consts::*;

#[cfg(unix)]
pub(crate) const STOPPING: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
#[cfg(windows)]
const STOPPING: [i32; 2] = [SIGINT, SIGTERM];

pub(crate) fn catch() -> Result<()> {
    for signal in STOPPING {
        // A handler would undo `nohup`.
        #[cfg(unix)]
        if signal == SIGHUP && is_ignored(signal) {
            continue;
        }
        signal_hook::flag::register_usize(signal, interrupt::flag(), signal as usize)?;
    }
    Ok(())
}

#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = procfs::process::Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.sigign >> (signal - 1) & 1 == 1)
}

/// Does not return if a signal was caught.
pub(crate) fn obey() {
    if let Some(signal) = interrupt::signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}
