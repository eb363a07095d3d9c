//! The examples that the docs walk through, as they stand in `examples/`.

use std::fs;

use super::{message, only};
use crate::common::{Ended, Sweep, cusweep, verdict};

fn example(name: &str) -> String {
    format!("{}/../examples/{name}/matrix.toml --engine docker --device none", env!("CARGO_MANIFEST_DIR"))
}

#[test(needs = [WHEELS, DOCKER])]
fn a_requirement_catches_the_kernel_that_cuda_13_refuses() {
    let sweep = Sweep::new();
    let ended = sweep.run(&example("kernel")).exits(1);
    let records = sweep.records();
    for cuda in ["11.8", "12.4", "12.9"] {
        let record = only(&records, "count-above", &format!("{cuda} sm_90"));
        assert_eq!(verdict(&record), "pass assembled native", "{}", message(&record));
        let code = record.outcome.code.clone().unwrap();
        assert!(code.registers > Some(0) && code.spill_bytes == Some(0));
    }
    let refused = only(&records, "count-above", "13.0 sm_90");
    assert_eq!(verdict(&refused), "fail assembled compile-error");
    assert!(message(&refused).contains("C++ 17"), "{}", message(&refused));
    for shown in [ended.stdout, fs::read_to_string(sweep.out.join("report.html")).unwrap()] {
        assert!(shown.contains("cuda=13 cases=count-above") && !shown.contains("cuda=12 cases"));
    }
}

#[test(needs = [WHEELS, DOCKER])]
fn a_shard_judges_its_own_part_and_merge_the_whole() {
    let shards = [1, 2].map(|index| {
        let sweep = Sweep::new();
        let code = sweep.run(&format!("{} --arch sm_80 --shard {index}/2", example("kernel"))).code;
        let has_13 = sweep.records().iter().any(|record| record.stack.contains("13.0"));
        assert_eq!(code, Some(i32::from(has_13)));
        (has_13, sweep)
    });
    let merge = |name: &str, shards: &[&(bool, Sweep)]| {
        let mut command = cusweep();
        command.arg("merge").args(shards.iter().map(|(_, sweep)| &sweep.out));
        Ended::of(command.arg("--out").arg(shards[0].1.path(name))).exits(1).stdout
    };
    assert!(merge("both", &[&shards[0], &shards[1]]).contains("fails (compile-error)"));
    let green = shards.iter().find(|(has_13, _)| !has_13).unwrap();
    assert!(merge("half", &[green]).contains("no record matches"));
}

#[test(needs = [WHEELS, CONDA, LARGE, DOCKER])]
fn a_python_check_passes_with_cudnn_and_names_it_when_it_is_missing() {
    let sweep = Sweep::new();
    sweep.run(&example("check")).exits(0);
    let records = sweep.records();
    assert_eq!(verdict(&only(&records, "ready", "cudnn-8.1")), "pass command");
    let lacking = only(&records, "ready", "11.2+tensorflow");
    assert_eq!(verdict(&lacking), "fail command missing-library");
    assert!(message(&lacking).contains("libcudnn.so.8"), "{}", message(&lacking));
    assert!(fs::read_to_string(sweep.out.join(lacking.log.clone().unwrap())).unwrap().contains("1 failed"));
}

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn a_cmake_project_goes_through_toolkits_and_host_compilers() {
    let sweep = Sweep::new();
    sweep.run(&format!("{} --arch sm_90", example("cmake"))).exits(0);
    let records = sweep.records();
    for cell in ["12.4 gcc-13", "13.0 gcc-13", "13.0 gcc-14"] {
        let record = only(&records, "peak", cell);
        assert_eq!(verdict(&record), "pass assembled native", "{}", message(&record));
        assert!(record.outcome.code.clone().unwrap().kernels[0].name.contains("find_peak"));
    }
    assert_eq!(verdict(&only(&records, "peak", "12.4 gcc-14")), "fail assembled host-compiler-unsupported");
    assert!(records.iter().filter(|it| it.case == "peak-test").all(|it| verdict(it) == "skipped"));
}
