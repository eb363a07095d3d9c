//! One module for each command but `sweep`, with its `Args`, its `EXAMPLES` and its `run`. `report` shares
//! `compare`'s rules, and `plan` reads the arguments of those that it schedules.

pub(crate) mod advise;
#[cfg(unix)]
pub(crate) mod bisect;
pub(crate) mod cache;
pub(crate) mod compare;
pub(crate) mod dockerfile;
pub(crate) mod doctor;
pub(crate) mod explain;
pub(crate) mod inspect;
pub(crate) mod list;
pub(crate) mod manual;
pub(crate) mod merge;
#[cfg(windows)]
pub(crate) mod needs_linux;
#[cfg(unix)]
pub(crate) mod plan;
pub(crate) mod report;
#[cfg(unix)]
pub(crate) mod snapshot;

#[cfg(windows)]
pub(crate) use {needs_linux as bisect, needs_linux as plan, needs_linux as snapshot, needs_linux as sweep};
