//! Answering a case on a GPU.

use std::{cell::Cell, collections::BTreeMap};

use cusweep_compat::{Findings, Setup, Topic};
use cusweep_matrix::{
    Case, CaseKind, CaseMark, Cause, Component, Driver, Evidence, Outcome, Route, Stage, Version,
    protocol::JobGpus,
};

use super::company;
use crate::bench::{Bench, Sampler};
use crate::cases::{self, GATE};
use crate::compile::{Build, own, store};
use crate::fault::{Fault, Result};
use crate::gpu::{Context, Device, Kernel};
use crate::load::{self, Stack, load_for, verified};

pub(crate) struct Runner {
    pub(crate) context: Context,
    peers: Vec<Device>,
    driver: Driver,
    has_started_jit: Cell<bool>,
}

/// The verdict on a kernel with no stored build. If NVRTC does not load, that is why.
fn unbuilt(stack: &mut Stack, case: &Case) -> Outcome {
    let message = "the compiler did not finish this kernel";
    match load_for(stack, case) {
        Ok(_) => Outcome::fail(Evidence::Assembled, Stage::Compile, Cause::Crash, message),
        Err(verdict) => *verdict,
    }
}

impl Runner {
    /// Takes the first of `gpus`. The others are its peers.
    pub(crate) fn new(gpus: &JobGpus) -> Result<Self> {
        let driver = load::driver::load(&gpus.driver_dirs)?;
        let mut peers = Device::find(&gpus.uuids)?;
        let context = Context::new(peers.remove(0)).map_err(|fault| match fault.cause {
            // Nothing of the stack's is on the GPU yet.
            Cause::OutOfMemory => Fault::new(Cause::GpuBusy, fault.message),
            _ => fault,
        })?;
        Ok(Self { context, peers, driver, has_started_jit: Cell::new(false) })
    }

    pub(super) fn is_poisoned(&self) -> bool {
        self.context.synchronize().is_err()
    }

    pub(crate) fn answer(
        runner: &Result<Self>,
        stack: &mut Stack,
        case: &Case,
        reached: &dyn Fn(Stage),
        sampler: Sampler<'_>,
    ) -> Outcome {
        reached(Stage::Load);
        let runner = match runner {
            Ok(runner) => runner,
            Err(fault) if fault.cause == Cause::DriverMismatch => {
                return fault.clone().outcome(Evidence::Loaded, Stage::Start);
            }
            // The GPU is busy, full or gone, which says nothing about the stack.
            Err(fault) => return Outcome::error(Stage::Start, fault.cause, &fault.message),
        };
        if let Some(kernel) = own::find(&stack.files, case) {
            return match runner.stored(stack, &own::stored_name(kernel)) {
                Some(build) => runner.load_own(stack, build),
                None => unbuilt(stack, case),
            };
        }
        let Some(recipe) = cases::recipe(&case.id) else {
            return Outcome::skipped(Stage::Plan, "this case does not use a GPU");
        };
        if case.is_marked(CaseMark::SeveralGpus) && runner.peers.is_empty() {
            return Outcome::skipped(Stage::Plan, "this case needs two or more whole GPUs");
        }
        let mut run = |stack: &Stack, library: Version, kernel: Option<&Kernel<'_>>| {
            let known = runner.judge(stack, case, Some(&library));
            let gate = case.unit.and_then(|_| runner.gate(stack));
            let mut bench = Bench {
                context: &runner.context,
                peers: &runner.peers,
                library,
                kernel,
                gate: gate.as_ref(),
                sampler: &mut |timer, work| sampler(timer, work),
                unit: case.unit,
                wants_energy: case.is_marked(CaseMark::Energy),
                progress: &|| reached(Stage::Run),
                problem: BTreeMap::new(),
                passed: Outcome::pass(Evidence::Ran, Stage::Check),
            };
            reached(Stage::Run);
            let result = (recipe.run)(&mut bench);
            runner.verdict(result, bench.passed, &known)
        };
        let Some(source) = recipe.source else {
            return match load_for(stack, case) {
                Ok(library) => verified(stack, case, run(stack, library, None)),
                Err(verdict) => *verdict,
            };
        };
        let Some(build) = runner.stored(stack, source.name) else { return unbuilt(stack, case) };
        if build.is_refused() {
            return build.outcome;
        }
        let cuda = stack.files.versions.cuda.clone().unwrap_or(runner.driver.cuda.clone());
        runner.with_kernel(stack, case, build, |kernel| run(stack, cuda, Some(kernel)))
    }

    fn stored(&self, stack: &Stack, name: &str) -> Option<Build> {
        store::load(&stack.files.code_dir, name, self.context.device.gpu.arch).ok()
    }

    /// A user's kernel is given to the driver, but never launched, since its arguments are unknown.
    fn load_own(&self, stack: &Stack, build: Build) -> Outcome {
        if build.ptx.is_none() || build.is_refused() {
            return build.outcome;
        }
        let evidence = build.outcome.evidence().unwrap_or(Evidence::Loaded).max(Evidence::Loaded);
        self.with_kernel(stack, &Case::default(), build, |_| Outcome::pass(evidence, Stage::Load))
    }

    /// Loads `build` for `work`, and adds to the outcome how the code was made and reached the GPU.
    fn with_kernel(
        &self,
        stack: &Stack,
        case: &Case,
        build: Build,
        work: impl FnOnce(&Kernel<'_>) -> Outcome,
    ) -> Outcome {
        let Build { outcome: built, ptx, cubin, .. } = build;
        // The driver reads its compiler from disk on first use, which is no part of a stack's wait.
        if cubin.is_none() && !self.has_started_jit.replace(true) {
            let gate = self.stored(stack, GATE.name).and_then(|gate| gate.ptx);
            drop(gate.map(|ptx| Kernel::load(&self.context, &ptx, None)));
        }
        let outcome = match Kernel::load(&self.context, &ptx.unwrap_or_default(), cubin.as_deref()) {
            Ok(kernel) => match work(&kernel) {
                accident if accident.evidence().is_none() => accident,
                // What the machine code showed holds only where that code is what ran.
                outcome if cubin.is_some() => {
                    let warnings = [outcome.warnings, built.warnings].concat();
                    Outcome { route: built.route, warnings, ..outcome }
                }
                outcome => {
                    Outcome { route: Some(Route::Jit), jit_wait_s: Some(kernel.load_seconds), ..outcome }
                }
            },
            Err(mut fault) => {
                if fault.cause == Cause::CompileError && case.kind == CaseKind::Feature {
                    fault.cause = Cause::FeatureUnsupported;
                }
                self.explain(fault, &self.judge(stack, case, None)).outcome(Evidence::Loaded, Stage::Load)
            }
        };
        Outcome { code: built.code, source_hash: built.source_hash, libraries: built.libraries, ..outcome }
    }

    /// What is known of the versions that meet in `case`.
    fn judge(&self, stack: &Stack, case: &Case, library: Option<&Version>) -> Findings {
        cusweep_compat::judge(&Setup {
            gpu: Some(self.context.device.gpu.arch),
            driver: self.driver.version.clone(),
            driver_cuda: Some(self.driver.cuda.clone()),
            driver_lists_gpu: true,
            cuda: stack.files.versions.cuda.clone(),
            cudnn: library.filter(|_| case.needs == Component::Cudnn).cloned(),
            case: Some(case),
            ..Setup::default()
        })
    }

    /// A vague fault takes its cause from the judge. A mismatch of versions would remain on a free GPU, so
    /// it is looked for first.
    fn explain(&self, fault: Fault, known: &Findings) -> Fault {
        let suspect = known.suspect().filter(|_| fault.is_vague());
        let named =
            suspect.map(|(cause, why)| Fault::new(cause, format!("{}\nLikely because {why}", fault.message)));
        company::blame(&self.context, named.unwrap_or(fault))
    }

    /// The gate is optional: without it, timing is less exact and says so.
    fn gate(&self, stack: &Stack) -> Option<Kernel<'_>> {
        let build = self.stored(stack, GATE.name)?;
        Kernel::load(&self.context, &build.ptx?, build.cubin.as_deref()).ok()
    }

    fn verdict(&self, result: Result, mut passed: Outcome, known: &Findings) -> Outcome {
        // A library reports a dead context in words of its own, and the driver's say more. After a
        // fault of the hardware, even a wrong result is not the stack's.
        let result = match (result, self.context.synchronize()) {
            (Err(fault), Err(dead))
                if fault.cause == Cause::Unknown || (dead.is_accident && !fault.cause.is_gpu_accident()) =>
            {
                Err(Fault::new(dead.cause, format!("{}\n{}", fault.message, dead.message)))
            }
            (result, settled) => result.and(settled),
        };
        // The suite's kernels go through the driver alone, which may take what CUDA's runtime would not.
        let caveat = known.problems().find(|it| it.topic == Topic::Driver);
        passed
            .warnings
            .extend(caveat.map(|it| format!("{} Programs that use its runtime may be refused", it.text)));
        match result {
            Ok(()) => passed,
            Err(fault) if fault.cause == Cause::WrongResult => fault.outcome(Evidence::Ran, Stage::Check),
            Err(fault) => self.explain(fault, known).outcome(Evidence::Ran, Stage::Run),
        }
    }
}
