//! One contract for every engine, and what a container adds to it.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use cusweep_containers::{Engine, Exit, GpuRefused, Task};

use super::nvrtc_folder;
use crate::common::engines::{Guest, containers};
use crate::common::{Ended, Sweep, verdict, wait_until};

/// A shell script that uses nothing but the shell, since the base image has no programs.
fn script(folder: &Path, text: &str) -> Task {
    let shell = ["/bin/dash", "/bin/sh"].iter().find_map(|path| fs::canonicalize(path).ok()).unwrap();
    Task { program: shell, args: vec!["-c".into(), text.into()], folder: folder.into(), ..Task::default() }
}

fn run(engine: &Engine, task: &Task) -> (Exit, String) {
    let mut running = engine.start(task).unwrap();
    wait_until("the task ends", || running.poll().unwrap().is_some());
    (running.poll().unwrap().unwrap(), running.finish())
}

/// Whether any process has `word` on its command line.
fn is_running(word: &Path) -> bool {
    let lines =
        fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(word.to_str().unwrap()))
}

#[test(each = ENGINES)]
fn keeps_the_contract(name: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let (folder, stack) = (root.join("a: b,c\"d"), root.join("stack"));
    [&folder, &stack].iter().for_each(|path| fs::create_dir(path).unwrap());
    fs::write(stack.join("file"), "content\n").unwrap();
    let engine = match name {
        "process" => Ok(Engine::process()),
        name => cusweep_containers::EngineKind::named(name).unwrap().open(&root, &root),
    };
    let engine = engine.unwrap().with_memory_limit(Some(128 << 20));

    let text =
        r#"read line < "$FILE"; echo "$line [$CARGO] $ODD $HOME"; echo err >&2; echo made > made; exit 7"#;
    let mut task = script(&folder, text);
    let file = stack.join("file");
    let env = [("FILE", file.to_str().unwrap()), ("ODD", "a,\"b=$(c)"), ("HOME", stack.to_str().unwrap())];
    task.env = env.map(|(name, value)| (name.into(), value.into())).into();
    task.read_only = vec![stack.clone()];
    let (exit, output) = run(&engine, &task);
    assert_eq!(exit, Exit::Code(7), "{output}");
    assert!(output.contains(&format!("content [] a,\"b=$(c) {}\n", stack.display())), "{output}");
    assert!(output.contains("err\n"), "{output}");
    assert_eq!(fs::metadata(folder.join("made")).unwrap().uid(), fs::metadata(&folder).unwrap().uid());

    let flood = "i=0; while [ $i -lt 1000 ]; do i=$((i+1)); printf '%1000s\\n' $i; done";
    let (_, output) = run(&engine, &script(&folder, flood));
    assert!(output.len() < 300_000 && output.ends_with(" 1000\n"));

    // It stops by itself at 1 GiB, so that a broken cap cannot harm the machine.
    let hog = "a=x; i=0; while [ $i -lt 30 ]; do i=$((i+1)); a=$a$a; done";
    assert_eq!(run(&engine, &script(&folder, hog)).0, Exit::OverMemory(128 << 20));

    let marker = root.join("endless");
    let endless = format!("echo > began; while :; do : {}; done", marker.display());
    let mut endless = engine.start(&script(&folder, &endless)).unwrap();
    wait_until("the task begins", || folder.join("began").exists());
    assert_eq!((endless.poll().unwrap(), is_running(&marker)), (None, true));
    endless.finish();
    wait_until("the task is gone", || !is_running(&marker));

    assert!(engine.start(&Task { program: root.join("absent"), ..script(&folder, "") }).is_err());
    if engine.has_containers() {
        confines(&engine, &folder, stack);
    }
    if matches!(name, "docker" | "podman") {
        let (_, mounts) = run(&engine, &script(&folder, "while read it; do echo $it; done < /proc/mounts"));
        assert!(
            mounts.lines().any(|it| it.contains(" /dev/shm ") && it.contains("size=8388608k")),
            "{mounts}"
        );
        let gpus = vec!["GPU-00000000-0000-0000-0000-000000000000".into()];
        let error = engine.start(&Task { gpus, ..script(&folder, "") }).err().unwrap();
        assert!(error.is::<GpuRefused>() && error.to_string().contains("Container Toolkit"), "{error:#}");
        assert_eq!(containers(name, &root), [""; 0]);
    }
}

fn confines(engine: &Engine, folder: &Path, stack: PathBuf) {
    fs::write(folder.with_file_name("unmounted"), "").unwrap();
    let text = "show() { while read line; do echo $line; done < $1; }; show /proc/self/status; \
                show /proc/net/dev; echo ../*; echo > ../stack/new";
    let (_, output) = run(engine, &Task { read_only: vec![stack.clone()], ..script(folder, text) });
    for line in ["CapBnd: 0000000000000000", "NoNewPrivs: 1", "Read-only file system", "lo:"] {
        assert!(output.contains(line), "no `{line}` in {output}");
    }
    assert!(!output.contains("eth0") && !output.contains("unmounted") && !stack.join("new").exists());
}

#[test(needs = [WHEELS, APPTAINER])]
fn apptainer_keeps_it_and_sweeps_for_a_user_who_is_not_root() {
    let guest = Guest::new();
    let mut contract = guest.command(&std::env::current_exe().unwrap());
    contract.args(["--exact", "sweep::engines::keeps_the_contract::apptainer"]).env("CI", "true");
    assert!(Ended::of(&mut contract).exits(0).stdout.contains("1 passed"));

    let mut sweep = guest.command(Path::new(env!("CARGO_BIN_EXE_cusweep")));
    sweep.args("sweep --engine apptainer --arch sm_80 --case triad --device none --out out --dir".split(' '));
    // What a site or a module sets for its users must not reach the probe.
    sweep.env("APPTAINERENV_LD_PRELOAD", "/absent.so").env("APPTAINER_BIND", "/absent");
    Ended::of(sweep.arg(guest.copy(&nvrtc_folder("12.4.127")))).exits(0).says("Engine: apptainer");
    let records = guest.0.path().join("out/records.jsonl");
    let record = serde_json::from_slice(&fs::read(&records).unwrap()).unwrap();
    assert_eq!(verdict(&record), "pass assembled native");
    assert_ne!(fs::metadata(records).unwrap().uid(), 0);
    assert!(
        !fs::read_to_string(guest.0.path().join("out").join(record.log.clone().unwrap()))
            .unwrap()
            .contains("absent")
    );
}

#[test(needs = [WHEELS, PODMAN])]
fn auto_moves_on_from_an_engine_that_fails_and_one_that_is_named_does_not() {
    let sweep = Sweep::new();
    let socket = format!("unix://{}", sweep.path("absent.sock").display());
    let sweep = sweep.env("DOCKER_HOST", socket);
    let args = super::SMALL.replace("--engine process", "");
    sweep.run(&format!("{args} --engine Docker")).exits(3);
    assert_eq!(Vec::from_iter(sweep.records().iter().map(verdict)), ["error engine-failed"]);
    sweep.run(&args).exits(0).says("Engine: podman, because Docker does not answer");

    let ended = sweep.env("PATH", "/nowhere").run(&format!("{args} --fresh --offline")).exits(0);
    ended.says("Engine: process").says("Podman is not installed; Apptainer is not installed");
}
