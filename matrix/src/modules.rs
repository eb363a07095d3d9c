//! Which of a file's modules a GPU would need, and which of those have no code for it.
//! `docs/reference/inspect.md` gives the rule in words, with its checks.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, str::FromStr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{Arch, InputError};

/// The targets of one fat binary, for which the driver chooses code on its own. Written `70 80 ptx80`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Module {
    pub sass: BTreeSet<Arch>,
    pub ptx: BTreeSet<Arch>,
}

impl Module {
    pub fn has_machine_code(&self, gpu: Arch) -> bool {
        self.sass.iter().any(|code| code.runs_on(gpu))
    }

    fn serves(&self, gpu: Arch) -> bool {
        self.has_machine_code(gpu) || self.ptx.iter().any(|code| code.compiles_for(gpu))
    }

    fn targets(&self) -> impl Iterator<Item = Arch> {
        self.sass.iter().chain(&self.ptx).copied()
    }

    /// The major versions of its targets, since machine code runs only within one.
    fn families(&self) -> BTreeSet<u32> {
        self.targets().map(Arch::major).collect()
    }

    fn is_for_one_family(&self) -> bool {
        self.families().len() == 1
    }

    pub(crate) fn begins_after(&self, gpu: Arch) -> bool {
        self.targets().all(|target| target.number() > gpu.number())
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [("", &self.sass), ("ptx", &self.ptx)]
            .into_iter()
            .flat_map(|(kind, targets)| targets.iter().map(move |it| it.to_string().replace("sm_", kind)));
        write!(f, "{}", words.format(" "))
    }
}

impl FromStr for Module {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let mut module = Self::default();
        for word in text.split_whitespace() {
            match word.strip_prefix("ptx") {
                Some(target) => module.ptx.insert(target.parse()?),
                None => module.sass.insert(word.parse()?),
            };
        }
        Ok(module)
    }
}

/// How a library's host code picks its kernels. That cannot be read, and is known only of NVIDIA's own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dispatch {
    #[default]
    Unknown,
    /// On a GPU that it has machine code for, it picks only kernels that exist.
    ByGpu,
    /// The same, and on a later GPU it keeps to its PTX.
    FallsBack,
    /// The same, but on a later GPU it picks kernels that have no PTX.
    NoFallBack,
}

/// One file's modules.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileModules {
    pub path: String,
    pub dispatch: Dispatch,
    /// How many there are of each.
    pub modules: BTreeMap<Module, u64>,
}

/// What a GPU finds in some modules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, derive_more::AddAssign)]
pub struct ModuleCounts {
    /// Those that it would need.
    pub modules: u64,
    /// Those of them that have nothing for it.
    pub unserved: u64,
    /// Those of them that the driver must compile.
    pub through_jit: u64,
}

impl FileModules {
    /// The list of targets that the file was built with: the commonest, of several families if any is.
    pub(crate) fn build_list(&self) -> Option<&Module> {
        Some(self.modules.iter().max_by_key(|(module, count)| (!module.is_for_one_family(), **count))?.0)
    }

    /// Whether Python imports it by itself, so that a package may do without it.
    pub(crate) fn is_extension(&self) -> bool {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        name.ends_with(".pyd") || (name.ends_with(".so") && !name.starts_with("lib"))
    }

    pub(crate) fn is_for_one_family(&self) -> bool {
        self.build_list().is_some_and(Module::is_for_one_family)
    }

    fn count(&self, is_counted: impl Fn(&Module) -> bool) -> u64 {
        self.modules.iter().filter(|(module, _)| is_counted(module)).map(|(_, count)| count).sum()
    }

    /// The modules for one other family, if they outnumber all that serve `gpu`. A build for that family
    /// alone that links in a general library looks like a general one with special modules, but for the numbers.
    pub(crate) fn outnumbering(&self, gpu: Arch) -> Option<u64> {
        let of_one_family =
            self.modules.iter().filter(|(module, _)| module.is_for_one_family() && !module.serves(gpu));
        let by_family =
            of_one_family.map(|(module, count)| (module.families(), *count)).into_grouping_map().sum();
        by_family.into_values().max().filter(|&most| most > self.count(|module| module.serves(gpu)))
    }

    /// The counts, and whether the file as a whole fails on `gpu`.
    pub(crate) fn judge(&self, gpu: Arch, dispatch: Dispatch) -> (ModuleCounts, bool) {
        let Some(list) = self.build_list() else { return Default::default() };
        let served = self.count(|module| module.serves(gpu));
        let through_jit = served - self.count(|module| module.has_machine_code(gpu));
        let is_later_gpu = through_jit == served;
        let (unserved, fails) = match dispatch {
            Dispatch::FallsBack if served > 0 => (0, false),
            Dispatch::ByGpu | Dispatch::NoFallBack if !is_later_gpu => (0, false),
            Dispatch::NoFallBack => {
                let unserved = self.count(|module| !module.serves(gpu));
                (unserved, unserved > 0)
            }
            _ => (self.unserved(gpu, list, is_later_gpu), !list.serves(gpu)),
        };
        (ModuleCounts { modules: served + unserved, unserved, through_jit }, fails)
    }

    /// The modules with nothing for `gpu`, less the special ones that stand beside a general one.
    fn unserved(&self, gpu: Arch, list: &Module, is_later_gpu: bool) -> u64 {
        let families = list.families();
        let is_narrow =
            |module: &Module| module.is_for_one_family() || module.families().last() < families.last();
        // Then no GPU shows that the general modules are enough, and a later one would be the first to try.
        let each_has_its_own = families.iter().all(|family| {
            self.modules.keys().any(|module| is_narrow(module) && module.families().contains(family))
        });
        let stands_beside_general = |module: &Module| {
            let general = self.modules.keys().filter(|it| !it.is_for_one_family() && it.serves(gpu));
            general.flat_map(Module::families).any(|family| Some(&family) == module.families().last())
        };
        let is_special = |module: &Module| {
            let is_optional = is_narrow(module) && !(is_later_gpu && each_has_its_own);
            module != list && stands_beside_general(module) && (is_optional || module.begins_after(gpu))
        };
        self.count(|module| !module.serves(gpu) && !is_special(module))
    }
}
