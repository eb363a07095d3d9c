//! The catalogue of cases.

use std::{collections::HashMap, sync::LazyLock};

use serde::{Deserialize, Deserializer, de::IntoDeserializer};

use crate::{Arch, Route, Unit, Version, table};

/// A part of a stack that is fetched only when a case needs it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Component {
    #[default]
    Nvrtc,
    /// libcudart, which only an unpacked driver is asked about.
    Runtime,
    Cublas,
    Cudnn,
    Framework,
    /// With a host compiler, and whatever the user's sources include.
    Nvcc,
    /// A Python environment. A cell has a record for each of its packages that uses CUDA.
    Environment,
    Nccl,
}

/// A word of the catalogue's column `marks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseMark {
    /// Its code is built for an `a` or `f` target, so it reaches no later generation.
    Suffix,
    /// It has all of the machine's GPUs at once.
    SeveralGpus,
    /// It costs a minute or a large download, so only a pattern with its first word chooses it.
    OnRequest,
    /// It goes on for long enough to read the card's energy counter.
    Energy,
    /// It has passed on a real GPU.
    Proven,
}

fn marks<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<CaseMark>, D::Error> {
    let words = Option::<String>::deserialize(field)?.unwrap_or_default();
    words.split_whitespace().map(|word| CaseMark::deserialize(word.into_deserializer())).collect()
}

/// How a case gets its verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseKind {
    /// A kernel that any target can run, so PTX alone is evidence.
    #[default]
    Kernel,
    /// A kernel around one instruction, which only an assembler can judge.
    Feature,
    /// Loads a library. It has no target.
    Load,
    /// Calls a library or the driver, and has nothing to compile.
    Call,
    /// A user's own command. It runs on each GPU, or once where there is none.
    Command,
    /// A user's own file or project, which nvcc builds for each target.
    Build,
}

/// One check: a row of `data/cases.csv`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Case {
    pub id: String,
    pub group: String,
    pub kind: CaseKind,
    pub needs: Component,
    pub unit: Option<Unit>,
    pub summary: String,
    /// The one route that it tests. Other cases take the best that there is.
    pub route: Option<Route>,
    /// For a framework's case, the library's case that does the same work.
    pub like: Option<String>,
    /// The first target with its instruction or data type.
    pub lowest: Option<Arch>,
    /// The PTX version that brought its instruction.
    pub ptx_isa: Option<Version>,
    /// From this target and this PTX version on, the instruction is gone.
    pub removed_from: Option<Arch>,
    pub removed_in: Option<Version>,
    /// The CUDA version whose library brought its data type.
    pub first_cuda: Option<Version>,
    /// Why only a GPU can answer below `lowest`. Without this, the case fails there.
    pub doubt: Option<String>,
    #[serde(deserialize_with = "marks")]
    pub marks: Vec<CaseMark>,
    /// What it asks of a library, where the end of its id does not say.
    pub feature: Option<String>,
    pub first_cudnn: Option<Version>,
    /// The CUDA version in whose updates the feature came to `lowest` itself, where later targets had it first.
    pub lowest_since: Option<Version>,
    /// Why only a GPU can answer, even where nothing rules the case out.
    pub unsure: Option<String>,
}

impl Case {
    pub const PACKAGE_RUN: &str = "package-run";

    /// Every case, in the order in which sweeps run and reports show them.
    pub fn all() -> &'static [Case] {
        static ROWS: LazyLock<Vec<Case>> = LazyLock::new(|| table(include_str!("../data/cases.csv")));
        &ROWS
    }

    /// The cases of a stack with no framework or environment.
    pub fn suite() -> impl Iterator<Item = &'static Case> {
        Self::all().iter().filter(|case| !matches!(case.needs, Component::Framework | Component::Environment))
    }

    pub fn find(id: &str) -> Option<&'static Case> {
        Self::all().get(Self::rank(id).0)
    }

    /// A key that sorts ids as the catalogue does. Others, such as a user's own, come last.
    pub fn rank(id: &str) -> (usize, &str) {
        static RANKS: LazyLock<HashMap<&str, usize>> =
            LazyLock::new(|| Case::all().iter().map(|case| case.id.as_str()).zip(0..).collect());
        (RANKS.get(id).copied().unwrap_or(usize::MAX), id)
    }

    /// The row of a user's kernel. It may hold any instruction, so PTX alone proves nothing.
    pub fn own_kernel(name: &str) -> Self {
        Self { id: name.into(), group: "Own kernels".into(), kind: CaseKind::Feature, ..Self::default() }
    }

    /// The form in which names are compared.
    pub(crate) fn spelling(typed: &str) -> String {
        typed.trim().to_lowercase().replace('_', "-")
    }

    /// The case whose library does this one's work.
    pub fn work(&self) -> &Case {
        self.like.as_deref().and_then(Self::find).unwrap_or(self)
    }

    pub fn is_marked(&self, mark: CaseMark) -> bool {
        self.marks.contains(&mark)
    }

    /// Whether it uses something that only some GPUs or machines have.
    pub fn shows_a_feature(&self) -> bool {
        self.kind == CaseKind::Feature || self.lowest.is_some() || self.is_marked(CaseMark::SeveralGpus)
    }

    pub fn is_compiled(&self) -> bool {
        matches!(self.kind, CaseKind::Kernel | CaseKind::Feature)
    }

    /// A copy by the driver, for one, uses nothing of the toolkit.
    pub fn uses_only_the_driver(&self) -> bool {
        (self.kind, self.needs) == (CaseKind::Call, Component::Nvrtc)
    }
}
