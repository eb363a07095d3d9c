//! One night as Kubernetes' objects. The pods share a volume, and need no access to the API.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, sync::LazyLock};

use anyhow::Result;
use askama::Template;
use cusweep_matrix::fleet::{Pipeline, Runner};
use cusweep_matrix::{Matrix, input::quoted};
use cusweep_reports::printable_json;
use regex::Regex;

use super::PipelineFile;
use super::job::{Job, SIX_HOURS_IN_MINUTES};
use crate::{exit::refuse, output::note};

/// The volume, in a pod's shell.
pub(super) const RESULTS: &str = "\"$CUSWEEP_RESULTS\"";
/// Where the image has the repository's files.
const WORK: &str = "/work";
/// `kubectl apply` keeps a copy of an object in 256 KiB of annotations.
const MAX_MATRIX_KIB: usize = 200;
const SECONDS_TO_MERGE: u64 = 3600;

#[derive(Template)]
#[template(path = "kubernetes.yml", escape = "none")]
struct Manifests<'a> {
    heading: &'a str,
    night: &'a str,
    image: String,
    matrix_path: String,
    matrix_text: String,
    pods: Vec<Pod<'a>>,
}

/// The pods of one job.
struct Pod<'a> {
    name: String,
    /// The verdict has none.
    shards: Option<usize>,
    has_gpu: bool,
    selector: BTreeMap<&'a str, &'a str>,
    seconds: u64,
    script: String,
}

/// A pod is the container, so no runner has an engine.
pub(super) fn adapt(pipeline: &mut Pipeline, has_own_files: bool) -> Result<()> {
    if pipeline.image.is_none() {
        refuse!(
            "the jobs need an image with cusweep in it. Build one from packaging/Dockerfile, and set `image` under [pipeline]"
        );
    }
    for runner in &mut pipeline.runners {
        let named =
            runner.engine.replace("process".into()).filter(|it| !["auto", "process"].contains(&&**it));
        named.inspect(|named| {
            note(&format!("note: `{}` uses the engine `process` in a pod, and not {named}", runner.name))
        });
    }
    if has_own_files {
        note(&format!(
            "note: only the matrix file travels with the jobs. The image must have your other files under {WORK}"
        ));
    }
    Ok(())
}

/// The night's folder, for the shell.
pub(super) fn folder(night: SystemTime) -> String {
    format!("{RESULTS}/{}", humantime::format_rfc3339_seconds(night).to_string().replace(':', ""))
}

/// Twice the longest job, since a pod may first wait for a node, or be evicted.
pub(super) fn seconds_to_wait(pipeline: &Pipeline) -> u64 {
    let minutes =
        pipeline.runners.iter().map(|runner| runner.timeout_minutes.unwrap_or(SIX_HOURS_IN_MINUTES));
    2 * 60 * minutes.max().unwrap_or(0)
}

pub(super) fn manifests(
    source: &PipelineFile<'_>,
    heading: &str,
    jobs: &[Job<'_>],
    verdict: &str,
) -> Result<String> {
    let night = &format!("{:x}", source.night.duration_since(UNIX_EPOCH)?.as_secs());
    let mut pods = Vec::new();
    for Job { runner, script, minutes, .. } in jobs {
        pods.push(Pod {
            name: format!("cusweep-{}-{night}", runner.name),
            shards: Some(runner.shards),
            has_gpu: runner.gpu,
            selector: selector(runner)?,
            seconds: minutes * 60,
            script: format!("{script}\nexit \"$code\""),
        });
    }
    pods.push(Pod {
        name: format!("cusweep-{night}-verdict"),
        shards: None,
        has_gpu: false,
        selector: pods[0].selector.clone(),
        seconds: seconds_to_wait(source.pipeline) + SECONDS_TO_MERGE,
        script: format!("{verdict}\necho \"The files are in $out\"\nexit \"$status\""),
    });
    if pods.iter().any(|pod| pod.script.contains("$$")) {
        refuse!(
            "Kubernetes would read `$$` in a job's script as `$`. Remove it, or write $BASHPID in `setup`"
        );
    }
    let text = |text: &str| printable_json(&serde_json::json!(text).to_string()).into_owned();
    let matrix_text = text(&Matrix::decode(&fs::read(source.matrix)?)?);
    if matrix_text.len() > MAX_MATRIX_KIB << 10 {
        refuse!("it is over the {MAX_MATRIX_KIB} KiB that can travel with the jobs. Split it, or use ranges");
    }
    let image = text(source.pipeline.image.as_deref().unwrap_or_default());
    let matrix_path = text(&format!("{WORK}/{}", source.matrix.trim_start_matches("./")));
    Ok(Manifests { heading, night, image, matrix_path, matrix_text, pods }.render()?)
}

/// The labels that are written `key=value`. With none of those, each label is a key whose value is `true`.
fn selector(runner: &Runner) -> Result<BTreeMap<&str, &str>> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let (name, part) = ("[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?", "[a-z0-9]([-a-z0-9]*[a-z0-9])?");
        Regex::new(&format!(r"^({part}(\.{part})*/)?{name}=({name})?$")).expect("the pattern is well formed")
    });
    let mut pairs = Vec::from_iter(runner.labels.iter().filter_map(|label| label.split_once('=')));
    if pairs.is_empty() && !runner.labels.is_empty() {
        pairs.extend(runner.labels.iter().map(|label| (label.as_str(), "true")));
        let wanted = crate::output::joined(pairs.iter().map(|(key, value)| format!("{key}={value}")));
        note(&format!(
            "note: `{}` needs nodes with the labels {wanted}. For others, write labels as key=value",
            runner.name
        ));
    }
    let mut selector = BTreeMap::new();
    for (key, value) in pairs.into_iter().map(|(key, value)| (key.trim(), value.trim())) {
        let label = format!("{key}={value}");
        if !PAIR.is_match(&label) {
            refuse!(
                "{} is not a label of a node. Write one as in nvidia.com/gpu.family=hopper",
                quoted(&label)
            );
        }
        if selector.insert(key, value).is_some_and(|other| other != value) {
            refuse!("no node has two values of the label {key}. Give each a runner of its own");
        }
    }
    Ok(selector)
}
