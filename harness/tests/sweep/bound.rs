//! `CUSWEEP_CACHE_MAX` and `cache clean --keep`, with the cache's size watched from outside.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::{fs, path::Path, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::mirror::Mirror;
use crate::common::{Ended, Sweep, assert_holds, cusweep, verdict, wait_until};

const TRIAD: &str = "--arch sm_80 --case triad --device none --engine process";

/// As `du` counts it.
fn mib(root: &Path) -> u64 {
    let all = walkdir::WalkDir::new(root).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    let mut seen = HashSet::new();
    all.filter(|file| seen.insert(file.ino())).map(|file| file.blocks() * 512).sum::<u64>().div_ceil(1 << 20)
}

/// The most that the cache was seen to hold during `work`.
fn peak(root: &Path, work: impl FnOnce() + Send) -> u64 {
    let mut most = 0;
    std::thread::scope(|scope| {
        let worker = scope.spawn(work);
        while !worker.is_finished() {
            most = mib(root).max(most);
            std::thread::sleep(Duration::from_millis(5));
        }
    });
    most
}

fn bounded(root: &Path, bound: &str) -> Sweep {
    Sweep::new().env("CUSWEEP_CACHE", root).env("CUSWEEP_CACHE_MAX", bound)
}

fn cache(root: &Path, words: &str) -> Ended {
    Ended::of(cusweep().arg("cache").args(words.split_whitespace()).env("CUSWEEP_CACHE", root))
}

#[test]
fn a_bound_that_cannot_be_kept_is_refused_before_anything_is_written() {
    let home = Sweep::new();
    let root = home.path("cache");
    for (bound, said) in [
        ("200MiB", "wheel:cuda-12.9 alone needs at least 310MiB"),
        ("10", "is not a size"),
        ("lots", "is not a size"),
    ] {
        let sweep = bounded(&root, bound);
        for flag in ["", "--dry-run"] {
            sweep
                .run(&format!("--cuda 12.4,12.9 {TRIAD} {flag}"))
                .exits(2)
                .says("CUSWEEP_CACHE_MAX")
                .says(said);
        }
        assert!(!sweep.out.exists() && !root.exists());
    }
    let plan =
        bounded(&root, " 330 mib ").run(&format!("--cuda 12.4,12.9 {TRIAD} --dry-run")).exits(0).stdout;
    assert_holds(
        &plan,
        &["Download: about 113 MB", "Disk: about 290 MB", "up to 113 MB more", "CUSWEEP_CACHE_MAX=330MiB"],
    );
    cache(&root, "--keep 1GB").exits(2).says("cache clean --keep");
}

#[test(needs = [WHEELS])]
fn two_sweeps_share_a_small_cache_and_the_lock_file_has_what_was_evicted() {
    let home = Sweep::new();
    let root = &home.path("cache");
    let [first, second] = [(); 2].map(|()| bounded(root, "110MiB"));
    let most = peak(root, || {
        std::thread::scope(|scope| {
            scope.spawn(|| first.run(&format!("--cuda 12.1,12.4 {TRIAD} --lock a.lock")).exits(0));
            second.run(&format!("--cuda 11.8 {TRIAD}")).exits(0);
        })
    });
    assert!((80..=110).contains(&most), "{most}");
    assert_eq!(
        Vec::from_iter(first.records().iter().chain(&second.records()).map(verdict)),
        ["pass assembled native"; 3]
    );
    assert_eq!(fs::read_to_string(first.path("a.lock")).unwrap().matches("\"sha256\"").count(), 2);
}

#[test(needs = [WHEELS, LARGE])]
fn eight_compilers_of_cuda_12_fit_in_450_mib() {
    let home = Sweep::new();
    let root = &home.path("cache");
    let sweep = bounded(root, "450MiB");
    let most = peak(root, || drop(sweep.run(&format!("--cuda 12.1..12.9 {TRIAD}")).exits(0)));
    assert!((300..=450).contains(&most), "{most}");
    assert_eq!(Vec::from_iter(sweep.records().iter().map(verdict)), ["pass assembled native"; 8]);
}

#[test(needs = [PIP])]
fn a_wheel_that_is_larger_than_expected_never_passes_the_bound() {
    let (home, mirror) = (Sweep::new(), Mirror::start());
    let root = &home.path("cache");
    mirror.publish(
        "nvidia-cuda-nvrtc-cu12",
        "nvidia_cuda_nvrtc_cu12-12.4.127-py3-none-any.whl",
        vec![0; 70 << 20],
    );
    let sweep = bounded(root, "110MiB").env("PIP_INDEX_URL", mirror.index()).env("PIP_FIND_LINKS", "");
    let refused =
        || drop(sweep.run(&format!("--cuda 12.4 {TRIAD}")).exits(3).says("CUSWEEP_CACHE_MAX is 110.0 MiB"));
    assert!(peak(root, refused) <= 110);
    assert_eq!(verdict(&sweep.records()[0]), "error stack-unavailable");
}

#[test(needs = [WHEELS, CONDA])]
fn a_conda_client_is_ended_before_it_fills_the_cache() {
    let home = Sweep::new();
    let root = &home.path("cache");
    let sweep = bounded(root, "200MiB");
    let args = "--cuda 12.4 --driver 590 --case ptx-jit --arch sm_80 --device none --engine process";
    assert!(peak(root, || drop(sweep.run(args).exits(3).says("CUSWEEP_CACHE_MAX is 200.0 MiB"))) <= 200);
}

#[test(needs = [WHEELS])]
fn trimming_goes_by_last_use_and_spares_what_a_sweep_is_using() {
    let home = Sweep::new();
    let root = &home.path("cache");
    for cuda in ["12.1", "12.4", "12.1"] {
        bounded(root, "").run(&format!("--cuda {cuda} {TRIAD}")).exits(0);
    }
    cache(root, "clean --keep 100MB").exits(0);
    let left = cache(root, "").exits(0).stdout;
    assert!(left.contains("12.1.105") && !left.contains("12.4.127"), "{left}");

    let busy = bounded(root, "");
    let mut child = busy.command("--cuda 12.1 --case mma-* --device none --engine process");
    let mut child = child.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let has_record = || busy.out.join("records.jsonl").metadata().is_ok_and(|file| file.len() > 0);
    wait_until("a kernel is built", || has_record() || child.try_wait().unwrap().is_some());
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    let refused = cache(root, "clean --keep 0");
    child.kill().and_then(|()| child.wait()).unwrap();
    refused.exits(3).says("in use by a sweep");
    assert_holds(&cache(root, "").exits(0).stdout, &["12.1.105"]);
    cache(root, "clean --keep 0").exits(0);
    assert!(mib(root) <= 1);
}

#[test(needs = [WHEELS])]
fn a_sweep_that_waits_for_room_gives_way_to_one_with_no_bound() {
    let home = Sweep::new();
    let root = &home.path("cache");
    bounded(root, "").run(&format!("--cuda 12.1 {TRIAD}")).exits(0);
    // As a sweep does that is using the entry.
    let mut locks = root.join("locks").read_dir().unwrap().flatten().map(|it| it.path());
    let lease = locks
        .find(|it| it.extension().is_some_and(|it| it == "used") && it.to_string_lossy().contains("nvrtc"));
    let lease = fs::File::open(lease.unwrap()).unwrap();
    lease.lock_shared().unwrap();

    let (waiting, args) = (bounded(root, "130MiB"), format!("--cuda 12.4 {TRIAD}"));
    let said = || fs::read_to_string(home.path("said")).unwrap();
    let log = fs::File::create(home.path("said")).unwrap();
    let mut child = waiting.command(&args).stdout(Stdio::null()).stderr(log).spawn().unwrap();
    wait_until("it waits", || said().contains("Waiting for another") || child.try_wait().unwrap().is_some());
    bounded(root, "").run(&args).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_holds(&said(), &["Give it the same CUSWEEP_CACHE_MAX"]);
}

#[test(needs = [WHEELS, APPTAINER])]
fn nothing_is_evicted_offline() {
    let home = Sweep::new();
    let root = &home.path("cache");
    bounded(root, "").run(&format!("--cuda 12.1 {TRIAD}")).exits(0);
    let image = "--image registry.example.invalid/made-up:1 --device none --engine apptainer";
    for args in [image.to_owned(), format!("--cuda 12.4 {TRIAD}")] {
        bounded(root, "20MiB").run(&format!("{args} --offline")).exits(3);
    }
    assert_holds(&cache(root, "").exits(0).stdout, &["12.1.105"]);
}

#[test(needs = [WHEELS, CONDA])]
fn what_uv_kept_of_one_environment_makes_way_for_the_next() {
    let home = Sweep::new();
    let root = &home.path("cache");
    let kept = root.join("packages/wheel_uv-cache/made-up");
    fs::create_dir_all(kept.parent().unwrap()).unwrap();
    fs::File::create(&kept).unwrap().set_len(990 << 20).unwrap();
    let sweep = bounded(root, "1GiB");
    fs::write(sweep.path("requirements.txt"), "six==1.16.0\n").unwrap();
    let said = sweep.run("--env requirements.txt --gpu A100 --device none --engine process").exits(3).stdout;
    assert_holds(&said, &["no package of the environment uses CUDA"]);
    assert!(!kept.exists());
}
