//! Flags and files, good and bad. Nothing here needs a package.

use std::{fs, io};

use cusweep_matrix::{Case, Cause, Evidence, Route, Stage, Status};
use strum::IntoEnumIterator;

use crate::common::{Ended, Sweep, cusweep};

fn plan(sweep: &Sweep, args: &str) -> String {
    sweep.run(&format!("{args} --dry-run")).exits(0).stdout
}

#[test]
fn bad_input_exits_2_with_the_next_step_and_touches_nothing() {
    let sweep = Sweep::new();
    fs::write(sweep.path("typo.toml"), "[[stack]]\ncuda = 12\ncudn = 9\n").unwrap();
    fs::write(sweep.path("empty.toml"), "").unwrap();
    for (args, words) in [
        ("typo.toml", "typo.toml: line 3: unknown key `cudn`. Did you mean `cudnn`?"),
        ("empty.toml", "names no stack"),
        ("absent.toml", "Check the path"),
        ("/dev/zero", "over the limit"),
        ("full", "--preset full"),
        ("typo.toml --preset full", "cannot be used with"),
        ("--case traid", "Did you mean `triad`?"),
        ("--case triad,!triad", "nothing to try"),
        ("--arch sm_68", "Did you mean"),
        ("--cuda cu118", "`11.8`"),
        ("--dir a --cudnn 9", "brings its own"),
        ("--dir a,", "empty path"),
        ("--jobs 0", "--jobs"),
        ("--timeout soon", "90s"),
        ("--timeout 0", "above zero"),
        ("--device 99", "does not name one GPU"),
        ("--device none --require-gpu", "Remove one"),
        ("--engine \x1b[2Jpodman", "process"),
    ] {
        let ended = sweep.run(args).exits(2).says(words);
        assert!(ended.stdout.is_empty() && !ended.stderr.contains('\x1b'), "{args}");
        assert!(!sweep.out.exists(), "{args}");
    }
    fs::write(&sweep.out, "").unwrap();
    sweep.run("--device none").exits(2).says("as a run folder");
}

#[test]
fn require_gpu_without_one_exits_3() {
    let sweep = Sweep::new().env("CUDA_VISIBLE_DEVICES", "");
    sweep.run("--require-gpu").exits(3).says("found no GPU");
    assert!(!sweep.out.exists());
}

#[test]
fn a_dry_run_lists_impossible_pairs_and_touches_nothing() {
    let sweep = Sweep::new();
    let cache = sweep.path("cache");
    let sweep = sweep.env("CUSWEEP_CACHE", cache);
    let text = plan(&sweep, "--cuda 12,15.2 --cudnn 7.6,9.10 --arch 8.6,SM86 --case triad");
    assert!(text.starts_with("Targets: sm_86, and"));
    assert!(text.contains("wheel:cuda-12+cudnn-7.6\n  skipped: cuDNN 7.6 was never built for CUDA 12"));
    assert!(text.contains("wheel:cuda-12+cudnn-9.10\n  1 case: triad"));
    assert_eq!(fs::read_dir(sweep.folder.path()).unwrap().count(), 0);
}

#[test]
fn flags_override_the_matrix() {
    let sweep = Sweep::new();
    fs::write(sweep.path("m.toml"), "arch = 70\ncases = 'copy'\n[[stack]]\ncuda = [11.8, 12]\ncudnn = 8\n")
        .unwrap();
    let stacks = |args| {
        let text = plan(&sweep, args);
        text.lines()
            .filter(|line| line.starts_with("wheel:") || line.starts_with("image:"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(stacks("m.toml --cudnn 9.10"), "wheel:cuda-11.8+cudnn-9.10 wheel:cuda-12+cudnn-9.10");
    assert_eq!(stacks("m.toml --cuda 13 --image a/b"), "wheel:cuda-13 image:a/b");
    let text = plan(&sweep, "m.toml --arch 90 --case triad");
    assert!(text.contains("sm_90") && !text.contains("sm_70") && !text.contains("copy"));
    assert_eq!(plan(&sweep, "--cudnn 9 --case cudnn-load").matches("1 case: cudnn-load").count(), 4);
}

#[test]
fn lists_are_complete_and_a_closed_pipe_is_no_failure() {
    let list = |topic| Ended::of(cusweep().args(["list", topic])).exits(0).stdout;
    assert_eq!(list("cases").lines().count(), Case::all().len() + 1);
    assert!(list("targets").contains("sm_120") && list("presets").contains("standard"));
    assert!(list("causes").contains(Cause::Timeout.remedy()));

    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    assert_eq!(Ended::of(cusweep().args(["list", "cases"]).stdout(writer)).exits(0).stderr, "");
}

#[test]
fn the_manual_names_every_word_of_a_record() {
    fn words<T: IntoEnumIterator + ToString>() -> Vec<String> {
        T::iter().map(|word| word.to_string()).collect()
    }
    let run_folder = include_str!("../../../docs/reference/run-folder.md");
    for word in [words::<Cause>(), words::<Evidence>(), words::<Route>(), words::<Stage>(), words::<Status>()]
        .concat()
    {
        assert!(run_folder.contains(&format!("`{word}`")), "docs/reference/run-folder.md lacks {word}");
    }
}
