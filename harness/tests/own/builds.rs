//! `[[build]]`: the project's own build, and what it made.

use std::fs;

use super::{KERNEL, NVCC, location, message, only, with_files};
use crate::common::{assert_holds, verdict};

fn build(name: &str, command: &str, more: &str) -> String {
    format!("[[build]]\nname = '{name}'\ncommand = {command:?}\nartifacts = 'k.o'\nsources = 'p'\n{more}\n")
}

const BY_TARGET: &str = "$CUDACXX -arch=sm_$CUDAARCHS -c p/k.cu";

#[test(needs = [WHEELS, CONDA], each = PROCESS_AND_DOCKER)]
fn a_build_passes_only_for_the_target_that_it_made_code_for(engine: &str) {
    let matrix = [
        build("made", "make -f p/Makefile && rm p/k.cu", ""),
        build("fixed", "nvcc -arch=sm_80 -c p/k.cu", ""),
        build("unnamed", &format!("{BY_TARGET} -o other.o"), ""),
        build("stale", &format!("{BY_TARGET} -o other.o"), "").replace("'k.o'", "'p/old.o'"),
        build("hosted", "nvcc -c p/host.cu -o k.o", ""),
        build("late", "nvcc -arch=sm_$CUDAARCHS -dlto -shared -Xcompiler -fPIC p/k.cu -o k.o", ""),
        build("without", "echo >k.o", ""),
        build("broken", "cd p && nvcc -c broken.cu", ""),
    ];
    let sweep = with_files(&[
        ("matrix.toml", &format!("cases = '@own'\n{}", matrix.concat())),
        ("p/Makefile", "k.o: p/k.cu\n\t$(CUDACXX) -ccbin $(CUDAHOSTCXX) -arch=sm_$(CUDAARCHS) -c $<\n"),
        ("p/k.cu", KERNEL),
        ("p/old.o", "left over"),
        ("p/host.cu", "int f() { return 1; }\n"),
        ("p/broken.cu", "\nint f() { return nothing; }\n"),
    ]);
    sweep.run(&format!("matrix.toml {NVCC} --arch sm_80,sm_90 --engine {engine}"));
    let records = sweep.records();
    for (case, arch, expected, said) in [
        ("made", "sm_80", "pass assembled native", ""),
        ("made", "sm_90", "pass assembled native", ""),
        ("fixed", "sm_80", "pass assembled native", ""),
        ("fixed", "sm_90", "fail inspected arch-too-new", "ignored the target"),
        ("unnamed", "sm_80", "fail inspected compile-error", "made no k.o"),
        ("stale", "sm_80", "fail inspected compile-error", "made no p/old.o"),
        ("hosted", "sm_80", "fail inspected cpu-fallback", "no device code"),
        ("without", "sm_80", "error stack-unavailable", "not with this stack"),
        ("broken", "sm_80", "fail assembled compile-error", "\"nothing\" is undefined"),
    ] {
        let record = only(&records, case, arch);
        assert_eq!(verdict(&record), expected, "{case} {arch}: {}", message(&record));
        assert_holds(&message(&record), &[said]);
    }
    let late = only(&records, "late", "sm_80");
    assert!(verdict(&late).starts_with("pass"), "{}", message(&late));
    assert_eq!(location(&only(&records, "broken", "sm_80")), "p/broken.cu:2");
    assert!(only(&records, "made", "sm_90").outcome.code.clone().unwrap().kernels[0].registers > Some(0));
    assert_eq!(fs::read_dir(sweep.path("p")).unwrap().count(), 5);
    assert!(!sweep.path("k.o").exists());
}

#[test(needs = [WHEELS, CONDA], each = PROCESS_AND_DOCKER)]
fn a_build_that_hangs_fills_or_floods_costs_one_cell(engine: &str) {
    let first =
        |name, harm: &str, more| build(name, &format!("[ $CUDAARCHS = 90 ] || {harm}\n{BY_TARGET}"), more);
    let matrix = [
        first("hangs", "{ sleep 1000 & sleep 1000; }", "timeout = 30"),
        // It has no blocks, so the test needs no room.
        first("fills", "{ truncate -s 100G $TMPDIR/big; sleep 1000; }", ""),
        first("floods", "{ yes 'a line of a flood' | head -c 100000000; exit 1; }", ""),
    ];
    let sweep =
        with_files(&[("matrix.toml", &format!("cases = '@own'\n{}", matrix.concat())), ("p/k.cu", KERNEL)]);
    sweep.run(&format!("matrix.toml {NVCC} --arch sm_80,sm_90 --engine {engine}"));
    for (case, expected, said) in [
        ("hangs", "fail assembled timeout", "still running"),
        ("fills", "error engine-failed", "its share of the disk"),
        ("floods", "fail assembled compile-error", "a line of a flood"),
    ] {
        let record = only(&sweep.records(), case, "sm_80");
        assert_eq!(verdict(&record), expected, "{}", message(&record));
        assert_holds(&message(&record), &[said]);
        assert!(
            record.log.clone().is_none_or(|log| fs::metadata(sweep.out.join(log)).unwrap().len() < 1 << 20)
        );
        assert_eq!(verdict(&only(&sweep.records(), case, "sm_90")), "pass assembled native");
    }
}

const SETUP: &str = r#"
import os, subprocess
from setuptools import setup
arch = os.environ["TORCH_CUDA_ARCH_LIST"].replace(".", "")
nvcc = os.path.join(os.environ["CUDA_HOME"], "bin", "nvcc")
subprocess.check_call([nvcc, f"-arch=sm_{arch}", "-shared", "-Xcompiler=-fPIC", "k.cu", "-o", "mine/k.so"])
setup(name="mine", version="1", packages=["mine"], package_data={"mine": ["*.so"]})
"#;

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn a_wheel_is_built_by_pip_and_inspected() {
    let matrix = "cases = '@own'\n[[build]]\nname = 'mine'\ncommand = 'pip wheel . -w dist'\n\
        artifacts = 'dist/*.whl'\nwheels = 'setuptools'\n";
    let sweep = with_files(&[
        ("p/matrix.toml", matrix),
        ("p/setup.py", SETUP),
        ("p/k.cu", KERNEL),
        ("p/mine/__init__.py", ""),
    ]);
    sweep.run(&format!("p/matrix.toml {NVCC} --arch sm_86 --engine docker"));
    let record = only(&sweep.records(), "mine", "");
    assert_eq!(verdict(&record), "pass assembled native", "{}", message(&record));
    assert!(record.outcome.code.clone().unwrap().kernels[0].name.starts_with("twice"));
}
