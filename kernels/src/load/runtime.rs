//! libcudart: for an unpacked driver, and for the version of a stack whose NVRTC does not load.

use cusweep_matrix::{Cause, Version};

use super::Stack;
use crate::fault::{Fault, Result};
use crate::ffi::unbound::ask;
use crate::locate::split_name;

pub(crate) const NAME: &str = "libcudart.so";

/// Loads the stack's runtime, and gives its version.
pub(super) fn load(stack: &Stack) -> Result<Version> {
    let runtime = stack.open(NAME)?;
    // SAFETY: the signature is the header's.
    if let (0, number @ 1..) = unsafe { ask(runtime, "cudaRuntimeGetVersion") }? {
        return Ok(Version::from_cuda_number(number as u32));
    }
    // Some runtimes tell their version only to a driver that they accept.
    let named = || split_name(stack.files.layout.get(NAME)?.file_name()?.to_str()?)?.1;
    let version = match (named(), stack.files.versions.cuda.clone()) {
        // A wheel's file is named for the major version alone.
        (Some(named), Some(cuda)) if named.parts().len() < 3 && named.major() == cuda.major() => Some(cuda),
        (named, cuda) => named.or(cuda),
    };
    let nameless = || Fault::new(Cause::LibraryVersionMismatch, "libcudart does not tell its version");
    version.map(|version| version.truncated(2)).ok_or_else(nameless)
}
