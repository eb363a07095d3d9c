//! The launch path when all goes well.

use cusweep_matrix::{Case, CaseKind, PeakKind};

use super::{BEYOND_A_LONE_HOPPER, cases_of_a_lone_hopper};
use crate::common::packages::{CUDA_10_2, NVRTC_11_8, NVRTC_13};
use crate::common::scenario::{DRIVER_470, DRIVER_580, Scenario};

#[test(needs = [WHEELS, GXX])]
fn every_case_runs_is_checked_and_is_timed() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=90", "multiprocessors=2"]).with_libraries(
        13_000,
        91_900,
        &[],
    );
    scenario.run("").exits(0);
    let calls = cases_of_a_lone_hopper()
        .filter(|case| case.kind == CaseKind::Call)
        .map(|case| (case.id.as_str(), "pass ran"));
    let others = BEYOND_A_LONE_HOPPER.into_iter().chain([("ptx-jit", "pass ran jit")]);
    scenario.expect("pass ran native", &calls.chain(others).collect::<Vec<_>>());
    let records = scenario.records();
    assert_eq!(records.len(), cases_of_a_lone_hopper().count() + BEYOND_A_LONE_HOPPER.len());
    for record in records.iter().filter(|record| cases_of_a_lone_hopper().any(|case| case.id == record.case))
    {
        let outcome = &record.outcome;
        assert_eq!(
            outcome.measurement.as_ref().map(|measured| measured.unit),
            Case::find(&record.case).unwrap().unit
        );
        let others = outcome.warnings.len() - outcome.known_defects().count();
        assert_eq!(others, usize::from(record.case == "mma-fp8"), "{:?}", outcome.warnings);
        assert_eq!(record.driver.as_ref().unwrap().version.as_ref().unwrap().to_string(), "580.65.06");
    }
    assert!(
        scenario.record("byte-bits").outcome.warnings[0]
            .contains("negated-max (long-standing): The machine code")
    );
    let triad = scenario.record("triad");
    let measured = triad.outcome.measurement.clone().unwrap();
    let bytes = 3.0 * 4.0 * measured.problem["elements"] as f64;
    assert_eq!(measured.throughput, bytes / measured.timing.median_s / 1e9);
    // Two transfers a cycle, at 2 GHz, on 256 bits.
    assert_eq!(measured.peak.map(|peak| (peak.value, peak.kind)), Some((128.0, PeakKind::Derived)));
    let conditions = measured.conditions;
    assert_eq!(
        (conditions.sm_clock_mhz, conditions.throttled_samples, conditions.other_processes),
        (Some(1000), Some(0), Some(0))
    );
    assert_eq!(triad.gpu.clone().unwrap().power_limit_w, Some(70));
    assert!(scenario.record("mma-fp8").outcome.warnings[0].contains("emulates"));
}

#[test(needs = [WHEELS, CONDA, GXX])]
fn an_old_toolkit_reaches_a_new_gpu_through_ptx() {
    let scenario = Scenario::new(DRIVER_580, CUDA_10_2, &["gpu=120"]).with_libraries(10_020, 7605, &[]);
    scenario.run("--case native-code,triad,wmma-*,mma-*,!mma-fp8,cublas-gemm-*,cudnn-conv").exits(0);
    let refused = "fail assembled feature-unsupported";
    let exceptions = [
        ("native-code", "fail assembled compiler-arch-unsupported"),
        ("mma-tf32", refused),
        ("mma-bf16", refused),
        ("mma-fp64", refused),
        ("mma-fp4", refused),
        ("cublas-gemm-tf32", "fail loaded feature-unsupported"),
        ("cublas-gemm-bf16", "fail loaded feature-unsupported"),
        ("cublas-gemm-fp16", "pass ran"),
        ("cudnn-conv", "pass ran"),
    ];
    scenario.expect("pass ran jit", &exceptions);
    assert!(scenario.record("triad").outcome.jit_wait_s.is_some());
    let shape = |case| {
        ["m", "k"].map(|side| scenario.record(case).outcome.measurement.clone().unwrap().problem[side])
    };
    assert_eq!((shape("mma-fp16"), shape("mma-int8")), ([16, 8], [8, 16]));
}

#[test(needs = [WHEELS, GXX])]
fn gpus_run_side_by_side_each_with_its_own_instructions() {
    let scenario =
        Scenario::new(DRIVER_470, NVRTC_11_8, &["gpu=61", "gpu=70", "gpu=70", "gpu=88", "meet=yes"]);
    scenario.run("--case shuffle-legacy,mma-fp16 --timeout 120s").exits(0);
    let records = scenario.records();
    let passed = records.iter().filter(|record| record.outcome.measurement.is_some());
    let mut passed: Vec<_> = passed
        .map(|record| format!("{} {} {}", record.arch.unwrap(), record.case, record.outcome.route.unwrap()))
        .collect();
    passed.sort();
    assert_eq!(
        passed,
        [
            "sm_61 shuffle-legacy native",
            "sm_70 mma-fp16 native",
            "sm_70 mma-fp16 native",
            "sm_88 mma-fp16 compatible"
        ]
    );
    let uuids: std::collections::BTreeSet<_> =
        records.iter().map(|record| &record.gpu.as_ref().unwrap().uuid).collect();
    assert_eq!((records.len(), uuids.len()), (8, 4));
}

#[test(needs = [WHEELS, GXX])]
fn a_small_busy_mig_slice_gets_sizes_that_fit_warnings_and_no_peak() {
    let lines = [
        "gpu=80 slice",
        "multiprocessors=14",
        "memory_mib=12",
        "throttle=32",
        "processes=3",
        "others_busy=80",
    ];
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines);
    scenario.run("--case triad,transpose,host-to-device").exits(0);
    scenario.expect("pass ran native", &[("host-to-device", "pass ran")]);
    let triad = scenario.record("triad");
    assert!(triad.gpu.clone().unwrap().is_mig_slice());
    let (measured, warnings) =
        (triad.outcome.measurement.clone().unwrap(), triad.outcome.warnings.join("\n"));
    assert_eq!((measured.peak, measured.conditions.throttled_samples), (None, Some(measured.timing.samples)));
    assert!(warnings.contains("throttled") && warnings.contains("2 other"), "{warnings}");
}
