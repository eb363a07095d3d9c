//! A GPU that does reach its container: the stand-in, through Podman and a CDI file of the test's own.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use crate::common::packages::{NVRTC_13, package};
use crate::common::scenario::{DRIVER_470, DRIVER_580, Scenario};
use crate::common::{Ended, succeeds, verdict};

/// Refuses as NVIDIA's does, going by the container's variables. It is given the container's state.
const HOOK: &str = r#"#!/bin/sh
config="$(sed 's/.*"bundle":"\([^"]*\)".*/\1/')/config.json"
grep -q NVIDIA_REQUIRE_CUDA "$config" && ! grep -q NVIDIA_DISABLE_REQUIRE "$config" || exit 0
echo 'stand-in hook: requirement error: unsatisfied condition: cuda>=13.0, please update your driver' >&2
exit 1
"#;

/// A CDI file and an image of the test's own, which are removed when this is dropped.
struct Installed<'a> {
    host: &'a Scenario,
    cdi_file: PathBuf,
    image: String,
}

impl<'a> Installed<'a> {
    fn new(host: &'a Scenario, name: &str) -> Self {
        fs::create_dir(host.sweep.path("links")).unwrap();
        symlink(host.sweep.path("driver/libcuda.so.1"), host.sweep.path("links/libcuda.so.1")).unwrap();
        let id = std::process::id();
        let cdi_file = format!("/run/cdi/cusweep-test-{name}-{id}.json").into();
        Self { host, cdi_file, image: format!("localhost/cusweep-test-{name}:{id}") }
    }

    /// The stand-in's UUID depends on its folder, so any `library` is mounted at the host's path.
    fn hand_over(&self, version: &str, device: &str, library: &Path, hooks: &[&Path]) {
        let driver = self.host.sweep.path("driver");
        let scenario = fs::read_to_string(driver.join("scenario")).unwrap();
        let named = |key| Path::new(scenario.lines().find_map(|line| line.strip_prefix(key)).unwrap());
        let mount =
            |from: &Path, to: &Path| json!({"hostPath": from, "containerPath": to, "options": ["bind"]});
        let mut mounts: Vec<_> = ["sources=", "cache="].map(|key| mount(named(key), named(key))).into();
        mounts.extend([
            mount(library, &driver),
            mount(&self.host.sweep.path("links"), Path::new("/usr/local/nvidia/lib64")),
        ]);
        let hooks =
            Vec::from_iter(hooks.iter().map(|hook| json!({"hookName": "createRuntime", "path": hook})));
        let device = json!({"name": device, "containerEdits": {"mounts": mounts, "hooks": hooks}});
        fs::create_dir_all("/run/cdi").unwrap();
        let spec = json!({"cdiVersion": version, "kind": "nvidia.com/gpu", "devices": [device]});
        fs::write(&self.cdi_file, spec.to_string()).unwrap();
    }

    /// An image with NVRTC 13 and the `lines`, on the base image of the last sweep.
    fn build(&self, lines: &str, context: &Path) {
        let (base, file) =
            (self.host.record("native-code").image_id.clone().unwrap(), self.host.sweep.path("Dockerfile"));
        let start =
            format!("FROM {base}\nCOPY --from=nvrtc . /opt/cuda\nENV NVIDIA_REQUIRE_CUDA=cuda>=13.0\n");
        fs::write(&file, start + lines).unwrap();
        let mut build = Command::new("podman");
        build.args(["build", "--quiet", "--layers=false", "--tag", &self.image, "--file"]).arg(file);
        Ended::of(build.arg(format!("--build-context=nvrtc={}", package(NVRTC_13).display())).arg(context))
            .exits(0);
    }

    /// The image's verdict, with the driver that it met.
    fn sweep(&self) -> String {
        let args = "--arch none --case native-code --engine podman --offline --fresh";
        self.host.sweep.run(&format!("{args} --image {}", self.image)).exits(0);
        let record = self.host.record("native-code");
        let warnings = &record.outcome.warnings;
        assert!(warnings.iter().any(|text| text.contains("asks for cuda>=13.0.")), "{warnings:?}");
        let driver = record.driver.as_ref().unwrap();
        format!("{} on {} {}", verdict(&record), driver.kind, driver.version.as_ref().unwrap())
    }
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.cdi_file);
        succeeds(&format!("podman rmi {}", self.image));
    }
}

/// A host whose driver is too old for NVRTC 13, and a newer driver for the same GPU.
fn machines() -> [Scenario; 2] {
    let host = Scenario::new(DRIVER_470, NVRTC_13, &["gpu=80"]);
    let same = format!("machine={}", host.sweep.path("driver").display());
    let newer = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", &same]);
    // These runs also fill the stand-in's cache of kernels, since the container has no compiler.
    for machine in [&newer, &host] {
        machine.run("--case native-code").exits(0);
    }
    host.expect("fail loaded driver-too-old", &[]);
    [host, newer]
}

#[test(needs = [WHEELS, GXX, PODMAN, ROOT])]
fn a_gpu_arrives_through_cdi_and_the_record_names_the_check_and_the_driver_that_it_met() {
    let [host, newer] = machines();
    let (driver, uuid) = (host.sweep.path("driver"), host.record("native-code").gpu.clone().unwrap().uuid);
    let installed = Installed::new(&host, "compat");
    let hook = host.sweep.path("hook");
    fs::write(&hook, HOOK).unwrap();
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    installed.hand_over("0.5.0", &uuid, &driver, &[&hook]);
    host.run_with("auto", "--case native-code --fresh").exits(0).says("Engine: podman, because Docker");
    host.expect("fail loaded driver-too-old", &[]);

    installed.build("", &driver);
    assert_eq!(installed.sweep(), "fail loaded driver-too-old on host 470.256.02");
    installed.hand_over("0.5.0", &uuid, &newer.sweep.path("driver"), &[&hook]);
    assert_eq!(installed.sweep(), "pass ran native on compat 580.65.06");
}

#[test(needs = [WHEELS, GXX, PODMAN, ROOT])]
fn wsls_one_device_and_an_ngc_images_own_driver_work_and_a_file_too_new_for_podman_is_named() {
    let [host, newer] = machines();
    let (driver, installed) = (host.sweep.path("driver"), Installed::new(&host, "ngc"));
    installed.hand_over("0.5.0", "all", &driver, &[]);
    host.run_with("podman", "--case native-code --fresh").exits(0);
    host.expect("fail loaded driver-too-old", &[]);

    installed.build("COPY . /usr/local/cuda/compat/lib.real\n", &newer.sweep.path("driver"));
    assert_eq!(installed.sweep(), "pass ran native on compat 580.65.06");

    let version = Ended::of(Command::new("podman").arg("--version")).stdout;
    if version.contains("version 4.") {
        installed.hand_over("0.7.0", "all", &driver, &[]);
        host.run_with("podman", "--case native-code --fresh").exits(3).says("CDI's version 0.7");
    }
}
