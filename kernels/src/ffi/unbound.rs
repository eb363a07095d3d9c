//! Calls into libraries that cudarc has no handle for: the runtime, and an unpacked driver's.

use std::ffi::c_int;

use cusweep_matrix::Cause;
use libloading::Library;

use crate::fault::{Fault, Result};

/// # Safety
/// `F` is the type of the function `name`.
pub(crate) unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller's promise, and the library is never closed.
    let found = unsafe { library.get::<F>(name) }.map(|symbol| *symbol);
    found.map_err(|_| Fault::new(Cause::LibraryVersionMismatch, format!("undefined symbol: {name}")))
}

/// Calls `int name(int*)`, and gives its status and the number.
///
/// # Safety
/// The function has that signature.
pub(crate) unsafe fn ask(library: &'static Library, name: &str) -> Result<(c_int, c_int)> {
    let mut number = 0;
    // SAFETY: the caller's promise, and the pointer is to a live integer.
    let status =
        unsafe { function::<unsafe extern "C" fn(*mut c_int) -> c_int>(library, name)?(&mut number) };
    Ok((status, number))
}
