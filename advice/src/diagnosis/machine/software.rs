//! The installed frameworks and the toolkit on the path, as the judge finds them.

use cusweep_compat::registry::{LibraryName, LibraryRole};
use cusweep_compat::{Release, Ruling, Setup, Topic, judge, published::Os, snapshot::WheelReading};
use cusweep_matrix::{Cause, PythonPackage, Route, Status, Version};
use itertools::Itertools;

use super::{Card, Checkup, Framework, LibraryFile, Machine};
use crate::diagnosis::{Basis, Explanation, Fact, Facts};

impl Framework {
    fn add_to(&self, family: &PythonPackage, mut facts: Facts) -> Facts {
        if let Some(fact) = Facts::version_of(family) {
            facts.set(Fact::Framework, &family.name);
            facts.set(fact, &self.version);
        }
        facts.fill(Fact::ProgramCuda, self.cuda.as_ref());
        facts.fill(Fact::GlibcRequired, self.glibc.as_ref());
        let targets = self.code.sass.iter().map(ToString::to_string);
        let mut targets = targets.chain(self.code.ptx.iter().map(|arch| arch.virtual_name()));
        facts.fill(Fact::Targets, (!self.code.is_empty()).then(|| targets.join(" ")));
        facts
    }

    pub fn is_cpu_only(&self) -> bool {
        self.inspected && self.code.is_empty() && self.cuda.is_none() && self.needs.is_empty()
    }

    /// What is installed may be anybody's build, so only its files speak for it.
    fn release(&self, family: &'static PythonPackage, os: Os) -> Release {
        let version = Version::leading(&self.version).unwrap_or(Version::new(&[0]));
        let Self { package, cuda, cudnn, code, needs, glibc, .. } = self.clone();
        let (opens_late, requires, releases) = (false, Vec::new(), Default::default());
        let wheel = WheelReading {
            package,
            version,
            os,
            cuda,
            cudnn,
            code,
            needs,
            opens_late,
            glibc,
            requires,
            releases,
        };
        Release { path: Some(String::new()), ..Release::read(family, &wheel, &wheel.version) }
    }
}

impl Machine {
    /// The first card of each model, or none.
    pub(super) fn targets(&self) -> impl Iterator<Item = Option<&Card>> {
        self.gpus.iter().unique_by(|gpu| &gpu.name).map(Some).chain(self.gpus.is_empty().then_some(None))
    }

    pub(super) fn check_framework(&self, framework: &Framework, checkup: &mut Checkup) {
        let name = format!("{} {}", framework.package, framework.version);
        if !framework.inspected {
            return checkup.notes.push(format!("The files of {name} were not read, so it is not judged. `cusweep advise --env` has no time limit."));
        }
        // The snapshot knows the releases of these, so that a fix can name another.
        let family = PythonPackage::holding(&framework.package).filter(|row| row.exercise.is_some());
        for (card, outcome) in &framework.outcomes {
            let on = card.as_ref().map(|card| format!(" on the {card}")).unwrap_or_default();
            let said = format!("{}.", outcome.message.as_deref().unwrap_or_default().trim_end_matches('.'));
            let gpu = self.gpus.iter().find(|gpu| Some(&gpu.name) == card.as_ref());
            match outcome.cause() {
                Some(Cause::CpuFallback) if card.is_none() => {}
                Some(cause) if family.is_none() || cause == Cause::PackageConflict => {
                    let mut problem = Explanation::new(cause, &self.facts(gpu))
                        .saying(format!("{name} will not work{on}. {said}"));
                    problem.fixes.clear();
                    let card = gpu.map(|gpu| format!(" --gpu {}", gpu.arch)).unwrap_or_default();
                    let fix = format!(
                        "{} `cusweep advise --env FOLDER{card}`, on this environment's folder, looks for other pins.",
                        cause.remedy()
                    );
                    checkup.problems.push(problem.fixed_by(fix));
                }
                None if family.is_none() && outcome.status() == Status::Skipped => {
                    checkup.notes.push(format!("{name} may not work{on}. {said}"))
                }
                _ => {}
            }
        }
        let Some(family) = family else { return };
        let mut release = framework.release(family, self.system.os);
        let (loaded, own) = self.cudnn_of(framework).unzip();
        // One that brings its cuDNN was built with that.
        release.cudnn =
            own.flatten().filter(|_| family.brings_cuda).map(|it| it.truncated(2)).or(release.cudnn);
        let problems = &mut checkup.problems;
        for gpu in self.targets() {
            let mut facts = framework.add_to(family, self.facts(gpu));
            let (glibc, cudnn) = (self.system.glibc.clone(), loaded.and_then(|file| file.version.clone()));
            let found = judge(&Setup {
                package: Some(&release),
                missing: &framework.missing,
                glibc,
                cudnn,
                ..facts.setup()
            });
            let card = gpu.map_or("GPU", |gpu| &gpu.name);
            if found.cause().is_none() && found.on(Topic::Code).is_some_and(|it| it.route == Some(Route::Jit))
            {
                let summary = format!(
                    "{name} reaches the {card} only through PTX, so its first start may take minutes."
                );
                problems.push(Explanation::new(Cause::JitStall, &facts).saying(summary));
            }
            let in_part = found.on(Topic::Code).filter(|it| it.ruling == Ruling::Open && !it.text.is_empty());
            checkup.notes.extend(in_part.map(|it| format!("{name} may not work on the {card}. {}", it.text)));
            for (problem, cause) in found.problems().filter_map(|it| Some((it, it.cause()?))) {
                let summary = match (problem.topic, cause, loaded) {
                    (_, Cause::CpuFallback, _) if gpu.is_none() => continue,
                    (_, Cause::CpuFallback, _) => {
                        format!("{name} is a build for the CPU alone, and will not use the GPU.")
                    }
                    (Topic::Libraries, ..) => {
                        problems.extend(self.missing_libraries(framework, &name, facts.clone()));
                        continue;
                    }
                    (Topic::Code, ..)
                        if gpu.is_some_and(|gpu| framework.code.listed_route(gpu.arch).is_ok()) =>
                    {
                        format!("{name} will not work on the {card}. {}", problem.text)
                    }
                    (Topic::Code, ..) => format!("{name} holds no code for the {card}."),
                    (Topic::Glibc, ..) => format!("{name} cannot be loaded on this system."),
                    (Topic::Driver, ..) => format!("The driver is too old for {name}."),
                    (Topic::Cudnn, Cause::LibraryVersionMismatch, Some(file))
                        if file.version < release.cudnn =>
                    {
                        facts.fill(Fact::CudnnLoaded, file.version.as_ref());
                        facts.fill(Fact::CudnnCompiled, release.cudnn.as_ref());
                        format!("{name} will load {}, which is older than it needs.", file.path)
                    }
                    _ => format!("{name} will not work on the {card}. {}", problem.text),
                };
                problems.push(Explanation::new(cause, &facts).saying(summary));
            }
        }
    }

    /// One problem for the toolkit's libraries, and one for cuDNN, since they are installed apart.
    fn missing_libraries(&self, framework: &Framework, name: &str, mut facts: Facts) -> Vec<Explanation> {
        let is_cudnn = |file: &&str| LibraryName::of(file).role() == LibraryRole::Cudnn;
        let (cudnn, toolkit): (Vec<_>, Vec<_>) =
            framework.missing.iter().map(String::as_str).partition(is_cudnn);
        let mut installed = self.toolkits.iter().map(|toolkit| &toolkit.cuda);
        facts.fill(Fact::Toolkit, installed.find(|cuda| framework.cuda.as_ref() == Some(cuda)));
        let explain = |files: Vec<&str>| {
            facts.set(Fact::Library, files.first()?);
            let summary = format!("{name} will not find {}.", files.join(", "));
            let mut finding = Explanation::new(Cause::MissingLibrary, &facts).saying(summary);
            let own = self.in_environment(files[0]).map(|file| ("environment", file));
            let other = self.unsearched.iter().find(|file| file.name.eq_ignore_ascii_case(files[0]));
            if let Some((owner, file)) = own.or(other.map(|file| ("machine", file)))
                && let Some((folder, _)) = file.path.rsplit_once(['/', '\\'])
            {
                let variable = if self.system.os == Os::Windows { "PATH" } else { "LD_LIBRARY_PATH" };
                finding.fixes.retain(|fix| fix.basis == Some(Basis::Seen));
                finding = finding.fixed_by(format!(
                    "The {owner} has it where this release does not look. Add {folder} to {variable}."
                ));
            }
            Some(finding)
        };
        [toolkit, cudnn].into_iter().filter_map(explain).collect()
    }

    fn in_environment(&self, name: &str) -> Option<&LibraryFile> {
        self.python
            .iter()
            .flat_map(|python| &python.libraries)
            .find(|file| file.name.eq_ignore_ascii_case(name))
    }

    /// The cuDNN that the framework will load, and the version of the environment's own.
    fn cudnn_of(&self, framework: &Framework) -> Option<(&LibraryFile, Option<&Version>)> {
        let name = framework
            .needs
            .iter()
            .find(|name| ["libcudnn.so.", "cudnn64_"].iter().any(|it| name.starts_with(it)))?;
        let (own, system) =
            (self.in_environment(name), self.libraries.iter().find(|file| file.name == *name && file.wins));
        Some((
            system.filter(|file| file.on_library_path).or(own).or(system)?,
            own.and_then(|it| it.version.as_ref()),
        ))
    }

    pub(super) fn check_toolkit(&self, checkup: &mut Checkup) {
        let Some(nvcc) = self.toolkits.iter().find(|toolkit| toolkit.wins) else {
            let installed = self.toolkits.first();
            return checkup
                .notes
                .extend(installed.map(|toolkit| format!("{} is not on PATH.", toolkit.nvcc)));
        };
        let (cuda, mut problems, mut notes) = (&nvcc.cuda, Vec::new(), Vec::new());
        // Distributions give their own nvcc an older compiler.
        let gcc = self.system.gcc.as_ref().filter(|_| !nvcc.nvcc.starts_with("/usr/bin/"));
        for gpu in self.targets() {
            let mut facts = self.facts(gpu);
            facts.set(Fact::Toolkit, cuda);
            facts.fill(Fact::Gcc, gcc);
            let found = judge(&Setup { cuda: Some(cuda.clone()), gcc: gcc.cloned(), ..facts.setup() });
            for (problem, cause) in found.problems().filter_map(|it| Some((it, it.cause()?))) {
                let summary = match (problem.topic, gpu, gcc) {
                    (Topic::Driver, ..) => format!("The driver cannot run what nvcc {cuda} builds."),
                    (Topic::Compiler, Some(gpu), _) => {
                        format!("nvcc {cuda} cannot build for the {}.", gpu.name)
                    }
                    (Topic::HostCompiler, _, Some(gcc)) => {
                        format!("nvcc {cuda} refuses the gcc {gcc} on PATH.")
                    }
                    _ => problem.text.clone(),
                };
                problems.push(Explanation::new(cause, &facts).saying(summary));
            }
            if found.lacks_ptx && found.drivers.recommended.is_some() {
                notes.push(format!(
                    "The driver runs machine code from nvcc {cuda}, but is too old to compile its PTX."
                ));
            }
            let is_indirect =
                |it: &&cusweep_compat::Finding| it.topic == Topic::Compiler && it.route > Some(Route::Native);
            let told = found.all.iter().filter(|it| is_indirect(it) && !it.text.is_empty());
            notes.extend(told.map(|it| it.text.clone()));
        }
        checkup.notes.extend(notes.into_iter().sorted().dedup());
        // A framework's wheels do not use nvcc, so beside one these matter only when an extension is built.
        if self.python.as_ref().is_some_and(|python| python.frameworks.iter().any(|one| !one.is_cpu_only())) {
            let distinct = problems.iter().map(|it| &it.summary).unique();
            checkup
                .notes
                .extend(distinct.map(|it| format!("{it} That matters only if you compile CUDA code.")));
        } else {
            checkup.problems.extend(problems);
        }
    }
}
