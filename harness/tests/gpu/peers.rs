//! The cases that need several GPUs.

use std::collections::BTreeSet;

use cusweep_matrix::Status;

use crate::common::packages::{NCCL_13, NVRTC_13, package};
use crate::common::scenario::{DRIVER_580, Scenario};
use crate::common::{Sweep, verdict};

#[test(needs = [WHEELS, GXX])]
fn each_gpu_has_a_figure_for_each_other_and_its_slowest_link_leads() {
    let lines = ["gpu=80", "gpu=86", "gpu=90", "gpu=89 slice", "apart=2", "slow_peer=2"];
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines);
    scenario.run("--case peer-*,copy").exits(0);
    let records = scenario.records();
    let far = records.iter().flat_map(|it| &it.gpu).find(|gpu| gpu.arch.number() == 90).unwrap();
    assert_eq!(records.len(), 4 * 3);
    for record in records.iter().filter(|record| record.case != "copy") {
        let own = record.gpu.as_ref().unwrap();
        assert_eq!(verdict(record), if own.is_mig_slice() { "skipped" } else { "pass ran" }, "{record:?}");
        let Some(measured) = &record.outcome.measurement else { continue };
        let uuids = BTreeSet::from_iter(measured.peers.iter().map(|peer| &peer.uuid));
        assert!(uuids.len() == 2 && !uuids.contains(&own.uuid));
        for peer in &measured.peers {
            assert_eq!(peer.is_direct, peer.uuid != far.uuid && own != far);
            if record.case == "peer-bandwidth" && own != far {
                assert_eq!(peer.throughput == measured.throughput, peer.uuid == far.uuid);
            }
        }
    }
}

#[test(needs = [WHEELS, GXX])]
fn a_collective_runs_once_and_counts_what_crosses_the_bus() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "gpu=80", "gpu=80"]).with_nccl(&[]);
    scenario.run("--case nccl-*").exits(0);
    scenario.expect("pass ran", &[]);
    for (case, passes) in [("nccl-all-reduce", 2.0), ("nccl-all-gather", 1.0)] {
        let records = scenario.records().into_iter().filter(|record| record.case == case);
        let all = Vec::from_iter(records.map(|record| record.outcome.measurement.clone().unwrap()));
        assert!(all.len() == 3 && all.iter().all(|measured| *measured == all[0]));
        let bytes = passes * 4.0 * all[0].problem["elements"] as f64 * 2.0 / 3.0;
        assert_eq!(all[0].throughput, bytes / all[0].timing.median_s / 1e9);
    }
}

#[test(needs = [WHEELS, GXX])]
fn values_that_do_not_reach_a_gpu_are_a_wrong_result_that_names_it() {
    let lines = ["gpu=80", "gpu=80", "fault.transfer=wrong"];
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines).with_nccl(&["fault.nccl=wrong"]);
    scenario.run("--case nccl-*,peer-*").exits(1);
    scenario.expect("fail ran wrong-result", &[]);
    assert!(
        scenario.records().into_iter().all(|record| record
            .outcome
            .message
            .clone()
            .unwrap()
            .contains(" GPU-"))
    );
}

#[test(needs = [WHEELS, GXX])]
fn a_collective_that_cannot_start_gives_nccls_reason() {
    for (warning, wanted) in [
        ("Error while creating shared memory segment /dev/shm/nccl-made-up", "error shm-too-small"),
        ("a made-up warning", "fail ran unknown"),
    ] {
        let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "gpu=80"]);
        let scenario = scenario.with_nccl(&[&format!("warning={warning}")]);
        scenario.run("--case nccl-all-reduce");
        scenario.expect(wanted, &[]);
        assert!(scenario.record("nccl-all-reduce").outcome.message.clone().unwrap().contains(warning));
    }
}

#[test(needs = [WHEELS, GXX])]
fn one_gpu_skips_a_collective() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]).with_nccl(&[]);
    scenario.run("--case nccl-*").exits(0);
    scenario.expect("skipped", &[]);
}

#[test(needs = [WHEELS])]
fn with_no_gpu_the_real_nccl_is_loaded_and_inspected() {
    let sweep = Sweep::new();
    let folders = [package(NCCL_13), package(NVRTC_13)];
    std::fs::write(sweep.path("matrix.toml"), format!("[[stack]]\ndir = {folders:?}\n")).unwrap();
    sweep
        .run("matrix.toml --arch 70,90 --case nccl-load,nccl-all-reduce --engine process --device none")
        .exits(0);
    let mut records = sweep.records();
    records.sort_by_key(|record| record.arch);
    let verdicts = Vec::from_iter(records.iter().map(verdict));
    assert_eq!(verdicts, ["pass loaded", "fail inspected arch-too-old", "pass inspected native"]);
    let passed = records.iter().filter(|record| record.outcome.status() == Status::Pass);
    for library in passed.map(|record| &record.outcome.libraries[0]) {
        assert_eq!(format!("{} {}", library.name, library.version.as_ref().unwrap()), "nccl 2.32.7");
    }
}

#[test]
fn nccl_and_the_minute_under_load_are_planned_only_on_request() {
    let planned = |cases: &str| {
        let said = Sweep::new().run(&format!("--cuda 13.0 --dry-run {cases}")).exits(0).stdout;
        ["nccl-load", "sustained-bf16"].map(|case| said.contains(case))
    };
    assert_eq!(["", "--case all", "--case *-load,*-bf16"].map(planned), [[false; 2]; 3]);
    assert_eq!(["--case all,nccl-*", "--case sustained-bf16"].map(planned), [[true, false], [false, true]]);
}
