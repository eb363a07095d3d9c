//! What `doctor` sees on a machine, and what is wrong with it.
//!
//! The fields are the keys of `doctor --json`. Their texts hold no user or host name.

mod defects;
mod driver;
mod software;
mod windows;

use itertools::Itertools;
use serde::Serialize;

pub use self::windows::ZLIB;
use super::{Explanation, Fact, Facts};
use cusweep_compat::published::Os;
use cusweep_matrix::{Arch, Cause, Coverage, Outcome, Status, Version};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Machine {
    pub system: System,
    pub gpus: Vec<Card>,
    pub driver: DriverState,
    /// The one whose nvcc is first on `PATH` comes first.
    pub toolkits: Vec<Toolkit>,
    /// CUDA's and the driver's libraries on the loader's path, in its order.
    pub libraries: Vec<LibraryFile>,
    pub python: Option<Python>,
    pub engines: Vec<ContainerEngine>,
    /// Installed libraries in folders that the loader does not search.
    #[serde(skip)]
    pub unsearched: Vec<LibraryFile>,
    /// On Windows, why the `cudnn64_8.dll` that wins cannot load its parts.
    #[serde(skip)]
    pub cudnn_error: Option<String>,
    /// What was noticed while looking.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct System {
    #[serde(skip)]
    pub os: Os,
    pub name: String,
    pub kernel: String,
    pub glibc: Option<Version>,
    pub gcc: Option<Version>,
    /// 1 or 2, under the Windows Subsystem for Linux.
    pub wsl: Option<u8>,
    pub in_container: bool,
    /// The kernel driver that holds each NVIDIA GPU on the PCI bus, or `none`.
    pub pci_drivers: Vec<String>,
    /// Whether there is a device file through which a GPU is reached.
    pub has_device_files: bool,
    pub cuda_visible_devices: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Card {
    pub name: String,
    pub arch: Arch,
    pub memory_bytes: u64,
    /// One kernel is run for each model, on its first card.
    pub kernel: Option<KernelRun>,
}

#[derive(Debug, Clone, Serialize)]
pub struct KernelRun {
    pub status: Status,
    pub cause: Option<Cause>,
    /// The CUDA of the NVRTC that compiled it.
    pub cuda: Option<Version>,
    pub message: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct DriverState {
    pub kernel_module: Option<Version>,
    /// Of the `libcuda.so.1` that was loaded.
    pub path: Option<String>,
    pub version: Option<Version>,
    /// The newest CUDA that it supports.
    pub cuda: Option<Version>,
    pub is_compat: bool,
    /// Why it offers no GPU.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Toolkit {
    pub cuda: Version,
    /// nvcc's own number, such as 13.2.78.
    pub release: Option<Version>,
    pub nvcc: String,
    /// Whether typing `nvcc` runs it.
    pub wins: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct LibraryFile {
    /// The name that programs ask for.
    pub name: String,
    pub path: String,
    pub version: Option<Version>,
    /// Whether the loader takes this file for that name.
    pub wins: bool,
    /// Whether `LD_LIBRARY_PATH` leads to it, which puts it before a wheel's own copy.
    pub on_library_path: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Python {
    pub version: Version,
    pub path: String,
    pub frameworks: Vec<Framework>,
    /// The libraries of NVIDIA's wheels and of the conda environment.
    pub libraries: Vec<LibraryFile>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Framework {
    /// pip's name for it.
    pub package: String,
    pub version: String,
    /// Whether its files were read. If not, nothing below is known.
    pub inspected: bool,
    pub cuda: Option<Version>,
    pub cudnn: Option<Version>,
    #[serde(flatten, serialize_with = "targets_only")]
    pub code: Coverage,
    /// NVIDIA's libraries that it asks for and does not hold.
    pub needs: Vec<String>,
    /// Those of them that it will not find.
    pub missing: Vec<String>,
    pub glibc: Option<Version>,
    /// The judge's word on it within its environment, for each model of GPU by name, or with none.
    #[serde(skip)]
    pub outcomes: Vec<(Option<String>, Outcome)>,
}

fn targets_only<S: serde::Serializer>(code: &Coverage, serializer: S) -> Result<S::Ok, S::Error> {
    Coverage::of(code.sass.clone(), code.ptx.clone()).serialize(serializer)
}

#[derive(Debug, Clone, Serialize)]
pub struct ContainerEngine {
    pub name: String,
    pub works: bool,
    /// Whether a container saw the GPU. It is not tried without one.
    pub gpu_access: Option<bool>,
    pub message: Option<String>,
}

/// What is wrong, the deepest layer first, and what is only worth knowing.
#[derive(Debug, Default, Serialize)]
pub struct Checkup {
    pub problems: Vec<Explanation>,
    pub notes: Vec<String>,
}

impl Machine {
    pub fn check(&self) -> Checkup {
        let mut checkup = Checkup { notes: self.notes.clone(), ..Checkup::default() };
        let is_windows = self.system.os == Os::Windows;
        checkup.problems.extend(if is_windows {
            self.windows_driver_problem()
        } else {
            self.driver_problem()
        });
        self.check_kernels(&mut checkup);
        for framework in self.python.iter().flat_map(|python| &python.frameworks) {
            self.check_framework(framework, &mut checkup);
        }
        self.check_cudnn_parts(&mut checkup);
        self.check_toolkit(&mut checkup);
        self.check_defects(&mut checkup);
        self.check_engines(&mut checkup);
        // What does not depend on the GPU is found for each model, and told once.
        checkup.problems = checkup.problems.into_iter().unique_by(|it| it.summary.clone()).collect();
        checkup
    }

    fn facts(&self, gpu: Option<&Card>) -> Facts {
        let mut facts = Facts::default();
        facts.fill(Fact::Gpu, gpu.map(|gpu| &gpu.name));
        facts.fill(Fact::Cc, gpu.map(|gpu| gpu.arch.capability()));
        facts.fill(Fact::Driver, self.driver.version.as_ref());
        facts.fill(Fact::DriverCuda, self.driver.cuda.as_ref());
        facts.fill(Fact::Glibc, self.system.glibc.as_ref());
        facts.fill(Fact::Os, self.system.wsl.map(|_| "wsl"));
        facts.fill(Fact::Os, (self.system.os == Os::Windows).then_some("windows"));
        facts
    }
}
