//! Turns a cell's outcome into a record in the run folder.

use std::{env, path::Path};

use anyhow::Result;
use cusweep_containers::{Image, interrupt};
use cusweep_matrix::protocol::Versions;
use cusweep_matrix::{Case, Cell, Driver, Host, HostCompiler, Location, Outcome, Record, RecordLine, Stage};

use super::{defects, handover::Handovers, progress::Progress, unproven};
use crate::run_folder::{self, RunFolder};

const HOST_LOADER: &str = "the probe could not start on this image's C library, and used the host's. \
                           That can hide a library's own need for a newer glibc";

pub(super) struct Recorder<'a> {
    pub(super) host: &'a Host,
    pub(super) folder: &'a RunFolder,
    pub(super) handovers: &'a Handovers<'a>,
    pub(super) progress: &'a Progress,
    /// The engine's name, if there is one.
    pub(super) engine: Option<&'static str>,
}

/// What a record says of its stack. Each part is the best that is known: as loaded, else as
/// resolved, else as planned.
#[derive(Default)]
pub(super) struct StackLabel {
    pub(super) id: String,
    pub(super) versions: Versions,
    pub(super) framework: Option<String>,
    pub(super) host_compiler: Option<HostCompiler>,
    pub(super) image: Option<Image>,
    /// The stack's unpacked driver.
    pub(super) driver: Option<Driver>,
}

impl Recorder<'_> {
    pub(super) fn record(
        &self,
        label: &StackLabel,
        (cell, package): (&Cell, Option<String>),
        case: Option<&Case>,
        mut outcome: Outcome,
        log: Option<String>,
    ) -> Result<()> {
        // Whatever fails after a signal fails because of it.
        interrupt::check()?;
        let image = label.image.as_ref();
        if image.is_some_and(|image| image.use_host_loader) {
            outcome.warnings.push(HOST_LOADER.into());
        }
        // An unpacked driver answers for itself, and not for the toolkit's compiler.
        if let Some(case) = case.filter(|_| label.driver.is_none() && package.is_none()) {
            defects::mark(&mut outcome, case, cell.arch, &label.versions);
        }
        if let Some(Location { file, .. }) = &mut outcome.location
            && let Ok(relative) = Path::new(file).strip_prefix(env::current_dir().unwrap_or_default())
        {
            *file = relative.to_string_lossy().into_owned();
        }
        let hardware = &self.host.hardware;
        let gpu = hardware.gpus.iter().find(|gpu| cell.is_on(gpu));
        let mut record = Record::from(RecordLine {
            stack: label.id.clone(),
            cuda: label.versions.cuda.as_ref().map(|cuda| cuda.truncated(2)),
            cudnn: label.versions.cudnn.as_ref().map(|cudnn| cudnn.truncated(3)),
            framework: label.framework.clone(),
            host_compiler: label.host_compiler.clone(),
            host: self.host.label.clone(),
            run: self.folder.started(),
            arch: cell.arch,
            gpu: gpu.cloned(),
            driver: gpu.and(hardware.driver.clone()).or_else(|| label.driver.clone()),
            case: cell.case.clone(),
            package,
            engine: self.engine.filter(|_| outcome.stage > Stage::Fetch).map(String::from),
            outcome,
            image_id: image.map(|image| image.id.clone()),
            log,
            time: run_folder::now(),
            expected: None,
        });
        self.handovers.amend(&mut record);
        record.expected = cusweep_compat::expected(&record);
        unproven::mark(&mut record);
        self.folder.append(record)
    }
}
