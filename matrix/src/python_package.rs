//! The Python packages that use CUDA, read from `data/packages.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Arch, Version};

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonPackage {
    /// pip's name.
    pub name: String,
    pub title: String,
    #[serde(default)]
    pub other_names: Vec<String>,
    /// Patterns for the other packages that it is split into, which are judged as one with it.
    #[serde(default)]
    parts: Vec<String>,
    /// Where in `site-packages` its binaries may lie, the likeliest first. Python imports the last.
    pub folders: Vec<String>,
    /// Whether its wheels hold or require NVIDIA's libraries, so that it needs no toolkit.
    #[serde(default)]
    pub brings_cuda: bool,
    /// Whether it compiles its kernels as it runs, so that its files say little of which GPUs work.
    #[serde(default)]
    pub compiles_late: bool,
    /// The libraries that it names and can do without.
    #[serde(default)]
    pub optional_libraries: Vec<String>,
    /// The libraries that it opens by names which it puts together as it runs, for each build's folder.
    #[serde(default)]
    pub opens_late: BTreeMap<String, Vec<String>>,
    /// The extra with which pip brings NVIDIA's libraries, and the first release in which that installs.
    pub cuda_extra: Option<Extra>,
    /// From this release, it goes on with the CPU when a library is missing.
    pub falls_back_from: Option<Version>,
    /// From this release, its own index has a build for each CUDA, tagged like `+cu118`.
    pub own_index_from: Option<Version>,
    /// From this release, no build has a target older than all that its table lists.
    pub listed_targets_from: Option<Version>,
    /// What sets the targets of a build from source.
    pub targets_variable: Option<String>,
    pub old_targets: Option<OldTargets>,
    pub gpu_name: Option<GpuName>,
    #[serde(default)]
    name_notes: Vec<Until>,
    /// One list for each dependency.
    #[serde(default)]
    pins: Vec<Vec<Until>>,
    /// Python that does `work` (`matmul` or `conv`) on the lists `a` and `b` of these `shapes`, and sets the
    /// list `output` and the name `device`. Only a package that has this can be swept.
    pub exercise: Option<String>,
    /// The same, for `matmul` and in an environment only. It may do other work on `a`, and then sets the list
    /// `expected` and a `tolerance`, as a share of the largest expected value.
    pub work: Option<String>,
    /// What `package-load` imports, where that is not the last of `folders`.
    #[serde(default)]
    pub imports: Vec<String>,
    #[serde(default)]
    pub cpu_build: CpuBuild,
    pub compiler: Option<LateCompiler>,
    /// The oldest GPU that it says it supports.
    #[serde(default)]
    lowest: Vec<Until>,
    /// The same, where it tries on older ones too, and some of its work fails there.
    #[serde(default)]
    lowest_in_full: Vec<Until>,
    /// The packages that it requires and can work without, each with what is lost.
    #[serde(default)]
    pub side_features: BTreeMap<String, String>,
    /// The call with which a program has it open the libraries in NVIDIA's wheels.
    pub preload: Option<String>,
    /// From this release, it takes a build for a nearby CUDA where it holds none for the framework's.
    pub takes_nearby_build_from: Option<Version>,
    newest_kernels: Option<NewestKernels>,
}

/// Kernels that some releases choose on every GPU `from` one on, whether or not they were built for it.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct NewestKernels {
    /// A pattern for their file.
    file: String,
    from: Arch,
    before_release: Version,
}

/// What it means for an environment that the package was built without CUDA.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CpuBuild {
    #[default]
    Harmless,
    /// Other packages use that build on purpose.
    FailsUnlessRequired,
    Fails,
}

/// What compiles a package's kernels as it runs.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LateCompiler {
    pub kind: CompilerKind,
    /// Whether the package has no CUDA code or library of its own, so that nothing else shows that it uses CUDA.
    #[serde(default)]
    pub is_all: bool,
    /// Another program of the package's, which takes over from a target on.
    pub later: Option<(Arch, String)>,
    /// Python that has the package compile for `arch`, such as 86. It raises if that is refused, and sets `is_ptx`
    /// if the driver must do the rest. A `ptxas` needs none.
    pub ask: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CompilerKind {
    Ptxas,
    Nvrtc,
    Nvvm,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extra {
    pub name: String,
    pub from: Version,
}

/// What else a build from source needs for the targets `before` this one.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OldTargets {
    pub before: Arch,
    pub note: String,
}

/// The name that its GPU builds had while the plain one was for the CPU.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuName {
    pub name: String,
    before: Version,
    except: Version,
}

/// In a list, the first text that holds for a release counts.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Until {
    before: Option<Version>,
    text: String,
}

fn text_for<'a>(list: &'a [Until], version: &Version) -> Option<&'a str> {
    Some(&list.iter().find(|it| it.before.as_ref().is_none_or(|end| version.is_before(end.parts())))?.text)
}

impl PythonPackage {
    pub fn all() -> &'static [Self] {
        static ROWS: LazyLock<Vec<PythonPackage>> =
            LazyLock::new(|| crate::toml_table(include_str!("../data/packages.toml"), "package"));
        &ROWS
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.other_names).map(String::as_str)
    }

    /// By pip's name for any of its builds, such as `cupy-cuda12x`. `torchvision` is not `torch`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_build = |rest: &str| matches!(rest, "" | "-gpu" | "-cpu") || rest.starts_with("-cuda");
        let name = name.split(['[', '=']).next()?.replace('_', "-");
        Self::all().iter().find(|row| row.names().any(|own| name.strip_prefix(own).is_some_and(is_build)))
    }

    /// The row that speaks for a package, which may be one of several parts.
    pub fn holding(name: &str) -> Option<&'static Self> {
        let has_part = |row: &&Self| row.parts.iter().any(|part| WildMatch::new(part).matches(name));
        Self::named(name).or_else(|| Self::all().iter().find(has_part))
    }

    pub fn lowest(&self, version: &Version) -> Option<Arch> {
        text_for(&self.lowest, version)?.parse().ok()
    }

    pub fn lowest_in_full(&self, version: &Version) -> Option<Arch> {
        text_for(&self.lowest_in_full, version)?.parse().ok()
    }

    /// Whether this release does its work on `gpu` with the kernels in `file`, whatever else it holds.
    pub fn insists_on(&self, file: &str, version: &Version, gpu: Arch) -> bool {
        self.newest_kernels.as_ref().is_some_and(|it| {
            gpu >= it.from
                && version.is_before(it.before_release.parts())
                && WildMatch::new(&it.file).matches(file)
        })
    }

    pub fn module(&self) -> &str {
        self.folders.last().unwrap_or(&self.name)
    }

    /// pip's name for the release with GPU code.
    pub fn gpu_build(&self, version: &Version) -> &str {
        self.gpu_name
            .as_ref()
            .filter(|it| version.is_before(it.before.parts()))
            .map_or(&self.name, |it| &it.name)
    }

    /// Whether the release under this name is the one with GPU code, or its twin.
    pub fn is_gpu_build(&self, name: &str, version: &Version) -> bool {
        let is_twin = |it: &GpuName| name == it.name || (name == self.name && it.except.covers(version));
        name == self.gpu_build(version) || self.gpu_name.as_ref().is_some_and(is_twin)
    }

    pub fn name_note(&self, version: &Version) -> Option<&str> {
        text_for(&self.name_notes, version)
    }

    /// Limits on the dependencies whose later releases broke this one, which its wheel does not set.
    pub fn pins(&self, version: &Version) -> Vec<&str> {
        self.pins.iter().filter_map(|list| text_for(list, version)).collect()
    }
}
