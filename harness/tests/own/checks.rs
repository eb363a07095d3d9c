//! `[[check]]`, and `[[require]]` on a machine with no GPU.

use std::{fs, process::Command};

use super::{message, only, with_files};
use crate::common::{Ended, cusweep, succeeds, verdict};

const STACK: &str = "cases = 'my-*'\n[[stack]]\ncuda = '13.0'\n";

fn check(name: &str, script: &str, more: &str) -> String {
    format!("[[check]]\nname = 'my-{name}'\ncommand = ['sh', '-c', '''{script}''']\n{more}\n")
}

#[test(needs = [WHEELS, DOCKER])]
fn both_engines_judge_a_command_by_how_it_ends() {
    let sees = r#"test "$WORD $CUSWEEP_CUDA" = "a b 13.0" && test -e "${LD_LIBRARY_PATH%%:*}/libcublas.so.13" \
        && cat data/in > "$CUSWEEP_SCRATCH/copy" && cp "$CUSWEEP_SCRATCH/copy" results/ && echo CUSWEEP_THROUGHPUT 12.5 made-up/s"#;
    let matrix = [
        STACK.to_owned(),
        check("sees", sees, "mounts = ['data', 'results:rw']\nenv = { WORD = 'a b' }"),
        check(
            "lacks",
            "echo ImportError: libcublas.so.9.0: cannot open shared object file: No such file or directory; exit 1",
            "",
        ),
        check("fails", "echo CUSWEEP_THROUGHPUT 1 GB/s; echo last words; exit 7", ""),
        check("dies", "kill -SEGV $$", ""),
        check("hangs", "sleep 1000 & sleep 1000", "timeout = 1"),
        check("leaves", "sleep 1000 &", ""),
        check("gpu", "true", "needs_gpu = true"),
        "[[check]]\nname = 'my-absent'\ncommand = 'no-such-program'\n".into(),
    ];
    for engine in ["docker", "process"] {
        let sweep = with_files(&[
            ("m/matrix.toml", &matrix.concat()),
            ("m/data/in", "read"),
            ("m/results/.keep", ""),
        ]);
        sweep.run(&format!("m/matrix.toml --engine {engine} --device none")).exits(1);
        let records = sweep.records();
        for (case, expected, said) in [
            ("my-sees", "pass command", ""),
            ("my-lacks", "fail command missing-library", "libcublas.so.9.0"),
            ("my-fails", "fail command unknown", "status 7"),
            ("my-dies", "fail command crash", "signal 11"),
            ("my-hangs", "fail command timeout", "1s"),
            ("my-leaves", "pass command", ""),
            ("my-gpu", "skipped", "needs a GPU"),
            ("my-absent", "error stack-unavailable", "no-such-program"),
        ] {
            let record = only(&records, case, "");
            assert_eq!(verdict(&record), expected, "{engine}: {record:?}");
            assert!(message(&record).contains(said), "{engine}: {record:?}");
            assert_eq!(record.outcome.measurement.is_some(), case == "my-sees");
        }
        assert_eq!(fs::read_to_string(sweep.path("m/results/copy")).unwrap(), "read");
        assert!(fs::read_to_string(sweep.out.join("results.csv")).unwrap().contains("12.5,made-up/s"));
        let log = only(&records, "my-fails", "").log.clone().unwrap();
        assert!(fs::read_to_string(sweep.out.join(log)).unwrap().contains("last words"));
    }
}

#[test(needs = [WHEELS, DOCKER])]
fn a_container_keeps_mounts_read_only_and_a_named_image_brings_its_tools() {
    let image = format!("cusweep-test-tools:{}", std::process::id());
    let matrix = [
        STACK.to_owned(),
        check("writes", "echo spoilt > data/in", "mounts = 'data'"),
        format!(
            "[[check]]\nname = 'my-tool'\ncommand = ['own-tool', '-c', 'test -e ${{LD_LIBRARY_PATH%%:*}}/libnvrtc.so']\nimage = '{image}'\n"
        ),
    ];
    let sweep = with_files(&[("matrix.toml", &matrix.concat()), ("data/in", "whole")]);
    let mut archive = tar::Builder::new(fs::File::create(sweep.path("image.tar")).unwrap());
    archive.append_path_with_name("/bin/sh", "opt/tools/own-tool").unwrap();
    let needs = Ended::of(Command::new("ldd").arg("/bin/sh")).exits(0).stdout;
    for library in needs.split_whitespace().filter(|word| word.starts_with('/')) {
        archive.append_path_with_name(library, &library[1..]).unwrap();
    }
    archive.finish().unwrap();
    let mut import = Command::new("docker");
    Ended::of(import.args(["import", "-c", "ENV PATH=/opt/tools"]).arg(sweep.path("image.tar")).arg(&image))
        .exits(0);
    let ended = sweep.run("matrix.toml --engine docker --device none");
    succeeds(&format!("docker rmi {image}"));
    ended.exits(1);
    let tool = only(&sweep.records(), "my-tool", "");
    assert_eq!(verdict(&tool), "pass command", "{tool:?}");
    assert!(message(&only(&sweep.records(), "my-writes", "")).contains("Read-only"));
    assert_eq!(fs::read_to_string(sweep.path("data/in")).unwrap(), "whole");
}

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn a_stack_with_no_framework_gets_a_python_for_a_checks_wheels() {
    let script = "import ctypes, six; ctypes.CDLL('libcublas.so.13'); ctypes.CDLL('libcudart.so.13')";
    let matrix =
        format!("{STACK}[[check]]\nname = 'my-py'\ncommand = ['python', '-c', {script:?}]\nwheels = 'six'\n");
    let sweep = with_files(&[("matrix.toml", &matrix)]);
    sweep.run("matrix.toml --engine docker --device none").exits(0);
    assert_eq!(verdict(&only(&sweep.records(), "my-py", "")), "pass command");
}

#[test(needs = [WHEELS])]
fn a_requirement_that_something_ran_is_unmet_with_no_gpu() {
    for (evidence, code) in [("ran", 1), ("assembled", 0)] {
        let matrix = format!(
            "arch = 80\ncases = 'triad'\n[[stack]]\ncuda = 12.4\n[[require]]\nevidence = '{evidence}'"
        );
        with_files(&[("matrix.toml", &matrix)]).run("matrix.toml --engine process --device none").exits(code);
    }
}

#[test(needs = [WHEELS])]
fn a_failing_test_fails_the_sweep_whatever_it_warned_of_before() {
    let script = "echo 'libcuda.so.1: cannot open shared object file: No such file or directory'\n\
        echo 'AssertionError: 3 is not 4'; echo; seq 20; exit 1";
    let sweep = with_files(&[("matrix.toml", &format!("{STACK}{}", check("test", script, "")))]);
    let summary = sweep.run("matrix.toml --engine process --device none").exits(1).stdout;
    assert!(summary.contains("AssertionError: 3 is not 4"), "{summary}");
    let record = only(&sweep.records(), "my-test", "");
    assert_eq!(verdict(&record), "fail command unknown");
    assert!(record.outcome.warnings[0].contains("no-driver"), "{record:?}");
}

#[test(needs = [WHEELS])]
fn a_requirement_that_is_met_says_which_own_cases_the_patterns_left_out() {
    let stacks = "arch = 80\ncases = ['triad', 'my-some']\n[[stack]]\ncuda = '13.0'\n[[stack]]\ncuda = 12.4\ncases = 'triad'\n\
        [[stack]]\ncuda = 11.8\ncases = 'copy'\n";
    let own =
        check("none", "false", "") + &check("some", "true", "") + "[[kernel]]\nname = 'k'\nsource = 'k.cu'\n";
    let sweep = with_files(&[("matrix.toml", &format!("{stacks}{own}[[require]]\ncuda = 13")), ("k.cu", "")]);
    let sentence =
        "The case patterns leave out your k, my-none, wheel:cuda-11.8, my-some (on 1 of 2 stacks).";
    sweep.run("matrix.toml --dry-run").exits(0).says(sentence);
    let summary = sweep.run("matrix.toml --engine process --device none").exits(0).stdout;
    let merged =
        Ended::of(cusweep().arg("merge").arg(&sweep.out).arg("--out").arg(sweep.path("merged"))).stdout;
    for text in [summary, merged, fs::read_to_string(sweep.out.join("report.html")).unwrap()] {
        assert!(text.contains(&format!("The requirement is met. {sentence}")), "{text}");
    }
}
