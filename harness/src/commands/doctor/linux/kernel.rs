//! Compiles one kernel with an NVRTC that the machine has, runs it and checks its output.

use anyhow::{Result, bail};
use cusweep_advice::diagnosis::machine::KernelRun;
use cusweep_matrix::protocol::{Job, JobGpus, Layout, StackFiles};
use cusweep_matrix::{Cell, Driver, Gpu, Hardware, Outcome, Stage, Status, Version};

use crate::commands::doctor::{libraries::Found, privacy::Privacy};
use crate::probe::{Place, Prober};
use crate::threads;

/// Machine code for the GPU, and failing that PTX for the driver to compile.
const CASES: [&str; 2] = ["native-code", "ptx-jit"];
const MOST_COMPILERS: usize = 4;

/// An answer for each GPU that is the first of its model.
pub(super) fn run_on_each_model(
    hardware: &Hardware,
    libraries: &[Found],
    prober: &Prober<'_>,
    privacy: &Privacy,
) -> Vec<Option<KernelRun>> {
    let is_first = |gpu: &Gpu| hardware.gpus.iter().find(|other| other.name == gpu.name) == Some(gpu);
    threads::map(hardware.gpus.iter(), |gpu| {
        let driver = hardware.driver.as_ref().filter(|_| is_first(gpu))?;
        let (outcome, cuda) = run(prober, driver, gpu, libraries)
            .unwrap_or_else(|error| (Outcome::skipped(Stage::Start, format!("{error:#}")), None));
        let message = outcome.message.as_deref().map(|message| privacy.hide(message));
        Some(KernelRun { status: outcome.status(), cause: outcome.cause(), cuda, message })
    })
}

/// Each NVRTC with the file of built-ins beside it, and no other library.
fn compilers(libraries: &[Found]) -> Vec<Layout> {
    let mut layouts = Vec::new();
    for nvrtc in libraries.iter().filter(|file| file.name.starts_with("libnvrtc.so.")) {
        let beside = libraries
            .iter()
            .filter(|file| file.name.starts_with("libnvrtc") && file.path.parent() == nvrtc.path.parent());
        let files = beside.map(|file| (file.name.clone(), file)).chain([("libnvrtc.so".into(), nvrtc)]);
        let layout: Layout =
            files.filter_map(|(name, file)| Some((name, file.path.canonicalize().ok()?))).collect();
        if !layouts.contains(&layout) && !nvrtc.path.iter().any(|part| part == "stubs") {
            layouts.push(layout);
        }
    }
    layouts
}

fn run(
    prober: &Prober<'_>,
    driver: &Driver,
    gpu: &Gpu,
    libraries: &[Found],
) -> Result<(Outcome, Option<Version>)> {
    let mut refusal = "there is no NVRTC to compile it. `cusweep sweep --case triad` fetches one".to_owned();
    let place = &Place::default();
    for layout in compilers(libraries).into_iter().take(MOST_COMPILERS) {
        let code = tempfile::tempdir_in(prober.work)?;
        let mut stack = StackFiles { layout, code_dir: code.path().to_owned(), ..StackFiles::default() };
        stack.versions = prober.versions(place, &stack)?.unwrap_or_default();
        // Such a compiler's code would fail for a reason that has a finding of its own, if it matters.
        let Some(cuda) = stack.versions.cuda.clone().filter(|cuda| cuda.major() <= driver.cuda.major())
        else {
            refusal = "no NVRTC here loads and is as old as the driver. `cusweep sweep --case triad` fetches others".into();
            continue;
        };
        for case in CASES {
            let cell = &[Cell { case: case.into(), arch: Some(gpu.arch), gpu: None }];
            let build = |steps| Job::Build {
                together: false,
                stack: stack.clone(),
                judges: Default::default(),
                keep: vec![gpu.arch],
                steps,
            };
            if prober.outcomes(place, build, cell)?.remove(0).0.status() != Status::Pass
                || (case == "ptx-jit" && cuda > driver.cuda)
            {
                refusal = format!("NVRTC {cuda} cannot build for {} under this driver", gpu.arch);
                continue;
            }
            let run =
                |steps| Job::Run { stack: stack.clone(), gpus: JobGpus::under(Some(driver), [gpu]), steps };
            return Ok((prober.outcomes(place, run, cell)?.remove(0).0, Some(cuda)));
        }
    }
    bail!(refusal)
}
