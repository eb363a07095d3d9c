//! The host compiler as an axis.

use std::fs;

use super::{KERNEL, message, only, run_in, with_files};
use crate::common::{assert_holds, verdict};

const REFUSED: &str = "fail assembled host-compiler-unsupported";
const BUILT: &str = "pass assembled native";

#[test(needs = [WHEELS, CONDA])]
fn it_is_planned_required_compared_and_reported() {
    let matrix = "arch = 'sm_80'\ncases = '@own'\n\
        [[stack]]\ncuda = ['12.4.131', '13.0.88']\nhost_compiler = 'gcc-13..14'\n\
        [[kernel]]\nname = 'k'\nsource = 'k.cu'\ncompiler = 'nvcc'\n\
        [[require]]\nhost_compiler = 'gcc-13'\n[[require]]\nhost_compiler = 'gcc-14'\n";
    let sweep = with_files(&[("matrix.toml", matrix), ("k.cu", KERNEL)]);
    let said = sweep.run("matrix.toml --device none").exits(1).stdout;
    assert!(said.contains("host_compiler=gcc-14") && !said.contains("host_compiler=gcc-13"), "{said}");
    let verdicts = ["12.4 gcc-13", "12.4 gcc-14", "13.0 gcc-13", "13.0 gcc-14"]
        .map(|cell| verdict(&only(&sweep.records(), "k", cell)));
    assert_eq!(verdicts, [BUILT, REFUSED, BUILT, BUILT]);
    let read = |name| fs::read_to_string(sweep.out.join(name)).unwrap();
    assert_holds(&read("report.html"), &["Compilers", "gcc-14"]);
    assert_holds(&read("results.csv"), &[",host_compiler", ",gcc-14"]);

    let compare = |old, new| {
        run_in(&sweep, &format!("compare out --base host_compiler={old} --new host_compiler={new}"))
    };
    assert_holds(&compare("gcc-13", "gcc-14").exits(1).stdout, &["host-compiler-unsupported"]);
    compare("gcc-14", "gcc-13").exits(0);
}

#[test(needs = [WHEELS, CONDA])]
fn a_refusal_is_found_by_trying_so_a_flag_can_lift_it() {
    let sweep = with_files(&[("k.cu", KERNEL)]);
    let flags = "--source k.cu --cuda 12.0.76 --host-compiler gcc-13 --arch sm_80 --device none --fresh";
    sweep.run(flags);
    assert_holds(&message(&only(&sweep.records(), "k", "")), &["unsupported GNU version"]);
    sweep.run(&format!("{flags} --nvcc-flags=-allow-unsupported-compiler"));
    assert!(!message(&only(&sweep.records(), "k", "")).contains("unsupported GNU version"));
    assert!(verdict(&only(&sweep.records(), "k", "")).contains("assembled"));
}

/// What each nvcc did when it was called by hand with conda-forge's compilers.
#[test(needs = [WHEELS, CONDA, LARGE])]
fn each_toolkit_takes_the_compilers_that_it_takes_by_hand() {
    let compilers = ["gcc-11", "gcc-12", "gcc-13", "gcc-14", "gcc-15", "clang-16", "clang-18", "clang-21"];
    let by_hand = [("12.0.76", "yynnnnnn"), ("12.4.131", "yyynnnnn"), ("13.0.88", "yyyyyyyn")];
    let sweep = with_files(&[("k.cu", &format!("#include <vector>\n{KERNEL}"))]);
    let (cudas, named) = (by_hand.map(|row| row.0).join(","), compilers.join(","));
    sweep.run(&format!("--source k.cu --cuda {cudas} --host-compiler {named} --arch sm_80 --device none"));
    for (cuda, builds) in by_hand {
        for (compiler, builds) in compilers.iter().zip(builds.chars()) {
            let record = only(&sweep.records(), "k", &format!("{cuda} {compiler}"));
            let expected = if builds == 'y' { BUILT } else { REFUSED };
            assert_eq!(verdict(&record), expected, "{cuda} {compiler}: {}", message(&record));
        }
    }
}
