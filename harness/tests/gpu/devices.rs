//! Which GPUs a sweep takes, and what happens when it cannot have them.

use std::fs;

use crate::common::engines::containers;
use crate::common::packages::NVRTC_13;
use crate::common::scenario::{DRIVER_580, Scenario};

#[test(needs = [WHEELS, GXX])]
fn device_chooses_by_index_and_by_uuid() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=75", "gpu=90"]);
    let used =
        || scenario.records().into_iter().map(|record| record.gpu.clone().unwrap()).collect::<Vec<_>>();
    scenario.run("--case native-code --device 1").exits(0);
    let second = used();
    assert_eq!(second.iter().map(|gpu| gpu.name.as_str()).collect::<Vec<_>>(), ["Stand-in sm_90"]);
    scenario.run(&format!("--case native-code --fresh --device {}", second[0].uuid)).exits(0);
    assert_eq!(used(), second);
    scenario.run("--case native-code --fresh --device 2").exits(2);
}

#[test(needs = [WHEELS, GXX])]
fn a_sweep_stays_inside_nvidia_visible_devices() {
    let mut scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=75", "gpu=90"]);
    scenario.sweep = scenario.sweep.env("NVIDIA_VISIBLE_DEVICES", "1");
    scenario.run("--case native-code").exits(0);
    let used: Vec<_> =
        scenario.records().into_iter().map(|record| record.gpu.clone().unwrap().name).collect();
    assert_eq!(used, ["Stand-in sm_90"]);
    scenario.sweep = scenario.sweep.env("NVIDIA_VISIBLE_DEVICES", "none");
    scenario.run("--case native-code --fresh").exits(3).says("NVIDIA_VISIBLE_DEVICES=none");
}

#[test(needs = [WHEELS, GXX])]
fn an_unpacked_driver_is_never_given_a_gpu() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]);
    let summary = scenario.run("--case ptx-jit --driver host,driver").exits(0).stdout;
    let records = scenario.sweep.records();
    let on_gpu = |unpacked| {
        let own = records.iter().filter(|record| record.stack.contains("+driver:") == unpacked);
        own.map(|record| record.gpu.is_some()).max()
    };
    assert_eq!((on_gpu(false), on_gpu(true)), (Some(true), Some(false)));
    assert!(!summary.contains("unfinished"), "{summary}");
}

#[test(needs = [WHEELS, GXX], each = CONTAINER_ENGINES)]
fn an_engine_that_cannot_hand_the_gpu_over_is_an_error_and_auto_moves_on(engine: &str) {
    // No container runtime knows the stand-in's UUID.
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]);
    scenario.run_with(engine, "--case native-code").exits(3).says("or use --engine process");
    scenario.expect("error container-gpu-unavailable", &[]);
    if engine != "apptainer" {
        assert_eq!(containers(engine, &scenario.sweep.out), [""; 0]);
    }

    scenario.run_with("auto", "--case native-code").exits(0);
    scenario.expect("pass ran native", &[]);
    assert_eq!(scenario.record("native-code").engine.clone().unwrap(), "process");
}

#[test(needs = [WHEELS, GXX])]
fn a_full_gpu_gives_no_verdict_and_a_run_does_not_resume_on_another_model() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "memory_mib=2"]);
    scenario.run("--case triad").exits(3);
    scenario.expect("error out-of-memory", &[]);

    let file = scenario.sweep.path("driver/scenario");
    let freed = fs::read_to_string(&file).unwrap().replace("memory_mib=2", "");
    fs::write(&file, freed.replace("gpu=80", "gpu=86")).unwrap();
    scenario.run("--case triad").exits(2).says("--fresh");
    fs::write(&file, freed).unwrap();
    scenario.run("--case triad").exits(0);
    scenario.expect("pass ran native", &[]);
}
