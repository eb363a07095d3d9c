//! Gating a dependency bump, with `[[require]]` and `compare`.

use std::fs;

use super::made_up::{MadeUp, venv};
use super::{HERE, command, flat};
use crate::common::{Ended, Sweep, assert_holds};

const MATRIX: &str = "gpu = ['T4', 'A100']\n[[stack]]\nenv = 'env'\ndriver = ['535', '570']\n";

fn install(sweep: &Sweep, pin: &str, targets: &[u32]) {
    let _ = fs::remove_dir_all(sweep.path("env"));
    let other = MadeUp::with_kernels("made-up-other==1", &[75, 80]);
    venv(sweep, "env", &[&MadeUp::with_kernels(pin, targets), &other, &MadeUp::runtime()]);
}

#[test(needs = [PYTHON])]
fn a_requirement_holds_every_package_that_it_matches() {
    let sweep = Sweep::new();
    install(&sweep, "made-up-bumped==2", &[80]);
    let run = |require: &str| {
        fs::write(sweep.path("matrix.toml"), format!("{MATRIX}[[require]]\n{require}\n")).unwrap();
        sweep.run(&format!("matrix.toml {HERE} --no-fix --fresh"))
    };
    assert_holds(&flat(&run("env = 'env'").exits(1).stdout), &["of made-up-bumped on sm_75"]);
    run("arch = 'sm_80'\ndriver = ['535', '570']").exits(0);
    run("package = 'Made_Up_Other'").exits(0);
    // No real driver was asked.
    run("arch = 'sm_80'\nevidence = 'inspected'").exits(1);
    // What is not there meets nothing.
    for absent in [
        "package = 'made-up-gone'",
        "arch = 'sm_80'\ndriver = '580'",
        "arch = 'sm_80'\ncases = 'package-run'",
    ] {
        run(absent).exits(1);
    }
}

#[test(needs = [PYTHON])]
fn a_driver_that_is_too_old_for_the_card_fails_each_package() {
    let sweep = Sweep::new();
    venv(&sweep, "env", &[&MadeUp::with_kernels("made-up-new==1", &[100]), &MadeUp::runtime()]);
    let matrix = MATRIX.replace("'T4', 'A100'", "'B200'") + "[[require]]\npackage = 'made-up-new'\n";
    for (more, code) in [("", 1), ("driver = '570'", 0)] {
        fs::write(sweep.path("matrix.toml"), format!("{matrix}{more}")).unwrap();
        sweep.run(&format!("matrix.toml {HERE} --no-fix --fresh")).exits(code);
    }
}

#[test(needs = [PYTHON])]
fn compare_names_the_package_that_a_bump_broke() {
    let sweep = Sweep::new();
    fs::write(sweep.path("matrix.toml"), MATRIX).unwrap();
    for (run, pin, targets) in [
        ("base", "made-up-bumped==1", &[75, 80][..]),
        ("harmless", "made-up-bumped==1.1", &[75, 80]),
        ("bumped", "made-up-bumped==2", &[80]),
        ("added", "made-up-added==1", &[80]),
    ] {
        install(&sweep, pin, targets);
        sweep.run(&format!("matrix.toml {HERE} --no-fix")).exits(0);
        fs::rename(&sweep.out, sweep.path(run)).unwrap();
    }
    let compare = |new: &str| Ended::of(&mut command(&sweep, &format!("compare base {new}")));
    compare("harmless").exits(0);
    assert_holds(&compare("bumped").exits(1).stdout, &["made-up-bumped", "arch-too-old"]);
    assert_holds(&compare("added").exits(1).stdout, &["made-up-added"]);

    let _ = fs::remove_dir_all(sweep.path("env"));
    let (old, other) = (
        MadeUp::with_kernels("made-up-bumped==1", &[75, 80]),
        MadeUp::with_kernels("made-up-other==1", &[75, 80]),
    );
    let unknown = MadeUp::new("made-up-unknown==1").file("made_up_unknown/libcut.so", b"\x7fELF\x02".into());
    venv(&sweep, "env", &[&old, &other, &unknown, &MadeUp::runtime()]);
    sweep.run(&format!("matrix.toml {HERE} --no-fix")).exits(0);
    assert_holds(&compare("out").exits(3).stdout, &["made-up-unknown"]);
}

#[test(needs = [PYTHON])]
fn a_run_that_was_cut_between_two_packages_resumes_whole() {
    let sweep = Sweep::new();
    install(&sweep, "made-up-bumped==2", &[80]);
    fs::write(sweep.path("matrix.toml"), MATRIX).unwrap();
    let args = format!("matrix.toml {HERE} --no-fix");
    sweep.run(&args).exits(0);
    let (whole, file) = (sweep.verdicts(), sweep.out.join("records.jsonl"));
    let text = fs::read_to_string(&file).unwrap();
    for kept in [1, 3, 6] {
        fs::write(&file, String::from_iter(text.split_inclusive('\n').take(kept))).unwrap();
        fs::remove_file(sweep.out.join("report.html")).unwrap();
        sweep.run(&args).exits(0);
        assert_eq!(sweep.verdicts(), whole, "{kept}");
    }
}
