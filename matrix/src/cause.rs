//! Why something does not work: one vocabulary, with an explanation and a remedy for each word.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    MissingLibrary,
    LibraryVersionMismatch,
    DriverTooOld,
    DriverMismatch,
    NoDriver,
    NoDevice,
    ArchTooOld,
    ArchTooNew,
    CompilerArchUnsupported,
    FeatureUnsupported,
    CompileError,
    PtxTooNew,
    JitStall,
    HostCompilerUnsupported,
    GlibcTooOld,
    PythonAbiMismatch,
    CpuFallback,
    ContainerGpuUnavailable,
    OutOfMemory,
    WrongResult,
    KnownDefect,
    Crash,
    Timeout,
    Unknown,
    StackUnavailable,
    EngineFailed,
    GpuHardwareFault,
    FabricManager,
    GpuBusy,
    PackageConflict,
    NoToolkit,
    GlibcTooNew,
    EngineMismatch,
    ShmTooSmall,
}

impl Cause {
    /// Whether a compiler only lacks the target or the instruction, as it will each time that it is asked.
    pub fn is_compilers_limit(self) -> bool {
        matches!(self, Self::CompilerArchUnsupported | Self::FeatureUnsupported)
    }

    /// Whether this is a defect rather than a plain incompatibility. A sweep that sees one exits 1.
    pub fn is_defect(self) -> bool {
        matches!(self, Self::WrongResult | Self::KnownDefect | Self::Crash | Self::Timeout | Self::Unknown)
    }

    /// Whether the toolkit would refuse any source in this way.
    pub fn is_toolkits_refusal(self) -> bool {
        matches!(self, Self::CompilerArchUnsupported | Self::HostCompilerUnsupported)
    }

    /// Whether this tells of the GPU's state at one moment, so that it is never a verdict on a stack.
    pub fn is_gpu_accident(self) -> bool {
        matches!(self, Self::GpuHardwareFault | Self::FabricManager | Self::GpuBusy)
    }

    pub fn explanation(self) -> &'static str {
        self.texts().0
    }

    pub fn remedy(self) -> &'static str {
        self.texts().1
    }

    fn texts(self) -> (&'static str, &'static str) {
        match self {
            Self::MissingLibrary => (
                "A library that the stack needs is not in it.",
                "Install the package that holds the named file, in the version that its name asks for.",
            ),
            Self::LibraryVersionMismatch => (
                "The libraries that were loaded do not belong together.",
                "Use a cuDNN and a cuBLAS built for this CUDA version, and take other copies off the library path.",
            ),
            Self::DriverTooOld => (
                "The driver is older than this CUDA version or this GPU needs.",
                "Install a newer driver. If this one knows the GPU, a CUDA version no newer than the one that nvidia-smi shows will also do.",
            ),
            Self::DriverMismatch => (
                "The driver's library and its kernel module are of different versions.",
                "Reboot after a driver upgrade, and use a compatibility library only on GPUs that it serves.",
            ),
            Self::NoDriver => (
                "No NVIDIA driver was found.",
                "Install the driver, and keep the toolkit's stubs folder off the library path.",
            ),
            Self::NoDevice => (
                "The driver offers no GPU that this process can use.",
                "Check nvidia-smi and CUDA_VISIBLE_DEVICES.",
            ),
            Self::ArchTooOld => (
                "The GPU is older than any that this build holds code for.",
                "Use an earlier release that still covers this GPU.",
            ),
            Self::ArchTooNew => (
                "The GPU is newer than any that this build can run on.",
                "Use a release built with a CUDA version that knows this GPU.",
            ),
            Self::CompilerArchUnsupported => (
                "This toolkit's compiler does not accept the target.",
                "Use a CUDA version within the target's range, which `cusweep list targets` shows.",
            ),
            Self::FeatureUnsupported => (
                "The target or the toolkit lacks the instruction or data type.",
                "Use a GPU and a CUDA version that have it, or a code path without it.",
            ),
            Self::CompileError => ("The compiler refused the source.", "Read the compiler's message."),
            Self::PtxTooNew => (
                "The driver cannot compile PTX from this newer toolkit.",
                "Install a newer driver, or build machine code for this GPU.",
            ),
            Self::JitStall => (
                "It works, after a long wait while the driver compiles PTX.",
                "Use a build with machine code for this GPU, or keep the JIT cache and raise CUDA_CACHE_MAXSIZE.",
            ),
            Self::HostCompilerUnsupported => (
                "This toolkit's nvcc does not work with the C++ compiler that it was given.",
                "Give nvcc a compiler that it supports with -ccbin, or use a newer toolkit.",
            ),
            Self::GlibcTooOld => (
                "The system's C or C++ library is older than this build needs.",
                "Use a newer base system, or an earlier release of the library.",
            ),
            Self::PythonAbiMismatch => (
                "The framework has no wheel for this Python.",
                "Use a Python that the release was built for, or another release.",
            ),
            Self::CpuFallback => (
                "The framework does the work on the CPU, and raises no error.",
                "Use a CUDA build of it, with the libraries, the driver and a GPU that it was built for.",
            ),
            Self::ContainerGpuUnavailable => (
                "The host has a GPU, but the container engine cannot hand it over.",
                "Install the NVIDIA Container Toolkit and restart Docker, or for Podman run `nvidia-ctk cdi generate`. Or use --engine process.",
            ),
            Self::OutOfMemory => (
                "The GPU ran out of memory, or the probe reached its cap on the host's.",
                "Stop the other programs on the GPU, and run again. For the host's memory, raise --memory.",
            ),
            Self::WrongResult => (
                "The work ran, but its output disagrees with the CPU reference.",
                "Run it again, and on another GPU: one card that fails alone may be faulty.",
            ),
            Self::KnownDefect => (
                "This release is known to give wrong results for some work on this target.",
                "Use a release without the defect. The `known-defect` warning names the first good one.",
            ),
            Self::Crash => (
                "The process or the GPU's context died during the case.",
                "Read the log, and look for Xid errors in dmesg.",
            ),
            Self::Timeout => (
                "The case made no progress within the time limit.",
                "Raise --timeout, or a check's own `timeout`. If it had a GPU, see that it is idle and healthy.",
            ),
            Self::Unknown => {
                ("It failed in a way that cusweep does not recognise.", "Read the raw error and the log.")
            }
            Self::StackUnavailable => (
                "The stack could not be put on disk, so nothing is known about it.",
                "Do what the message says, then repeat the command with --out naming this run's folder.",
            ),
            Self::EngineFailed => (
                "The engine could not run the probe, so nothing is known about the case.",
                "Check the engine and the free disk space, then repeat the command with --out naming this run's folder.",
            ),
            Self::GpuHardwareFault => (
                "The GPU reported an uncorrectable error in its memory or on a link.",
                "Look for Xid errors in dmesg and read `nvidia-smi -q`. Reset the GPU or use another, then run again.",
            ),
            Self::FabricManager => (
                "On a machine with NVSwitch, the GPUs cannot be used until Fabric Manager has started.",
                "Install nvidia-fabricmanager in exactly the driver's version, start its service, then run again.",
            ),
            Self::GpuBusy => (
                "Another process holds the GPU or its memory.",
                "Look in nvidia-smi for that process and for an exclusive compute mode (`E. Process`). Run again when the GPU is free.",
            ),
            Self::PackageConflict => (
                "Two packages that each work do not work together.",
                "Install them in one command, so that the resolver picks releases that belong together, or build the extension again for this framework.",
            ),
            Self::NoToolkit => (
                "The CUDA toolkit's compiler or headers are needed, and were not found.",
                "Install the toolkit, or point CUDA_HOME and PATH at the one that is installed.",
            ),
            Self::GlibcTooNew => (
                "The headers of the system's C library are newer than this toolkit's nvcc can read.",
                "Use a newer toolkit, or build in an older base system. Another C++ compiler does not help.",
            ),
            Self::EngineMismatch => (
                "The TensorRT plan was built for another GPU, system or version of TensorRT.",
                "Delete the plan, and build it again on this GPU with this TensorRT.",
            ),
            Self::ShmTooSmall => (
                "The shared memory in /dev/shm is too small for the processes that exchange data through it.",
                "Start the container with `--shm-size=8g` or `--ipc=host`. In Kubernetes, mount an `emptyDir` with `medium: Memory` at /dev/shm.",
            ),
        }
    }
}
