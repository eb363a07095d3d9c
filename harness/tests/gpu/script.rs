//! The script that checks the suite on a GPU machine.

use std::process::Command;

use crate::common::Ended;
use crate::common::packages::NVRTC_13;
use crate::common::scenario::{DRIVER_580, Scenario, has_stand_in};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts");

#[test]
fn it_sweeps_twice_and_does_not_pass_what_it_could_not_measure() {
    if !has_stand_in() {
        return;
    }
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]);
    let mut command = Command::new("python3");
    // `-S` hides any PyTorch that this machine has.
    command
        .args(["-S", &format!("{SCRIPTS}/gpu_check.py"), env!("CARGO_BIN_EXE_cusweep")])
        .args(&scenario.stack);
    command
        .args(["--case", "triad", "--out"])
        .arg(&scenario.sweep.out)
        .env("LD_LIBRARY_PATH", scenario.sweep.path("driver"));
    let table = Ended::of(&mut command).exits(1).says("PyTorch was not measured").stdout;
    let row = |start| table.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{table}"));
    assert!(row("GPU:").contains("Stand-in"));
    assert!(row("defects and errors").ends_with(" met"));
    assert!(row("triad, speed over PyTorch's").ends_with("NOT MEASURED"));
    assert!(!row("triad, second run over first").ends_with("NOT MEASURED"));
}

#[test]
fn its_ratios_point_the_right_way() {
    let program = r#"
import gpu_check
def made_up(seconds):
    measurement = {"throughput": 900 / seconds, "timing": {"median_s": seconds}, "peak": {"value": 1000, "kind": "made-up"}}
    return {"triad": {"status": "pass", "cause": None, "gpu": {"name": "Made-up H100"}, "measurement": measurement}}
for row in gpu_check.ratios(made_up(1), made_up(1.25), {"triad": 0.5}):
    print(row.value, row.verdict())
"#;
    let printed =
        Ended::of(Command::new("python3").args(["-B", "-c", program]).current_dir(SCRIPTS)).exits(0).stdout;
    assert_eq!(printed, "0 met\n0.5 MISSED\n0.9 met\n0.8 MISSED\n");
}
