//! The job that sweeps on one kind of runner.

use anyhow::Result;
use askama::Template;
use cusweep_matrix::fleet::Runner;

use super::{Format, PipelineFile, words};
use crate::output::{counted, joined, note};
use crate::{
    exit::refuse,
    sweep::{SweepArgs, request},
};

const GITHUB_RUNNER: &str = "ubuntu-latest";
/// The most that GitHub gives a job on its own machines, and the default on both services.
pub(super) const SIX_HOURS_IN_MINUTES: u64 = 360;
const A_YEAR_IN_MINUTES: u64 = 365 * 24 * 60;

pub(super) struct Job<'a> {
    pub(super) runner: &'a Runner,
    /// Leaves the sweep's exit code in `$code`, and in a file for the verdict.
    pub(super) script: String,
    /// The options for `sbatch`, each with a space after it.
    pub(super) sbatch: String,
    /// How long it may take.
    pub(super) minutes: u64,
    /// Changes with the plan, so that the service's cache sheds the stacks that were dropped.
    pub(super) cache_name: String,
}

#[derive(Template)]
#[template(path = "sweep.sh", escape = "none")]
struct Script<'a> {
    runner: &'a Runner,
    format: Format,
    minutes: u64,
    start: String,
    shard: &'a str,
    cache: Option<String>,
    words: String,
}

impl<'a> Job<'a> {
    pub(super) fn new(source: &PipelineFile<'_>, runner: &'a Runner) -> Result<Self> {
        let is_service = matches!(source.format, Format::Github | Format::Gitlab);
        if is_service && runner.gpu && runner.labels.is_empty() {
            refuse!("no label says which machines have its GPU. Add `labels`");
        }
        if is_service && let Some(label) = runner.labels.iter().find(|label| label.contains('$')) {
            refuse!("the service would expand the `$` in the label `{label}`. Name the label itself");
        }
        let is_placed = runner.partition.is_some() || !runner.sbatch.is_empty();
        if source.format == Format::Slurm && runner.gpu && !runner.labels.is_empty() && !is_placed {
            refuse!("Slurm reads no labels, and would give it any GPU. Add `partition` or `sbatch`");
        }
        let command = sweep_words(source, runner)?;
        let cache_name = check(&command, runner)?;
        let (cache, words) = (cache(source, runner)?, words::line(&command)?);
        let shard = match source.format {
            Format::Github | Format::Action => "$CUSWEEP_SHARD",
            Format::Kubernetes => "$((JOB_COMPLETION_INDEX + 1))",
            Format::Gitlab => "${CI_NODE_INDEX:-1}",
            Format::Slurm => "$SLURM_ARRAY_TASK_ID",
        };
        // A Slurm job has its partition's limit unless it asks for one.
        let default = if source.format == Format::Slurm { A_YEAR_IN_MINUTES } else { SIX_HOURS_IN_MINUTES };
        let (format, minutes) = (source.format, runner.timeout_minutes.unwrap_or(default));
        let script = Script { runner, format, minutes, start: source.start(runner)?, shard, cache, words };
        Ok(Self { runner, script: script.render()?, sbatch: sbatch(runner)?, minutes, cache_name })
    }

    /// The labels as a YAML list, which JSON's is.
    pub(super) fn runs_on(&self) -> String {
        match &self.runner.labels[..] {
            [] => GITHUB_RUNNER.into(),
            labels => format!("[{}]", joined(labels.iter().map(|label| serde_json::json!(label)))),
        }
    }

    pub(super) fn shard_list(&self) -> String {
        format!("[{}]", joined(1..=self.runner.shards))
    }
}

/// What follows `cusweep` in a job on `runner`.
pub(super) fn sweep_words(source: &PipelineFile<'_>, runner: &Runner) -> Result<Vec<String>> {
    let mut command = vec!["sweep", source.matrix];
    command.extend(if runner.gpu { &["--require-gpu", "--arch", "none"][..] } else { &["--device", "none"] });
    command.extend(runner.engine.iter().flat_map(|engine| ["--engine", engine]));
    Ok(command.into_iter().map(String::from).chain(words::split("flags", &runner.flags)?).collect())
}

/// The value of `CUSWEEP_CACHE`, where the job sets it.
pub(super) fn cache(source: &PipelineFile<'_>, runner: &Runner) -> Result<Option<String>> {
    match &runner.cache {
        Some(folder) => words::path(folder).map(Some),
        None => Ok(source.format.is_service().then(|| "\"$PWD/.cusweep-cache\"".into())),
    }
}

/// Plans the sweep as its first shard will, and returns a name for the whole plan.
fn check(command: &[String], runner: &Runner) -> Result<String> {
    let shard = format!("1/{}", runner.shards);
    let whole = Vec::from_iter(command.iter().map(String::as_str).chain(["--shard", &shard, "--out", "run"]));
    let args: SweepArgs = words::understand(&whole, "flags")?;
    if args.dry_run {
        refuse!("with --dry-run the job would leave no results. Mend `flags`");
    }
    if !runner.gpu && (args.require_gpu || args.device.len() > 1) {
        refuse!("its `flags` ask for a GPU. Add `gpu = true`");
    }
    let Some(split) = request::plan(&args)?.0.shard else { refuse!("it runs no shard") };
    if split.stacks.len() < runner.shards {
        let (name, stacks) = (&runner.name, counted(split.stacks.len(), "stack"));
        note(&format!("note: `{name}` has {} shards for {stacks}, so some will be idle", runner.shards));
    }
    Ok(split.whole[..8].to_owned())
}

fn sbatch(runner: &Runner) -> Result<String> {
    let own = words::split("sbatch", &runner.sbatch)?;
    let is_ours = |word: &&String| {
        let name = word.split('=').next().unwrap_or_default();
        ["--array", "-a", "--dependency", "-d", "--chdir", "-D", "--wait", "-W", "--wrap"].contains(&name)
    };
    if let Some(word) = own.iter().find(is_ours) {
        refuse!("`{word}` would upset the pipeline's own options. Remove it from `sbatch`");
    }
    if let Some(word) = own.first().filter(|word| !word.starts_with('-')) {
        refuse!("`{word}` is not an option. Write `sbatch` as in \"--cpus-per-task=8 --mem=16G\"");
    }
    let is_time = |word: &&String| word.starts_with("-t") || word.split('=').next() == Some("--time");
    if let Some(word) = own.iter().find(is_time).filter(|_| runner.timeout_minutes.is_some()) {
        refuse!("`{word}` and `timeout` both set its time limit. Remove it from `sbatch`");
    }
    let time = runner.timeout_minutes.map(|minutes| format!("--time={minutes}"));
    let names_gpus = own.iter().any(|word| {
        ["--gpus", "-G"].iter().any(|start| word.starts_with(start))
            || word.split(['=', ',']).any(|part| part.starts_with("gpu:"))
    });
    let partition = runner.partition.iter().map(|partition| format!("--partition={partition}"));
    let gpu = (runner.gpu && !names_gpus).then(|| "--gres=gpu:1".to_owned());
    partition.chain(gpu).chain(time).chain(own).map(|word| Ok(words::quote(&word)? + " ")).collect()
}
