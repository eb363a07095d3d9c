//! The cuBLAS and cuDNN cases of a sweep with no GPU.

use crate::common::{Sweep, compile_library, verdict};

/// Sweeps `stack`, and checks lines of case, target and verdict.
#[track_caller]
fn check(sweep: &Sweep, stack: &str, expected: &[(&str, u32, &str)]) {
    let cases = expected.iter().map(|row| row.0).collect::<Vec<_>>().join(",");
    let targets = expected.iter().map(|row| row.1.to_string()).collect::<Vec<_>>().join(",");
    let cells = format!("--case {cases},cublas-load --arch {targets}");
    sweep.run(&format!("{stack} {cells} --engine process --device none")).exits(0);
    let records = sweep.records();
    for &(case, target, expected) in expected {
        let arch = Some(cusweep_matrix::Arch::sm(target));
        let record = records.iter().find(|record| record.case == case && record.arch == arch).unwrap();
        assert_eq!(verdict(record), expected, "{record:?}");
        let has_library = record.outcome.libraries.iter().any(|library| case.starts_with(&library.name));
        assert!(has_library || case == "host-to-device", "{record:?}");
    }
}

#[test(needs = [WHEELS])]
fn new_libraries_refuse_old_gpus_and_claim_no_data_type_that_the_gpu_lacks() {
    let expected = [
        ("cublas-sgemm", 70, "fail inspected arch-too-old"),
        ("cublas-sgemm", 75, "pass inspected native"),
        ("cublas-sgemm", 86, "pass inspected native"),
        // No assembler knows it.
        ("cublas-sgemm", 130, "skipped"),
        ("cublas-gemm-tf32", 75, "fail published feature-unsupported"),
        ("cublas-gemm-tf32", 86, "pass inspected native"),
        ("cublas-gemm-tf32", 130, "skipped"),
        ("cublas-gemm-bf16", 75, "skipped"),
        ("cudnn-conv", 70, "fail inspected arch-too-old"),
        ("cudnn-conv", 89, "pass inspected compatible"),
        ("cudnn-conv", 130, "skipped"),
        ("host-to-device", 86, "skipped"),
    ];
    check(&Sweep::new(), "--cuda 13.0 --cudnn 9.19", &expected);
}

#[test(needs = [CONDA, LARGE])]
fn an_old_cublas_and_an_old_cudnn_do_not_reach_new_gpus_through_ptx() {
    let expected = [
        ("cublas-sgemm", 90, "fail inspected arch-too-new"),
        ("cublas-sgemm", 35, "pass inspected native"),
        ("cublas-gemm-fp16", 35, "skipped"),
        ("cudnn-conv", 70, "pass inspected native"),
        ("cudnn-conv", 75, "pass inspected compatible"),
        ("cudnn-conv", 90, "fail published arch-too-new"),
    ];
    check(&Sweep::new(), "--cuda 9.2 --cudnn 7.6", &expected);
}

#[test(needs = [WHEELS, CONDA, LARGE])]
fn cublas_reaches_later_gpus_from_cuda_11_and_says_how_much_was_tried() {
    check(&Sweep::new(), "--cuda 10.0", &[("cublas-sgemm", 86, "fail inspected arch-too-new")]);
    let sweep = Sweep::new();
    check(&sweep, "--cuda 11.8", &[("cublas-sgemm", 120, "pass inspected jit")]);
    let tried = sweep.records().into_iter().find_map(|record| record.outcome.message.clone()).unwrap();
    crate::common::assert_holds(&tried, &["ptxas 12.9", "of the 275 PTX entries for sm_120"]);
}

#[test]
fn a_library_with_no_device_code_gives_no_verdict() {
    let sweep = Sweep::new();
    let source = "int cublasGetProperty(int part, int *value) { *value = 12; return 0; }";
    compile_library(source, &sweep.path("stack/libcublas.so.12"));
    check(&sweep, "--dir stack", &[("cublas-sgemm", 80, "skipped")]);
    let mut reasons = sweep.records().into_iter().filter_map(|record| record.outcome.message.clone());
    assert!(reasons.any(|reason| reason.contains("no device code was found in libcublas")));
}
