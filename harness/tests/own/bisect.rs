//! `cusweep bisect`, and ranges, on real releases.

use std::process::Command;

use serde_json::{Value, json};

use super::{KERNEL, run_in, with_files};
use crate::common::{Ended, Sweep, assert_holds};

const CLOCK: &str = "int main() {\n  cudaDeviceProp card{};\n  return card.clockRate;\n}\n";
const FUNCTOR: &str = "#include <cub/thread/thread_operators.cuh>\n\
    __global__ void larger(int* x) { x[0] = cub::Max()(x[1], x[2]); }\n";

fn bisect(sweep: &Sweep, args: &str, code: i32) -> Value {
    let ended = run_in(sweep, &format!("bisect {args} --device none --out out --json")).exits(code);
    serde_json::from_str(&ended.stdout).unwrap()
}

fn edges(answer: &Value) -> Vec<String> {
    let line = |it: &Value| ["case", "from", "to"].map(|key| it[key].as_str().unwrap()).join(" ");
    answer["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test(needs = [WHEELS, CONDA])]
fn it_names_the_release_that_broke_a_build_and_a_command_that_shows_it() {
    let sweep = with_files(&[("clock.cu", CLOCK), ("functor.cu", FUNCTOR)]);
    let answer = bisect(&sweep, "--source clock.cu --source functor.cu --cuda 12.9.86..13.0", 1);
    assert_eq!(edges(&answer), ["clock 12.9.86 13.0.48", "functor 12.9.86 13.0.48"]);
    let change = &answer["changes"][0];
    assert_eq!(
        (&change["after"], &change["location"]),
        (&json!("fail"), &json!({"file": "clock.cu", "line": 3}))
    );
    assert_holds(change["message"].as_str().unwrap(), &["clockRate"]);

    let command = change["reproduce"].as_str().unwrap().replacen("cusweep", env!("CARGO_BIN_EXE_cusweep"), 1);
    let shown = Ended::of(Command::new("sh").args(["-c", &command]).current_dir(&sweep.folder)).stdout;
    assert_holds(&shown, &["12.9.86", "13.0.48", "compile-error"]);
}

#[test(needs = [WHEELS, CONDA])]
fn it_finds_both_edges_of_good_bad_good_and_never_blames_what_it_could_not_fetch() {
    let sweep = with_files(&[("k.cu", &format!("#if __GNUC__ == 13\n#error unlucky\n#endif\n{KERNEL}"))]);
    let args = "--source k.cu --cuda 13.0.88 --host-compiler gcc-12.4.0,gcc-13.4.0,gcc-13.99,gcc-14.4.0 --arch sm_80";
    let answer = bisect(&sweep, args, 1);
    assert_eq!(edges(&answer), ["k gcc-12.4.0 gcc-13.4.0", "k gcc-13.4.0 gcc-14.4.0"]);
    assert_eq!(answer["changes"][1]["untried_between"], json!(["gcc-13.99"]));
    assert_eq!((&answer["untried"][0]["release"], &answer["complete"]), (&json!("gcc-13.99"), &json!(false)));
    run_in(&sweep, &format!("bisect {args} --device none --out out"))
        .exits(1)
        .says("3 records kept, 1 to go");

    let sweep = with_files(&[("k.cu", KERNEL)]);
    let args = "--source k.cu --cuda 13.0.88 --arch sm_80 --fresh --host-compiler gcc-13,gcc-14";
    assert_eq!(bisect(&sweep, args, 0)["complete"], true);
    assert_eq!(edges(&bisect(&sweep, &format!("{args},gcc-99"), 3)), [""; 0]);
}

#[test(needs = [WHEELS, CONDA, LARGE])]
fn by_code_it_shows_where_byte_masks_were_lost_and_where_they_came_back() {
    let source = include_str!("../../../kernels/cuda/byte_bits.cu");
    let sweep = with_files(&[("k.cu", source)]);
    let answer = bisect(&sweep, "--source k.cu --cuda 13.1.115..13.2 --arch sm_120 --by code", 1);
    assert_eq!(edges(&answer), ["k 13.1.115 13.2.51", "k 13.2.78 13.2.86"]);
    for (at, sign) in [(0, '-'), (1, '+')] {
        let diff = answer["changes"][at]["diff"].as_str().unwrap();
        assert!(diff.lines().any(|line| line.trim().starts_with(sign) && line.ends_with(", 255;")), "{diff}");
    }
}

#[test]
fn a_question_that_has_no_range_is_refused() {
    let sweep = with_files(&[("k.cu", KERNEL)]);
    for (args, said) in [
        ("--source k.cu", "no range"),
        ("--cuda 12.4", "no range"),
        ("--cuda 13.0..12.0", "12.0..13.0"),
        ("--cuda 12.0,12.4 --shard 1/2", "for `sweep` alone"),
        ("--cuda 12.0,12.4 --by size", "verdict, code, speed"),
    ] {
        run_in(&sweep, &format!("bisect {args} --offline")).exits(2).says(said);
    }
}

#[test]
fn a_named_card_is_the_only_target() {
    let sweep = with_files(&[("k.cu", KERNEL)]);
    let plan =
        run_in(&sweep, "bisect --source k.cu --cuda 12.8..12.9 --gpu B200 --offline --dry-run").exits(0);
    assert!(plan.stdout.contains("sm_100") && !plan.stdout.contains("sm_50"), "{plan:?}");
}
