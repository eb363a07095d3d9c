//! A run folder from someone else is only data.

use std::fs;

use serde_json::json;

use super::project::{Project, SWEEP};

const PRIVATE: &str = "made-up-private-text";

/// With a real run of two records in `run`, and a file beside it that is no part of it.
fn project() -> Project {
    let project = Project::new("");
    project.run(&format!("{SWEEP} --cuda 13.0.88 --out run")).exits(0);
    project.write("private/file", PRIVATE);
    project
}

#[test(needs = [WHEELS])]
fn no_log_path_or_link_reaches_outside_the_folder() {
    let project = project();
    project.shell(
        "ln -s ../../private/file run/logs/link; ln -s ../../private run/logs/up; mkfifo run/logs/pipe",
    );
    let absolute = project.path("private/file").display().to_string();
    let names =
        [&absolute, "../private/file", "logs/../../private/file", "logs/link", "logs/up/file", "logs/pipe"];
    for (at, name) in names.into_iter().chain(["run.json", "logs/\0", "logs/"]).enumerate() {
        project.edit_records("run", |record| record["log"] = json!(name));
        project.run(&format!("merge run --out out-{at}")).exits(0).says("left out 1 log of run");
        assert!(project.records(&format!("out-{at}")).iter().all(|record| record.log.is_none()));
        let files = project.files(&format!("out-{at}"));
        assert!(files.values().all(|bytes| !String::from_utf8_lossy(bytes).contains(PRIVATE)), "{name}");
    }
}

#[test(needs = [WHEELS])]
fn a_merge_into_a_foreign_merge_writes_through_no_link() {
    let project = project();
    project.run("merge run --out out").exits(0);
    let (before, id) = (project.files("private"), project.manifest("run").run_id());
    project.shell(&format!("rm -r out/logs/{id}; ln -s ../../private out/logs/{id}"));
    project.run("merge run out --out out").exits(0);
    assert!(project.records("out").iter().all(|record| record.log.is_some()));
    for name in ["report.html", "records.jsonl", ".cusweep.lock", ".cusweep.merging", "logs"] {
        project
            .shell(&format!("rm -rf copy; cp -r out copy; rm -rf copy/{name}; ln -s ../private copy/{name}"));
        project.run("merge run --out copy").exits(2).says("is left as it is");
    }
    assert_eq!(project.files("private"), before);
}

#[test(needs = [WHEELS])]
fn odd_huge_damaged_and_newer_files_are_refused_and_nothing_is_written() {
    let project = project();
    project.write("deep", "[".repeat(100_000));
    for (change, says) in [
        ("ln -sf ../run/run.json run.json", "leads out of the folder"),
        ("ln -sf ../private/file records.jsonl", "leads out of the folder"),
        ("ln -sf nowhere records.jsonl", "cannot read"),
        ("rm run.json; mkfifo run.json", "not a plain file"),
        ("rm records.jsonl; mkfifo records.jsonl", "not a plain file"),
        ("rm records.jsonl; mkdir records.jsonl", "not a plain file"),
        ("truncate -s 100G run.json", "limit of 256 MiB"),
        ("truncate -s 100G records.jsonl", "line 3 is over the limit of 16 MiB"),
        ("cp ../deep run.json", "run.json is damaged"),
        (": >run.json", "run.json is damaged"),
        ("sed -i '1s/.$//' records.jsonl", "line 1 is not JSON"),
        ("echo '{}' >>records.jsonl", "line 3 is not a record"),
        ("echo '{\"format_version\": 2, \"plan\": 0}' >run.json", "upgrade cusweep"),
        ("rm run.json", "not a run folder"),
    ] {
        project.shell(&format!("rm -rf odd; cp -r run odd; cd odd; {change}"));
        let ended = project.run("merge run odd --out out").exits(2).says(says);
        assert!(!ended.stderr.contains(PRIVATE) && !project.path("out").exists(), "{change}");
    }
}

#[test(needs = [WHEELS])]
fn a_torn_last_line_is_left_out_and_a_huge_log_is_cut_without_touching_the_folder() {
    let project = project();
    let (whole, log) =
        (project.read("run/records.jsonl"), project.records("run").remove(0).log.clone().unwrap());
    project.write("run/records.jsonl", format!("\u{feff}{}{}", whole.replace('\n', "\r\n"), &whole[..40]));
    project.shell(&format!("truncate -s 40M run/{log}"));
    let before = project.files("run");
    project.run("merge run --out out").exits(0).says("left out line 3").says("2 records");
    assert!(project.files("run") == before);
    let size = |name: Option<String>| fs::metadata(project.path("out").join(name.unwrap())).unwrap().len();
    assert_eq!(
        project.records("out").into_iter().map(|record| size(record.log.clone()) >> 20).max(),
        Some(16)
    );
}
