use cusweep_matrix::{Evidence, Expected, Record, Verdict};
use serde_json::json;

/// A made-up pass, from `cuda cudnn driver arch case`, with `-` for what does not apply.
fn made_up(words: &str) -> Record {
    let word = |index| words.split(' ').nth(index).filter(|word| *word != "-");
    let driver =
        word(2).map(|version| json!({"version": version, "kind": "host", "cuda": "0", "path": "made-up"}));
    let mut record: Record = serde_json::from_value(json!({
        "stack": "made-up", "host": "made-up", "run": "", "time": "", "status": "pass", "evidence": "ran", "stage": "check",
        "cuda": word(0), "cudnn": word(1), "driver": driver, "arch": word(3), "case": word(4),
    }))
    .unwrap();
    record.expected = cusweep_compat::expected(&record);
    record
}

#[test]
fn the_tables_predict_what_they_speak_of_and_no_more() {
    let (pass, fail) = (Some(Expected::Pass), Some(Expected::Fail));
    for (words, expected) in [
        ("10.2 - - sm_90 native-code", fail),
        ("10.2 - - sm_90 triad", pass),
        ("10.2 - - sm_90 mma-bf16", fail),
        ("13.0 - - sm_70 triad", fail),
        ("11.8 - - sm_90a native-code", fail),
        ("12.0 - - sm_89 mma-fp8", fail),
        ("12.4 - - sm_89 mma-fp8", pass),
        ("10.0 - - sm_70 shuffle-legacy", pass),
        ("10.1 - - sm_70 shuffle-legacy", fail),
        // Minor version compatibility covers machine code, but not PTX.
        ("12.4 - 535.104.05 sm_80 triad", pass),
        ("12.4 - 535.104.05 sm_80 ptx-jit", fail),
        ("13.0 - 535.104.05 sm_80 cublas-sgemm", fail),
        ("11.8 8.9.6 - sm_35 cudnn-conv", fail),
        ("11.8 8.9.6 - sm_90 cudnn-conv", pass),
        ("12.2 8.9.6 - sm_100 cudnn-conv", fail),
        ("12.4 9.5.1 - sm_100 cudnn-conv", pass),
        ("12.9 9.17.0 - sm_70 cudnn-conv", fail),
        ("12.4 7.6.5 - - cudnn-load", fail),
        ("12.9 9.99.0 - sm_80 cudnn-conv", None),
        ("14.0 - - sm_80 triad", None),
        ("13.0 - - sm_130 triad", None),
        ("12 - - sm_80 triad", None),
    ] {
        assert_eq!(made_up(words).expected, expected, "{words}");
    }
}

#[test]
fn only_a_verdict_of_our_own_can_surprise() {
    assert!(!made_up("13.0 - - sm_80 triad").is_surprise());
    let mut record = made_up("13.0 - - sm_70 triad");
    assert!(record.is_surprise());
    for verdict in [Verdict::Pass(Evidence::Published), Verdict::Skipped] {
        record.outcome_mut().verdict = verdict;
        assert!(!record.is_surprise());
    }
}

#[test]
fn the_frameworks_tables_predict_tested_stacks_and_missing_libraries() {
    let (pass, fail) = (Some(Expected::Pass), Some(Expected::Fail));
    for (framework, words, expected) in [
        ("tensorflow-gpu==2.5.0", "11.2 8.1.0 - - framework-load", pass),
        ("tensorflow-gpu==2.5.0", "11.2 - - - framework-load", fail),
        ("tensorflow-gpu==2.5.0", "11.8 8.9.6 - - framework-load", None),
        ("tensorflow==2.4.1", "11.2 8.1.0 - - framework-load", fail),
        ("tensorflow==2.2.0", "10.2 7.6.5 - - framework-load", fail),
        ("tensorflow==2.5.0", "11.2 8.1.0 - sm_30 framework-matmul", fail),
        ("tensorflow==2.5.0", "11.2 8.1.0 - sm_75 framework-matmul", None),
        ("tensorflow==1.12.0", "9.0 7.0.5 - - framework-load", None),
        ("tensorflow-cpu==2.5.0", "11.2 8.1.0 - - framework-load", None),
        ("torch==1.13.1", "11.7 8.5.0 - sm_89 framework-conv", pass),
        ("torch==1.13.1+cu117", "11.7 8.5.0 - sm_120 framework-conv", fail),
        ("torch==2.7.0", "12.6 9.5.1 - sm_80 framework-conv", None),
        ("torch==9.0.0", "13.0 9.5.1 - - framework-load", None),
    ] {
        let mut record = made_up(words);
        record.framework = Some(framework.into());
        let python = json!([{"name": "python", "version": "3.7.12", "path": "made-up"}]);
        record.outcome_mut().libraries = serde_json::from_value(python).unwrap();
        assert_eq!(cusweep_compat::expected(&record), expected, "{framework} {words}");
        record.stack = "pip:/made-up.whl".into();
        assert_eq!(cusweep_compat::expected(&record), None);
    }
}
