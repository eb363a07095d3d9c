//! The two ways in which a sweep spares the compiler, neither of which may change a result.

use std::{collections::BTreeMap, fs, os::unix::fs::symlink};

use cusweep_matrix::{Outcome, Record};

use crate::common::{Ended, Sweep, compile_library, cusweep, verdict};

const PLAN: &str = "--engine process --device none";

#[test(needs = [WHEELS, CONDA, LARGE])]
fn kernels_built_together_get_the_results_of_single_builds() {
    // These share macros, types or an entry's name. A case that is swept alone has no company.
    let cases = ["native-code", "ptx-jit", "sgemm", "dp4a", "fma-fp16", "mma-fp16", "mma-bf16"];
    let results = |cases: &str| -> BTreeMap<_, _> {
        let sweep = Sweep::new();
        sweep
            .run(&format!("{PLAN} --cuda 10.2.89,11.2.2,12.4.127 --arch sm_80,sm_120 --case {cases}"))
            .exits(0);
        let result = |it: Record| {
            ((it.stack.clone(), it.arch, it.case), Outcome { libraries: Vec::new(), ..(*it.outcome).clone() })
        };
        sweep.records().into_iter().map(result).collect()
    };
    let alone: BTreeMap<_, _> = cases.into_iter().flat_map(results).collect();
    assert!(
        alone
            .values()
            .filter(|outcome| outcome.code.as_ref().is_some_and(|it| it.registers.is_some()))
            .count()
            > 30
    );
    assert_eq!(results(&cases.join(",")), alone);
}

#[test(needs = [WHEELS])]
fn a_verdict_is_reused_only_from_the_same_compiler_and_says_so() {
    let sweep = Sweep::new();
    let toolkit = sweep.path("toolkit");
    let install = |version| {
        let _ = fs::remove_file(&toolkit);
        symlink(super::nvrtc_folder(version), &toolkit).unwrap();
    };
    let run = |more: &str| {
        let mut command = cusweep();
        let words =
            format!("sweep {PLAN} --arch sm_75 --case triad,mma-bf16 --dir toolkit --out out --fresh {more}");
        command.args(words.split_whitespace()).current_dir(sweep.folder.path());
        Ended::of(command.env("CUSWEEP_CACHE", sweep.path("cache"))).exits(0);
        let records = sweep.records();
        let verdicts: Vec<_> = records.iter().map(verdict).collect();
        assert_eq!(verdicts, ["pass assembled native", "fail assembled feature-unsupported"]);
        assert!(records.iter().all(|record| !record.outcome.libraries.is_empty()));
        records.iter().filter(|record| record.outcome.reused).count()
    };
    install("12.4.127");
    assert_eq!([run(""), run(""), run("--no-reuse")], [0, 2, 0]);
    install("13.0.88");
    assert_eq!([run(""), run("")], [0, 2]);

    for file in walkdir::WalkDir::new(sweep.path("cache/verdicts")).min_depth(2) {
        let file = file.unwrap().into_path();
        let bytes = fs::read(&file).unwrap();
        fs::write(&file, &bytes[..bytes.len() - 9]).unwrap();
    }
    assert_eq!([run(""), run("")], [1, 2]);
    Ended::of(cusweep().args(["cache", "clean"]).env("CUSWEEP_CACHE", sweep.path("cache"))).exits(0);
    assert_eq!(run(""), 0);
}

#[test]
fn a_compiler_that_crashes_on_one_of_many_kernels_costs_that_case_alone() {
    let made_up = r#"#include <stdlib.h>
        #include <string.h>
        int nvrtcVersion(int *major, int *minor) { *major = 11; *minor = 0; return 0; }
        int nvrtcCreateProgram(void **it, const char *text) { if (strstr(text, "void triad")) abort(); return 0; }
        int nvrtcCompileProgram() { return 0; }
        int nvrtcDestroyProgram() { return 0; }
        int nvrtcGetProgramLogSize() { return 0; }
        int nvrtcGetProgramLog() { return 0; }
        int nvrtcGetPTXSize() { return 0; }
        int nvrtcGetPTX() { return 0; }"#;
    let sweep = Sweep::new();
    compile_library(made_up, &sweep.path("made-up/libnvrtc.so.11.0"));
    let sweep = {
        let cache = sweep.path("cache");
        sweep.env("CUSWEEP_CACHE", cache)
    };
    sweep.run(&format!("{PLAN} --dir made-up --arch sm_80 --case copy,triad,reduce --offline")).exits(1);
    let verdicts: Vec<_> = sweep.records().iter().map(verdict).collect();
    assert_eq!(verdicts, ["pass ptx native", "fail assembled crash", "pass ptx native"]);
}

#[test(needs = [WHEELS, DOCKER])]
fn a_repeated_sweep_starts_no_probe_until_a_file_of_the_compiler_changes() {
    let sweep = Sweep::new();
    let run = || {
        let words = "sweep --cuda 12.4.127 --arch sm_75 --case triad,mma-bf16 --device none --engine docker --out out --fresh";
        let mut command = cusweep();
        command.args(words.split(' ')).current_dir(sweep.folder.path());
        Ended::of(command.env("CUSWEEP_CACHE", sweep.path("cache"))).exits(0).says("1 pass, 1 fail");
        sweep.records()
    };
    let (first, again) = (run(), run());
    for (first, again) in first.iter().zip(&again) {
        assert_eq!(Outcome { reused: true, ..(*first.outcome).clone() }, *again.outcome);
        assert!(!first.outcome.reused && first.log.is_some() && again.log.is_none());
    }
    // With the same size, so that the cache takes the entry for whole.
    let nvrtc = first[0].outcome.libraries.iter().find(|library| library.name == "nvrtc").unwrap();
    let file = fs::File::options().write(true).open(&nvrtc.path).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, b"made up", 0).unwrap();
    let words =
        "sweep --cuda 12.4.127 --arch sm_75 --case triad --device none --engine docker --out out --fresh";
    Ended::of(
        cusweep().args(words.split(' ')).current_dir(&sweep.folder).env("CUSWEEP_CACHE", sweep.path("cache")),
    );
    assert!(!verdict(&sweep.records()[0]).starts_with("pass"));
}
