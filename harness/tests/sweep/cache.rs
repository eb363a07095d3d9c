//! The cache, from empty, through a kill and two sweeps at once, to empty again.

use std::{fs, process::Stdio};

use cusweep_packages::Role;
use rustix::process::{Pid, Signal, kill_process};

use crate::common::{Ended, Sweep, cusweep, verdict, wait_until};

const TINY: &str = "--cuda 11.8 --arch sm_80 --case triad --device none --engine process";

#[test(needs = [WHEELS])]
fn it_survives_a_kill_and_two_sweeps_at_once_and_serves_offline() {
    let home = Sweep::new();
    let root = home.path("cache");
    let sweep = || Sweep::new().env("CUSWEEP_CACHE", &root);
    let cache = |action| Ended::of(cusweep().args(["cache", action]).env("CUSWEEP_CACHE", &root));
    let count = |part| fs::read_dir(root.join(part)).map_or(0, Iterator::count);

    let killed = sweep();
    let mut child = killed.command(TINY).stderr(Stdio::null()).spawn().unwrap();
    wait_until("a download begins", || count("staging") > 0 || child.try_wait().unwrap().is_some());
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    let refused = cache("clean");
    child.kill().unwrap();
    child.wait().unwrap();
    refused.exits(3).says("a sweep is using the cache");
    assert_eq!(count("packages"), 0);

    let other = sweep();
    std::thread::scope(|scope| {
        scope.spawn(|| other.run(TINY).exits(0));
        killed.run(TINY).exits(0).says("Resuming").says("is nvidia-cuda-nvrtc-cu11 11.8.89");
    });
    // A kernel needs neither cuBLAS nor cuDNN.
    let pinned: Vec<_> = other.manifest().packages.into_values().flatten().collect();
    assert!(pinned.iter().all(|package| matches!(Role::of(package), Role::Cuda | Role::Assembler)));
    assert_eq!(count("packages"), pinned.len());

    let offline = sweep().env("PATH", "/nowhere");
    offline.run(&format!("{TINY} --offline --cuda 12.4")).exits(3).says("CUDA 12.4 is not in the cache");
    let mut verdicts: Vec<_> = offline.records().iter().map(verdict).collect();
    verdicts.sort();
    assert_eq!(verdicts, ["error stack-unavailable", "pass assembled native"]);

    assert!(cache("show").exits(0).stdout.contains("nvidia-cuda-nvrtc-cu11 11.8.89"));
    cache("clean").exits(0);
    assert!(cache("show").exits(0).stdout.starts_with("0 packages, 0 B"));
}

#[test]
fn a_missing_client_is_an_error_that_says_what_to_install() {
    let sweep = Sweep::new().env("PATH", "/nowhere").env("MAMBA_EXE", "").env("CONDA_EXE", "");
    let cache = sweep.path("cache");
    let sweep = sweep.env("CUSWEEP_CACHE", cache);
    sweep.run("--cuda 10.2,12.4 --arch sm_70 --case triad --device none --engine process").exits(3);
    let records = sweep.records();
    assert_eq!(records.len(), 2);
    for record in records {
        assert_eq!(verdict(&record), "error stack-unavailable");
        let remedy = if record.stack.starts_with("conda") { "Install micromamba" } else { "Install pip" };
        assert!(record.outcome.message.clone().unwrap().contains(remedy));
    }
    assert!(sweep.out.join("report.html").exists());
}
