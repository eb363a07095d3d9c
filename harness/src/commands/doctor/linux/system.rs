//! The operating system, and what its kernel knows of NVIDIA's GPUs.

use std::{env, fs, path::Path};

use cusweep_advice::diagnosis::machine::System;
use cusweep_compat::published::Os;
use cusweep_matrix::Version;

use crate::commands::doctor::ask::{ask, first_version};
use crate::commands::doctor::privacy::Privacy;
use crate::files::entries;

const NVIDIA: &str = "0x10de";
const DISPLAY_CLASS: &str = "0x03";

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

pub(super) fn kernel_module(root: &Path) -> Option<Version> {
    let files = ["sys/module/nvidia/version", "proc/driver/nvidia/version"];
    files.iter().find_map(|file| first_version(read(&root.join(file)).lines().next()?))
}

fn pci_drivers(root: &Path) -> Vec<String> {
    let mut gpus = entries(&root.join("sys/bus/pci/devices"));
    gpus.retain(|device| {
        read(&device.join("vendor")) == NVIDIA && read(&device.join("class")).starts_with(DISPLAY_CLASS)
    });
    let driver = |device: &Path| {
        Some(fs::read_link(device.join("driver")).ok()?.file_name()?.to_string_lossy().into_owned())
    };
    gpus.iter().map(|device| driver(device).unwrap_or_else(|| "none".into())).collect()
}

pub(super) fn describe(root: &Path, privacy: &Privacy) -> System {
    let has = |path: &&str| root.join(path).exists();
    let release = read(&root.join("etc/os-release"));
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux");
    let kernel = read(&root.join("proc/sys/kernel/osrelease"));
    System {
        os: Os::Linux,
        name: format!("{} on {}", name.trim_matches('"'), env::consts::ARCH),
        // WSL1 plays a kernel that ends in `-Microsoft`. WSL2 has a real one, perhaps built by the user.
        wsl: if kernel.ends_with("-Microsoft") {
            Some(1)
        } else {
            (kernel.contains("microsoft") || has(&"dev/dxg")).then_some(2)
        },
        kernel: privacy.hide(&kernel),
        glibc: ask("getconf", &["GNU_LIBC_VERSION"]).ok().as_deref().and_then(first_version),
        gcc: ask("gcc", &["-dumpfullversion", "-dumpversion"]).ok().and_then(|version| version.parse().ok()),
        in_container: [".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io"]
            .iter()
            .any(has),
        pci_drivers: pci_drivers(root),
        has_device_files: ["dev/nvidiactl", "dev/dxg", "dev/nvmap"].iter().any(has),
        cuda_visible_devices: env::var_os("CUDA_VISIBLE_DEVICES")
            .map(|value| privacy.hide(&value.to_string_lossy())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wsl_the_module_and_the_bus_are_read_from_the_kernels_files() {
        let root = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        for (device, class) in [("0000:01:00.0", "0x030000\n"), ("0000:01:00.1", "0x040300\n")] {
            write(&format!("sys/bus/pci/devices/{device}/vendor"), "0x10de\n");
            write(&format!("sys/bus/pci/devices/{device}/class"), class);
        }
        std::os::unix::fs::symlink(
            "../drivers/nouveau",
            root.path().join("sys/bus/pci/devices/0000:01:00.0/driver"),
        )
        .unwrap();
        write(
            "proc/driver/nvidia/version",
            "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release\n",
        );
        assert_eq!(kernel_module(root.path()).unwrap().to_string(), "570.86.15");
        for (kernel, wsl) in [
            ("6.8.0-45-generic", None),
            ("4.4.0-19041-Microsoft", Some(1)),
            ("5.15.167.4-microsoft-standard-WSL2", Some(2)),
        ] {
            write("proc/sys/kernel/osrelease", kernel);
            let system = describe(root.path(), &Privacy::of_this_machine());
            assert_eq!((system.wsl, system.pci_drivers), (wsl, vec!["nouveau".into()]));
        }
    }
}
