//! Real packages in the places where published images keep them.

use std::{
    fs,
    os::unix::{
        fs::{DirBuilderExt, MetadataExt},
        process::CommandExt,
    },
    path::Path,
};

use cusweep_matrix::{Record, Version};
use cusweep_packages::Store;

use crate::common::engines::{Guest, NOBODY};
use crate::common::image::{Archive, Image, add_system};
use crate::common::packages::{NVRTC_11_8, package};
use crate::common::{Ended, Sweep, verdict};

const NVRTC_12_4: &str = "nvidia-cuda-nvrtc-cu12 12.4.127";
const SITE: &str = "lib/python3.11/site-packages";
const ARGS: &str = "--arch sm_80 --device none --offline --engine docker --fresh";

fn add_library(archive: &mut Archive, folder: &str, wheel: &str, part: &str) {
    for entry in package(wheel).join(format!("nvidia/{part}/lib")).read_dir().unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().contains(".so") {
            archive.append_path_with_name(entry.path(), Path::new(folder).join(entry.file_name())).unwrap();
        }
    }
}

/// NVRTC 12.4 as a wheel under `prefix`, and 11.8 as the system's toolkit, which no Python would load.
/// A real Python goes under `python_prefix`.
fn add_stacks(archive: &mut Archive, prefix: &str, python_prefix: &str) {
    let python = Store::open(false).python(&Store::python_package(Version::new(&[3, 11]))).unwrap();
    let (program, wheel) = (python.join("bin/python3.11"), package(NVRTC_12_4).join("nvidia"));
    add_system(archive, &[&program]);
    archive.append_path_with_name(program, format!("{python_prefix}/bin/python3")).unwrap();
    archive.append_dir_all(format!("{python_prefix}/lib/python3.11"), python.join("lib/python3.11")).unwrap();
    archive.append_dir_all(format!("{prefix}/{SITE}/nvidia"), wheel).unwrap();
    add_library(archive, "usr/local/cuda/lib64", NVRTC_11_8, "cuda_nvrtc");
}

#[track_caller]
fn assert_built_by_12_4(record: &Record, folder: &str) {
    assert_eq!(
        (verdict(record).as_str(), &record.cuda),
        ("pass assembled native", &"12.4".parse().ok()),
        "{record:?}"
    );
    assert!(record.outcome.libraries.iter().all(|library| library.path.starts_with(folder)), "{record:?}");
}

fn triad(sweep: &Sweep, image: &Image) -> Record {
    sweep.run(&format!("--image {} --case triad {ARGS}", image.0)).exits(0);
    assert!(sweep.out.join("report.html").exists());
    sweep.records().remove(0)
}

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn the_wheels_of_a_conda_prefix_and_of_a_projects_environment_are_the_stack() {
    let sweep = Sweep::new();
    let conda = Image::import(&sweep, "conda", &["-cENV PATH=/opt/conda/bin:/usr/bin"], |archive| {
        add_stacks(archive, "opt/conda", "opt/conda");
    });
    assert_built_by_12_4(&triad(&sweep, &conda), "/opt/conda/");
    let project = Image::import(&sweep, "venv", &["-cWORKDIR /app"], |archive| {
        add_stacks(archive, "app/.venv", "usr/local");
        // The system's Python has a library that the environment lacks.
        let any = package(NVRTC_11_8).join("nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.11.8");
        archive.append_path_with_name(any, format!("usr/local/{SITE}/nvidia/libcudnn.so.9")).unwrap();
    });
    sweep.run(&format!("--image {} --case cudnn-load {ARGS}", project.0)).exits(3);
    assert_eq!(verdict(&sweep.records()[0]), "skipped");
    assert_built_by_12_4(&triad(&sweep, &project), "/app/.venv/");
}

#[test(needs = [WHEELS, CONDA, DOCKER, ROOT])]
fn roots_own_packages_are_the_stack_even_for_a_user_who_is_not_root() {
    let sweep = Sweep::new();
    let image = Image::import(&sweep, "local", &["-cENV PATH=/usr/local/bin"], |archive| {
        let closed = sweep.path("closed");
        fs::DirBuilder::new().mode(0o700).create(&closed).unwrap();
        archive.append_dir("root", closed).unwrap();
        add_stacks(archive, "root/.local", "usr/local");
    });
    assert_built_by_12_4(&triad(&sweep, &image), "/root/.local/");

    let guest = Guest::new();
    let script = format!("import nvidia.cuda_nvrtc, os; assert os.getuid() == {NOBODY}");
    let matrix = format!(
        "[[stack]]\nimage = '{}'\n[[check]]\nname = 'own'\ncommand = ['python3', '-c', '{script}']",
        image.0
    );
    fs::write(guest.0.path().join("matrix.toml"), matrix).unwrap();
    let mut command = guest.command(Path::new(env!("CARGO_BIN_EXE_cusweep")));
    command.gid(fs::metadata(crate::common::engines::docker_socket()).unwrap().gid());
    Ended::of(command.args(format!("sweep matrix.toml --out out --case triad,own {ARGS}").split(' ')))
        .exits(0);
    let lines = fs::read_to_string(guest.0.path().join("out/records.jsonl")).unwrap();
    let records: Vec<Record> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_built_by_12_4(&records[0], "/root/.local/");
    assert_eq!(verdict(&records[1]), "pass command");
    assert!(!guest.0.path().join("out/work").exists());
}

#[test(needs = [WHEELS, DOCKER])]
fn an_older_compiler_that_is_first_on_the_path_does_not_label_the_image() {
    let sweep = Sweep::new();
    let path = "-cENV LD_LIBRARY_PATH=/usr/local/cuda-11/lib64:/usr/local/cuda/lib64";
    let image = Image::import(&sweep, "two", &[path], |archive| {
        add_system(archive, &[]);
        add_library(archive, "usr/local/cuda-11/lib64", NVRTC_11_8, "cuda_nvrtc");
        add_library(archive, "usr/local/cuda/lib64", NVRTC_12_4, "cuda_nvrtc");
        add_library(archive, "usr/local/cuda/lib64", "nvidia-cuda-runtime-cu12 12.4.127", "cuda_runtime");
    });
    assert_built_by_12_4(&triad(&sweep, &image), "/usr/local/cuda/");
}

#[test(needs = [WHEELS, DOCKER])]
fn an_image_with_only_the_runtime_has_no_verdict_and_says_once_what_it_lacks() {
    let sweep = Sweep::new();
    let image = Image::import(&sweep, "base", &[], |archive| {
        add_library(archive, "usr/local/cuda/lib64", "nvidia-cuda-runtime-cu11 11.8.89", "cuda_runtime");
    });
    let ended = sweep.run(&format!("--image {} {ARGS}", image.0)).exits(3);
    for text in [ended.stderr, ended.stdout] {
        assert_eq!(text.matches("but no NVRTC").count(), 1, "{text}");
    }
    assert!(sweep.records().iter().all(|record| !record.has_verdict() && record.cuda != "11.0".parse().ok()));
}

#[test(needs = [WHEELS])]
fn a_folder_with_a_newline_in_its_name_is_a_stack_like_any_other() {
    let sweep = Sweep::new();
    let folder = sweep.path("two\nlines");
    Ended::of(std::process::Command::new("cp").arg("-rl").arg(package(NVRTC_12_4)).arg(&folder)).exits(0);
    let mut command = sweep.command("--arch sm_80 --case triad --device none --offline --engine process");
    let ended = Ended::of(command.arg("--dir").arg(&folder)).exits(0);
    assert_built_by_12_4(&sweep.records()[0], folder.to_str().unwrap());
    assert!(!(ended.stdout + &ended.stderr).contains("\nlines"));
}
