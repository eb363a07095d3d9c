//! The last job, which merges, reports and compares.

use std::path::Path;

use anyhow::Result;
use askama::Template;
use cusweep_matrix::fleet::{Pipeline, Runner};
use itertools::Itertools;

use super::{Format, PipelineFile, kubernetes, words};
use crate::commands::compare;

const BASELINE: &str = "baseline";

/// Leaves the night's exit code in `$status`.
#[derive(Template)]
#[template(path = "verdict.sh", escape = "none")]
struct Script<'a> {
    start: String,
    baseline: String,
    /// Where the scheduler starts it at once: the jobs to wait for, and for how many seconds.
    wait: Option<(String, u64)>,
    has_site: bool,
    /// The flag, after a space.
    prices: String,
    options: String,
    jobs: String,
    canaries: Vec<Canary<'a>>,
    /// What makes the scheduler show a line as a warning.
    warning: &'a str,
}

struct Canary<'a> {
    name: &'a str,
    jobs: String,
    usual: &'a str,
    usual_jobs: String,
}

pub(super) fn script(source: &PipelineFile<'_>) -> Result<String> {
    let (pipeline, runners) = (source.pipeline, &source.pipeline.runners);
    let jobs = |chosen: &dyn Fn(&Runner) -> bool| {
        let chosen = runners.iter().filter(|runner| chosen(runner));
        let jobs =
            chosen.flat_map(|runner| (1..=runner.shards).map(|shard| format!("{}-{shard}", runner.name)));
        Vec::from_iter(jobs).join(" ")
    };
    let canaries = runners.iter().filter_map(|canary| {
        let (name, usual) = (&canary.name, canary.canary.as_ref()?);
        let [jobs, usual_jobs] = [name, usual].map(|name| jobs(&|runner| runner.name == *name));
        Some(Canary { name, jobs, usual, usual_jobs })
    });
    let beside_matrix = |typed: &str| {
        if typed.starts_with("~/") {
            return words::path(typed);
        }
        let path = Path::new(".").join(source.matrix).with_file_name("").join(typed);
        words::quote(&path.components().collect::<std::path::PathBuf>().to_string_lossy())
    };
    let prices = pipeline.prices.as_deref().map(beside_matrix).transpose()?;
    let script = Script {
        start: source.start(&runners[0])?,
        baseline: match &pipeline.baseline {
            None if source.format == Format::Kubernetes => format!("{}/{BASELINE}", kubernetes::RESULTS),
            named => beside_matrix(named.as_deref().unwrap_or(BASELINE))?,
        },
        wait: (source.format == Format::Kubernetes)
            .then(|| (jobs(&|_| true), kubernetes::seconds_to_wait(pipeline))),
        has_site: pipeline.site,
        prices: prices.map(|file| format!(" --prices {file}")).unwrap_or_default(),
        options: compare_options(pipeline, &[])?,
        jobs: jobs(&|runner| runner.canary.is_none()),
        canaries: canaries.collect(),
        warning: if source.format == Format::Github { "::warning::" } else { "warning: " },
    };
    Ok(script.render()?)
}

/// `compare`'s flags, each after a space. `also` are further words for `--fail-on`.
pub(super) fn compare_options(pipeline: &Pipeline, also: &[&str]) -> Result<String> {
    let fail_on = also.iter().copied().chain(pipeline.fail_on.iter().map(String::as_str)).unique().join(",");
    let mut options = String::new();
    for (key, value) in
        [("threshold", pipeline.threshold.as_ref()), ("fail_on", Some(&fail_on).filter(|it| !it.is_empty()))]
    {
        let (flag, Some(value)) = (format!("--{}", key.replace('_', "-")), value) else { continue };
        words::understand::<compare::Args>(&["compare", "base", "new", &flag, value], key)?;
        options += &format!(" {flag} {}", words::quote(value)?);
    }
    Ok(options)
}
