//! A library that crashes, hangs or takes too much, an engine that fails, and a user who has had enough.

use std::{
    fs, io,
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread,
};

use cusweep_matrix::Status;
use rustix::process::{Pid, Signal, kill_process};

use super::nvrtc_folder;
use crate::common::engines::containers;
use crate::common::{Ended, Sweep, compile_library, verdict, wait_until};

/// A stack of the real NVRTC and a cuBLAS that does `mischief` when a case loads it.
fn stack(sweep: &Sweep, mischief: &str) -> String {
    let source = format!(
        r#"#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        __attribute__((constructor)) static void on_load(void) {{
            char job[16] = "";
            fread(job, 1, sizeof job - 1, fopen("job.json", "r"));
            if (!strstr(job, "Build")) return;
            fputs("\033[2Jlast words\n", stderr);
            fclose(fopen("loaded", "w"));
            {mischief}
        }}"#
    );
    compile_library(&source, &sweep.path("faulty/libcublas.so.13"));
    let nvrtc = nvrtc_folder("13.0.88");
    std::os::unix::fs::symlink(nvrtc, sweep.path("nvrtc")).unwrap();
    "--dir faulty,nvrtc --arch sm_80 --case cublas-load,triad --device none --jobs 1".into()
}

fn costs_one_case(engine: &str, mischief: &str, flags: &str, cause: &str) {
    let sweep = Sweep::new();
    let ended = sweep.run(&format!("{} --engine {engine} {flags}", stack(&sweep, mischief))).exits(1);
    assert!(!ended.stdout.contains('\x1b') && !ended.stderr.contains('\x1b'));
    let records = sweep.records();
    let verdicts: Vec<_> = records.iter().map(verdict).collect();
    assert_eq!(verdicts, [&format!("fail loaded {cause}"), "pass assembled native"]);
    assert!(records[0].outcome.message.as_ref().unwrap().contains("last words"));
    let log = fs::read_to_string(sweep.out.join(records[0].log.as_ref().unwrap())).unwrap();
    assert!(log.contains("last words"));
}

#[test(needs = [WHEELS], each = ENGINES)]
fn a_crash_costs_one_case(engine: &str) {
    costs_one_case(engine, "*(volatile int *)0 = 1;", "", "crash");
}

#[test(needs = [WHEELS])]
fn a_hang_costs_one_case() {
    costs_one_case("process", "for (;;) pause();", "--timeout 10s", "timeout");
}

#[test(needs = [WHEELS], each = ENGINES)]
fn a_probe_that_floods_its_log_and_eats_memory_is_capped_and_gives_no_verdict(engine: &str) {
    let mischief = r#"for (int i = 0; i < 8192; i++) fprintf(stderr, "%1000d\n", i);
        for (int i = 0; i < 768; i++) memset(malloc(1 << 20), 1, 1 << 20);
        for (;;) pause();"#;
    let sweep = Sweep::new();
    let args = stack(&sweep, mischief);
    sweep.run(&format!("{args} --engine {engine} --memory 400MiB")).exits(3);
    let records = sweep.records();
    assert_eq!(Vec::from_iter(records.iter().map(verdict)), ["error out-of-memory", "pass assembled native"]);
    assert!(records[0].outcome.message.as_ref().unwrap().contains("400 MiB"));
    let log = fs::read_to_string(sweep.out.join(records[0].log.as_ref().unwrap())).unwrap();
    assert!(log.len() < 300_000 && log.contains(" 8191\n"), "{engine}");
}

/// A sweep whose first case hangs.
struct Hung {
    sweep: Sweep,
    args: String,
    child: Child,
}

impl Hung {
    fn start(sweep: Sweep, engine: &str) -> Self {
        let args = format!("{} --engine {engine}", stack(&sweep, "for (;;) pause();"));
        let child = sweep.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut hung = Self { sweep, args, child };
        wait_until("the case hangs", || {
            assert_eq!(hung.child.try_wait().unwrap(), None);
            !hung.probes().is_empty()
        });
        hung
    }

    /// The processes that have loaded this sweep's faulty library and marked their folder.
    fn probes(&self) -> Vec<Pid> {
        let own = self.sweep.out.join("work");
        let is_probe = |process: &fs::DirEntry| {
            let maps = || fs::read_to_string(process.path().join("maps")).unwrap_or_default();
            process.path().join("cwd/loaded").exists()
                && fs::read_link(process.path().join("cwd")).is_ok_and(|folder| folder.starts_with(&own))
                && maps().contains("libcublas")
        };
        let processes = fs::read_dir("/proc").unwrap().flatten().filter(is_probe);
        processes.filter_map(|process| Pid::from_raw(process.file_name().to_str()?.parse().ok()?)).collect()
    }

    fn stop(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        assert_eq!(self.child.wait().unwrap().signal(), Some(signal.as_raw()));
    }

    fn ends_with(&mut self, verdicts: [&str; 2]) {
        assert_eq!(self.child.wait().unwrap().code(), Some(3));
        assert_eq!(Vec::from_iter(self.sweep.records().iter().map(verdict)), verdicts);
    }

    /// Without the faulty library.
    fn resumes(&self) {
        fs::remove_file(self.sweep.path("faulty/libcublas.so.13")).unwrap();
        self.sweep.run(&self.args).exits(0).says("Resuming");
        let mut verdicts: Vec<_> = self.sweep.records().iter().map(verdict).collect();
        verdicts.sort();
        assert_eq!(verdicts, ["fail loaded missing-library", "pass assembled native"]);
    }
}

impl Drop for Hung {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test(needs = [WHEELS], each = ENGINES)]
fn ctrl_c_leaves_nothing_running_and_no_false_crash(engine: &str) {
    let mut hung = Hung::start(Sweep::new(), engine);
    let probe = format!("/proc/{}/cwd", hung.probes()[0].as_raw_nonzero());
    hung.stop(Signal::INT);
    wait_until("the probe is gone", || fs::read_link(&probe).is_err());
    let sweep = &hung.sweep;
    if matches!(engine, "docker" | "podman") {
        assert_eq!(containers(engine, &sweep.out), [""; 0]);
    }
    assert!(sweep.records().iter().all(|record| record.outcome.status() == Status::Pass));
    assert!(!sweep.out.join("work").exists() && !sweep.out.join("report.html").exists());
}

#[test(needs = [WHEELS], each = ENGINES)]
fn a_killed_container_is_no_verdict_and_is_tried_again(engine: &str) {
    let mut hung = Hung::start(Sweep::new(), engine);
    if matches!(engine, "docker" | "podman") {
        Ended::of(Command::new(engine).arg("kill").args(containers(engine, &hung.sweep.out))).exits(0);
    } else {
        kill_process(hung.probes()[0], Signal::KILL).unwrap();
    }
    hung.ends_with(["error engine-failed", "pass assembled native"]);
    hung.resumes();
}

#[test(needs = [WHEELS], each = ENGINES)]
fn the_next_sweep_removes_a_killed_ones_containers_and_no_others(engine: &str) {
    let mut killed = Hung::start(Sweep::new(), engine);
    if !matches!(engine, "docker" | "podman") {
        killed.stop(Signal::KILL);
        wait_until("the probe dies with its sweep", || killed.probes().is_empty());
    } else {
        let mut alive = Hung::start(Sweep::new(), engine);
        alive.sweep.run(&alive.args).exits(2).says("another sweep is writing");
        assert_eq!(containers(engine, &killed.sweep.out).len(), 1);
        killed.stop(Signal::KILL);
        Sweep::new().run(&super::SMALL.replace("process", engine)).exits(0);
        // Another test's sweep may have begun to remove it first.
        wait_until("the container is gone", || containers(engine, &killed.sweep.out).is_empty());
        assert_eq!((containers(engine, &alive.sweep.out).len(), alive.probes().len()), (1, 1));
        alive.stop(Signal::TERM);
    }
}

#[test(needs = [WHEELS, DOCKER])]
fn a_stopped_engine_is_no_verdict_and_the_run_resumes_when_it_is_back() {
    // The machine's daemon is not the test's to stop, so a relay in front of it stops instead.
    let folder = tempfile::tempdir().unwrap();
    let relay = UnixListener::bind(folder.path().join("relay")).unwrap();
    let open = Arc::new(Mutex::new(Some(Vec::new())));
    let shared = Arc::clone(&open);
    thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let Some(open) = &mut *shared.lock().unwrap() else { continue };
            let daemon = UnixStream::connect(crate::common::engines::docker_socket()).unwrap();
            for (from, to) in [(&client, &daemon), (&daemon, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
            open.push(client);
        }
    });
    let sweep = Sweep::new().env("DOCKER_HOST", format!("unix://{}/relay", folder.path().display()));
    let mut hung = Hung::start(sweep, "docker");
    open.lock().unwrap().take().unwrap().iter().for_each(|client| _ = client.shutdown(Shutdown::Both));
    hung.ends_with(["error engine-failed"; 2]);

    *open.lock().unwrap() = Some(Vec::new());
    hung.resumes();
    wait_until("the container is gone", || hung.sweep.containers().is_empty());
}
