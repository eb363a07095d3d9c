//! The harness's side of the probe's protocol.

mod launch;
mod packages;
mod questions;
mod steps;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use cusweep_containers::{Engine, Image};
use cusweep_matrix::protocol::{ImageSetting, JobGpus};

pub(crate) use self::{launch::Ending, steps::start_failed};

/// A short `--timeout` is meant for cases, not for a busy engine or a cold driver.
const TIME_TO_START: Duration = Duration::from_secs(60);

/// Starts probes under one engine.
#[derive(Clone, Copy)]
pub(crate) struct Prober<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) program: &'a Path,
    /// Where each probe gets a folder.
    pub(crate) work: &'a Path,
    /// The run folder, if the probes' output is to be kept in its logs.
    pub(crate) run_folder: Option<&'a Path>,
    pub(crate) timeout: Duration,
}

/// What a probe sees.
#[derive(Clone, Default)]
pub(crate) struct Place {
    /// Names its logs.
    pub(crate) label: String,
    pub(crate) image: Option<Image>,
    pub(crate) setting: ImageSetting,
    pub(crate) read_only: Vec<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) gpus: JobGpus,
    /// A JIT cache that outlasts the process. Without one, each has its own.
    pub(crate) jit_cache: Option<PathBuf>,
    /// A program that starts the probe, with its arguments.
    pub(crate) wrapper: Vec<String>,
}

impl Prober<'_> {
    /// A place for a stack that has no image of its own.
    pub(crate) fn in_base_image(&self, label: &str, read_only: Vec<PathBuf>) -> Place {
        Place { label: label.into(), image: self.engine.base_image().cloned(), read_only, ..Place::default() }
    }

    /// For a job whose probe ends its own commands after `limit`. The harness only ends a probe that cannot.
    pub(crate) fn waiting_for(&self, limit: Duration) -> Self {
        Self { timeout: limit + TIME_TO_START, ..*self }
    }

    /// A folder that lasts as long as `work` does.
    pub(crate) fn new_folder(&self, prefix: &str) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix(prefix).tempdir_in(self.work)?.keep())
    }
}
