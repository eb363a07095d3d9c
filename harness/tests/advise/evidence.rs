//! Evidence that the user brings: a wheel, and run folders. Both are made up here.

use std::{fs, path::Path};

use cusweep_matrix::{Host, Manifest, Plan};
use serde_json::json;

use super::{holds, json};
use crate::common::{compile_library, files::zipped};

#[test]
fn a_wheel_is_judged_by_what_it_holds() {
    let temp = tempfile::tempdir().unwrap();
    let library = temp.path().join("made-up.so");
    // One fat binary with one piece of machine code, for sm_30.
    compile_library(
        "const unsigned code[] = {0xBA55ED50,0x100001,64,0, 2,64,0,0,0,0,0,30,0,0,0,0,0,0,0,0};",
        &library,
    );
    let path = temp.path().join("tensorflow-2.2.0-cp37-cp37m-linux_x86_64.whl");
    let header = b"#define TF_CUDA_VERSION \"10.0\"\n#define TF_CUDNN_VERSION \"7\"\n";
    let code = fs::read(library).unwrap();
    fs::write(&path, zipped(&[("tensorflow/a.so", &code), ("tensorflow/cuda/cuda_config.h", header)]))
        .unwrap();

    let wheel = format!("--framework {}", path.display());
    assert_eq!(json("--gpu 755M --framework tensorflow==2.2.0")["cause"], "arch-too-old");
    holds(&format!("--gpu 755M {wheel}"), &["It works, with CUDA 10.0 and cuDNN 7.6.", "python=3.7"]);
    let other_gpu = json(&format!("--gpu P100 {wheel}"));
    assert_eq!(
        [&other_gpu["cause"], &other_gpu["stacks"][0]["framework"]],
        ["arch-too-new", "tensorflow==2.2.0"]
    );
    assert_eq!(json(&format!("--python 3.8 {wheel}"))["cause"], "python-abi-mismatch");
}

/// A run with one `framework-conv` record, from `framework cuda cudnn arch status evidence`.
fn made_up_run(folder: &Path, words: &str) -> String {
    let words: Vec<_> = words.split(' ').collect();
    let host = Host { label: "made-up".into(), system: "made-up".into(), hardware: Default::default() };
    let manifest = Manifest::begin("2000-01-01T00:00:00Z".into(), host, Plan::of(Vec::new(), Vec::new()));
    let record = json!({
        "stack": "made-up", "host": "made-up\u{1b}[2J", "run": "", "time": "", "stage": "check", "case": "framework-conv",
        "framework": words[0], "cuda": words[1], "cudnn": words[2], "arch": words[3], "status": words[4],
        "evidence": words[5], "cause": (words[4] == "fail").then_some("wrong-result"),
    });
    fs::write(folder.join("run.json"), serde_json::to_vec(&manifest).unwrap()).unwrap();
    fs::write(folder.join("records.jsonl"), format!("{record}\n")).unwrap();
    format!("--run {}", folder.display())
}

#[test]
fn only_work_that_ran_overturns_a_refusal() {
    let temp = tempfile::tempdir().unwrap();
    let verdict = |question: &str, record: &str| {
        json(&format!("{question} {}", made_up_run(temp.path(), record)))["verdict"].clone()
    };
    let refused = "--gpu A100 --framework tensorflow==2.2.0";
    assert_eq!(verdict(refused, "tensorflow==2.2.0 10.1 7.6.5 sm_80 pass ran"), "works");
    assert_eq!(verdict(refused, "tensorflow==2.2.0 10.1 7.6.5 sm_80 pass inspected"), "cannot-work");
    assert_eq!(verdict(refused, "tensorflow==2.2.0 10.1 7.6.5 sm_75 pass ran"), "cannot-work");

    let fine = "--gpu T4 --framework tensorflow==2.2.0";
    assert_eq!(verdict(fine, "tensorflow==2.2.0 10.2 7.6.5 sm_75 fail ran"), "works");
    let failed = made_up_run(temp.path(), "tensorflow-gpu==2.2.0 10.1 7.6.5 sm_75 fail ran");
    assert_eq!(json(&format!("{fine} {failed}"))["cause"], "wrong-result");
    assert!(!super::advise(&format!("{fine} {failed}")).stdout.contains('\u{1b}'));

    assert_eq!(
        verdict("--gpu T4 --framework torch==99.0.0", "torch==99.0.0 13.0 9.1.0 sm_75 pass ran"),
        "works"
    );
}

#[test]
fn neither_a_copy_by_the_driver_nor_another_cases_pass_hides_a_failure() {
    let temp = tempfile::tempdir().unwrap();
    let verdict = |cuda: &str, cases: &[(&str, &str)]| {
        let mut records = String::new();
        for (case, status) in cases {
            made_up_run(temp.path(), &format!("made-up {cuda} 9 sm_70 {status} ran"));
            let mut record: serde_json::Value =
                serde_json::from_slice(&fs::read(temp.path().join("records.jsonl")).unwrap()).unwrap();
            (record["case"], record["framework"], record["cudnn"]) = (json!(case), json!(null), json!(null));
            records += &format!("{record}\n");
        }
        fs::write(temp.path().join("records.jsonl"), records).unwrap();
        json(&format!("--gpu V100 --cuda {cuda} --run {}", temp.path().display()))["verdict"].clone()
    };
    assert_eq!(verdict("13.0", &[("triad", "pass")]), "works");
    assert_eq!(verdict("13.0", &[("host-to-device", "pass")]), "cannot-work");
    assert_eq!(verdict("12.4", &[("copy", "pass"), ("triad", "fail")]), "cannot-work");
}
