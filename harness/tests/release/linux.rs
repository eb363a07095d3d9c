//! The wheel and the archive for x86-64.

use std::{fs, path::Path, process::Command};

use super::unpacked;
use crate::common::image::Image;
use crate::common::packages::{conda_prefix, installed, released};
use crate::common::{Ended, Sweep, assert_holds, succeeds, verdict};

const WHEEL: &str = "manylinux_2_17_x86_64.whl";
const SMALL: &str = "sweep --cuda 11.8.89 --arch sm_80 --case triad --device none --engine process --offline";

#[test(needs = [LINUX_RELEASE, WHEELS, VENV])]
fn the_wheel_runs_the_default_sweep_from_a_new_environment() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        "python3 -m venv env; . env/bin/activate; pip install --no-index \"$1\"; cusweep sweep --out run";
    let mut command = Command::new("sh");
    let ended =
        Ended::of(command.args(["-ec", script, "-"]).arg(released(WHEEL).unwrap()).current_dir(&folder));
    assert_holds(&ended.exits(0).stdout, &["4 stacks on", " 0 broken, 0 errors", "run/report.html"]);
}

/// `docker run`, with the cache at hand and the sweep's folder as the current one.
fn in_container(sweep: &Sweep, flags: &[&str], image: &str, words: &str) -> Ended {
    crate::common::packages::package(crate::common::packages::NVRTC_11_8);
    let cache = cusweep_containers::Cache::locate().unwrap();
    let mounts =
        [format!("{}:/cache:ro", cache.root().display()), format!("{}:/here", sweep.path("").display())];
    let mut command = Command::new("docker");
    command.args(["run", "--rm", "--network=none", "-eCUSWEEP_CACHE=/cache", "-w/here"]).args(flags);
    Ended::of(command.args(mounts.map(|mount| format!("-v{mount}"))).arg(image).args(words.split(' ')))
}

#[test(needs = [LINUX_RELEASE, WHEELS, CONDA, DOCKER])]
fn the_program_sweeps_on_glibc_2_17() {
    let sweep = Sweep::new();
    let (program, sysroot) =
        (unpacked("linux-x86_64", &sweep.path("")), conda_prefix("sysroot_linux-64=2.17"));
    let image = Image::import(&sweep, "glibc", &[], |archive| {
        archive.append_dir_all("lib64", sysroot.join("x86_64-conda-linux-gnu/sysroot/lib64")).unwrap();
        // NVRTC needs a C++ library, and conda-forge's is built for this glibc.
        for (package, name) in [("libstdcxx", "libstdc++.so.6"), ("libgcc", "libgcc_s.so.1")] {
            let file = conda_prefix(package).join("lib").join(name).canonicalize().unwrap();
            archive.append_path_with_name(file, Path::new("lib64").join(name)).unwrap();
        }
        archive.append_path_with_name(program, "cusweep").unwrap();
    });
    assert_holds(&in_container(&sweep, &[], &image.0, "/lib64/libc.so.6").exits(0).stdout, &["version 2.17"]);
    in_container(&sweep, &[], &image.0, &format!("/cusweep {SMALL} --out out")).exits(0);
    assert_eq!(verdict(&sweep.records()[0]), "pass assembled native");
}

#[test(needs = [LINUX_RELEASE, WHEELS, CONDA, DOCKER])]
fn the_dockerfile_gives_an_image_that_sweeps_with_no_rights() {
    let sweep = Sweep::new();
    let python = installed(
        "python-3.12",
        "micromamba create -qy python=3.12 pip --override-channels -c conda-forge -p",
    );
    let path = format!("-cENV PATH=/usr/local/bin:/bin:{}", python.join("bin").display());
    let base = Image::import(&sweep, "python", &[&path], |archive| {
        let tools = ["sh", "rm", "install", "micromamba"].map(|name| which::which(name).unwrap());
        let own = python.join("bin/python3");
        crate::common::image::add_system(
            archive,
            &Vec::from_iter(tools.iter().chain([&own]).map(|it| &**it)),
        );
        for tool in &tools {
            let name = Path::new("bin").join(tool.file_name().unwrap());
            archive.append_path_with_name(tool.canonicalize().unwrap(), name).unwrap();
        }
        archive.append_dir_all(python.strip_prefix("/").unwrap(), &python).unwrap();
        archive.append_dir("tmp", "/tmp").unwrap();
    });
    let (wheel, built) = (released(WHEEL).unwrap(), Image(format!("{}-built", base.0)));
    fs::create_dir(sweep.path("dist")).unwrap();
    fs::copy(&wheel, sweep.path("dist").join(wheel.file_name().unwrap())).unwrap();
    let mut build = Command::new("docker");
    build.args(["build", "--network=none", "-t", &built.0, "-f"]);
    build.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/Dockerfile"));
    build.args(["BASE", "MICROMAMBA"].map(|name| format!("--build-arg={name}={}", base.0)));
    Ended::of(build.arg(sweep.path("dist"))).exits(0);
    assert!(succeeds(&format!("chmod 777 {}", sweep.path("").display())));
    let flags = ["--cap-drop=ALL", "--security-opt=no-new-privileges"];
    in_container(&sweep, &flags, &built.0, "micromamba --version").exits(0);
    in_container(&sweep, &flags, &built.0, &format!("cusweep {SMALL} --out out")).exits(0);
    assert_eq!(verdict(&sweep.records()[0]), "pass assembled native");
}
