//! `cusweep plan`. The schedulers differ only in how they start two shell scripts: one that sweeps a
//! shard, and one that gives the verdict.

mod gate;
mod job;
mod kubernetes;
mod verdict;
mod words;

use std::{
    env,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use askama::Template;
use clap::ValueEnum;
use cusweep_matrix::fleet::{Pipeline, Runner};
use cusweep_matrix::{Definition, Matrix};

use self::job::Job;
use crate::exit::{Code, refuse};
use crate::output::{note, print_file};
use crate::sweep::request;

pub(crate) const EXAMPLES: &str = "\
Examples, from the repository's root:
  cusweep plan matrix.toml --format github > .github/workflows/cusweep.yml
  cusweep plan matrix.toml --format gitlab > .gitlab-ci.yml
  cusweep plan matrix.toml --format slurm  > nightly.sh    then: bash nightly.sh
  cusweep plan matrix.toml --format kubernetes | kubectl apply -f -

The matrix file lists the machines:
  [pipeline]
  setup = 'export PATH=/opt/cusweep/bin:$PATH'
  site  = true               # publish each night to GitHub's or GitLab's pages
  image = \"registry.example.org/cusweep:1\"    # for Kubernetes

  [[runner]]                 # builds and loads, with no GPU
  shards = 3

  [[runner]]                 # one for each kind of GPU
  gpu       = true
  engine    = \"docker\"
  labels    = [\"self-hosted\", \"a100\"]
  partition = \"a100\"
  timeout   = \"2h\"           # for each job";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A matrix file, by the path that the jobs will use
    #[arg(value_name = "MATRIX.toml")]
    matrix: PathBuf,
    /// The scheduler
    #[arg(long, value_name = "NAME", ignore_case = true)]
    format: Format,
}

/// Not on the hour, when GitHub delays and drops the most.
const SCHEDULE: &str = "17 2 * * *";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A GitHub Actions workflow
    Github,
    /// GitLab CI jobs
    Gitlab,
    /// A script that submits job arrays
    Slurm,
    /// Indexed Jobs for one night, and the volume for their results
    #[value(alias = "k8s")]
    Kubernetes,
    /// The script of `action.yml`, which comes with this very release
    #[value(hide = true)]
    Action,
}

impl Format {
    /// Whether a CI service runs it, in a checkout and with a cache of its own.
    fn is_service(self) -> bool {
        !matches!(self, Self::Slurm | Self::Kubernetes)
    }
}

/// What every part of a pipeline is written from.
struct PipelineFile<'a> {
    format: Format,
    /// The matrix file, as the jobs will find it.
    matrix: &'a str,
    pipeline: &'a Pipeline,
    /// Whether the matrix builds sources that a pull request could change.
    has_sources: bool,
    /// Tells Kubernetes' jobs and folders from those of other nights.
    night: SystemTime,
}

macro_rules! template {
    ($name:ident, $path:literal, $($field:ident: $type:ty),*) => {
        #[derive(Template)]
        #[template(path = $path, escape = "none")]
        struct $name<'a> {
            heading: &'a str,
            /// The first needs no GPU, and its runner also gives the verdict.
            jobs: &'a [Job<'a>],
            verdict: &'a str,
            $($field: $type,)*
        }
    };
}
template!(Github, "github.yml", schedule: &'a str, gate: &'a str, has_site: bool);
template!(Gitlab, "gitlab.yml", gate: &'a str, has_site: bool);
template!(Slurm, "slurm.sh", matrix: &'a str);

pub(crate) fn run(Args { matrix, format }: Args) -> Result<Code> {
    let Matrix { mut pipeline, own, .. } = request::read(&matrix)?;
    let has_sources = own.iter().any(|own| !matches!(own.definition, Definition::Check(_)));
    if pipeline.runners.iter().all(|runner| runner.gpu) {
        pipeline.runners.push(Runner::default());
    }
    pipeline.runners.sort_by_key(|runner| runner.gpu);
    if format == Format::Kubernetes {
        kubernetes::adapt(&mut pipeline, !own.is_empty())?;
    }
    let matrix = &for_jobs(&matrix, format)?;
    let text = PipelineFile { format, matrix, pipeline: &pipeline, has_sources, night: SystemTime::now() }
        .write()
        .with_context(|| matrix.clone())?;
    if matches!(format, Format::Github | Format::Gitlab)
        && pipeline.setup.is_none()
        && pipeline.runners[0].setup.is_none()
    {
        note("note: the jobs expect cusweep on their PATH. To install it, add `setup` under [pipeline]");
    }
    print_file(&format!("{text}\n"))?;
    Ok(Code::Done)
}

impl PipelineFile<'_> {
    fn write(&self) -> Result<String> {
        if self.format == Format::Action && !self.has_sources {
            refuse!(
                "it builds nothing of yours, so no pull request can break it. Add a [[kernel]] or a [[build]]"
            );
        }
        let job = |runner| {
            Job::new(self, runner).with_context(|| match runner.line {
                0 => "the default runner".to_owned(),
                line => format!("line {line}: the runner `{}`", runner.name),
            })
        };
        let jobs = &self.pipeline.runners.iter().map(job).collect::<Result<Vec<_>>>()?;
        let (verdict, matrix) = (&verdict::script(self)?, &words::quote(self.matrix)?);
        let format = self.format.to_possible_value().map(|value| value.get_name().to_owned());
        let heading = &format!(
            "Written by `cusweep plan {matrix} --format {}`. Change that file and plan again.",
            format.unwrap_or_default()
        );
        let schedule = self.pipeline.schedule.as_deref().unwrap_or(SCHEDULE);
        let gate = &gate::script(self)?.filter(|_| self.has_sources).unwrap_or_default();
        let has_site = self.pipeline.site;
        Ok(match self.format {
            Format::Github => Github { heading, jobs, verdict, schedule, gate, has_site }.render(),
            Format::Gitlab => Gitlab { heading, jobs, verdict, gate, has_site }.render(),
            Format::Slurm => Slurm { heading, jobs, verdict, matrix }.render(),
            Format::Kubernetes => return kubernetes::manifests(self, heading, jobs, verdict),
            Format::Action => Ok(format!("{gate}\nexit \"$status\"")),
        }?)
    }

    /// The commands that begin a job on `runner`.
    fn start(&self, runner: &Runner) -> Result<String> {
        let setup = self.pipeline.setup.iter().chain(&runner.setup).collect();
        let out = match self.format {
            Format::Slurm => "$2".into(),
            Format::Kubernetes => kubernetes::folder(self.night),
            _ => "cusweep-ci".into(),
        };
        Ok(Start { setup, out }.render()?)
    }
}

/// Sets `$out`, after the owner's commands, which may change the folder or any variable.
#[derive(Template)]
#[template(path = "start.sh", escape = "none")]
struct Start<'a> {
    setup: Vec<&'a String>,
    out: String,
}

/// A CI job starts in the root of a checkout that may lie anywhere, and so does a pod. Slurm's starts where it was submitted.
fn for_jobs(path: &Path, format: Format) -> Result<String> {
    if !path.is_file() {
        refuse!("the jobs read {} again, so it cannot be a pipe. Save it as a file", path.display());
    }
    let mut path: PathBuf = path.components().collect();
    if format != Format::Slurm {
        let here = env::current_dir()?;
        let folder = here.join(&path).parent().map(Path::canonicalize).transpose()?.unwrap_or_default();
        let Ok(folder) = folder.strip_prefix(here) else {
            refuse!("{} is outside this folder. Plan from the root of its repository", path.display());
        };
        path = folder.join(path.file_name().unwrap_or_default());
    }
    match path.to_str() {
        Some(path) if path.starts_with('-') => Ok(format!("./{path}")),
        Some(path) => Ok(path.to_owned()),
        None => refuse!("the path {} is not UTF-8. Rename the file", path.display()),
    }
}
