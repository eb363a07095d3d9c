//! One probe process: its folder, its environment, its events and its time limits.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use cusweep_containers::{Exit, Running, Task, interrupt};
use cusweep_matrix::Cause;
use cusweep_matrix::protocol::{EVENT_FILE, Event, JIT_FOLDER, JOB_FILE, Job, LINK_FOLDER};
use humantime::format_duration;
use signal_hook::consts::SIGKILL;
use tempfile::TempDir;

use super::{Place, Prober, TIME_TO_START};
use crate::run_folder::log::Log;
use crate::signals;
use cusweep_matrix::protocol::PROBE_COMMAND;

/// A step that keeps showing progress still ends after this many timeouts.
const STEP_LIMIT: u32 = 12;
const EVENT_BYTES: u64 = 16 << 20;
const JIT_CACHE_BYTES: u64 = 4 << 30;

pub(super) struct Probe<'a> {
    running: Box<dyn Running + 'a>,
    events: BufReader<File>,
    /// A line that the probe has not finished writing.
    partial: Vec<u8>,
    exit: Option<Exit>,
    /// Which time limit has run out.
    late: Option<String>,
    timeout: Duration,
    greeted: bool,
    heard: Instant,
    step_began: Instant,
    log: Option<Log>,
    _folder: TempDir,
}

pub(crate) struct Ending {
    /// Whether its binary started at all.
    pub(crate) has_started: bool,
    pub(super) timed_out: bool,
    /// Set when the machine ended the probe, which says nothing about the stack.
    pub(super) accident: Option<Cause>,
    /// How the probe ended, with its last words.
    pub(crate) description: String,
}

impl Ending {
    pub(crate) fn on_one_line(&self) -> String {
        self.description.replace('\n', " / ")
    }
}

impl<'a> Probe<'a> {
    pub(super) fn start(prober: &Prober<'a>, place: &Place, job: &Job) -> Result<Self> {
        interrupt::check()?;
        let prepare = || -> Result<_> {
            let folder = tempfile::Builder::new().prefix("probe-").tempdir_in(prober.work)?;
            [LINK_FOLDER, JIT_FOLDER].iter().try_for_each(|name| fs::create_dir(folder.path().join(name)))?;
            fs::write(folder.path().join(JOB_FILE), serde_json::to_vec(job)?)?;
            fs::write(folder.path().join(EVENT_FILE), "")?;
            Ok((BufReader::new(File::open(folder.path().join(EVENT_FILE))?), folder))
        };
        let (events, folder) = prepare().context("cannot prepare the probe's folder")?;
        let running = prober.engine.start(&task(prober, place, job, folder.path()))?;
        let heading = format!("{} of {}, engine {}", kind(job), place.label, prober.engine.name());
        let log = prober
            .run_folder
            .map(|root| Log::create(root, heading, &format!("{}-{}", place.label, kind(job))));
        Ok(Self {
            running,
            events,
            partial: Vec::new(),
            exit: None,
            late: None,
            timeout: prober.timeout,
            greeted: false,
            heard: Instant::now(),
            step_began: Instant::now(),
            log: log.transpose().context("cannot write the probe's log")?,
            _folder: folder,
        })
    }

    pub(super) fn log(&self) -> Option<String> {
        self.log.as_ref().map(|log| log.name.clone())
    }

    /// The next event, or `None` once the probe has ended or is out of time.
    pub(super) fn next(&mut self) -> Result<Option<Event>> {
        loop {
            if let Some(event) = self.read()? {
                self.greeted = true;
                self.heard = Instant::now();
                if matches!(event, Event::Hello | Event::Began | Event::Finished(_)) {
                    self.step_began = self.heard;
                }
                return Ok(Some(event));
            }
            // The file has been read once more since the exit was seen, so no event is lost.
            if self.exit.is_some() {
                return Ok(None);
            }
            self.exit = self.running.poll()?;
            if self.exit.is_none() {
                self.late = self.lateness();
                if self.late.is_some() {
                    return Ok(None);
                }
                interrupt::pause()?;
            }
        }
    }

    fn read(&mut self) -> Result<Option<Event>> {
        loop {
            let room = EVENT_BYTES - self.partial.len() as u64;
            ensure!(room > 0, "the probe wrote an event of more than {} MiB", EVENT_BYTES >> 20);
            if (&mut self.events).take(room).read_until(b'\n', &mut self.partial)? == 0 {
                return Ok(None);
            }
            if self.partial.ends_with(b"\n")
                && let Ok(event) = serde_json::from_slice(&std::mem::take(&mut self.partial))
            {
                return Ok(Some(event));
            }
        }
    }

    fn lateness(&self) -> Option<String> {
        let silence = if self.greeted { self.timeout } else { self.timeout.max(TIME_TO_START) };
        let step = silence.saturating_mul(STEP_LIMIT);
        if self.heard.elapsed() > silence {
            Some(format!("showed no progress for {}", format_duration(silence)))
        } else {
            (self.step_began.elapsed() > step)
                .then(|| format!("was still busy after {}", format_duration(step)))
        }
    }

    /// Ends the probe if need be, and writes its log.
    pub(super) fn finish(self) -> Result<Ending> {
        if matches!(self.exit, Some(Exit::Signal(signal)) if signals::STOPPING.contains(&signal)) {
            // A scheduler signals all of a job's processes, and may reach the probe first.
            std::thread::sleep(Duration::from_millis(500));
        }
        let output = self.running.finish();
        let how = match (&self.late, self.exit) {
            (Some(late), _) => late.clone(),
            (None, Some(exit @ Exit::Signal(signal))) => signal_hook::low_level::signal_name(signal)
                .map_or(exit.to_string(), |name| format!("{exit} ({name})")),
            (None, Some(exit)) => exit.to_string(),
            (None, None) => "answered".into(),
        };
        if let Some(log) = &self.log {
            log.write(&output, &how)?;
        }
        interrupt::check()?;
        Ok(Ending {
            has_started: self.greeted,
            timed_out: self.late.is_some(),
            accident: match self.exit {
                Some(Exit::OverMemory(_)) => Some(Cause::OutOfMemory),
                // No fault of a program's own raises these.
                Some(Exit::Signal(signal)) if signal == SIGKILL || signals::STOPPING.contains(&signal) => {
                    Some(Cause::EngineFailed)
                }
                _ => None,
            },
            description: format!("the probe {how}{}", last_words(&output)),
        })
    }
}

fn kind(job: &Job) -> &'static str {
    match job {
        Job::Hardware { .. } => "hardware",
        Job::Locate { .. } => "locate",
        Job::Versions { .. } => "versions",
        Job::Build { .. } => "build",
        Job::Run { .. } => "run",
        Job::Framework { gpus, .. } if !gpus.is_empty() => "run",
        Job::Framework { .. } | Job::Packages { .. } => "load",
        Job::Check { .. } => "check",
        Job::FindNvcc { .. } | Job::Nvcc { .. } => "nvcc",
        Job::DriverVersion { .. } | Job::Driver { .. } => "driver",
    }
}

fn task(prober: &Prober<'_>, place: &Place, job: &Job, folder: &Path) -> Task {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let jit_cache = place.jit_cache.clone().unwrap_or_else(|| folder.join(JIT_FOLDER));
    let mut env = vec![
        ("HOME", text(folder)),
        ("TMPDIR", text(folder)),
        ("CUDA_CACHE_PATH", text(&jit_cache)),
        ("CUDA_CACHE_MAXSIZE", JIT_CACHE_BYTES.to_string()),
    ];
    // A user's own work keeps its image's own paths.
    if !matches!(job, Job::Locate { .. } | Job::Check { .. } | Job::FindNvcc { .. } | Job::Nvcc { .. }) {
        env.push(("PATH", "/usr/bin:/bin".into()));
        // Through /proc, because the list could not hold a folder with a colon in its path.
        env.push(("LD_LIBRARY_PATH", format!("/proc/self/cwd/{LINK_FOLDER}")));
    }
    if ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"].iter().all(|name| std::env::var_os(name).is_none()) {
        // So that --device counts as nvidia-smi does.
        env.push(("CUDA_DEVICE_ORDER", "PCI_BUS_ID".into()));
    }
    if matches!(job, Job::DriverVersion { .. } | Job::Driver { .. }) {
        // Outside a container, the host's devices are within an unpacked driver's reach.
        env.push(("CUDA_VISIBLE_DEVICES", String::new()));
    }
    let (program, args) = match place.wrapper.split_first() {
        Some((wrapper, rest)) => {
            (wrapper.into(), [rest, &[text(prober.program), PROBE_COMMAND.into()]].concat())
        }
        None => (prober.program.to_owned(), vec![PROBE_COMMAND.into()]),
    };
    Task {
        program,
        args,
        env: env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        folder: folder.to_owned(),
        read_only: place.read_only.clone(),
        writable: place.writable.iter().chain(&place.jit_cache).cloned().collect(),
        image: place.image.clone(),
        gpus: place.gpus.uuids.clone(),
    }
}

fn last_words(output: &str) -> String {
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(8)..].iter();
    last.map(|line| format!("\n{}", line.chars().take(300).collect::<String>())).collect()
}
