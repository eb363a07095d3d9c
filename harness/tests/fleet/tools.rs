//! The checkers of other projects, installed once.

use std::path::PathBuf;

use serde_json::Value;

use super::project::Project;
use crate::common::Ended;
use crate::common::packages::{conda_prefix, installed};

pub(crate) fn actionlint() -> PathBuf {
    conda_prefix("actionlint=1.7").join("bin/actionlint")
}

/// check-jsonschema, which holds GitLab's own schema, and the YAML reader that comes with it.
pub(crate) struct Yaml(PathBuf);

impl Yaml {
    pub(crate) fn new() -> Self {
        let install = "python3 -m pip install -q --no-compile check-jsonschema==0.39.* --target";
        Self(installed("check-jsonschema-0.39", install))
    }

    fn python(&self, project: &Project, args: &[&str]) -> Ended {
        Ended::of(project.command("python3").args(args).env("PYTHONPATH", &self.0))
    }

    pub(crate) fn check_gitlab(&self, project: &Project, file: &str) -> Ended {
        self.python(project, &["-m", "check_jsonschema", "--builtin-schema", "gitlab-ci", file])
    }

    pub(crate) fn check_action(&self, project: &Project, file: &str) -> Ended {
        self.python(project, &["-m", "check_jsonschema", "--builtin-schema", "github-actions", file])
    }

    pub(crate) fn read(&self, project: &Project, file: &str) -> Value {
        let script =
            "import json, sys, ruamel.yaml as y; print(json.dumps(y.YAML().load(open(sys.argv[1]))))";
        serde_json::from_str(&self.python(project, &["-c", script, file]).exits(0).stdout).unwrap()
    }
}
