//! What the user has, and what follows from that alone.

use std::str::FromStr;

use cusweep_compat::published::{self, Os};
use cusweep_compat::{
    Setup,
    snapshot::{WheelReading, shipped},
};
use cusweep_matrix::input::{InputError, nearest, quoted};
use cusweep_matrix::{Arch, Architecture, Evidence, Framework, Record, Version, text::joined};

use super::answer::{Claim, Outlook};

/// Whatever is `None` is left for the answer to choose.
#[derive(Debug, Clone, Default)]
pub struct Question<'a> {
    pub gpu: Option<Card>,
    pub driver: Option<Version>,
    pub cuda: Option<Version>,
    pub framework: Option<Framework>,
    /// What was read from the framework's wheel or folder, which then counts in place of its version.
    pub build: Option<WheelReading>,
    /// Major and minor.
    pub python: Option<Version>,
    pub os: Os,
    /// Whether Linux runs under WSL2, on Windows' driver.
    pub wsl: bool,
    pub records: &'a [Record],
}

/// A GPU by its name, or just an architecture.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Card {
    pub name: Option<String>,
    pub arch: Arch,
}

impl FromStr for Card {
    type Err = InputError;

    fn from_str(typed: &str) -> Result<Self, InputError> {
        let bare = typed.trim();
        let arch = Arch::from_user(bare);
        let found = published::gpus_named(bare);
        let family = |arch: Arch| arch.facts().map_or("", |facts| &facts.family);
        match (&found[..], arch) {
            (_, Ok(arch)) => Ok(Self { name: None, arch: arch.plain() }),
            ([gpu], _) => Ok(Self { name: Some(gpu.name.clone()), arch: gpu.arch }),
            ([], Err(error)) if bare.to_lowercase().starts_with("sm") => Err(error),
            ([], _) => {
                let names: Vec<_> = published::gpus().iter().map(|gpu| gpu.name.to_lowercase()).collect();
                let short = names
                    .iter()
                    .map(|name| name.trim_start_matches("geforce ").trim_start_matches("nvidia "));
                Err(InputError(format!(
                    "cusweep knows no NVIDIA GPU called {}. Did you mean `{}`? Or give the compute capability, \
                     such as 8.6, that `nvidia-smi --query-gpu=compute_cap --format=csv` prints",
                    quoted(typed),
                    nearest(bare, short).to_uppercase()
                )))
            }
            (chips, _) => Err(InputError(format!(
                "{} fits more than one chip: {}. Which is yours? Give its sm_ number instead: \
                 `nvidia-smi --query-gpu=compute_cap --format=csv` or deviceQuery prints it",
                quoted(typed),
                joined(chips.iter().map(|gpu| format!("{} ({}, {})", gpu.name, gpu.arch, family(gpu.arch))))
            ))),
        }
    }
}

impl Question<'_> {
    pub(super) fn arch(&self) -> Option<Arch> {
        self.gpu.as_ref().map(|gpu| gpu.arch)
    }

    /// WSL2 serves Pascal and later.
    pub(super) fn is_too_old_for_wsl(&self) -> bool {
        self.arch().is_some_and(|gpu| gpu.major() < 6)
    }

    pub(super) fn hardware(&self) -> Option<&'static Architecture> {
        self.arch()?.facts()
    }

    /// What holds whichever stack is installed.
    pub(super) fn setup(&self) -> Setup<'_> {
        Setup {
            os: self.os,
            wsl: self.wsl,
            gpu: self.arch(),
            driver: self.driver.clone(),
            cuda_release: self.cuda.clone(),
            python: self.python.clone(),
            with_cuda_extra: self.framework.as_ref().is_some_and(Framework::with_cuda),
            runs: self.records,
            ..Setup::default()
        }
    }

    pub(super) fn names(&self, tag: &str) -> bool {
        self.framework.as_ref().is_some_and(|framework| framework.to_string().contains(tag))
    }

    pub(super) fn facts(&self) -> Vec<Claim> {
        let mut facts = Vec::new();
        if let Some((gpu, row)) = self.gpu.as_ref().zip(self.hardware()) {
            let toolkits = format!("CUDA {}", row.cuda_range());
            let last = row.last_driver.map(|last| format!(", and its last driver branch is {last}"));
            let name = gpu.name.as_ref().map_or("The GPU", String::as_str);
            facts.push(Claim::published(format!(
                "{name} is {} ({}). {toolkits} build for it{}.",
                gpu.arch,
                row.family,
                last.unwrap_or_default()
            )));
        }
        if let Some(driver) = &self.driver {
            let measured =
                shipped().driver_of_branch(driver).filter(|_| self.setup().driver_os() == Os::Linux);
            facts.extend(match measured {
                Some(known) => Some(Claim::new(
                    Evidence::Loaded,
                    format!("Driver {}, of your branch, is for CUDA {}.", known.version, known.cuda),
                )),
                None => published::newest_cuda(driver).map(|toolkit| {
                    Claim::published(format!(
                        "Driver {driver} is of CUDA {}'s branch or later.",
                        toolkit.cuda
                    ))
                }),
            });
        }
        facts
    }

    /// The answer where no stack of the snapshot applies.
    pub(super) fn out_of_reach(&self) -> Option<(Outlook, String)> {
        let (verdict, why) = if self.os == Os::Macos {
            (
                Outlook::CannotWork,
                "It cannot work: CUDA left macOS after 10.2, and no framework has a CUDA build for it. Use Linux or Windows.",
            )
        } else if self.hardware().is_some_and(|row| row.tegra) && self.build.is_none() {
            (
                Outlook::Unknown,
                "A Jetson gets its driver, CUDA and cuDNN from NVIDIA's JetPack, and the snapshot holds x86-64 packages only. Name a wheel for it with --framework.",
            )
        } else if self.hardware().is_some_and(|row| row.arch.number() < 20) {
            (
                Outlook::CannotWork,
                "It cannot work: no toolkit after CUDA 6.5 builds for this GPU, and no cuDNN or framework supports it.",
            )
        } else if self.wsl && self.is_too_old_for_wsl() {
            (
                Outlook::Unknown,
                "WSL2 serves Pascal and later, and this GPU is older. Use Linux or Windows itself.",
            )
        } else {
            return None;
        };
        Some((verdict, why.into()))
    }

    pub(super) fn nothing_known(&self) -> String {
        let date = &shipped().date;
        match (&self.framework, &self.cuda) {
            (Some(framework), _) => format!(
                "The snapshot of {date} knows no {framework} for {}. Check the version, or name its wheel with --framework.",
                self.os
            ),
            (None, Some(cuda)) => format!(
                "The snapshot of {date} knows no CUDA {cuda}. Check the version, or sweep it and name the folder with --run."
            ),
            (None, None) => format!("The snapshot of {date} knows no stack for {}.", self.os),
        }
    }
}
