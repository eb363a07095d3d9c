//! A folder with a matrix file, and the commands that its owner types there.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use cusweep_matrix::{Manifest, Record, RecordLine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::packages::NVRTC_13;
use crate::common::scenario::{Played, Scenario};
use crate::common::{Ended, cusweep, verdict};

/// Three real compilers, of which the last refuses sm_70. Exact versions need no index once they are cached.
pub(crate) const MATRIX: &str = "\
arch  = ['sm_70', 'sm_80']
cases = 'native-code'
[[stack]]
cuda = ['11.8.89', '12.4.127', '13.0.88']
";
pub(crate) const SWEEP: &str = "sweep matrix.toml --device none --engine process";

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new(tables: &str) -> Self {
        let project = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        project.write("matrix.toml", format!("{MATRIX}{tables}"));
        project
    }

    /// With the shards in the folders `1`, `2` and `3`.
    pub(crate) fn with_shards() -> Self {
        let project = Self::new("");
        for shard in 1..=3 {
            project.run(&format!("{SWEEP} --shard {shard}/3 --out {shard}")).exits(0);
        }
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// `cusweep` with `args`, which are split at spaces.
    pub(crate) fn run(&self, args: &str) -> Ended {
        Ended::of(cusweep().args(args.split_whitespace()).current_dir(&self.0))
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0);
        command
    }

    pub(crate) fn shell(&self, script: &str) {
        Ended::of(self.command("sh").args(["-ec", script])).exits(0);
    }

    pub(crate) fn manifest(&self, run: &str) -> Manifest {
        serde_json::from_str(&self.read(&format!("{run}/run.json"))).unwrap()
    }

    pub(crate) fn records(&self, run: &str) -> Vec<Record> {
        let text = self.read(&format!("{run}/records.jsonl"));
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// All that a run found, without when and where.
    pub(crate) fn results(&self, run: &str) -> Vec<String> {
        let bare = |record: Record| RecordLine {
            run: "".into(),
            time: "".into(),
            host: "".into(),
            log: None,
            ..record.into()
        };
        let mut all: Vec<_> = self.records(run).into_iter().map(|one| json!(bare(one)).to_string()).collect();
        all.sort();
        all
    }

    pub(crate) fn gpu_verdicts(&self, run: &str) -> Vec<String> {
        self.records(run).iter().filter(|record| record.gpu.is_some()).map(verdict).collect()
    }

    /// Every file under `folder`, with its bytes.
    pub(crate) fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
        let files = files.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
        files.map(|file| (file.strip_prefix(&root).unwrap().to_owned(), fs::read(&file).unwrap())).collect()
    }

    pub(crate) fn edit_manifest(&self, run: &str, edit: impl Fn(&mut Value)) {
        let mut manifest = json!(self.manifest(run));
        edit(&mut manifest);
        self.write(&format!("{run}/run.json"), manifest.to_string());
    }

    pub(crate) fn edit_records(&self, run: &str, edit: impl Fn(&mut Value)) {
        let mut records: Vec<_> = self.records(run).iter().map(|record| json!(record)).collect();
        records.iter_mut().for_each(edit);
        let text: String = records.iter().map(|record| format!("{record}\n")).collect();
        self.write(&format!("{run}/records.jsonl"), text);
    }

    /// A copy of a run, as if `host` had begun it at `started`.
    pub(crate) fn made_up_copy(&self, run: &str, copy: &str, host: &str, started: &str) {
        self.shell(&format!("cp -r {run} {copy}"));
        self.edit_manifest(copy, |manifest| {
            (manifest["host"]["label"], manifest["started"]) = (json!(host), json!(started));
        });
        self.edit_records(copy, |record| (record["host"], record["run"]) = (json!(host), json!(started)));
    }

    /// Makes up that every cell of `run` passed.
    pub(crate) fn make_all_pass(&self, run: &str) {
        self.edit_records(run, |record| (record["status"], record["cause"]) = (json!("pass"), Value::Null));
    }
}

/// A `[pipeline]` whose jobs find the binary under test. Its `cd` must not disturb them.
pub(crate) fn pipeline() -> String {
    let bin = Path::new(env!("CARGO_BIN_EXE_cusweep")).parent().unwrap().display();
    format!("[pipeline]\nsetup = '''\nexport PATH=\"{bin}:$PATH\"\n\ncd /\n'''\n")
}

/// A machine with a stand-in GPU, and the keys of a runner on it.
pub(crate) fn gpu_runner(driver: Played) -> (Scenario, String) {
    let machine = Scenario::new(driver, NVRTC_13, &["gpu=80"]);
    let setup = format!("export LD_LIBRARY_PATH=\"{}\"", machine.sweep.path("driver").display());
    (machine, format!("[[runner]]\ngpu = true\nengine = 'process'\nsetup = '{setup}'\n"))
}

/// A job whose time is up as soon as its first check begins, so that no test waits for a limit.
pub(crate) struct Overtime(Project);

impl Overtime {
    pub(crate) fn new() -> Self {
        let folder = Project::new("");
        let (real, noted) = (which::which("timeout").unwrap(), folder.path("noted"));
        folder.write("timeout", format!("#!/bin/sh\necho $$ \"$@\" >{noted:?}\nexec {real:?} \"$@\"\n"));
        // The job itself rings `timeout`'s alarm, since under Slurm its process ids are not the test's.
        folder
            .write("check", "mkdir rung || exit 0\nread -r id _ <noted && kill -ALRM \"$id\" && sleep 600\n");
        folder.shell("chmod +x timeout");
        Self(folder)
    }

    /// That check, and a runner with the further `keys`.
    pub(crate) fn tables(&self, keys: &str) -> String {
        let folder = self.0.path("");
        format!(
            "[[check]]\nname = 'hangs'\ncommand = ['sh', '-c', 'cd {folder:?} && . ./check']\n\
             [[runner]]\nengine = 'process'\nflags = '--case native-code,hangs'\n\
             setup = 'export PATH={folder:?}:$PATH'\n{keys}\n"
        )
    }

    /// What the job gave its sweep.
    pub(crate) fn seconds(&self) -> u64 {
        self.0.read("noted").split(' ').nth(4).unwrap().parse().unwrap()
    }
}

/// The job's folder `run` was merged into `merged` without its checks, and a sweep finishes it.
pub(crate) fn assert_resumes(project: &Project, matrix: &str, run: &str, merged: &str) {
    assert_eq!(project.records(merged).len(), 6);
    assert!(!project.path(run).join("work").exists());
    let flags = "--device none --engine process --case native-code,hangs --shard 1/1";
    project.run(&format!("sweep {matrix} {flags} --out {run}")).exits(0).says("6 records kept, 3 to go");
    project.run(&format!("merge {run} --out whole")).exits(0);
    assert_eq!(project.records("whole").len(), 9);
}
