//! Chooses the engine by trying it: one that is installed may still be unable to start a
//! container, to see this machine's files or to hand over a GPU.

use std::{path::Path, time::Duration};

use anyhow::{Result, bail};
use cusweep_containers::{Engine, interrupt};
use cusweep_matrix::protocol::{Event, Job};
use cusweep_matrix::{Gpu, Hardware};

use super::SweepArgs;
use super::handover;
use crate::probe::{Answer, Place, Prober};
use crate::{output::note, run_folder::RunFolder};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum EngineChoice {
    /// The first of the others that can run the probe, and reach the GPU if there is one
    Auto,
    /// A container for each probe
    Docker,
    /// The same through Podman, which gets GPUs through CDI
    Podman,
    /// The same through Apptainer, which needs neither root nor a daemon
    Apptainer,
    /// A child process with a cleaned environment
    Process,
}

/// In the order in which `auto` tries them.
const CONTAINER_ENGINES: [EngineChoice; 3] =
    [EngineChoice::Docker, EngineChoice::Podman, EngineChoice::Apptainer];

pub(super) fn choose(
    args: &SweepArgs,
    hardware: &Hardware,
    folder: &RunFolder,
    program: &Path,
) -> Result<Engine> {
    let attempt = |choice, gpu| open(choice, gpu, &folder.root, &folder.work(), program);
    let mut complaints = Vec::new();
    let engine = if args.engine == EngineChoice::Auto {
        let works = |choice| {
            attempt(choice, hardware.gpus.first()).map_err(|error| complaints.push(format!("{error:#}"))).ok()
        };
        CONTAINER_ENGINES.into_iter().find_map(works).unwrap_or_else(Engine::process)
    } else {
        // Asked for by name, an engine is worth having even if only the GPU's cells fail in it.
        attempt(args.engine, None)?
    };
    interrupt::check()?;
    let why =
        if complaints.is_empty() { String::new() } else { format!(", because {}", complaints.join("; ")) };
    note(&format!("Engine: {}{why}", engine.name()));
    Ok(engine.with_memory_limit(args.memory))
}

/// An engine that has started the probe, and shown it `gpu`. Its containers are labelled with
/// `owner`, and its files go into `work`.
pub(crate) fn open(
    choice: EngineChoice,
    gpu: Option<&Gpu>,
    owner: &Path,
    work: &Path,
    program: &Path,
) -> Result<Engine> {
    interrupt::check()?;
    let engine = match choice {
        EngineChoice::Docker => Engine::docker(owner)?,
        EngineChoice::Podman => Engine::podman(owner, work)?,
        EngineChoice::Apptainer => Engine::apptainer(work)?,
        EngineChoice::Process | EngineChoice::Auto => return Ok(Engine::process()),
    };
    // A question always gets time enough for a cold start.
    let prober = Prober { engine: &engine, program, work, run_folder: None, timeout: Duration::ZERO };
    let place = Place { gpu: gpu.map(|gpu| gpu.uuid.clone()), ..Place::default() };
    let seen = match prober.ask(&place, &Job::Hardware { driver_dirs: Vec::new() })? {
        Answer::Mute(how) => bail!("under {}, {}", engine.name(), how.replace('\n', " / ")),
        Answer::Given(Event::Hardware(hardware)) => hardware,
        Answer::Given(_) | Answer::Died(_) => Hardware::default(),
    };
    gpu.map_or(Ok(()), |gpu| handover::expect_gpu(&engine, &seen, gpu))?;
    Ok(engine)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::EngineChoice;

    #[test]
    fn a_runner_can_name_each_engine_of_the_command_line() {
        let values = EngineChoice::value_variants().iter().filter_map(ValueEnum::to_possible_value);
        let names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
        assert_eq!(names, cusweep_matrix::fleet::Runner::ENGINES);
    }
}
