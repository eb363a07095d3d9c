//! The job for a pull request, which builds the user's own cases before the change and after it.

use anyhow::Result;
use askama::Template;
use cusweep_matrix::CaseFilter;

use super::job::{cache, sweep_words};
use super::{Format, PipelineFile, verdict, words};

/// Leaves its exit code in `$status`.
#[derive(Template)]
#[template(path = "gate.sh", escape = "none")]
struct Script {
    cache: Option<String>,
    start: String,
    base: &'static str,
    words: String,
    options: String,
    annotate: &'static str,
    has_code_quality: bool,
}

/// `None` for a scheduler that knows no pull requests.
pub(super) fn script(source: &PipelineFile<'_>) -> Result<Option<String>> {
    let (base, annotate) = match source.format {
        // GitHub checks out the merge of the change into its base.
        Format::Github | Format::Action => ("$(git rev-parse HEAD^1)", "--format github"),
        Format::Gitlab => (
            "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}",
            "--format gitlab --out \"$out/code-quality.json\"",
        ),
        Format::Slurm | Format::Kubernetes => return Ok(None),
    };
    let runner = &source.pipeline.runners[0];
    let command = [sweep_words(source, runner)?, vec!["--case".into(), CaseFilter::OWN.into()]].concat();
    let script = Script {
        cache: cache(source, runner)?,
        start: source.start(runner)?,
        base,
        words: words::line(&command)?,
        options: verdict::compare_options(source.pipeline, &["new-case", "skipped"])?,
        annotate,
        has_code_quality: matches!(source.format, Format::Gitlab),
    };
    Ok(Some(script.render()?))
}
