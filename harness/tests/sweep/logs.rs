//! The probes' logs, and what of them reaches a CI job's own.

use std::fs;

use crate::common::{Ended, Sweep, cusweep};

#[test(needs = [WHEELS])]
fn a_resumed_run_and_a_merge_mark_the_logs_that_a_full_disk_has_cut() {
    let sweep = Sweep::new();
    let args = super::SMALL.replace("13.0.88", "13.0.88,12.4.127");
    assert!(!sweep.run(&args).exits(0).stderr.contains("incomplete"));
    let logs =
        Vec::from_iter(sweep.records().into_iter().map(|record| sweep.out.join(record.log.clone().unwrap())));
    fs::write(&logs[0], "").unwrap();
    fs::write(&logs[1], &fs::read(&logs[1]).unwrap()[..9]).unwrap();
    fs::remove_file(sweep.out.join("report.html")).unwrap();

    let merged = sweep.path("merged");
    Ended::of(cusweep().arg("merge").arg(&sweep.out).arg("--out").arg(&merged)).exits(0);
    sweep.run(&args).exits(0).says("left 2 logs incomplete");
    let copies = walkdir::WalkDir::new(merged.join("logs"))
        .min_depth(2)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let all = Vec::from_iter(logs.into_iter().chain(copies).map(|log| fs::read_to_string(log).unwrap()));
    assert_eq!(all.iter().filter(|text| text.contains("[this log is incomplete")).count(), 4, "{all:?}");
}

#[test(needs = [WHEELS])]
fn nothing_that_a_check_prints_is_a_command_to_a_ci_runner() {
    let sweep = Sweep::new();
    let lines = "first\\n::warning::made up\\n  ::error file=a::made up\\nx ##[error]made up\\n##vso[task.complete]\\n";
    let check = format!(
        "[[stack]]\ncuda = '13.0'\n[[check]]\nname = 'own'\ncommand = ['sh', '-c', 'printf \"{lines}\"; false']"
    );
    fs::write(sweep.path("matrix.toml"), check).unwrap();
    let args = "matrix.toml --case own --device none --engine process";
    let swept = sweep.run(args).exits(1);
    fs::write(sweep.path("log"), "::error:: ##[error] libcublas.so.9.0: cannot open shared object file")
        .unwrap();
    let other = |args: &str| Ended::of(cusweep().args(args.split(' ')).current_dir(&sweep.folder));
    let json = other("report out --format json");
    assert!(
        serde_json::from_str::<serde_json::Value>(&json.stdout).unwrap().to_string().contains("x ##[error]")
    );
    assert!(swept.stdout.contains("made up"));
    let others =
        ["report out --format markdown", "explain log", "explain log --json", "report ##[error]"].map(other);
    for ended in [swept, json, sweep.run(&format!("{args} --dry-run"))].into_iter().chain(others) {
        let text = ended.stdout + &ended.stderr;
        let is_command = |line: &str| {
            line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[")
        };
        assert!(!text.lines().any(is_command), "{text}");
    }
}

#[test]
fn a_newline_in_a_name_starts_no_line() {
    let sweep = Sweep::new();
    for (flag, code) in [("--dir", 3), ("--memory", 2), ("--case", 2), ("--lock", 3)] {
        let mut command = sweep.command("--arch sm_80 --device none --engine process --fresh --dir absent");
        let ended = Ended::of(command.args([flag, "two\nlines"])).exits(code);
        let text = ended.stdout + &ended.stderr;
        assert!(!text.lines().any(|line| line.trim_start().starts_with("lines")), "{text}");
    }
}
