//! The commands that answer with no run.

use std::fs;

use super::{DATA, pin, transcript, transcripts};
use crate::common::packages::{CUBLAS_13, CUDNN_9, package};
use crate::diagnosis::causes::pinned_cases;

/// The JSON has the same content as the text, so a sample pins its form.
const JSON_EVERY: usize = 12;

#[test]
fn the_built_in_tables() {
    pin("list", &transcripts(DATA, &["list cases", "list targets", "list presets", "list causes"]));
}

#[test]
fn explain() {
    let folder = tempfile::tempdir().unwrap();
    let (mut text, mut json) = (String::new(), String::new());
    for (at, (_, log)) in pinned_cases().enumerate() {
        fs::write(folder.path().join("log"), log).unwrap();
        text += &transcript(&folder, "explain log");
        json.extend((at % JSON_EVERY == 0).then(|| transcript(&folder, "explain log --json")));
    }
    pin("explain", &text);
    pin("explain-json", &json);
}

#[test]
fn advise() {
    let questions = [
        "--gpu 755M",
        "--gpu K80 --framework torch",
        "--gpu P100 --framework tensorflow==2.2.0",
        "--gpu V100 --cuda 12.9",
        "--gpu V100 --cuda 13.0",
        "--gpu rtx2070 --framework torch --python 3.10",
        "--gpu rtx3090 --framework tensorflow-gpu==1.15.0",
        "--gpu A100 --driver 450.51.06 --cuda 11.8",
        "--gpu H100 --driver 535.104.05",
        "--gpu rtx5090 --framework torch==2.5.1",
        "--driver 390.157",
        "--driver 535.104.05 --framework torch",
        "--driver 30.0.15.1252 --framework tensorflow",
        "--os windows --cuda 11.2 --framework tensorflow-gpu==2.4.0",
        "--os macos --framework torch",
        "--framework tensorflow-gpu==1.12.0 --cuda 10.0",
        "--framework tensorflow==2.5.0 --python 3.12",
        "--gpu nothing-like-it",
    ];
    let asked = |flag: &str, every| {
        String::from_iter(
            questions.iter().step_by(every).map(|it| transcript(DATA, &format!("advise {it}{flag}"))),
        )
    };
    pin("advise", &asked("", 1));
    pin("advise-json", &asked(" --json", 5));
}

#[test(needs = [WHEELS])]
fn inspect() {
    let cublas =
        transcripts(package(CUBLAS_13), &["inspect nvidia --require sm_70,sm_90", "inspect nvidia --json"]);
    pin("inspect", &(cublas + &transcript(package(CUDNN_9), "inspect nvidia")));
}
