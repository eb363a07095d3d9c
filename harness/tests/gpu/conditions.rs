//! What surrounds a timing: the card's state, its memory, and the calls before and between the samples.

use std::fs;

use crate::common::assert_holds;
use crate::common::packages::NVRTC_13;
use crate::common::scenario::{DRIVER_580, Scenario};

/// The stand-in's account of one case, with each run of like events as one.
fn traced(case: &str) -> Vec<String> {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "trace=FILE"]);
    scenario.edit("FILE", scenario.sweep.path("trace").to_str().unwrap());
    scenario.run(&format!("--case {case}")).exits(0);
    let mut events =
        Vec::from_iter(fs::read_to_string(scenario.sweep.path("trace")).unwrap().lines().map(String::from));
    events.dedup();
    events
}

#[test(needs = [WHEELS, GXX])]
fn nvml_is_asked_before_and_after_the_samples_and_never_between_them() {
    assert_eq!(traced("triad"), ["sample", "nvml", "sample", "nvml"]);
}

#[test(needs = [WHEELS, GXX])]
fn the_drivers_compiler_has_started_before_its_wait_is_timed() {
    assert_eq!(traced("ptx-jit"), ["jit gate", "jit ptx_jit"]);
}

#[test(needs = [WHEELS, GXX])]
fn the_power_cap_and_an_idle_neighbour_disturb_nothing() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "throttle=4", "processes=2"]);
    let summary = scenario.run("--case triad").exits(0).stdout;
    let outcome = scenario.record("triad").outcome;
    let is_quiet = outcome.warnings.len() == outcome.known_defects().count();
    assert!(is_quiet && !summary.contains("throttled"), "{outcome:?}\n{summary}");
    let conditions = outcome.measurement.clone().unwrap().conditions;
    assert!(conditions.throttled_samples > Some(0) && conditions.other_processes == Some(1));
}

#[test(needs = [WHEELS, GXX])]
fn the_page_cache_does_not_shrink_the_work_of_a_gpu_that_shares_the_hosts_memory() {
    let [apart, shared] = ["", "page_cache_mib=62"].map(|line| {
        let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=87", line]);
        scenario.run("--case triad").exits(0);
        scenario.record("triad").outcome.measurement.clone().unwrap().problem
    });
    assert_eq!(apart, shared);
}

#[test(needs = [WHEELS, GXX])]
fn a_cudnn_algorithm_that_fails_or_is_wrong_is_named_beside_the_pass_of_another() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]).with_libraries(
        13_000,
        91_900,
        &["broken_algorithms=yes"],
    );
    scenario.run("--case cudnn-conv").exits(0);
    let warnings = scenario.record("cudnn-conv").outcome.warnings.clone();
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert_holds(&warnings[0], &["algorithm 2", "EXECUTION_FAILED"]);
    assert_holds(&warnings[1], &["algorithm 3", "output 0", "that of algorithm 1"]);
}
