//! The real pip, uv, conda and micromamba, as people set them up, against an index of the test's own.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use serde_json::json;

use crate::common::mirror::{Fault, LOGIN, Mirror, TOKEN, sha256};
use crate::common::packages::installed;
use crate::common::{Ended, Sweep, assert_holds, verdict};

const NVRTC: &str = "nvidia-cuda-nvrtc-cu12";
/// The made-up packages hold no library, which is a verdict like any other.
const CELL: &str = "--arch sm_75 --device none --engine process --lock cusweep.lock";
const RESTRICTIONS: [(&str, &str); 5] = [
    ("require-virtualenv", "true"),
    ("require-hashes", "true"),
    ("constraint", "/nowhere.txt"),
    ("no-binary", ":all:"),
    ("user", "true"),
];

/// With its own cache, and none of this machine's settings for pip.
fn sweep() -> Sweep {
    let mut sweep = Sweep::new();
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PIP_")) {
        sweep = sweep.env(&name, "");
    }
    let cache = sweep.path("cache");
    sweep.env("CUSWEEP_CACHE", cache).env("PIP_CONFIG_FILE", "/dev/null").env("NO_PROXY", "127.0.0.1")
}

fn write(sweep: &Sweep, name: &str, text: &str) -> PathBuf {
    fs::create_dir_all(sweep.path(name).parent().unwrap()).unwrap();
    fs::write(sweep.path(name), text).unwrap();
    sweep.path(name)
}

/// Makes `programs` all that is on the `PATH`.
fn with_only(sweep: Sweep, programs: &[PathBuf]) -> Sweep {
    let bin = sweep.path("bin");
    fs::create_dir(&bin).unwrap();
    programs.iter().for_each(|program| symlink(program, bin.join(program.file_name().unwrap())).unwrap());
    sweep.env("PATH", bin).env("MAMBA_EXE", "").env("CONDA_EXE", "")
}

fn mirror() -> Mirror {
    let mirror = Mirror::start();
    mirror.wheel(NVRTC, "12.4.1", "made up");
    mirror
}

/// For `PYTHONPATH`. Its errors and its list of settings differ from those of the pips before 25.
fn new_pip() -> PathBuf {
    installed("pip-26", "python3 -m pip install -q pip==26.* --target")
}

/// Sweeps `cuda`, and searches the terminal's text, the run folder, the lock file and the cache for the token.
#[track_caller]
fn run(sweep: &Sweep, cuda: &str, code: i32) -> String {
    // Each needs only one package.
    let case = if cuda == "10.2" { "cublas-load" } else { "native-code" };
    let ended = sweep.run(&format!("--cuda {cuda} --case {case} {CELL}")).exits(code);
    let files = ["out", "cusweep.lock", "cache"].map(|name| walkdir::WalkDir::new(sweep.path(name)));
    let read = |file: &Path| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    let stored = files.into_iter().flatten().flatten().map(|file| format!("{file:?} {}", read(file.path())));
    for text in stored.chain([ended.stdout, ended.stderr]) {
        assert!(!text.contains(TOKEN) && !text.contains(LOGIN), "{text:.3000}");
    }
    assert!(sweep.out.join("report.html").exists());
    sweep.records().remove(0).outcome.message.clone().unwrap_or_default()
}

#[test(needs = [WHEELS])]
fn pips_restrictions_do_not_reach_a_download_and_its_index_does() {
    let mirror = mirror();
    let index = format!("{}/simple", mirror.private());
    let mut by_variables = sweep().env("PIP_INDEX_URL", &index);
    for (name, value) in RESTRICTIONS {
        by_variables = by_variables.env(&format!("PIP_{}", name.to_uppercase().replace('-', "_")), value);
    }
    run(&by_variables, "12.4", 0);

    for pip in [PathBuf::new(), new_pip()] {
        let sweep = sweep();
        let lines = RESTRICTIONS.map(|(name, value)| format!("{name} = {value}\n")).concat();
        let file = write(&sweep, "a.conf", &format!("[global]\n{lines}quiet = 3\nindex-url = {index}\n"));
        // The system's file loses, although its name sorts last.
        write(&sweep, "z/pip/pip.conf", &format!("[global]\nindex-url = {}/none\n", mirror.index()));
        let system = sweep.path("z");
        run(
            &sweep.env("PIP_CONFIG_FILE", file).env("XDG_CONFIG_DIRS", system).env("PYTHONPATH", pip),
            "12.4",
            0,
        );
    }
}

#[test(needs = [WHEELS, CONDA])]
fn a_checks_wheels_come_from_a_relative_folder_of_links() {
    let (sweep, mirror) = (Sweep::new(), Mirror::start());
    mirror.wheel("made-up", "1.0", "");
    let mut download = Command::new("python3");
    download.args(["-m", "pip", "--isolated", "download", "made-up", "-i", &mirror.index(), "--dest"]);
    Ended::of(download.arg(sweep.path("links")).env("NO_PROXY", "127.0.0.1")).exits(0);
    let check =
        "[[check]]\nname = 'first'\nwheels = ['made-up']\ncommand = ['python', '-c', 'import made_up']";
    let stack = format!("[[stack]]\ndir = {:?}", super::nvrtc_folder("13.0.88"));
    write(&sweep, "matrix.toml", &format!("cases = ['first']\n{stack}\n{check}\n"));
    let sweep = sweep.env("PIP_FIND_LINKS", "links").env("PIP_NO_INDEX", "1");
    sweep.run("matrix.toml --device none --engine process").exits(0);
    // A node with no network needs no pip of its own.
    let sweep = sweep.env("PATH", "/nowhere");
    sweep.run("matrix.toml --device none --engine process --offline --fresh").exits(0);
    assert_eq!(verdict(&sweep.records()[0]), "pass command");
}

#[test(needs = [WHEELS])]
fn uv_serves_where_there_is_no_pip() {
    let uv = installed("uv", "python3 -m pip install -q --no-compile uv --target").join("bin/uv");
    let pip_wheel = installed("pip-wheel", "python3 -m pip download -q --no-deps pip --dest");
    let python = Ended::of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"])).stdout;
    let programs = [uv, which::which("dirname").unwrap(), which::which("realpath").unwrap()];
    let mirror = mirror();
    let with_uv = |more: &str| {
        let sweep = with_only(sweep(), &programs);
        let index = format!("[[index]]\nurl = '{}/simple'\ndefault = true\n", mirror.private());
        write(
            &sweep,
            "settings.toml",
            &format!("{more}\n{index}[pip]\noutput-file = {:?}\n", sweep.path("mine")),
        );
        let cache = sweep.path("uv-cache");
        let sweep = sweep.env("UV_CONFIG_FILE", "settings.toml").env("UV_CACHE_DIR", cache);
        sweep.env("UV_PYTHON", python.trim()).env("UV_CONSTRAINT", "/nowhere.txt")
    };
    let sweep = with_uv(&format!("find-links = [{pip_wheel:?}]"));
    run(&sweep, "12.4", 0);
    assert_eq!(sweep.manifest().packages["wheel:cuda-12.4"][0].version.to_string(), "12.4.1");
    assert!(!sweep.path("mine").exists());

    mirror.break_down("/simple/pip/", Fault::BadGateway);
    let said = run(&with_uv("").env("UV_HTTP_RETRIES", "0"), "12.4", 3);
    assert_holds(&said, &["uv cannot fetch it. Install pip", "uv said: error: ", "502"]);
}

#[test(needs = [WHEELS])]
fn a_failed_download_keeps_only_the_host_of_the_index() {
    // Long enough for pip to wrap its message within the token.
    let padding = format!("/../{TOKEN}").repeat(12);
    let (usual, new, plain) = (PathBuf::new(), new_pip(), || "/simple".to_owned());
    let failures = [
        (&usual, ".whl", Fault::Forbidden, plain(), "Forbidden for url: http://127.0.0.1:"),
        (&usual, ".whl", Fault::HangUp, plain(), "onnection"),
        (&new, ".whl", Fault::CutShort, format!("{padding}/simple"), "URL: http://127.0.0.1:"),
        (&new, "/simple", Fault::HangUp, format!("/simple?token={TOKEN}"), "Retrying"),
    ];
    thread::scope(|scope| {
        for (pip, path, fault, rest, says) in failures {
            scope.spawn(move || {
                let mirror = mirror();
                mirror.break_down(path, fault);
                let sweep = sweep().env("PIP_INDEX_URL", mirror.private() + &rest).env("PYTHONPATH", pip);
                let said = run(&sweep.env("PIP_RETRIES", "1").env("PIP_RESUME_RETRIES", "0"), "12.4", 3);
                assert_holds(&said, &[says]);
            });
        }
    });
}

/// conda-forge with one made-up toolkit.
fn channel() -> Mirror {
    let (mirror, folder) = (Mirror::start(), Sweep::new());
    let (file, subdir) = (
        "cudatoolkit-10.2.89-h0_0.tar.bz2",
        if cfg!(target_arch = "aarch64") { "linux-aarch64" } else { "linux-64" },
    );
    let mut package = json!({
        "name": "cudatoolkit", "version": "10.2.89", "build": "h0_0", "build_number": 0, "depends": [], "subdir": subdir,
    });
    write(&folder, "info/index.json", &package.to_string());
    write(&folder, "info/files", "lib/made-up\n");
    write(&folder, "lib/made-up", "");
    let mut pack = Command::new("python3");
    Ended::of(pack.args(["-m", "tarfile", "-c", file, "info", "lib"]).current_dir(&folder.folder)).exits(0);
    let bytes = fs::read(folder.path(file)).unwrap();
    (package["sha256"], package["size"]) = (json!(sha256(&bytes)), json!(bytes.len()));
    mirror.put(&format!("/conda-forge/{subdir}/{file}"), "application/x-tar", bytes);
    for (subdir, packages) in [(subdir, json!({file: package})), ("noarch", json!({}))] {
        let index = json!({"info": {"subdir": subdir}, "packages": packages}).to_string();
        mirror.put(&format!("/conda-forge/{subdir}/repodata.json"), "application/json", index.into());
    }
    mirror
}

/// `client` is started through a script that notes its arguments in the file `calls`.
fn with_conda(client: &Path, mirror: &Mirror) -> Sweep {
    let (sweep, address) = (sweep(), mirror.private());
    let name = format!("noting/{}", client.file_name().unwrap().display());
    let script = format!("#!/bin/sh\necho \"$*\" >>{:?}\nexec {client:?} \"$@\"\n", sweep.path("calls"));
    let noting = write(&sweep, &name, &script);
    fs::set_permissions(&noting, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = format!(
        "channels: [other]\nchannel_alias: {address}\nmirrored_channels: {{conda-forge: ['{address}/conda-forge']}}\n\
         remote_max_retries: 0\n"
    );
    let (settings, home) = (write(&sweep, "settings.yaml", &settings), sweep.path("home"));
    let own = ["HOME", "XDG_CACHE_HOME", "MAMBA_ROOT_PREFIX", "CONDA_PKGS_DIRS"];
    own.iter()
        .fold(with_only(sweep, &[noting]).env("CONDARC", settings), |sweep, name| sweep.env(name, &home))
}

#[test(needs = [CONDA, PYTHON])]
fn a_conda_client_sees_only_conda_forge_and_its_failure_has_a_reason() {
    let conda = installed("conda", "micromamba create -qy conda --override-channels -c conda-forge -p");
    let clients = [conda.join("bin/conda"), which::which("micromamba").unwrap()];
    let ends = [None, Some("/conda-forge/"), Some(".tar.bz2")];
    thread::scope(|scope| {
        for (client, broken) in clients.iter().flat_map(|client| ends.map(|broken| (client, broken))) {
            scope.spawn(move || {
                let mirror = channel();
                broken.iter().for_each(|path| mirror.break_down(path, Fault::Forbidden));
                let sweep = with_conda(client, &mirror);
                let said = run(&sweep, "10.2", if broken.is_some() { 3 } else { 0 });
                if broken.is_some() {
                    assert_holds(&said.replace(&mirror.host, "HOST"), &["403", "HOST"]);
                }
                for call in fs::read_to_string(sweep.path("calls")).unwrap().lines().skip(1) {
                    assert_holds(call, &["--override-channels -c conda-forge"]);
                    assert!(!call.contains(TOKEN), "{call}");
                }
            });
        }
    });
}
