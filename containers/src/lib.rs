//! Runs a command, as a child process or under an engine, so that it never outlives the sweep.
//! Nothing here loads an NVIDIA library or knows about cases. Windows has no engines.
//!
//! This crate is internal. Scripts rely on the `cusweep` command and the files that it writes.

mod cache;
pub mod child;
#[cfg(unix)]
mod engine;
pub mod files;
pub mod hash;
pub mod interrupt;
pub mod lock;
mod redact;
pub mod retry;

pub use cache::{Cache, Cached, Release};
#[cfg(unix)]
pub use engine::{
    ENGINES, Engine, EngineKind, Exit, GpuRefused, Image, Running, Task, VersionRefused,
    host_libraries::beyond_base_image,
    host_tools::{host_system, host_tools},
};
