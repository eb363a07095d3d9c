//! The container engines that are installed, and whether a container of theirs sees the GPU.

use cusweep_advice::diagnosis::machine::ContainerEngine;
use cusweep_containers::{ENGINES, EngineKind, GpuRefused};
use cusweep_matrix::Gpu;

use crate::commands::doctor::ask::{ask, on_path};
use crate::commands::doctor::privacy::Privacy;
use crate::{probe::Prober, sweep::engine, threads};

pub(super) fn describe(gpu: Option<&Gpu>, on_host: &Prober<'_>, privacy: &Privacy) -> Vec<ContainerEngine> {
    let describe = |kind: &&EngineKind| {
        let name = kind.name;
        let (works, gpu_access, message) = match (ask(name, kind.version_args), gpu) {
            (Err(complaint), _) => (false, None, complaint),
            // With no GPU to hand over, a container would show nothing, and would leave an image behind.
            (Ok(version), None) => (true, None, format!("version {version}")),
            (Ok(version), Some(_)) => {
                let work = &on_host.work.join(name);
                let opened = std::fs::create_dir(work)
                    .map_err(Into::into)
                    .and_then(|()| engine::open(kind, gpu, work, &Prober { work, ..*on_host }));
                match opened {
                    Ok(_) => (true, Some(true), format!("version {version}")),
                    Err(error) if error.is::<GpuRefused>() => (true, Some(false), format!("{error:#}")),
                    Err(error) => (false, None, format!("{error:#}")),
                }
            }
        };
        ContainerEngine { name: name.into(), works, gpu_access, message: Some(privacy.hide(&message)) }
    };
    threads::map(ENGINES.iter().filter(|kind| on_path(kind.name).next().is_some()), describe)
}
