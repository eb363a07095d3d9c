//! Environments that are described in a file, through the real uv and conda client, on an index of the test's own.

use std::{fs, process::Command};

use super::made_up::{MadeUp, index, requirements};
use super::{HERE, check, flat};
use crate::common::packages::installed;
use crate::common::{Ended, Sweep, assert_holds};

fn run(sweep: &Sweep, args: &str) -> Ended {
    sweep.run(&format!("{args} {HERE} --python 3.12 --fresh"))
}

fn packages(sweep: &Sweep) -> Vec<String> {
    let mut all = sweep.manifest().environments.into_values().next().unwrap().packages;
    all.retain(|it| it.starts_with("made-up"));
    all
}

#[test(needs = [WHEELS, CONDA])]
fn the_fix_is_the_nearest_release_that_serves_the_whole_fleet() {
    let frame = |version: &str, targets| MadeUp::with_kernels(&format!("made-up-frame=={version}"), targets);
    let frames = [
        frame("1.0", &[75, 80]),
        frame("1.1", &[75, 80]),
        frame("1.2", &[75, 80, 100]),
        frame("1.3", &[75, 80, 100]),
    ];
    let extension = |version: &str| {
        MadeUp::with_kernels(&format!("made-up-extension=={version}"), &[75, 80, 100])
            .requires(&format!("made-up-frame=={version}"))
    };
    let (extensions, plain) = (
        ["1.0", "1.1", "1.2", "1.3"].map(extension),
        ["made-up-plain==1", "made-up-plain==2"].map(MadeUp::new),
    );
    let (sweep, index) =
        (Sweep::new(), index(&Vec::from_iter(frames.iter().chain(&extensions).chain(&plain))));
    index.serve_ranges();
    requirements(&sweep, &index, "made-up-frame==1.0\nmade-up-extension==1.0\nmade-up-plain==1");
    let said = run(&sweep, "--env requirements.txt --gpu T4,A100,B200 --driver 535,570").exits(0).stdout;
    let fix = "made-up-extension==1.2 (now 1.0), made-up-frame==1.2 (now 1.0) uv resolves it. Installed and judged again: works on 5, breaks on 1";
    assert_holds(&flat(&said), &["works on 4, breaks on 2", fix]);
    assert_holds(
        &fs::read_to_string(sweep.out.join("report.html")).unwrap(),
        &["made-up-frame==1.2 (now 1.0)"],
    );
    // A bound sweeps stack by stack, but must not part an environment's drivers.
    let sweep = sweep.env("CUSWEEP_CACHE_MAX", "1PB");
    let bounded = run(&sweep, "--env requirements.txt --gpu T4,A100,B200 --driver 535,570").exits(0).stdout;
    assert_holds(&flat(&bounded), &["works on 4, breaks on 2", fix]);
}

#[test(needs = [WHEELS, CONDA])]
fn a_release_that_only_looks_better_is_no_fix() {
    let old = MadeUp::with_kernels("made-up-frame==1.0", &[80]);
    let broken =
        MadeUp::with_kernels("made-up-frame==1.1", &[80, 100]).module("raise ImportError('made up')\n");
    let (sweep, index) = (Sweep::new(), index(&[&old, &broken]));
    requirements(&sweep, &index, "made-up-frame==1.0");
    let said = run(&sweep, "--env requirements.txt --gpu A100,B200")
        .exits(0)
        .says("Installing and loading that")
        .stdout;
    assert_holds(&said, &["No change of pins was found"]);
}

#[test(needs = [WHEELS, CONDA], each = PROCESS_AND_DOCKER)]
fn a_file_means_what_it_means_to_uv(engine: &str) {
    let main = MadeUp::new("made-up-main==1").requires("made-up-gpu; extra == 'gpu'");
    let gpu = MadeUp::with_kernels("made-up-gpu==1", &[80]);
    let (sweep, index) = (Sweep::new(), index(&[&main, &gpu, &MadeUp::new("made-up-more==1")]));
    fs::create_dir(sweep.path("more")).unwrap();
    fs::write(sweep.path("more/more.txt"), "made-up-more  # a comment\n").unwrap();
    let lines = "Made_Up.Main[gpu] == 1\r\n-r more/more.txt\r\nmade-up-absent; sys_platform == 'win32'\r\n";
    fs::write(sweep.path("requirements.txt"), format!("\u{feff}--index-url {}\r\n{lines}", index.index()))
        .unwrap();
    sweep.run(&format!("--env requirements.txt --gpu T4,A100,L4 --driver 535,570 --device none --engine {engine} --no-fix")).exits(0);
    assert_eq!(packages(&sweep), ["made-up-gpu==1", "made-up-main==1", "made-up-more==1"]);
    // Once for its metadata, since this index serves no ranges, and once to install it.
    assert!(index.bytes_sent(&format!("/{}", gpu.wheel_name())) <= 3 * gpu.wheel().len());
}

#[test(needs = [WHEELS, CONDA])]
fn a_set_that_does_not_resolve_is_a_result_and_a_broken_index_is_none() {
    let extension = MadeUp::new("made-up-extension==1").requires("made-up-frame==1");
    let (sweep, index) = (
        Sweep::new(),
        index(&[&extension, &MadeUp::new("made-up-frame==1"), &MadeUp::new("made-up-frame==2")]),
    );
    requirements(&sweep, &index, "made-up-extension==1\nmade-up-frame==2");
    run(&sweep, "--env requirements.txt --gpu T4").exits(0);
    check(
        &sweep,
        ("", "code", 75),
        "fail inspected package-conflict",
        &["uv says", "made-up-extension", "made-up-frame==1"],
    );

    index.break_down("/simple/made-up-other", crate::common::mirror::Fault::Forbidden);
    requirements(&sweep, &index, "made-up-other");
    run(&sweep, "--env requirements.txt --gpu T4").exits(3);
    check(&sweep, ("", "code", 75), "error stack-unavailable", &["your index"]);
}

#[test(needs = [WHEELS, CONDA])]
fn a_wheel_is_held_to_its_hash() {
    let (sweep, index) = (Sweep::new(), index(&[]));
    let hash = MadeUp::new("made-up-alone==1").kernels(&[75], "", &[]).publish(&index);
    requirements(&sweep, &index, &format!("made-up-alone==1 \\\n    --hash=sha256:{hash}"));
    run(&sweep, "--env requirements.txt --gpu T4").exits(0);
    check(&sweep, ("made-up-alone", "code", 75), "pass inspected native", &[]);
    requirements(&sweep, &index, &format!("made-up-alone==1 --hash=sha256:{}", "0".repeat(64)));
    run(&sweep, "--env requirements.txt --gpu T4").exits(0);
    check(&sweep, ("", "code", 75), "fail inspected package-conflict", &["Hash mismatch"]);
}

#[test(needs = [WHEELS, CONDA])]
fn no_source_is_built_unless_that_is_asked_for() {
    let (sweep, built) = (Sweep::new(), MadeUp::new("made-up-source==1").kernels(&[75], "", &[]));
    let index = index(&[]);
    // Its build leaves a mark, and hands over a wheel that lies ready.
    let (project, mark) = (sweep.path("made_up_source-1"), sweep.path("built"));
    fs::create_dir(&project).unwrap();
    fs::write(project.join(built.wheel_name()), built.wheel()).unwrap();
    fs::write(
        project.join("pyproject.toml"),
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
    )
    .unwrap();
    let backend = format!(
        "import shutil\nopen({mark:?}, 'w')\ndef build_wheel(to, *more, **named):\n    shutil.copy({0:?}, to)\n    return {0:?}\nbuild_editable = build_wheel\n",
        built.wheel_name()
    );
    fs::write(project.join("backend.py"), backend).unwrap();
    let (mut pack, file) = (Command::new("python3"), "made_up_source-1.tar.gz");
    Ended::of(pack.args(["-m", "tarfile", "-c", file, "made_up_source-1"]).current_dir(&sweep.folder))
        .exits(0);
    index.publish("made-up-source", file, fs::read(sweep.path(file)).unwrap());
    for line in ["./made_up_source-1", "-e ./made_up_source-1", "made-up-source==1"] {
        requirements(&sweep, &index, line);
        assert_holds(
            &flat(&run(&sweep, "--env requirements.txt --gpu T4").exits(3).stdout),
            &["cannot tell", "--build-source"],
        );
        assert!(!mark.exists(), "{line}");
    }
    run(&sweep, "--env requirements.txt --gpu T4 --build-source").exits(0);
    check(&sweep, ("made-up-source", "code", 75), "pass inspected native", &[]);
}

#[test(needs = [WHEELS, CONDA])]
fn a_project_is_resolved_anew_and_its_lock_is_kept_to() {
    let (sweep, index) = (Sweep::new(), index(&[&MadeUp::with_kernels("made-up-frame==1", &[75])]));
    let project = format!(
        "[project]\nname = 'mine'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['made-up-frame']\n[[tool.uv.index]]\nurl = '{}'\ndefault = true\n",
        index.index()
    );
    fs::write(sweep.path("pyproject.toml"), project).unwrap();
    let uv = installed("uv", "python3 -m pip install -q --no-compile uv --target").join("bin/uv");
    Ended::of(Command::new(uv).args(["lock", "--no-cache"]).current_dir(&sweep.folder)).exits(0);
    let lock = fs::read(sweep.path("uv.lock")).unwrap();
    MadeUp::with_kernels("made-up-frame==2", &[80]).publish(&index);
    run(&sweep, "--env uv.lock --gpu T4").exits(0);
    assert_eq!(packages(&sweep), ["made-up-frame==1"]);
    let said = run(&sweep, "--env pyproject.toml --gpu T4").exits(0).stdout;
    check(&sweep, ("made-up-frame", "code", 75), "fail inspected arch-too-old", &[]);
    assert_holds(&said, &["made-up-frame==1 (now 2)"]);
    assert_eq!(fs::read(sweep.path("uv.lock")).unwrap(), lock);
    assert!(!sweep.path(".venv").exists());
}

#[test(needs = [CONDA], each = PROCESS_AND_DOCKER)]
fn a_conda_file_is_installed_with_its_pip_packages(engine: &str) {
    let (sweep, package) =
        (Sweep::new(), MadeUp::new("made-up-bare==1").kernels(&[75], "", &[&MadeUp::runtime()]));
    let wheel = sweep.path(&package.wheel_name());
    fs::write(&wheel, package.wheel()).unwrap();
    let run = |dependencies: &str| {
        fs::write(
            sweep.path("environment.yml"),
            format!("name: mine\nchannels: [conda-forge]\ndependencies:\n{dependencies}"),
        )
        .unwrap();
        sweep.run(&format!("--env environment.yml --gpu T4 --device none --engine {engine} --fresh")).exits(0)
    };
    run(&format!("  - python=3.12\n  - cuda-cudart=12.4\n  - pip\n  - pip:\n    - {}\n", wheel.display()));
    check(&sweep, ("made-up-bare", "code", 75), "pass inspected native", &[]);
    run("  - python=3.12\n  - cuda-cudart=12.4\n  - cuda-version=13.0\n");
    check(&sweep, ("", "code", 75), "fail inspected package-conflict", &["the conda client says"]);
}

#[test(needs = [WHEELS, CONDA])]
fn a_project_is_taken_as_uv_would_sync_it_and_what_is_left_out_is_said() {
    let (sweep, index) = (Sweep::new(), index(&[&MadeUp::with_kernels("made-up-grouped==1", &[80])]));
    let project = format!(
        "[project]\nname = 'mine'\nversion = '1'\ndependencies = [\"made-up-absent; sys_platform == 'win32'\"]\noptional-dependencies.more = []\n\
         [dependency-groups]\ngpu = ['made-up-grouped']\ndev = ['made-up-absent']\n\
         [tool.uv]\ndefault-groups = 'all'\npip.universal = true\nindex = [{{ url = '{}', default = true }}]\n",
        index.index()
    );
    fs::write(sweep.path("pyproject.toml"), &project).unwrap();
    fs::write(sweep.path("k.cu"), "").unwrap();
    run(&sweep, "--env pyproject.toml --gpu T4 --no-fix").exits(0).says("extras are left out: more");
    check(&sweep, ("made-up-grouped", "code", 75), "fail inspected arch-too-old", &[]);
    check(&sweep, ("mine", "code", 75), "skipped", &["CUDA sources of its own"]);

    fs::write(sweep.path("pyproject.toml"), project + "pip.target = 'vendor'\n").unwrap();
    run(&sweep, "--env pyproject.toml --gpu T4").exits(3);
    check(&sweep, ("", "code", 75), "error stack-unavailable", &["`target` under [pip]"]);
    assert!(!sweep.path("vendor").exists());
}

#[test(needs = [WHEELS, CONDA])]
fn paths_start_where_they_do_for_uv_and_no_login_is_kept() {
    let (sweep, package) = (Sweep::new(), MadeUp::new("made-up-alone==1").kernels(&[75], "", &[]));
    fs::write(sweep.path(&package.wheel_name()), package.wheel()).unwrap();
    fs::create_dir(sweep.path("requirements")).unwrap();
    fs::write(sweep.path("requirements/gpu.txt"), format!("./{}", package.wheel_name())).unwrap();
    run(&sweep, "--env requirements/gpu.txt --gpu T4").exits(0);
    check(&sweep, ("made-up-alone", "code", 75), "pass inspected native", &[]);

    let pip = format!("dependencies:\n  - pip:\n    - git+{}/mine.git\n", index(&[]).private());
    fs::write(sweep.path("environment.yml"), pip).unwrap();
    let said = sweep.run(&format!("--env environment.yml --gpu T4 {HERE} --fresh")).exits(3).stdout;
    assert!(said.contains("--build-source") && !said.contains(crate::common::mirror::TOKEN), "{said}");
}
