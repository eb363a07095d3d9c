//! Stacks that are images. The tests make their own, so no registry is needed.

use std::process::Command;

use cusweep_matrix::Record;

use super::nvrtc_folder;
use crate::common::image::{Archive, Image, add_system};
use crate::common::{Ended, Sweep, verdict};

/// Sweeps the files of `system`, with NVRTC 12.4 in a folder that only the image's environment names.
fn swept(sweep: &Sweep, name: &str, system: impl FnOnce(&mut Archive)) -> Record {
    let flags = ["-cENV LD_LIBRARY_PATH=/srv/toolkit", "-cENTRYPOINT [\"/absent\"]"];
    let image = Image::import(sweep, name, &flags, |archive| {
        system(archive);
        archive.append_dir_all("srv/toolkit", nvrtc_folder("12.4.127")).unwrap();
    });
    sweep.run(&format!("--image {} --arch sm_80 --case triad --device none --offline", image.0)).exits(0);
    let record = sweep.records().remove(0);
    assert_eq!(verdict(&record), "pass assembled native", "{record:?}");
    assert_eq!(record.cuda, "12.4".parse().ok());
    assert!(record.image_id.as_ref().unwrap().starts_with("sha256:"));
    assert_eq!(sweep.containers(), [""; 0]);
    record
}

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn an_image_with_glibc_2_17_works_through_the_hosts_loader() {
    let sweep = Sweep::new();
    let mut create = Command::new("micromamba");
    create.args([
        "create",
        "--yes",
        "-c",
        "conda-forge",
        "--override-channels",
        "sysroot_linux-64=2.17",
        "libstdcxx-ng",
        "--prefix",
    ]);
    Ended::of(create.arg(sweep.path("old"))).exits(0);
    let libraries = sweep.path("old/x86_64-conda-linux-gnu/sysroot/lib64");
    assert!(libraries.join("libc-2.17.so").exists());

    let record = swept(&sweep, "old", |archive| {
        archive.append_dir_all("lib64", &libraries).unwrap();
        // NVRTC's builtins need a C++ library, and conda-forge's is built for this glibc.
        let cxx = sweep.path("old/lib/libstdc++.so.6").canonicalize().unwrap();
        archive.append_path_with_name(cxx, "usr/lib64/libstdc++.so.6").unwrap();
    });
    let warnings = record.outcome.warnings.clone();
    assert!(warnings.iter().any(|warning| warning.contains("used the host's")), "{warnings:?}");
}

#[test(needs = [WHEELS, DOCKER])]
fn an_image_as_new_as_the_host_runs_on_its_own_libraries() {
    let record = swept(&Sweep::new(), "new", |archive| add_system(archive, &[]));
    assert_eq!(record.outcome.warnings, [""; 0]);
}

#[test(needs = [DOCKER])]
fn offline_a_missing_image_is_not_pulled() {
    let sweep = Sweep::new();
    let args = "--image cusweep-test-absent --case cublas-load --device none --offline";
    sweep.run(args).exits(3).says("Docker does not have the image");
}
