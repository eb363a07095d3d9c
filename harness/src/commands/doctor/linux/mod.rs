//! What there is to see on Linux and under WSL.

mod engines;
mod kernel;
mod system;

use std::{env, path::Path, thread, time::Duration};

use anyhow::{Context, Result};
use cusweep_advice::diagnosis::machine::{Card, DriverState, Machine};
use cusweep_containers::Engine;
use cusweep_matrix::{DriverKind, Hardware};
use itertools::Itertools;

use super::libraries::{self, Found};
use super::{ask::ask, privacy::Privacy, python};
use crate::{files::folders, probe::Prober, sweep::devices, threads::join};

/// For a driver or a kernel that hangs. One that works answers long before.
const PATIENCE: Duration = Duration::from_secs(20);

/// Most of the time goes to waiting for other programs, so the parts are looked at side by side.
pub(super) fn look(privacy: &Privacy) -> Result<Machine> {
    let program = &std::env::current_exe().context("cannot find cusweep's own file")?;
    let work = crate::files::scratch_folder().context("cannot make a temporary folder")?;
    let work = &std::path::absolute(work.path())?;
    let prober = &Prober { engine: &Engine::process(), program, work, run_folder: None, timeout: PATIENCE };
    let (hardware, system, (toolkits, of_toolkits), on_path, environment) = thread::scope(|scope| {
        let hardware = scope.spawn(|| devices::discover(program, PATIENCE));
        let system = scope.spawn(|| system::describe(Path::new("/"), privacy));
        let toolkits = scope.spawn(|| libraries::toolkits(privacy));
        let on_path = scope.spawn(on_loader_path);
        let environment = python::Environment::find();
        (join(hardware), join(system), join(toolkits), join(on_path), environment)
    });
    let of_python = environment.as_ref().map_or(&[][..], |found| &found.libraries);
    let compilers = [&on_path, of_python, &of_toolkits.concat()].concat();
    thread::scope(|scope| {
        let engines = scope.spawn(|| engines::describe(hardware.gpus.first(), prober, privacy));
        let kernels = scope.spawn(|| kernel::run_on_each_model(&hardware, &compilers, prober, privacy));
        let driver = driver(&hardware, privacy);
        let cards = hardware.gpus.iter().map(|gpu| (&gpu.name, gpu.arch));
        let places = python::places(cards, &driver, &system);
        let python = environment.as_ref().map(|environment| environment.describe(&on_path, &places, privacy));
        let card = |(gpu, kernel): (&cusweep_matrix::Gpu, _)| Card {
            name: gpu.name.clone(),
            arch: gpu.arch,
            memory_bytes: gpu.memory_bytes,
            kernel,
        };
        Ok(Machine {
            system,
            gpus: hardware.gpus.iter().zip(join(kernels)).map(card).collect(),
            driver,
            toolkits,
            libraries: libraries::describe(&on_path, privacy),
            python,
            engines: join(engines),
            ..Machine::default()
        })
    })
}

fn driver(hardware: &Hardware, privacy: &Privacy) -> DriverState {
    let driver = hardware.driver.as_ref();
    DriverState {
        kernel_module: system::kernel_module(Path::new("/")),
        path: driver.map(|driver| privacy.hide(&driver.path)),
        version: driver.and_then(|driver| driver.version.clone()),
        cuda: driver.map(|driver| driver.cuda.clone()),
        is_compat: driver.is_some_and(|driver| driver.kind == DriverKind::Compat),
        error: hardware.problem.as_deref().map(|problem| privacy.hide(problem)),
    }
}

/// `LD_LIBRARY_PATH`, then the loader's cache, then its built-in folders.
fn on_loader_path() -> Vec<Found> {
    let named = folders("LD_LIBRARY_PATH").into_iter().flat_map(|folder| Found::all_in(&folder));
    let cache = ["/sbin/ldconfig", "ldconfig"]
        .iter()
        .find_map(|program| ask(program, &["-p"]).ok())
        .unwrap_or_default();
    let cached = cache
        .lines()
        .filter_map(|line| line.split_once(" => "))
        .filter(|(kind, _)| kind.contains("64)") || kind.contains("64,"));
    let triplet = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let built_in = [&triplet, "/usr/lib64"].into_iter().flat_map(|folder| Found::all_in(Path::new(folder)));
    let all = named.map(|found| Found { on_library_path: true, ..found });
    let all = all.chain(cached.filter_map(|(_, path)| Found::at(path.into()))).chain(built_in);
    all.unique_by(|found| (found.name.clone(), found.real_path())).collect()
}
