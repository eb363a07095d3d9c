//! What there is to see on Windows.

mod probe;
mod search;

use std::{env, thread};

use anyhow::Result;
use cusweep_advice::diagnosis::machine::{Card, DriverState, KernelRun, Machine, System};
use cusweep_compat::published::Os;
use cusweep_matrix::Status;

pub(crate) use self::probe::probe_main;
use self::search::DllSearch;
use super::ask::{ask, first_version};
use super::{libraries, privacy::Privacy, python};
use crate::threads::join;

pub(super) fn look(privacy: &Privacy) -> Result<Machine> {
    let (system, (toolkits, _), environment) = thread::scope(|scope| {
        let (system, toolkits) =
            (scope.spawn(|| system(privacy)), scope.spawn(|| libraries::toolkits(privacy)));
        let environment = python::Environment::find();
        (join(system), join(toolkits), environment)
    });
    let mut search = DllSearch::of(environment.as_ref().map(|python| &*python.base));
    let (gpus, driver) = driver(&search, privacy);
    let cudnn_error = search.try_cudnn().map(|complaint| privacy.hide(&complaint));
    let places = python::places(gpus.iter().map(|gpu| (&gpu.name, gpu.arch)), &driver, &system);
    Ok(Machine {
        python: environment.as_ref().map(|python| python.describe(&search.found, &places, privacy)),
        libraries: libraries::describe(&search.found, privacy),
        unsearched: libraries::describe(&search.out_of_reach(), privacy),
        notes: search.notes.iter().map(|note| privacy.hide(note)).collect(),
        cudnn_error,
        engines: Vec::new(),
        system,
        gpus,
        driver,
        toolkits,
    })
}

fn system(privacy: &Privacy) -> System {
    let release = ask("cmd", &["/d", "/c", "ver"]).ok().as_deref().and_then(first_version);
    System {
        os: Os::Windows,
        name: format!("Windows on {}", env::consts::ARCH),
        kernel: release.map_or("unknown".into(), |release| release.to_string()),
        cuda_visible_devices: env::var("CUDA_VISIBLE_DEVICES").ok().map(|value| privacy.hide(&value)),
        ..System::default()
    }
}

fn driver(search: &DllSearch, privacy: &Privacy) -> (Vec<Card>, DriverState) {
    let Some(file) = search.first("nvcuda.dll") else { return Default::default() };
    let seen = probe::driver(&file.path, &search.folders);
    let card = |(name, arch, memory_bytes)| {
        let message = Some("cusweep runs kernels only on Linux and under WSL2".into());
        let kernel = Some(KernelRun { status: Status::Skipped, cause: None, cuda: None, message });
        Card { name, arch, memory_bytes, kernel }
    };
    let state = DriverState {
        path: Some(privacy.path(&file.path)),
        version: seen.version,
        cuda: seen.cuda,
        error: seen.error.map(|error| privacy.hide(&error)),
        ..DriverState::default()
    };
    (seen.gpus.into_iter().map(card).collect(), state)
}
