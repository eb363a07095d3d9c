//! What Hopper and Blackwell added: the targets that their instructions need, and the products in each type.

use cusweep_matrix::{Case, Expected, Status};

use crate::common::packages::NVRTC_13;
use crate::common::scenario::{DRIVER_580, Scenario};
use crate::common::{Sweep, verdict};

#[test(needs = [WHEELS])]
fn an_instruction_gets_the_suffix_that_it_needs_and_reaches_no_other_generation() {
    let sweep = Sweep::new();
    let matrix = "--cuda 11.8.89,12.4.127,13.0.88 --arch 89,90,100,100f,107,120 --case wgmma-bf16,tcgen05-bf16,mma-fp4";
    sweep.run(&format!("{matrix} --engine process --device none --fail-on surprise")).exits(0);
    let mut passes = Vec::new();
    for record in sweep.records() {
        let is_pass = record.outcome.status() == Status::Pass;
        assert_eq!(
            record.expected,
            Some(if is_pass { Expected::Pass } else { Expected::Fail }),
            "{record:?}"
        );
        if is_pass {
            let (built_for, route) =
                (record.outcome.code.clone().unwrap().built_for, record.outcome.route.unwrap());
            passes.push(format!(
                "{} {} {}: {built_for} {route}",
                record.case,
                record.cuda.clone().unwrap(),
                record.arch.unwrap()
            ));
        } else {
            assert_eq!(verdict(&record), "fail assembled feature-unsupported", "{record:?}");
        }
    }
    passes.sort();
    assert_eq!(
        passes,
        [
            "mma-fp4 13.0 sm_120: sm_120a native",
            "tcgen05-bf16 13.0 sm_100: sm_100a native",
            "tcgen05-bf16 13.0 sm_100f: sm_100f native",
            "tcgen05-bf16 13.0 sm_107: sm_103f compatible",
            "wgmma-bf16 12.4 sm_90: sm_90a native",
            "wgmma-bf16 13.0 sm_90: sm_90a native",
        ]
    );
}

/// The verdicts of the cases that passed or were wrong, on an sm_80, an sm_100 and an sm_120.
fn beside_hopper(lines: &[&str], of_libraries: &[&str]) -> Vec<String> {
    let lines = [&["gpu=80", "gpu=100", "gpu=120"], lines].concat();
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &lines).with_libraries(13_000, 91_900, of_libraries);
    scenario.run("--case mma-fp64,mma-fp4,tcgen05-bf16,cublas-lt-fp4");
    let told =
        scenario.records().into_iter().map(|it| format!("{} {} {}", it.case, it.arch.unwrap(), verdict(&it)));
    let mut told = Vec::from_iter(told.filter(|line| !line.ends_with("feature-unsupported")));
    told.sort();
    told
}

#[test(needs = [WHEELS, GXX])]
fn each_generations_own_products_run_and_a_misplaced_value_is_a_wrong_result() {
    let right = [
        "cublas-lt-fp4 sm_100 pass ran",
        "cublas-lt-fp4 sm_120 pass ran",
        "mma-fp4 sm_120 pass ran native",
        "mma-fp64 sm_100 pass ran native",
        "mma-fp64 sm_120 pass ran native",
        "mma-fp64 sm_80 pass ran native",
        "tcgen05-bf16 sm_100 pass ran native",
    ];
    assert_eq!(beside_hopper(&[], &[]), right);
    let edits = [
        r"edit.mma_fp4=s/\(a\[4\]\)/(b[2])/",
        "edit.tcgen05_bf16=s/64ull << 32/32ull << 32/",
        "fault.mma_fp64=idle",
    ];
    let wrong = right.map(|line| line.replace("pass", "fail") + " wrong-result");
    assert_eq!(beside_hopper(&edits, &["fault.cublas=wrong"]), wrong);
}

#[test(needs = [WHEELS, GXX])]
fn the_search_records_its_best_shape_and_counts_that_shapes_work() {
    let scenario =
        Scenario::new(DRIVER_580, NVRTC_13, &["gpu=90"]).with_libraries(13_000, 91_900, &["fast_m=256"]);
    scenario.run("--case cublas-lt-bf16").exits(0);
    let measured = scenario.record("cublas-lt-bf16").outcome.measurement.clone().unwrap();
    assert_eq!(["best_m", "best_n", "best_k"].map(|side| measured.problem[side]), [256, 128, 128]);
    assert_eq!(measured.throughput, 2.0 * 256.0 * 128.0 * 128.0 / measured.timing.median_s / 1e9);
}

#[test(needs = [WHEELS, GXX])]
fn a_library_or_a_gpu_that_is_too_old_for_a_call_is_no_unknown_failure() {
    for (cudnn, gpu, wanted) in [
        (7605, "gpu=80", "fail loaded feature-unsupported"),
        (91_900, "gpu=75", "fail ran feature-unsupported"),
    ] {
        let scenario = Scenario::new(DRIVER_580, NVRTC_13, &[gpu]).with_libraries(13_000, cudnn, &[]);
        scenario.run("--case cudnn-attention*").exits(0);
        scenario.expect(wanted, &[]);
        assert!(
            !scenario.record("cudnn-attention").outcome.message.clone().unwrap().contains("never passed")
        );
    }
}

#[test(needs = [WHEELS, GXX])]
fn a_crash_or_a_refusal_that_nothing_explains_may_be_the_cases_own_fault() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=90", "fault.tma_copy=crash"]);
    let scenario = scenario.with_libraries(13_000, 91_900, &["fault.lt=refuse"]);
    scenario.run("--case tma-copy,cublas-lt-fp8,cublas-lt-fp4,mma-fp4").exits(1);
    let owned = scenario.records().into_iter().filter(|record| {
        record.outcome.message.as_ref().unwrap().ends_with("the fault may be cusweep's own.")
    });
    let mut owned =
        Vec::from_iter(owned.map(|record| format!("{} {}", record.case, record.outcome.cause().unwrap())));
    owned.sort();
    assert_eq!(owned, ["cublas-lt-fp8 feature-unsupported", "tma-copy crash"]);
}

#[test]
fn the_judge_knows_when_each_call_came() {
    let version = |text: &str| Some(text.parse().unwrap());
    for (case, cuda, cudnn, gpu, refusal) in [
        ("cublas-lt-fp8", "11.8", "8.9", "sm_90", None),
        ("cublas-lt-fp8", "11.8", "8.9", "sm_89", Some("fp8 came to sm_89 with CUDA 12.1")),
        ("cublas-lt-fp8", "12.1", "8.9", "sm_89", None),
        ("cublas-lt-fp8", "12.4", "9.1", "sm_86", Some("fp8 came with sm_89")),
        ("cublas-lt-fp4", "12.6", "9.10", "sm_100", Some("fp4 came with CUDA 12.8")),
        ("cudnn-attention", "11.8", "8.5", "sm_80", Some("fused attention came with cuDNN 8.9")),
        ("cudnn-attention", "12.4", "9.1", "sm_80", None),
    ] {
        let found = cusweep_compat::judge(&cusweep_compat::Setup {
            case: Case::find(case),
            cuda: version(cuda),
            cudnn: version(cudnn),
            gpu: gpu.parse().ok(),
            ..Default::default()
        });
        assert_eq!(found.problems().next().map(|it| it.text.as_str()), refusal, "{case} on {gpu}");
        let is_open = found.all.iter().any(|it| it.text == "fp8 came to sm_89 with an update of CUDA 12.1");
        assert_eq!(is_open, cuda == "12.1", "{case} on {gpu}");
    }
}
