//! What vendors publish, read from the tables in `data/`. These are claims, never measurements.

mod builds;
mod cudnn;
mod gpus;
mod toolkits;
mod updates;

use std::{str::FromStr, sync::LazyLock};

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use cusweep_matrix::{InputError, input::choose, table};

pub use self::builds::ListedBuild;
pub(crate) use self::cudnn::cudnn_support;
pub use self::cudnn::never_built;
pub use self::gpus::{GpuModel, gpus, gpus_named};
pub(crate) use self::toolkits::targets_of;
pub use self::toolkits::{
    Toolkit, knows_target, lowest_driver, newest_cuda, parse_driver, toolkit, toolkits,
};
pub use self::updates::ToolkitUpdate;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    #[default]
    Linux,
    Windows,
    #[strum(serialize = "macOS")]
    Macos,
}

impl Os {
    /// The one that this program was built for.
    pub const HOST: Self = if cfg!(windows) { Self::Windows } else { Self::Linux };
}

impl FromStr for Os {
    type Err = InputError;

    /// WSL2 runs Linux's packages.
    fn from_str(typed: &str) -> Result<Self, InputError> {
        let lower = typed.trim().to_lowercase();
        let starts = |words: &[&str]| words.iter().any(|word| lower.starts_with(word));
        if starts(&["linux", "wsl", "ubuntu", "debian", "centos", "rhel", "fedora", "rocky"]) {
            Ok(Self::Linux)
        } else if starts(&["win"]) {
            Ok(Self::Windows)
        } else if starts(&["mac", "osx", "darwin"]) {
            Ok(Self::Macos)
        } else {
            choose("system", typed, &["linux", "windows", "wsl", "macos"]).map(|_| Self::Linux)
        }
    }
}

/// A GPU model's dense peaks, in GB/s and TFLOP/s.
#[derive(Debug, Deserialize)]
pub struct Datasheet {
    /// A pattern for the name that the driver reports, such as `*H100 PCIe`.
    pub name: String,
    pub sm_count: u32,
    /// Empty where the model was sold with several sizes under one name.
    pub memory_gb: Option<f64>,
    pub memory: f64,
    pub fp32: f64,
    pub fp64: Option<f64>,
    pub fp16_tensor: Option<f64>,
    pub fp64_tensor: Option<f64>,
    pub int8_tensor: Option<f64>,
    pub fp8_tensor: Option<f64>,
    pub fp4_tensor: Option<f64>,
}

pub fn datasheets() -> &'static [Datasheet] {
    static ROWS: LazyLock<Vec<Datasheet>> = LazyLock::new(|| table(include_str!("../../data/gpu-peaks.csv")));
    &ROWS
}

/// The datasheet for a device. The multiprocessor count must agree, so a cut-down part has none.
pub fn datasheet(name: &str, sm_count: u32) -> Option<&'static Datasheet> {
    datasheets().iter().find(|row| row.sm_count == sm_count && WildMatch::new(&row.name).matches(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(cuda: &str, cudnn: &str) -> Option<String> {
        never_built(&cuda.parse().unwrap(), &cudnn.parse().unwrap())
    }

    #[test]
    fn pairs_that_were_never_built_are_known() {
        for (cuda, cudnn) in
            [("12", "7.6"), ("12.4", "8.1"), ("13.0", "8"), ("10.2", "9"), ("13", "9.10"), ("11.8", "9.12")]
        {
            assert!(refusal(cuda, cudnn).is_some(), "{cuda} {cudnn}");
        }
        for (cuda, cudnn) in [
            ("10.2.89", "7.6"),
            ("11.2", "8.1"),
            ("12.9", "8"),
            ("13", "9"),
            ("14.0", "9.40"),
            ("12.4", "10"),
        ] {
            assert_eq!(refusal(cuda, cudnn), None);
        }
    }

    #[test]
    fn a_datasheet_needs_the_name_and_the_size_to_agree() {
        assert_eq!(datasheet("NVIDIA H100 80GB HBM3", 132).unwrap().memory, 3350.0);
        assert!(datasheet("NVIDIA H100 80GB HBM3", 60).is_none());
        assert!(datasheet("NVIDIA L40", 58).is_none());
    }
}
