//! A GPU that does reach its container: the stand-in, through Podman and a CDI file of the test's own.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use cusweep_matrix::DriverKind;
use serde_json::json;

use crate::common::engines::{has_engine, is_root};
use crate::common::packages::{NVRTC_13, package};
use crate::common::scenario::{DRIVER_470, DRIVER_580, Scenario, has_stand_in};
use crate::common::{Ended, succeeds, verdict};

/// Refuses as NVIDIA's does, going by the container's variables. It is given the container's state.
const HOOK: &str = r#"#!/bin/sh
config="$(sed 's/.*"bundle":"\([^"]*\)".*/\1/')/config.json"
grep -q NVIDIA_REQUIRE_CUDA "$config" && ! grep -q NVIDIA_DISABLE_REQUIRE "$config" || exit 0
echo 'stand-in hook: requirement error: unsatisfied condition: cuda>=13.0, please update your driver' >&2
exit 1
"#;

/// Both are removed when this is dropped.
struct Installed {
    cdi_file: PathBuf,
    image: String,
}

impl Drop for Installed {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.cdi_file);
        succeeds(&format!("podman rmi {}", self.image));
    }
}

#[test]
fn a_gpu_arrives_through_cdi_and_the_record_names_the_check_and_the_driver_that_it_met() {
    if !(has_stand_in() && has_engine("podman") && is_root()) {
        return;
    }
    // These runs also fill the stand-in's cache of kernels, since the container has no compiler.
    let newer = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]);
    newer.run("--case native-code").exits(0);
    let host = Scenario::new(DRIVER_470, NVRTC_13, &["gpu=80"]);
    host.run("--case native-code").exits(0);
    host.expect("fail loaded driver-too-old", &[]);
    let (driver, uuid) = (host.sweep.path("driver"), host.record("native-code").gpu.unwrap().uuid);

    let id = std::process::id();
    let installed = Installed {
        cdi_file: format!("/run/cdi/cusweep-test-{id}.json").into(),
        image: format!("localhost/cusweep-test-compat:{id}"),
    };
    let hook = host.sweep.path("hook");
    fs::write(&hook, HOOK).unwrap();
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    let scenario = fs::read_to_string(driver.join("scenario")).unwrap();
    let named = |key| Path::new(scenario.lines().find_map(|line| line.strip_prefix(key)).unwrap());
    // The stand-in's UUID depends on its folder, so each driver in turn is mounted at the host's path.
    let hand_over = |library: &Path| {
        let mount =
            |from: &Path, to: &Path| json!({"hostPath": from, "containerPath": to, "options": ["bind"]});
        let mut mounts: Vec<_> = ["sources=", "cache="].map(|key| mount(named(key), named(key))).into();
        mounts.extend([
            mount(library, &driver),
            mount(&host.sweep.path("links"), Path::new("/usr/local/nvidia/lib64")),
        ]);
        let edits = json!({"mounts": mounts, "hooks": [{"hookName": "createRuntime", "path": hook}]});
        let spec = json!({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": [{"name": uuid, "containerEdits": edits}]});
        fs::create_dir_all("/run/cdi").unwrap();
        fs::write(&installed.cdi_file, spec.to_string()).unwrap();
    };
    fs::create_dir(host.sweep.path("links")).unwrap();
    std::os::unix::fs::symlink(driver.join("libcuda.so.1"), host.sweep.path("links/libcuda.so.1")).unwrap();
    hand_over(&driver);
    host.run_with("auto", "--case native-code --fresh").exits(0).says("Engine: podman, because Docker");
    host.expect("fail loaded driver-too-old", &[]);
    let base = host.record("native-code").image_id.unwrap();

    let context = host.sweep.path("context");
    fs::create_dir(&context).unwrap();
    let lines = format!("FROM {base}\nCOPY --from=nvrtc . /opt/cuda\nENV NVIDIA_REQUIRE_CUDA=cuda>=13.0\n");
    fs::write(context.join("Dockerfile"), lines).unwrap();
    let mut build = Command::new("podman");
    build.args(["build", "--quiet", "--layers=false", "--tag", &installed.image]);
    Ended::of(build.arg(format!("--build-context=nvrtc={}", package(NVRTC_13).display())).arg(context))
        .exits(0);

    for (library, expected, kind, version) in [
        (&driver, "fail loaded driver-too-old", DriverKind::Host, "470.256.02"),
        (&newer.sweep.path("driver"), "pass ran native", DriverKind::Compat, "580.65.06"),
    ] {
        hand_over(library);
        let args = "--arch none --case native-code --engine podman --offline --fresh";
        host.sweep.run(&format!("{args} --image {}", installed.image)).exits(0);
        let record = host.record("native-code");
        assert_eq!(verdict(&record), expected, "{record:?}");
        let warnings = record.outcome.warnings;
        assert!(warnings.iter().any(|text| text.contains("asks for cuda>=13.0.")), "{warnings:?}");
        let loaded = record.driver.unwrap();
        assert_eq!((loaded.kind, loaded.version), (kind, version.parse().ok()));
    }
}
