//! What Windows has in place of each command that starts probes, or plans them.

use std::ffi::OsString;

use anyhow::Result;

use crate::exit::{Code, refuse};

pub(crate) const EXAMPLES: &str = "\
This command needs Linux. Run it in WSL2, which reaches this machine's GPUs: install that with \
`wsl --install`, and cusweep's Linux wheel in it. Windows can read the run folders that it writes.";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    _words: Vec<OsString>,
}
pub(crate) use Args as SweepArgs;

pub(crate) fn run<A>(_: A) -> Result<Code> {
    refuse!("{EXAMPLES}")
}
