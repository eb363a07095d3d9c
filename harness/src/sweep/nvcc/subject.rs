//! A user's file or project, read once for all stacks.

use std::path::PathBuf;

use anyhow::Result;
use cusweep_compat::registry::ToolkitHeader;
use cusweep_matrix::protocol::{CheckCommand, KernelFiles, NvccSubject, Project, SourceFile};
use cusweep_matrix::{Check, Compiler, Definition, Kernel, OwnBuild, Version};
use cusweep_packages::LINK_TIME_OPTIMISER;
use itertools::Itertools;

use crate::sweep::check::{self, PYTHON};
use crate::sweep::own_files::{Paths, header_folders, sources_of_build, sources_of_kernel};
use crate::sweep::{
    context::Sweep,
    installed::Installed,
    sources::{Sources, names_under},
};

/// What must be fetched for some sources, besides the compilers.
#[derive(Default)]
pub(in crate::sweep) struct Needs {
    pub(in crate::sweep) headers: Vec<&'static ToolkitHeader>,
    optimises_late: bool,
    pub(in crate::sweep) tools: Vec<&'static str>,
}

impl Needs {
    fn of_kernel(kernel: &Kernel, sources: &Sources) -> Self {
        let optimises_late = kernel.options.iter().any(|it| it.contains("lto") || it.contains("link-time"));
        Self { headers: ToolkitHeader::among(&sources.foreign), optimises_late, tools: Vec::new() }
    }

    fn of_build(build: &OwnBuild, sources: &Sources) -> Self {
        let has = |name: &str| sources.files.iter().any(|file| file.ends_with(name));
        let says = |word| build.run.command.iter().any(|it| it.contains(word));
        let has_cmake = has("CMakeLists.txt") || says("cmake");
        let has_ninja = says("inja") || has("CMakePresets.json") || has("setup.py") || has("pyproject.toml");
        let tools = [("make", true), ("cmake", has_cmake), ("ninja", has_ninja)];
        let tools = tools.into_iter().filter_map(|(name, is_needed)| is_needed.then_some(name)).collect();
        // Its files may link to the driver or ask for the optimiser in any way.
        let headers = ToolkitHeader::among(sources.foreign.iter().chain([&"cuda.h".to_owned()]));
        Self { headers, optimises_late: true, tools }
    }

    /// Nothing for a case that nvcc does not build.
    pub(in crate::sweep) fn of(definition: &Definition, paths: &Paths) -> Result<Self> {
        Ok(match definition {
            Definition::Kernel(kernel) if kernel.compiler == Some(Compiler::Nvcc) => {
                Self::of_kernel(kernel, &sources_of_kernel(kernel, paths)?)
            }
            Definition::Build(build) => Self::of_build(build, &sources_of_build(build, paths)?.1),
            _ => Self::default(),
        })
    }

    /// The stems of the packages' names. Without cuDNN in the stack, its header asks for nothing.
    pub(in crate::sweep) fn stems(&self, has_cudnn: bool) -> Vec<&'static str> {
        let rows = self.headers.iter().filter(|row| has_cudnn || !row.wheels().contains(&"cudnn"));
        rows.flat_map(|row| row.wheels())
            .chain(self.optimises_late.then_some(LINK_TIME_OPTIMISER))
            .unique()
            .collect()
    }
}

pub(super) struct Subject {
    pub(super) given: NvccSubject,
    pub(super) needs: Needs,
    pub(super) sha256: String,
    /// Of the names in its folders of headers. Without it, no verdict is reused.
    pub(super) header_names: Option<String>,
    /// What a probe must be shown.
    pub(super) folders: Vec<PathBuf>,
}

impl Subject {
    pub(super) fn of_kernel(kernel: &Kernel, paths: &Paths) -> Result<Self> {
        let sources = sources_of_kernel(kernel, paths)?;
        let needs = Needs::of_kernel(kernel, &sources);
        let include: Vec<_> =
            kernel.include.iter().map(|typed| paths.whole(typed).canonicalize()).try_collect()?;
        // Options may name any file of the project.
        let named = kernel
            .options
            .iter()
            .flat_map(|word| [word.trim_start_matches("-L"), word.rsplit('=').next().unwrap_or(word)]);
        let named = named.map(|typed| paths.whole(typed)).filter(|path| path.exists() && *path != paths.base);
        let named: Vec<_> = named.flat_map(|path| [paths.base.clone(), path]).collect();
        let own_folders = sources.files.iter().filter_map(|file| Some(file.parent()?.to_owned()));
        let folders =
            own_folders.chain(include.clone()).chain(named).filter(|folder| folder.parent().is_some());
        let (name, options) = (kernel.name.clone(), kernel.options.clone());
        let file = SourceFile {
            kernel: KernelFiles { name, source: sources.files[0].clone(), options, include },
            base: paths.base.clone(),
            files: sources.files.clone(),
            links: needs.headers.iter().flat_map(|row| row.links()).map(String::from).collect(),
            reads_target_list: sources.reads_target_list,
        };
        Ok(Self {
            folders: folders.sorted().dedup().collect(),
            given: NvccSubject::File(file),
            needs,
            header_names: names_under(&header_folders(kernel, paths)),
            sha256: sources.sha256,
        })
    }

    /// `stack` is the first that asks for it.
    pub(super) fn of_build(build: &OwnBuild, stack: &str, sweep: &Sweep<'_>) -> Result<Self> {
        let (root, sources) = sources_of_build(build, sweep.paths)?;
        let copy = sweep.prober.new_folder("sources-")?;
        sources.copy(&root, &copy)?;
        let mut words = build.run.command.iter().flat_map(|word| word.split_whitespace());
        let calls_python = words.any(|word| ["pip", "pip3", "python", "python3"].contains(&word));
        let python = build
            .run
            .python
            .clone()
            .or((calls_python && build.run.wheels.is_empty()).then(|| Version::new(&PYTHON)));
        let run = Check { python, ..build.run.clone() };
        let command = CheckCommand {
            words: run.command.clone(),
            folder: sweep.paths.base.strip_prefix(&root).ok().map(PathBuf::from),
            pythons: check::pythons(&run, stack, "every stack", &Installed::default(), false, sweep)?,
            path: sweep.outer_path(),
            env: run.env.clone(),
            timeout: run.timeout().unwrap_or(sweep.prober.timeout),
        };
        Ok(Self {
            needs: Needs::of_build(build, &sources),
            header_names: None,
            sha256: sources.sha256,
            folders: command.pythons.iter().chain([&copy]).cloned().collect(),
            given: NvccSubject::Project(Project { command, root, copy, artifacts: build.artifacts.clone() }),
        })
    }
}
