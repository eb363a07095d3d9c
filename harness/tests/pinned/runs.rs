//! The commands that plan, make and read runs.

use std::fs;

use serde_json::Value;

use super::{DATA, pin, transcript, transcripts};
use crate::common::{Ended, Sweep, cusweep};

#[test]
fn a_stored_run() {
    let folder = format!("{DATA}/format-1");
    for format in ["csv", "junit", "markdown"] {
        pin(&format!("report-{format}"), &transcript(&folder, &format!("report run --format {format}")));
    }
    // One line for each record, so that a diff shows which one changed.
    let json = Ended::of(cusweep().args(["report", "run", "--format", "json"]).current_dir(&folder)).exits(0);
    let json: Value = serde_json::from_str(&json.stdout).unwrap();
    let lines = json.as_object().unwrap().iter().flat_map(|(key, value)| {
        let items = value.as_array().map_or(vec![value], |items| items.iter().collect());
        items.into_iter().map(move |item| format!("{key}: {item}\n"))
    });
    pin("report-json", &String::from_iter(lines));
    let compared = [
        "compare run run",
        "compare run --base cuda=10.2 --new cuda=13.0",
        "compare run --base arch=50 --new arch=80 --format markdown",
    ];
    pin("compare", &transcripts(&folder, &compared));
    pin(
        "dockerfile",
        &transcripts(
            &folder,
            &["dockerfile run conda:cuda-10.2", "dockerfile run wheel:cuda-13.0.88+cudnn-9.19"],
        ),
    );
}

#[test]
fn plans() {
    let folder = format!("{DATA}/format-1");
    pin(
        "dry-run",
        &transcripts(
            &folder,
            &[
                "sweep --dry-run",
                "sweep matrix.toml --dry-run",
                "sweep --preset standard --shard 2/3 --dry-run",
            ],
        ),
    );
    for format in ["github", "gitlab"] {
        pin(&format!("plan-{format}"), &transcript(&folder, &format!("plan matrix.toml --format {format}")));
    }
}

#[test(needs = [WHEELS])]
fn a_real_sweep() {
    let sweep = Sweep::new();
    let matrix = "arch = [35, 70, 80, 120]\n\
        cases = ['native-code', 'triad', 'mma-bf16', 'shuffle-legacy', 'cublas-*', '!cublas-gemm-fp16', 'cudnn-load', 'cudnn-conv']\n\
        [[stack]]\ncuda = ['11.8.89', '12.4.127']\ncases = ['!cublas-*', '!cudnn-*']\n\
        [[stack]]\ncuda = '13.0.88'\ncudnn = '9.19.1.2'\n";
    fs::write(sweep.path("matrix.toml"), matrix).unwrap();
    let summary = sweep.run("matrix.toml --device none --engine process").exits(0).stdout;
    pin("sweep-summary", &summary.replace(sweep.out.to_str().unwrap(), "OUT"));
    let mut records = Vec::from_iter(sweep.records().into_iter().map(|mut record| {
        (record.host, record.run, record.time, record.log) = Default::default();
        for library in &mut record.outcome_mut().libraries {
            library.path = library.path.rsplit('/').next().unwrap().to_owned();
        }
        record.outcome_mut().libraries.sort_by(|a, b| a.path.cmp(&b.path));
        serde_json::to_string(&record).unwrap() + "\n"
    }));
    records.sort();
    pin("sweep-records", &records.concat());
}
