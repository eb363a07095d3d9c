//! What the compiler made, and what `compare` and the report say of it.

use std::fs;

use serde_json::Value;

use super::{NVCC, only, run_in, with_files};
use crate::common::{Sweep, assert_holds};

fn kernels(mask: u32, held: u32) -> String {
    format!(
        "namespace {{ __global__ void steady(int* x) {{ *x += 1; }} }}\nvoid call() {{ steady<<<1, 1>>>(0); }}\n\
         __global__ void masked(int* x) {{ *x &= {mask}; }}\n\
         __global__ void __launch_bounds__(1024, 2) greedy(volatile int* x) {{\n  int held[{held}];\n\
         #pragma unroll\n  for (int i = 0; i < {held}; i++) held[i] = x[i];\n\
         #pragma unroll\n  for (int i = 0; i < {held}; i++) x[i] = held[{held} - 1 - i];\n}}\n"
    )
}

fn build(sweep: &Sweep, run: &str, source: &str) {
    fs::write(sweep.path("k.cu"), source).unwrap();
    run_in(sweep, &format!("sweep --source k.cu {NVCC} --arch sm_80 --out {run}"));
}

#[test(needs = [WHEELS, CONDA])]
fn compare_names_the_changed_kernel_and_a_gate_can_refuse_spills() {
    let sweep = Sweep::new();
    build(&sweep, "old", &kernels(0x7f, 4));
    build(&sweep, "moved", &format!("\n// Only the lines differ.\n{}", kernels(0x7f, 4)));
    build(&sweep, "masked", &kernels(0x3f, 4));
    build(&sweep, "spills", &kernels(0x7f, 64));
    build(&sweep, "broken", &format!("\n{}", kernels(0x7f, 4).replace("*x &=", "*y &=")));
    let compare = |args: &str, code| run_in(&sweep, &format!("compare old {args}")).exits(code).stdout;

    assert!(!compare("moved", 0).contains("masked"));
    let changed = compare("masked --fail-on spills", 0);
    assert_holds(&changed, &["masked(int*)", "- and.b32 %r2, %r1, 127;", "+ and.b32 %r2, %r1, 63;"]);
    assert!(!changed.contains("steady") && !changed.contains("greedy"), "{changed}");
    assert_holds(&compare("masked --format html", 0), &["masked(int*)", "<ins>+ and.b32 %r2, %r1, 63;"]);

    assert_holds(&compare("spills", 0), &["greedy", "spill"]);
    assert_holds(&compare("spills --fail-on spills --format github", 1), &["::error ", "greedy"]);
    assert_holds(&compare("broken --format github", 1), &["::error file=k.cu,line=4,"]);
    let entries: Value = serde_json::from_str(&compare("broken --format gitlab", 1)).unwrap();
    assert_eq!(entries[0]["location"], serde_json::json!({ "path": "k.cu", "lines": { "begin": 4 } }));
}

#[test(needs = [WHEELS, CONDA])]
fn the_report_shows_which_kernels_differ_between_toolkits() {
    let source = "__global__ void versioned(int* x) { *x = 70000 + __CUDACC_VER_MAJOR__; }\n";
    let sweep = with_files(&[("k.cu", source)]);
    sweep
        .run("--source k.cu --cuda 12.4.131,13.0.88 --host-compiler gcc-13 --arch sm_80 --device none")
        .exits(0);
    let [old, new] =
        ["12.4", "13.0"].map(|cuda| only(&sweep.records(), "k", cuda).outcome.code.clone().unwrap());
    assert!(old.ptx_hash != new.ptx_hash && old.code_hash != new.code_hash);
    let report = fs::read_to_string(sweep.out.join("report.html")).unwrap();
    assert_holds(&report, &["versioned(int*)", "<del>- mov.u32 %r1, 70012;", "<ins>+ mov.u32 %r1, 70013;"]);
}

#[test(needs = [WHEELS, CONDA])]
fn kernels_of_one_symbol_in_two_files_are_both_recorded() {
    let matrix = "cases = '@own'\n[[build]]\nname = 'both'\nsources = ['a.cu', 'b.cu']\nartifacts = '*.o'\n\
        command = 'nvcc -arch=sm_$CUDAARCHS -c a.cu b.cu'\n";
    let sweep = with_files(&[("matrix.toml", matrix), ("a.cu", &kernels(1, 64)), ("b.cu", &kernels(1, 4))]);
    sweep.run(&format!("matrix.toml {NVCC} --arch sm_80")).exits(0);
    let kernels = only(&sweep.records(), "both", "").outcome.code.clone().unwrap().kernels;
    let spills = kernels.iter().filter(|it| it.name.starts_with("greedy")).map(|it| it.spill_bytes > Some(0));
    assert_eq!((Vec::from_iter(spills), kernels.len()), (vec![true, false], 4), "{kernels:?}");
}
