//! The launch path when things go wrong: each fault gets its cause, and costs one case.

use cusweep_matrix::Case;

use super::{BEYOND_A_LONE_HOPPER, cases_of_a_lone_hopper};
use crate::common::packages::{CUDA_10_2, NVRTC_13};
use crate::common::scenario::{DRIVER_390, DRIVER_470, DRIVER_580, Scenario};

const WRONG: &str = "fail ran native wrong-result";

#[test(needs = [WHEELS, GXX])]
fn a_broken_kernel_is_a_wrong_result_and_has_no_throughput() {
    let edits = [
        ("triad", r"s/x.w \+= s/x.w -= s/"),
        ("reduce", "s/k < 16/k < 15/"),
        ("transpose", r"s/__syncthreads\(\);//"),
        ("fma_fp32", "s/k < 32/k < 31/"),
        ("fma_fp16", "s/k < 32/k < 16/"),
        ("byte_bits", r"s/bytes\[0\]/in[0]/"),
        ("sgemm", "s/k0 < n/k0 < n - 16/"),
        ("mma_bf16", "s/%4, %5, %6, %7/%4, %6, %5, %7/"),
        ("mma_int8", "s/i < iterations/i < 1/"),
        ("cp_async", r"s/(asm volatile\(.cp.async.wait_all[^\n]*)(.*)\}/\2\1}/"),
        ("clusters", "s/partner % 2/blockIdx.x % 2/"),
        ("mma_fp64", "s/\\{%4, %5\\}/{%5, %4}/"),
        ("tma_copy", r"s/    wait_for_first_phase\(barrier\);//"),
        ("wgmma_bf16", r"s,i \^ \(i / 8 % 8\),i,"),
        ("wgmma_fp8", r"s/b \+ 2 \* k/b/"),
    ];
    let lines: Vec<_> =
        edits.iter().map(|(kernel, edit)| format!("edit.{kernel}={edit}")).chain(["gpu=90".into()]).collect();
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines.iter().map(String::as_str).collect::<Vec<_>>());
    scenario.run(&format!("--case {}", edits.map(|(kernel, _)| kernel).join(","))).exits(1);
    scenario.expect(WRONG, &[]);
    assert!(
        scenario
            .record("wgmma-bf16")
            .outcome
            .message
            .clone()
            .unwrap()
            .contains("never passed on real hardware")
    );
    assert_eq!(
        scenario.records().iter().filter(|record| record.outcome.measurement.is_none()).count(),
        edits.len()
    );
}

#[test(needs = [WHEELS, GXX])]
fn no_case_passes_when_its_work_is_not_done() {
    let idle = Case::suite().map(|case| format!("fault.{}=idle", case.id.replace('-', "_")));
    let lines: Vec<_> = idle.chain(["gpu=90".into(), "fault.transfer=wrong".into()]).collect();
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines.iter().map(String::as_str).collect::<Vec<_>>());
    let scenario = scenario.with_libraries(13_000, 91_900, &["fault.cublas=wrong", "fault.cudnn=wrong"]);
    scenario.run("").exits(1);
    let calls = cases_of_a_lone_hopper().filter(|case| !case.is_compiled() && case.unit.is_some());
    let exceptions = calls
        .map(|case| (case.id.as_str(), "fail ran wrong-result"))
        .chain(BEYOND_A_LONE_HOPPER)
        .chain([("ptx-jit", "fail ran jit wrong-result")]);
    scenario.expect(WRONG, &exceptions.collect::<Vec<_>>());
}

#[test(needs = [WHEELS, GXX])]
fn a_poisoned_context_an_error_a_crash_and_a_hang_each_cost_one_case() {
    let lines = [
        "gpu=80",
        r"edit.copy=s/out\[i \+ 256\]/out[i + 257]/",
        "fault.reduce=error 2",
        "fault.transpose=crash",
        "fault.atomics=hang",
        "fault.dp4a=error 999",
    ];
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines);
    scenario.run("--case copy,triad,reduce,transpose,dp4a,atomics,launch-latency --timeout 20s").exits(1);
    let exceptions = [
        ("copy", "fail ran native crash"),
        ("reduce", "fail ran native out-of-memory"),
        ("transpose", "fail ran crash"),
        ("dp4a", "fail ran native unknown"),
        ("atomics", "fail ran timeout"),
    ];
    scenario.expect("pass ran native", &exceptions);
    assert!(scenario.record("copy").outcome.message.clone().unwrap().contains("ILLEGAL_ADDRESS"));
}

#[test(needs = [WHEELS, GXX])]
fn a_library_that_compiles_ptx_for_longer_than_the_timeout_is_a_stall_not_a_hang() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]).with_libraries(
        13_000,
        91_900,
        &["cudnn_jit_seconds=20"],
    );
    scenario.run("--case cudnn-softmax --timeout 15s").exits(0);
    scenario.expect("pass ran jit", &[]);
    assert!(scenario.record("cudnn-softmax").outcome.warnings[0].starts_with("jit-stall"));
}

#[test(needs = [WHEELS, CONDA, GXX])]
fn an_old_driver_is_named_as_the_cause() {
    let scenario =
        Scenario::new(DRIVER_470, NVRTC_13, &["gpu=80"]).with_libraries(13_000, 91_900, &["cublas_create=1"]);
    scenario.run("--case triad,ptx-jit,cublas-sgemm").exits(0);
    let exceptions = [("ptx-jit", "fail loaded ptx-too-new"), ("cublas-sgemm", "fail ran driver-too-old")];
    scenario.expect("fail loaded driver-too-old", &exceptions);
    assert!(!scenario.record("cublas-sgemm").outcome.message.clone().unwrap().contains("never passed"));

    // This one has no call for the UUID, and no code of its own for PTX that is too new.
    let scenario = Scenario::new(DRIVER_390, CUDA_10_2, &["gpu=61"]);
    scenario.run("--case triad").exits(0);
    scenario.expect("fail loaded ptx-too-new", &[]);
    assert!(scenario.record("triad").gpu.clone().unwrap().uuid.starts_with("GPU-from-nvml"));
}

#[test(needs = [WHEELS, GXX])]
fn a_library_never_passes_in_another_precision_than_the_one_asked_for() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=75"]).with_libraries(
        13_000,
        91_900,
        &["fault.cublas=tf32", "fault.cudnn=error"],
    );
    scenario.run("--case cublas-sgemm,cublas-gemm-tf32,cudnn-conv").exits(1);
    let exceptions =
        [("cublas-gemm-tf32", "fail ran feature-unsupported"), ("cudnn-conv", "fail ran unknown")];
    scenario.expect("fail ran wrong-result", &exceptions);
    assert!(scenario.record("cudnn-conv").outcome.message.clone().unwrap().contains("EXECUTION_FAILED"));
}

#[test(needs = [WHEELS, GXX])]
fn a_driver_that_does_not_start_is_reported_with_its_cause() {
    Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "init=803"])
        .run("--case triad")
        .exits(3)
        .says("driver-mismatch");
}
