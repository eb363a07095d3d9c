//! The `cusweep` command, run as a user would run it. The modules share one binary, so it is linked once.

#[macro_use]
extern crate cusweep_test_attribute;

use cusweep_test_runner::main;

mod common;
mod needs;

mod advise;
mod agreement;
mod defects;
mod diagnosis;
mod docs;
mod environments;
// The stand-in driver switches stacks in x86-64 assembly.
#[cfg(target_arch = "x86_64")]
mod fleet;
mod frameworks;
#[cfg(target_arch = "x86_64")]
mod gpu;
mod inspect;
mod own;
#[cfg(target_arch = "x86_64")]
mod pinned;
mod reading;
#[cfg(target_arch = "x86_64")]
mod release;
mod scripts;
mod sweep;
mod tiers;
