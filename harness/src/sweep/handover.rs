//! What a container really gets of a GPU: the device, a driver that may not be the host's, and the
//! NVIDIA runtime's opinion of the image.

use std::{collections::HashMap, sync::Mutex};

use anyhow::Result;
use cusweep_compat::unmet_condition;
use cusweep_containers::{Engine, VersionRefused};
use cusweep_matrix::protocol::{Job, JobGpus};
use cusweep_matrix::{Driver, Gpu, Hardware, Outcome, Record};

use super::progress::Progress;
use crate::probe::{Place, Prober, start_failed};
use crate::threads::locked;

pub(super) struct Handovers<'a> {
    host_driver: Option<&'a Driver>,
    progress: &'a Progress,
    /// By the image's id and the GPU's UUID.
    known: Mutex<HashMap<(String, String), Handover>>,
}

struct Handover {
    gpus: JobGpus,
    driver: Option<Driver>,
    /// About a condition of the image's that the machine does not meet.
    warning: Option<String>,
}

impl<'a> Handovers<'a> {
    pub(super) fn new(host_driver: Option<&'a Driver>, progress: &'a Progress) -> Self {
        Self { host_driver, progress, known: Mutex::default() }
    }

    /// Puts what was really met on a GPU's record.
    pub(super) fn amend(&self, record: &mut Record) {
        let (Some(image), Some(gpu)) = (&record.image_id, &record.gpu) else { return };
        let known = locked(&self.known);
        let Some(handover) = known.get(&(image.clone(), gpu.uuid.clone())) else { return };
        record.driver = handover.driver.clone().or(record.driver.take());
        record.outcome_mut().warnings.extend(handover.warning.clone());
    }

    /// Tries each image on each GPU once. Returns what a job in `place` is to be told of `gpu`, or the
    /// outcome of all its cells if none can be tried.
    pub(super) fn hand_over(
        &self,
        gpu: &Gpu,
        place: &Place,
        prober: &Prober<'_>,
    ) -> Result<JobGpus, Box<Outcome>> {
        let Some(image) = &place.image else { return Ok(JobGpus::under(self.host_driver, [gpu])) };
        let key = (image.id.clone(), gpu.uuid.clone());
        if let Some(known) = locked(&self.known).get(&key) {
            return Ok(known.gpus.clone());
        }
        let handover = attempt(gpu, self.host_driver, place, prober).map_err(|error| {
            self.progress.note(&format!("error: {}: {error:#}", place.label));
            start_failed(&error)
        })?;
        Ok(locked(&self.known).entry(key).or_insert(handover).gpus.clone())
    }
}

pub(super) fn expect_gpu(engine: &Engine, seen: &Hardware, gpu: &Gpu) -> Result<()> {
    if seen.gpus.iter().any(|seen| seen.uuid == gpu.uuid) {
        return Ok(());
    }
    Err(engine.gpu_refused(seen.problem.as_deref().unwrap_or("the container does not see it")))
}

fn attempt(gpu: &Gpu, host: Option<&Driver>, place: &Place, prober: &Prober<'_>) -> Result<Handover> {
    let setting = &place.setting;
    let mut gpus = JobGpus { uuids: vec![gpu.uuid.clone()], driver_dirs: setting.library_path.clone() };
    let place = &Place { gpus: gpus.clone(), ..place.clone() };
    let job = Job::Hardware { driver_dirs: setting.library_path.clone() };
    let mut checked = place.clone();
    checked.image.iter_mut().for_each(|image| image.check_version = true);
    let mut answer = prober.hardware(&checked, &job);
    let warning = match answer.as_ref().err().and_then(|error| error.downcast_ref::<VersionRefused>()) {
        Some(VersionRefused(condition)) => {
            let warning = format!(
                "the NVIDIA runtime's version check refuses this image, which asks for {condition}. \
                 This result is from a container with NVIDIA_DISABLE_REQUIRE=1"
            );
            answer = prober.hardware(place, &job);
            Some(warning)
        }
        None => setting.requirements.iter().find_map(|it| unmet_condition(it, host?, gpu.arch)).map(|condition| {
            format!(
                "this image asks for {condition}. The host does not meet that, and this engine lets it pass, \
                 but the NVIDIA runtime's version check may refuse the image elsewhere"
            )
        }),
    };
    // A driver that kills the probe will do so in the cases too, and they say so.
    let Ok(mut seen) = answer? else {
        return Ok(Handover { gpus, driver: None, warning });
    };
    // An image's own driver may be what fails, and that is a verdict on the image.
    let is_base = prober.engine.base_image().map(|base| &base.id) == place.image.as_ref().map(|it| &it.id);
    if is_base || seen.driver.is_none() {
        expect_gpu(prober.engine, &seen, gpu)?;
    }
    // As an NGC image's entry point does: its own driver, if that is newer and serves this GPU.
    let cuda = |hardware: &Hardware| hardware.driver.as_ref().map(|driver| driver.cuda.clone());
    if let Some(folder) = &setting.compat_driver
        && let job = (Job::Hardware { driver_dirs: vec![folder.clone()] })
        && let Ok(compat) = prober.hardware(place, &job)?
        && cuda(&compat) > cuda(&seen)
        && compat.gpus.iter().any(|seen| seen.uuid == gpu.uuid)
    {
        gpus.driver_dirs.insert(0, folder.clone());
        seen = compat;
    }
    let driver = seen.driver.zip(host).map(|(own, host)| own.beside(host));
    Ok(Handover { gpus, driver, warning })
}
