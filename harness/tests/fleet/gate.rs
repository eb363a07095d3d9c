//! The job for a pull request, on the CMake example in a real repository.

use std::path::Path;

use serde_json::Value;

use super::project::{Project, pipeline};
use super::tools::{Yaml, actionlint};
use crate::common::{Ended, assert_holds};

const GIT: &str = "git -c user.name=made-up -c user.email=made-up@example.invalid";

struct Repository {
    project: Project,
    script: String,
}

impl Repository {
    /// With one target, and only the toolkit that refuses one of the compilers.
    fn new(format: &str) -> Self {
        let (reader, project) = (Yaml::new(), Project::new(""));
        project.shell(&format!("cp -r {}/../examples/cmake/. .", env!("CARGO_MANIFEST_DIR")));
        let matrix = project.read("matrix.toml").replace(", \"sm_90\"", "").replace(", \"13.0\"", "");
        let matrix = matrix.replace("[pipeline]\n", &pipeline());
        project.write("matrix.toml", format!("{matrix}[[runner]]\nengine = 'process'\n"));
        let planned = match format {
            "action" => include_str!("../../../action.yml").into(),
            _ => project.run(&format!("plan matrix.toml --format {format}")).exits(0).stdout,
        };
        project.write("pipeline.yml", planned);
        project.shell(&format!("git init -q; git add .; {GIT} commit -qm base; git tag base"));
        let yaml = reader.read(&project, "pipeline.yml");
        let script = if format == "github" {
            Ended::of(project.command(actionlint()).arg("pipeline.yml")).exits(0);
            yaml["jobs"]["gate"]["steps"]
                .as_array()
                .unwrap()
                .iter()
                .rfind(|it| it.get("run").is_some())
                .unwrap()["run"]
                .clone()
        } else if format == "action" {
            reader.check_action(&project, "pipeline.yml").exits(0);
            yaml["runs"]["steps"][2]["run"].clone()
        } else {
            reader.check_gitlab(&project, "pipeline.yml").exits(0);
            yaml["cusweep-gate"]["script"][0].clone()
        };
        let cache = cusweep_containers::Cache::locate().unwrap();
        std::os::unix::fs::symlink(cache.root(), project.path(".cusweep-cache")).unwrap();
        Self { project, script: script.as_str().unwrap().into() }
    }

    /// Commits what `edit` does to the base, and runs the gate on their merge.
    fn propose(&self, shell: &str, edit: &str) -> Ended {
        self.project
            .shell(&format!("git checkout -q base; {edit}; {GIT} commit -qam change; git tag -f change"));
        self.project.shell(&format!("git checkout -q base; {GIT} merge -q --no-ff --no-edit change"));
        self.gate(shell)
    }

    fn gate(&self, shell: &str) -> Ended {
        let mut command = self.project.command(shell);
        command.args(["-ec", &self.script]).env("GITHUB_STEP_SUMMARY", self.project.path("summary"));
        let bin = Path::new(env!("CARGO_BIN_EXE_cusweep")).parent().unwrap().display();
        command.env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()));
        command.env("CHANGE", self.project.read(".git/refs/tags/change").trim());
        command.env("MATRIX", "matrix.toml").env("RUNNER_TEMP", self.project.path(".git"));
        Ended::of(command.env("CI_MERGE_REQUEST_DIFF_BASE_SHA", "base"))
    }
}

const BREAKS: &str = "sed -i 's/atomicMax/atomicMost/' src/peak.cu";

#[test(needs = [WHEELS, CONDA, BASH, GIT])]
fn on_github_it_fails_only_on_what_the_change_made_worse() {
    let repository = Repository::new("github");
    let passed = repository.propose("bash", "echo '// a remark' >>src/peak.cu").exits(0);
    assert!(!passed.stdout.contains("::error"));
    assert_holds(&repository.project.read("cusweep-ci/after/records.jsonl"), &["host-compiler-unsupported"]);
    let failed = repository.propose("bash", BREAKS).exits(1);
    assert_holds(&failed.stdout, &["::error file=src/peak.cu,line=13,"]);
    assert_holds(&repository.project.read("summary"), &["atomicMost"]);
}

#[test(needs = [WHEELS, CONDA, BASH, GIT])]
fn the_action_is_the_same_gate() {
    let repository = Repository::new("action");
    assert_holds(&repository.propose("bash", BREAKS).exits(1).stdout, &["::error file=src/peak.cu,line=13,"]);
    assert_holds(&repository.project.read("summary"), &["atomicMost"]);
    // The last commit alone would hide what an earlier one broke.
    repository.project.shell("git checkout -q change");
    assert_holds(&repository.gate("bash").exits(2).stdout, &["not a pull request's merge"]);
    Project::new("").run("plan matrix.toml --format action").exits(2).says("Add a [[kernel]]");
}

#[test(needs = [CONDA])]
fn the_workflow_for_a_release_passes_actionlint() {
    let project = Project::new("");
    project.write("release.yml", include_str!("../../../.github/workflows/release.yml"));
    Ended::of(project.command(actionlint()).arg("release.yml")).exits(0);
}

#[test(needs = [WHEELS, CONDA, GIT])]
fn on_gitlab_it_marks_the_line_in_a_code_quality_report() {
    let repository = Repository::new("gitlab");
    repository.propose("sh", BREAKS).exits(1);
    let entries: Value =
        serde_json::from_str(&repository.project.read("cusweep-ci/code-quality.json")).unwrap();
    assert_eq!(
        entries[0]["location"],
        serde_json::json!({ "path": "src/peak.cu", "lines": { "begin": 13 } })
    );
}

#[test(needs = [WHEELS, CONDA, GIT])]
fn it_is_not_green_where_a_cell_is_no_longer_tried_or_the_base_cannot_be_swept() {
    let repository = Repository::new("gitlab");
    repository.propose("sh", "echo '#include <cudnn.h>' >>src/peak.cu").exits(1);
    repository.project.shell(&format!(
        "git checkout -q base; git rm -q matrix.toml; {GIT} commit -qm none; git tag -f base"
    ));
    let adds = "git checkout -q base~ matrix.toml";
    repository.propose("sh", adds).exits(0);
    repository.propose("sh", &format!("{adds}; {BREAKS}")).exits(3);
}
