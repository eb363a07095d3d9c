//! Stacks that are images. The tests make their own, so no registry is needed.

use std::{collections::BTreeSet, path::Path, process::Command};

use cusweep_matrix::Record;

use super::nvrtc_folder;
use crate::common::{Ended, Sweep, has_conda, has_docker, has_wheels, succeeds, verdict};

/// Removed when dropped.
struct Image(String);

impl Image {
    /// The files of `system`, with NVRTC 12.4 in a folder that only the image's environment names.
    fn import(sweep: &Sweep, name: &str, system: impl FnOnce(&mut tar::Builder<std::fs::File>)) -> Self {
        let file = sweep.path("image.tar");
        let mut archive = tar::Builder::new(std::fs::File::create(&file).unwrap());
        archive.follow_symlinks(false);
        system(&mut archive);
        archive.append_dir_all("srv/toolkit", nvrtc_folder("12.4.127")).unwrap();
        archive.finish().unwrap();
        let image = Self(format!("cusweep-test-{name}:{}", std::process::id()));
        let changes = ["-c", "ENV LD_LIBRARY_PATH=/srv/toolkit", "-c", "ENTRYPOINT [\"/absent\"]"];
        Ended::of(Command::new("docker").arg("import").args(changes).arg(file).arg(&image.0)).exits(0);
        image
    }

    fn sweep(&self, sweep: &Sweep) -> Record {
        sweep.run(&format!("--image {} --arch sm_80 --case triad --device none --offline", self.0)).exits(0);
        let record = sweep.records().remove(0);
        assert_eq!(verdict(&record), "pass assembled native", "{record:?}");
        assert_eq!(record.cuda, "12.4".parse().ok());
        assert!(record.image_id.as_ref().unwrap().starts_with("sha256:"));
        assert_eq!(sweep.containers(), [""; 0]);
        record
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        succeeds(&format!("docker rmi {}", self.0));
    }
}

#[test]
fn an_image_with_glibc_2_17_works_through_the_hosts_loader() {
    if !(has_docker() && has_wheels() && has_conda()) {
        return;
    }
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

    let image = Image::import(&sweep, "old", |archive| {
        archive.append_dir_all("lib64", &libraries).unwrap();
        // NVRTC's builtins need a C++ library, and conda-forge's is built for this glibc.
        let cxx = sweep.path("old/lib/libstdc++.so.6").canonicalize().unwrap();
        archive.append_path_with_name(cxx, "usr/lib64/libstdc++.so.6").unwrap();
    });
    let warnings = image.sweep(&sweep).outcome.warnings;
    assert!(warnings.iter().any(|warning| warning.contains("used the host's")), "{warnings:?}");
}

#[test]
fn an_image_as_new_as_the_host_runs_on_its_own_libraries() {
    if !(has_docker() && has_wheels()) {
        return;
    }
    let sweep = Sweep::new();
    let mut ldd = Command::new("ldd");
    ldd.arg(env!("CARGO_BIN_EXE_cusweep"))
        .args(cusweep_kernels::find_libraries(&[nvrtc_folder("12.4.127")]).values());
    let needed = Ended::of(&mut ldd).exits(0).stdout;
    let image = Image::import(&sweep, "new", |archive| {
        let is_needed = |word: &&str| word.starts_with('/') && !word.ends_with(':');
        for path in needed.split_whitespace().filter(is_needed).collect::<BTreeSet<_>>() {
            archive.append_path_with_name(Path::new(path).canonicalize().unwrap(), &path[1..]).unwrap();
        }
    });
    assert_eq!(image.sweep(&sweep).outcome.warnings, [""; 0]);
}

#[test]
fn offline_a_missing_image_is_not_pulled() {
    if has_docker() {
        let sweep = Sweep::new();
        let args = "--image cusweep-test-absent --case cublas-load --device none --offline";
        sweep.run(args).exits(3).says("Docker does not have the image");
    }
}
