//! What runs inside a stack: the kernels, their CPU references, the timing, and the probe that
//! drives them. Only the probe and the benches load NVIDIA's libraries. Nothing here fetches a
//! package or knows of containers.
//!
//! This crate is internal. Scripts rely on the `cusweep` command and the files that it writes.

mod bench;
mod cases;
mod command;
mod compile;
mod fault;
mod ffi;
mod first_error;
mod gpu;
mod image;
mod library_code;
mod listing;
mod load;
mod local;
mod locate;
mod nvcc;
mod probe;
mod timing;
mod unpacked;

pub use compile::assemblers_wanted;
pub use ffi::symbols;
pub use library_code::LibraryCode;
pub use local::LocalGpu;
pub use locate::{find_headers, find_libraries};
pub use nvcc::newest_gcc;
pub use probe::probe_main;
pub use unpacked::find_driver;
