//! What the code inside cuBLAS, cuDNN or a framework says about a target that is not at hand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cusweep_binaries::{Binary, EmbeddedPtx, Trial, coverage_of};
use cusweep_compat::registry::NvidiaLibrary;
use cusweep_compat::{Setup, inspected_outcome};
use cusweep_matrix::protocol::{Layout, PtxJudges};
use cusweep_matrix::{Arch, Case, Component, Coverage, Outcome, Route, Version};

use crate::locate::split_name;

/// The device code of some files that are loaded together.
pub struct LibraryCode {
    pub coverage: Coverage,
    ptx: EmbeddedPtx,
    trials: BTreeMap<Arch, Trial>,
}

impl LibraryCode {
    /// Reads the files that `component` is loaded from, or says why they tell nothing.
    pub(crate) fn read(layout: &Layout, component: Component, version: &Version) -> Result<Self, String> {
        let stem = &format!("lib{}", NvidiaLibrary::of_component(component).stem);
        // The layout may hold another major version too, which is not the one that was loaded.
        let suffix = format!(".so.{}", version.major());
        let is_loaded = |name: &str| {
            name.starts_with(stem) && (name.strip_prefix(stem) == Some(".so") || name.ends_with(&suffix))
        };
        let paths = BTreeSet::from_iter(
            layout.iter().filter(|(name, _)| is_loaded(name)).map(|(_, path)| path.clone()),
        );
        Some(Self::of_files(paths)?)
            .filter(|it| !it.coverage.is_empty())
            .ok_or_else(|| format!("no device code was found in {stem}"))
    }

    /// The same for the version that the name of its file gives.
    pub fn named_in(layout: &Layout, component: Component) -> Option<(Self, Version)> {
        let file = layout.get(&format!("lib{}.so", NvidiaLibrary::of_component(component).stem))?;
        let version = split_name(file.file_name()?.to_str()?)?.1?;
        Some((Self::read(layout, component, &version).ok()?, version))
    }

    pub fn of_files(paths: impl IntoIterator<Item = PathBuf>) -> Result<Self, String> {
        let mut ptx = EmbeddedPtx::default();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let file = Binary::of_file(&path)
                .map_err(|error| format!("the device code of {name} cannot be read: {error}"))?;
            ptx.0.extend(file.map(|file| (path, file)));
        }
        Ok(Self { coverage: coverage_of(ptx.0.iter().map(|(_, file)| file)), ptx, trials: BTreeMap::new() })
    }

    /// The toolkit whose `ptxas` is needed, if only PTX reaches `gpu`.
    pub fn assembler_wanted(&self, gpu: Arch) -> Option<Version> {
        matches!(self.coverage.route(gpu), Ok((Route::Jit, _))).then(|| self.ptx.assembler_wanted(gpu))?
    }

    /// `known` has the case, and the versions of the library and of the toolkit that it was built for.
    pub(crate) fn verdict(&mut self, gpu: Arch, known: Setup<'_>, judges: &PtxJudges) -> Outcome {
        let outcome = inspected_outcome(&Setup { gpu: Some(gpu), code: Some(&self.coverage), ..known });
        self.earned(outcome, gpu, judges)
    }

    /// `outcome`, once its route through JIT has been tried.
    pub(crate) fn earned(&mut self, outcome: Outcome, gpu: Arch, judges: &PtxJudges) -> Outcome {
        Trial::settle(outcome, || {
            self.trials.entry(gpu).or_insert_with(|| self.ptx.assemble(gpu, judges)).clone()
        })
    }
}

/// What the judge is told of a call to a library of this `version`, built for `cuda`.
pub(crate) fn call<'a>(case: &'a Case, version: &Version, cuda: Option<&Version>) -> Setup<'a> {
    let cudnn = (case.needs == Component::Cudnn).then(|| version.clone());
    Setup { cuda: cuda.cloned(), cudnn, case: Some(case), ..Setup::default() }
}
