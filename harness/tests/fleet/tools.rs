//! The checkers of other projects, installed once.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
};

use serde_json::Value;

use super::project::Project;
use crate::common::{Ended, has_conda, has_wheels, require, succeeds};

/// Runs `install` with the folder as its last word.
fn installed(name: &str, install: &str, available: fn() -> bool) -> Option<PathBuf> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !folder.join("whole").exists() {
        available().then_some(())?;
        let _ = fs::remove_dir_all(&folder);
        let (program, args) = install.split_once(' ')?;
        Ended::of(Command::new(program).args(args.split(' ')).arg(&folder)).exits(0);
        fs::write(folder.join("whole"), "").unwrap();
    }
    Some(folder)
}

pub(crate) fn has_shellcheck() -> bool {
    require(succeeds("shellcheck --version"), "shellcheck")
}

pub(crate) fn actionlint() -> Option<PathBuf> {
    let install = "micromamba create -qy actionlint=1.7 --override-channels -c conda-forge -p";
    Some(installed("actionlint-1.7", install, has_conda)?.join("bin/actionlint"))
}

/// check-jsonschema, which holds GitLab's own schema, and the YAML reader that comes with it.
pub(crate) struct Yaml(PathBuf);

impl Yaml {
    pub(crate) fn new() -> Option<Self> {
        let install = "python3 -m pip install -q --no-compile check-jsonschema==0.39.* --target";
        installed("check-jsonschema-0.39", install, has_wheels).map(Self)
    }

    fn python(&self, project: &Project, args: &[&str]) -> Ended {
        Ended::of(project.command("python3").args(args).env("PYTHONPATH", &self.0))
    }

    pub(crate) fn check_gitlab(&self, project: &Project, file: &str) -> Ended {
        self.python(project, &["-m", "check_jsonschema", "--builtin-schema", "gitlab-ci", file])
    }

    pub(crate) fn read(&self, project: &Project, file: &str) -> Value {
        let script =
            "import json, sys, ruamel.yaml as y; print(json.dumps(y.YAML().load(open(sys.argv[1]))))";
        serde_json::from_str(&self.python(project, &["-c", script, file]).exits(0).stdout).unwrap()
    }
}
