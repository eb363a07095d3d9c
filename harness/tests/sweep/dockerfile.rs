//! Dockerfiles, really built and then swept as images.

use std::{fs, path::Path, process::Command};

use super::nvrtc_folder;
use crate::common::{Ended, Sweep, cusweep, succeeds, verdict};

fn dockerfile(sweep: &Sweep, stack: &str) -> Ended {
    Ended::of(cusweep().arg("dockerfile").arg(&sweep.out).args(stack.split_whitespace()))
}

/// No registry is at hand, so the base is cusweep's own, and borrows this machine's programs and
/// pip's settings while it builds.
fn build(sweep: &Sweep, base: &str, flags: &[String]) -> String {
    let name = format!("localhost/cusweep-test-built:{}-{}", std::process::id(), flags.len());
    let mut build = Command::new("podman");
    build.args([
        "build",
        "--quiet",
        "--layers=false",
        "--isolation=chroot",
        "--network=host",
        "--tag",
        &name,
    ]);
    build.args([
        "--ulimit=nofile=1024:1024",
        "--ulimit=nproc=4096:4096",
        &format!("--build-arg=BASE={base}"),
    ]);
    let python = "import sys; print(sys.base_prefix)";
    let prefix = Ended::of(Command::new("python3").args(["-c", python])).exits(0).stdout;
    let mut borrowed = vec!["/bin", "/usr", "/etc"];
    borrowed.extend(Some(prefix.trim()).filter(|prefix| !prefix.starts_with("/usr")));
    build.args(borrowed.iter().map(|folder| format!("--volume={folder}:{folder}:ro")));
    build.arg(format!("--env=PATH={}/bin:/usr/bin:/bin", prefix.trim()));
    let settings = std::env::vars().filter(|(name, _)| name.starts_with("PIP_") || name.starts_with("SSL_"));
    build.args(settings.map(|(name, value)| format!("--env={name}={value}")));
    Ended::of(build.args(flags).arg(sweep.path("context"))).exits(0);
    name
}

#[test(needs = [WHEELS, PODMAN, ROOT])]
fn a_stack_of_wheels_or_of_folders_is_built_and_gives_the_same_verdict() {
    let (sweep, folder) = (Sweep::new(), nvrtc_folder("11.8.89"));
    let cell = "--arch sm_80 --case triad --device none --engine podman";
    sweep.run(&format!("{cell} --cuda 11.8 --dir {}", folder.display())).exits(0);
    dockerfile(&sweep, "").exits(2).says("wheel:cuda-11.8, dir:");
    dockerfile(&sweep, "cuda-12").exits(2).says("has no stack `cuda-12`");
    let base = sweep.records()[0].image_id.clone().unwrap();

    fs::create_dir(sweep.path("context")).unwrap();
    let context = format!("--build-context=dir1={}", folder.display());
    for (stack, flags) in [("WHEEL:cuda-11.8", vec![]), ("dir:", vec![context])] {
        fs::write(sweep.path("context/Dockerfile"), dockerfile(&sweep, stack).exits(0).stdout).unwrap();
        let (image, again) = (build(&sweep, &base, &flags), Sweep::new());
        let ended = again.run(&format!("{cell} --offline --image {image}"));
        succeeds(&format!("podman rmi {image}"));
        ended.exits(0);
        let record = again.records().remove(0);
        assert_eq!(
            (verdict(&record).as_str(), record.cuda.clone()),
            ("pass assembled native", "11.8".parse().ok())
        );
        assert!(
            record.outcome.libraries.iter().all(|library| Path::new(&library.path).starts_with("/opt/stack"))
        );
        assert!(dockerfile(&again, "").exits(0).stdout.ends_with(&format!("\nFROM {image}\n")));
    }

    let manifest = sweep.out.join("run.json");
    let text =
        fs::read_to_string(&manifest).unwrap().replace("\"nvidia-cuda-nvrtc-cu11\"", "\"a'; touch b; '\"");
    fs::write(manifest, text).unwrap();
    assert_eq!(dockerfile(&sweep, "wheel:cuda").exits(2).says("is not a name or a version").stdout, "");
}

#[test(needs = [BASH])]
fn a_shell_reads_the_hint_as_one_option_whatever_the_folders_name() {
    for name in ["my cuda; $(touch x) 'é'", "a\nRUN b\t\\ 'c' \"!d\" é\\"] {
        let sweep = Sweep::new();
        fs::create_dir(sweep.path(name)).unwrap();
        let mut command =
            sweep.command("--arch sm_80 --case cublas-load --device none --engine process --offline");
        Ended::of(command.arg("--dir").arg(sweep.path(name)));
        let text = dockerfile(&sweep, "").exits(0).stdout;
        assert!(!text.contains("\nRUN b"), "{text}");
        let option = text.lines().find_map(|line| line.strip_prefix("# Build with ")).unwrap();
        let mut shell = Command::new("bash");
        let read =
            Ended::of(shell.args(["-c", &format!("printf '<%s>' {option}")]).current_dir(&sweep.folder));
        assert_eq!(read.stdout, format!("<--build-context><dir1={}>", sweep.path(name).display()));
    }
}
