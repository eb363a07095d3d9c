//! The real `.exe`, under Wine. The driver is a stand-in, and so is a cuDNN that needs zlib.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::unpacked;
use crate::common::packages::{installed, released};
use crate::common::{Ended, Sweep, assert_holds, cusweep};

const MADE_UP_DRIVER: &str = r#"#include <string.h>
    int cuDriverGetVersion(int *version) { *version = 12020; return 0; }
    int cuInit(unsigned flags) { return 0; }
    int cuDeviceGetCount(int *count) { *count = 1; return 0; }
    int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
    int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Made-up GPU"); return 0; }
    int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 8ull << 30; return 0; }
    int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 7 : 5; return 0; }
    int nvmlInit_v2(void) { return 0; }
    int nvmlSystemGetDriverVersion(char *text, unsigned size) { strcpy(text, "537.13"); return 0; }"#;
const MADE_UP_CUDNN: &str = r#"#include <stdio.h>
    #include <windows.h>
    size_t cudnnGetVersion(void) { return 8600; }
    int cudnnOpsInferVersionCheck(void) { return 0; }
    int cudnnCnnInferVersionCheck(void) {
        if (!LoadLibraryA("zlibwapi.dll")) { puts("made-up complaint"); ExitProcess(1); }
        return 0;
    }"#;

/// Windows 10 has this DLL, every Rust program needs it, and Wine 8.0 lacks it.
const BCRYPT_PRIMITIVES: &str = "unsigned char SystemFunction036(void *bytes, unsigned size);
    int ProcessPrng(void *bytes, unsigned long long size) { return SystemFunction036(bytes, size); }";

struct Windows {
    home: Sweep,
    program: PathBuf,
}

impl Windows {
    fn new() -> Self {
        let home = Sweep::new();
        let windows = Self { program: unpacked("windows-x86_64", &home.path("")), home };
        let dll = windows.program.with_file_name("bcryptprimitives.dll");
        windows.compile(BCRYPT_PRIMITIVES, "x86_64", dll.to_str().unwrap());
        windows
    }

    fn run(&self, words: &str, folders: &[&Path]) -> Ended {
        self.start(self.program.to_str().unwrap(), words, folders)
    }

    /// With these folders on `PATH`.
    fn start(&self, program: &str, words: &str, folders: &[&Path]) -> Ended {
        let folders =
            Vec::from_iter(folders.iter().map(|it| format!("Z:{}", it.display()).replace('/', "\\")));
        let mut command = Command::new("wine");
        command.arg(program).args(shlex::split(words).unwrap()).current_dir(&self.home.folder);
        command.env("WINEPREFIX", self.home.path("wine")).env("WINEPATH", folders.join(";"));
        command.env("PIP_FIND_LINKS", format!("Z:{}", self.home.path("").display()).replace('/', "\\"));
        Ended::of(command.env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", "nvcuda,nvml=n"))
    }

    fn compile(&self, source: &str, target: &str, name: &str) {
        let zig =
            installed("ziglang-0.15", "python3 -m pip install -q --no-compile ziglang==0.15.2 --target");
        fs::write(self.home.path("made-up.c"), source).unwrap();
        fs::create_dir_all(self.home.path(name).parent().unwrap()).unwrap();
        let mut command = Command::new(zig.join("ziglang/zig"));
        command.args(["cc", "-shared", "-target", &format!("{target}-windows-gnu"), "made-up.c", "-o", name]);
        Ended::of(command.current_dir(&self.home.folder)).exits(0);
    }

    /// Each problem's summary and fixes.
    fn problems(&self, folders: &[&Path]) -> (String, Value) {
        let answer: Value = serde_json::from_str(&self.run("doctor --json", folders).stdout).unwrap();
        let words = |it: &Value| format!("{} {}\n", it["summary"].as_str().unwrap(), it["fixes"]);
        (answer["problems"].as_array().unwrap().iter().map(words).collect(), answer)
    }
}

fn wheel(requirement: &str) -> PathBuf {
    let flags = "--no-deps --no-compile --only-binary=:all: --platform=win_amd64 --python-version=3.10";
    installed(
        &format!("windows-{requirement}"),
        &format!("python3 -m pip install -q {flags} {requirement} --target"),
    )
}

#[test(needs = [WINDOWS_RELEASE, WINE, WHEELS])]
fn its_answers_are_those_of_linux_and_a_sweep_is_sent_to_wsl() {
    let windows = Windows::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1/run");
    Ended::of(Command::new("cp").arg("-r").arg(stored).arg(windows.home.path("run"))).exits(0);
    symlink(wheel("nvidia-cufft-cu11==10.9.0.58"), windows.home.path("site")).unwrap();
    fs::write(
        windows.home.path("log"),
        "Could not load dynamic library 'cudnn64_8.dll'; dlerror: not found\r\n",
    )
    .unwrap();
    for words in [
        "explain log",
        "advise --gpu rtx2070 --framework tensorflow --os windows",
        "inspect site --json",
        "report run --format markdown",
        "report run --format html",
        "compare run run",
    ] {
        let linux = Ended::of(cusweep().args(words.split(' ')).current_dir(&windows.home.folder));
        let own = windows.run(words, &[]);
        assert!(
            !own.stdout.is_empty() && (own.code, &own.stdout) == (linux.code, &linux.stdout),
            "{words}: {own:?}"
        );
    }
    assert_holds(&windows.run("advise --gpu rtx2070", &[]).exits(0).stdout, &["on Windows"]);
    let linux =
        Ended::of(cusweep().args(["merge", "run", "--out", "theirs"]).current_dir(&windows.home.folder));
    for runs in ["run", "ours run"] {
        windows.run(&format!("merge {runs} --out ours"), &[]).exits(linux.code.unwrap());
    }
    for file in ["run.json", "records.jsonl", "report.html"] {
        let [ours, theirs] = ["ours", "theirs"].map(|it| fs::read(windows.home.path(it).join(file)).unwrap());
        assert!(ours == theirs, "{file}");
    }
    windows.run("report run --site public", &[]).exits(0);
    for words in ["sweep", "sweep --cuda 12.4 matrix.toml", "bisect --by code"] {
        windows.run(words, &[]).exits(2).says("Run it in WSL2");
    }
}

/// The folder of a real Python for Windows.
fn python() -> PathBuf {
    let install = "env CONDA_OVERRIDE_WIN=10 micromamba create -qy python=3.10 --no-pyc --platform win-64 \
                   --override-channels -c conda-forge -p";
    let python = installed("python-for-windows", install);
    // It holds pip for Linux, and Wine would take it for `Lib`.
    let _ = fs::remove_dir_all(python.join("lib"));
    python
}

#[test(needs = [WINDOWS_RELEASE, WINE, WHEELS, CONDA])]
fn pip_installs_the_wheel_and_advise_resolves_an_environment() {
    let (windows, python) = (Windows::new(), python());
    windows.start("python", "-m venv env", &[&python]).exits(0);
    let (scripts, wheel) = (windows.home.path("env/Scripts"), released("win_amd64.whl").unwrap());
    windows
        .start("python", &format!("-m pip install --no-index Z:{}", wheel.display()), &[&scripts])
        .exits(0);
    windows.compile(BCRYPT_PRIMITIVES, "x86_64", "env/Scripts/bcryptprimitives.dll");
    fs::write(windows.home.path("requirements.txt"), "torch==2.5.1\r\n").unwrap();
    let advice = windows.start("cusweep", "advise --env requirements.txt --gpu 4090", &[&scripts, &python]);
    assert_holds(&advice.exits(0).stdout, &["for Windows is built without CUDA"]);
}

#[test(needs = [WINDOWS_RELEASE, WINE, WHEELS, CONDA])]
fn doctor_finds_the_dlls_that_tensorflow_will_miss() {
    let (windows, python) = (Windows::new(), &python());
    let tensorflow = format!("Z:{}", wheel("tensorflow==2.10.1").display());
    fs::write(python.join("Lib/site-packages/tensorflow.pth"), tensorflow).unwrap();

    let (problems, _) = windows.problems(&[python]);
    assert_holds(&problems, &["no nvcuda.dll", "will not find cudnn64_8.dll", "cublas64_11.dll"]);

    let system = "wine/drive_c/windows/system32";
    ["nvcuda", "nvml"]
        .iter()
        .for_each(|name| windows.compile(MADE_UP_DRIVER, "x86_64", &format!("{system}/{name}.dll")));
    let real = &wheel("nvidia-cudnn-cu11==8.9.4.25").join("nvidia/cudnn/bin");
    let (problems, answer) = windows.problems(&[python, real]);
    assert!(
        !problems.contains("cudnn64") && !problems.contains("zlib") && !problems.contains("nvcuda"),
        "{problems}"
    );
    assert_eq!(
        (&answer["gpus"][0]["arch"], &answer["driver"]["version"]),
        (&"sm_75".into(), &"537.13".into())
    );

    // The first on PATH wins.
    windows.compile(MADE_UP_CUDNN, "x86_64", "older/cudnn64_8.dll");
    let [older, zlib] = &["older", "zlib"].map(|name| windows.home.path(name));
    assert!(!windows.problems(&[python, real, older]).0.contains("zlibwapi.dll"));
    assert_holds(
        &windows.problems(&[python, older, real]).0,
        &[r"older\cudnn64_8.dll", "will not find zlibwapi.dll"],
    );
    windows.compile("int made_up;", "x86", "zlib/zlibwapi.dll");
    let (problems, answer) = windows.problems(&[python, older, real, zlib]);
    assert_holds(
        &format!("{problems}{}", answer["notes"]),
        &["will not find zlibwapi.dll", "is not a 64-bit DLL"],
    );
    windows.compile("int made_up;", "x86_64", "zlib/zlibwapi.dll");
    assert!(!windows.problems(&[python, older, real, zlib]).0.contains("zlibwapi.dll"));

    // Windows' own folder comes before PATH.
    fs::remove_file(zlib.join("zlibwapi.dll")).unwrap();
    fs::copy(older.join("cudnn64_8.dll"), windows.home.path(system).join("CUDNN64_8.DLL")).unwrap();
    assert_holds(
        &windows.problems(&[python, real]).0,
        &[r"System32\CUDNN64_8.DLL", "will not find zlibwapi.dll"],
    );
}
