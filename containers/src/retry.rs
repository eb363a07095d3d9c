//! Downloads fail in passing: a mirror restarts, a connection drops, a proxy sheds load.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::interrupt;

const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// What no wait will mend. pip says the same of a mirror that is down as of a missing package, so
/// everything else gets its tries.
const LASTING: [&str; 10] = [
    "cusweep_cache_max",
    "[errno 27]",
    "no space left",
    "quota exceeded",
    "read-only file system",
    "denied",
    "unauthorized",
    "manifest unknown",
    "short-name",
    "invalid reference",
];

/// Tries `download` up to three times.
pub fn patiently<T>(mut download: impl FnMut() -> Result<T>) -> Result<T> {
    for pause in PAUSES {
        match download() {
            Err(error) if !is_lasting(&error) => {
                let start = Instant::now();
                while start.elapsed() < pause {
                    interrupt::pause()?;
                }
            }
            done => return done,
        }
    }
    download()
}

fn is_lasting(error: &anyhow::Error) -> bool {
    let said = format!("{error:#}").to_lowercase();
    LASTING.iter().any(|words| said.contains(words))
}
