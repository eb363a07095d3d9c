//! `cusweep merge`, on real shards and on copies that are made up to come from other hosts.

use cusweep_matrix::{Evidence, Plan, Status};
use serde_json::{Value, json};

use super::project::{Project, SWEEP};

const MONDAY: &str = "2001-01-01T00:00:00Z";
const TUESDAY: &str = "2001-01-02T00:00:00Z";

#[test(needs = [WHEELS])]
fn three_shards_merged_equal_one_whole_run_in_any_order_and_twice_over() {
    let project = Project::with_shards();
    project.run(&format!("{SWEEP} --out whole")).exits(0);
    let ended = project.run("merge 1 2 3 --out all").exits(0).says("Merged 3 runs from 1 host: 6 records");
    assert_eq!(ended.stdout.lines().last(), Some("all/report.html"));
    assert!(!ended.stdout.contains("unfinished") && !ended.stderr.contains("warning"), "{ended:?}");
    assert_eq!(project.results("all"), project.results("whole"));
    let (all, whole) = (project.manifest("all"), project.manifest("whole"));
    assert_eq!(Plan { merged: Vec::new(), ..all.plan }, whole.plan);
    assert_eq!(all.packages, whole.packages);
    for record in project.records("all") {
        assert!(project.read(&format!("all/{}", record.log.clone().unwrap())).contains(&record.stack));
    }

    let first = project.files("all");
    project.run("merge 3 1 --out part").exits(3);
    for (at, runs) in ["3 2 1", "2 2 3 1 3", "part 2", "all all", "1 all part"].iter().enumerate() {
        project.run(&format!("merge {runs} --out again-{at}")).exits(0);
        assert!(project.files(&format!("again-{at}")) == first, "{runs}");
    }
    for (runs, out) in [("1 2 3", "all"), ("part 2", "part")] {
        project.run(&format!("merge {runs} --out {out}")).exits(0);
        assert!(project.files(out) == first, "{runs}");
    }
}

#[test(needs = [WHEELS])]
fn a_missing_shard_is_named_with_its_stacks_and_its_kind_of_host() {
    let project = Project::with_shards();
    project.run("merge 1 3 --out part").exits(3).says("shard 2/3 is missing (wheel:cuda-12.4.127)");
    project.run("merge part --out copy").exits(3).says("shard 2/3 is missing");
    project.shell("cp -r 2 cut; sed -i 1d cut/records.jsonl");
    project.run("merge 1 cut 3 --out short").exits(3).says("has lost 1 record");

    for (shard, model) in [(1, "A"), (2, "A"), (3, "A"), (1, "B"), (3, "B")] {
        let copy = format!("{model}{shard}");
        project.made_up_copy(&shard.to_string(), &copy, &copy, MONDAY);
        let gpu = json!({"name": format!("Made-up {model}"), "arch": "sm_80", "uuid": copy, "ordinal": 0,
            "sm_count": 1, "memory_bytes": 1});
        project.edit_manifest(&copy, |manifest| manifest["host"]["gpus"] = json!([gpu]));
    }
    assert!(!project.run("merge A1 A2 B3 --out pool").says("3 hosts").stderr.contains("missing"));
    project.run("merge A1 A2 A3 B1 B3 --out kinds").exits(3).says("shard 2/3 is missing on Made-up B (");

    project.run(&format!("{SWEEP} --shard 2/2 --out half")).exits(0);
    let ended = project.run("merge 1 2 3 half --out counts").exits(3).says("shard 1/2 is missing");
    assert_eq!(ended.stderr.matches("missing").count(), 1);
}

#[test(needs = [WHEELS])]
fn hosts_and_nights_are_all_kept_with_the_strongest_first_and_a_disagreement_is_flagged() {
    let project = Project::new("");
    project.run(&format!("{SWEEP} --cuda 13.0.88 --arch sm_70 --out real")).exits(0);
    for (copy, host, night) in
        [("a", "made-up-a", MONDAY), ("b", "made-up-b", MONDAY), ("b2", "made-up-b", TUESDAY)]
    {
        project.made_up_copy("real", copy, host, night);
    }
    let agreed = project.run("merge a b b2 b --out agreed").exits(0).says("3 runs from 2 hosts: 3 records");
    assert!(!agreed.stderr.contains("disagree"));

    project.make_all_pass("a");
    project.edit_records("a", |record| record["evidence"] = json!("ptx"));
    project.run("merge a b --out both").exits(0).says(
        "native-code on wheel:cuda-13.0.88, sm_70: passes on made-up-a; fails on made-up-b (compiler-arch-unsupported)",
    );
    let found = project
        .records("both")
        .into_iter()
        .map(|one| (one.outcome.status(), one.outcome.evidence().unwrap()));
    assert_eq!(Vec::from_iter(found), [(Status::Fail, Evidence::Assembled), (Status::Pass, Evidence::Ptx)]);

    project.edit_records("b2", |record| record["cause"] = json!("crash"));
    project.run("merge b b2 --out crashed").exits(1);
}

#[test(needs = [WHEELS])]
fn an_unfinished_run_is_incomplete_until_its_later_copy_or_another_host_answers() {
    let project = Project::new("");
    project.run(&format!("{SWEEP} --cuda 13.0.88 --out late")).exits(0);
    project.shell("cp -r late early");
    project.edit_records("early", |record| {
        if record["status"] == "pass" {
            (record["status"], record["cause"]) = (json!("error"), json!("engine-failed"));
        }
    });
    project.run("merge early --out errors").exits(3);
    project.made_up_copy("late", "other", "made-up", MONDAY);
    project.run("merge early other --out answered").exits(0).says("4 records");

    project.edit_manifest("early", |manifest| manifest["finished"] = Value::Null);
    project.run("merge early other --out open").exits(3).says("is unfinished");
    project.run("merge early late --out both").exits(0).says("1 run from 1 host");
    assert_eq!(project.results("both"), project.results("late"));
}

#[test(needs = [WHEELS])]
fn a_merge_overwrites_no_run_and_no_sweep_resumes_it() {
    let project = Project::with_shards();
    project.run("merge 1 2 3 --out all").exits(0);
    project.write("notes/report.html", "mine");
    let before = project.files("");
    project.run("merge 1 2 --out 1").exits(2).says("not from a merge");
    project.run("merge 1 2 --out notes").exits(2).says("not from a merge");
    project.run("merge 1 2 --out all").exits(2).says("shard 3/3").says("would lose");
    project.run("merge 1 2 --out matrix.toml").exits(2).says("Choose another --out");
    project.run("merge 1 4 --out new").exits(2).says("Check the path");
    project.run("merge . --out new").exits(2).says("Name the folders in it");
    project.run(&format!("{SWEEP} --out all")).exits(2).says("holds merged runs");
    assert!(project.files("") == before && !project.path("new").exists());
}
