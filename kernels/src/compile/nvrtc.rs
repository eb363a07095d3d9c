//! One NVRTC compilation.

use std::{
    ffi::{CString, c_char},
    ptr,
};

use cusweep_matrix::{Arch, Cause, Version};
use itertools::{Itertools, chain};

use super::{Input, machine_code::MachineCode};
use crate::fault::{Fault, Result};
use crate::ffi::{Handle, buffer_text, filled, nvrtc};

#[derive(Clone)]
pub(super) struct Compiled {
    pub(super) ptx: String,
    pub(super) machine_code: Option<MachineCode>,
}

pub(super) fn emits_machine_code(cuda: &Version) -> bool {
    !cuda.is_before(&[11, 1])
}

struct Program(Handle);

impl Program {
    /// Reads one output through its pair of size and content functions.
    fn output(
        &self,
        size: unsafe fn(Handle, *mut usize) -> Result,
        read: unsafe fn(Handle, *mut c_char) -> Result,
    ) -> Result<Vec<u8>> {
        // SAFETY: the program is live, and the pointer is to a live integer.
        let length = filled(|length| unsafe { size(self.0, length) })?;
        let mut bytes = vec![0u8; length + 1];
        // SAFETY: the buffer is as long as NVRTC asked for.
        unsafe { read(self.0, bytes.as_mut_ptr().cast()) }?;
        bytes.truncate(length);
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        let _ = unsafe { nvrtc::nvrtcDestroyProgram(&mut self.0) };
    }
}

pub(super) fn options(cuda: &Version, arch: Arch) -> Vec<String> {
    let target = if emits_machine_code(cuda) { arch.to_string() } else { arch.virtual_name() };
    let mut options = vec![format!("--gpu-architecture={target}")];
    if !cuda.is_before(&[11, 8]) {
        options.push("--ptxas-options=-v".into());
    }
    if !cuda.is_before(&[12, 9]) {
        // Or the compiler would load the driver, and answer from its cache.
        options.push("--no-cache".into());
    }
    options
}

/// Builds `source` for `arch`, as far as this toolkit's NVRTC goes.
pub(super) fn compile(cuda: &Version, input: &Input, arch: Arch) -> Result<Compiled> {
    let c_string = |text: &str| {
        CString::new(text).map_err(|_| Fault::new(Cause::CompileError, "the source holds a NUL byte"))
    };
    let (source, name) = (c_string(&input.text)?, c_string(&input.name)?);
    let options: Vec<_> = chain(&options(cuda, arch), &input.options).map(|it| c_string(it)).try_collect()?;
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: both strings outlive the call, and there are no headers.
    let program = Program(filled(|handle| unsafe {
        nvrtc::nvrtcCreateProgram(handle, source.as_ptr(), name.as_ptr(), 0, ptr::null(), ptr::null())
    })?);
    // SAFETY: `pointers` holds that many live strings.
    let result = unsafe { nvrtc::nvrtcCompileProgram(program.0, pointers.len() as i32, pointers.as_ptr()) };
    // NVRTC leaves a NUL between the assembler's remarks and its error.
    let mut log = program.output(nvrtc::nvrtcGetProgramLogSize, nvrtc::nvrtcGetProgramLog)?;
    log.retain(|&byte| byte != 0);
    let log = buffer_text(&log);
    result.map_err(|fault| {
        // Before 11.8, NVRTC takes the option for a Tegra target, and then finds that it has nothing for it.
        let lacks_target = log.contains("failed to load builtins for compute_");
        let cause = if lacks_target { Cause::CompilerArchUnsupported } else { fault.cause };
        super::refusal(cause, if log.is_empty() { &fault.message } else { &log })
    })?;
    let machine_code = emits_machine_code(cuda)
        .then(|| program.output(nvrtc::nvrtcGetCUBINSize, nvrtc::nvrtcGetCUBIN))
        .transpose()?
        // Link-time optimisation leaves none.
        .filter(|cubin| !cubin.is_empty())
        .map(|cubin| MachineCode { cubin, log, assembler: format!("nvrtc {cuda}"), only: String::new() });
    Ok(Compiled {
        ptx: buffer_text(&program.output(nvrtc::nvrtcGetPTXSize, nvrtc::nvrtcGetPTX)?),
        machine_code,
    })
}
