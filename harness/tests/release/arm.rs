//! The program for aarch64, under qemu.

use std::process::Command;

use super::unpacked;
use crate::common::packages::installed;
use crate::common::{Ended, Sweep, verdict};

/// Has qemu run each Arm program that is started in this namespace.
const WITH_QEMU: &str = r#"mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
printf '#!/bin/sh\nexec %s -L %s "$@"\n' "$(command -v qemu-aarch64)" "$1" >qemu && chmod +x qemu
printf %s ":arm:M::$magic:$mask:$PWD/qemu:" >/proc/sys/fs/binfmt_misc/register
shift && exec "$@""#;

#[test(needs = [ARM_RELEASE, QEMU, WHEELS, CONDA])]
fn nvidias_compilers_for_arm_give_the_verdicts_of_those_for_x86() {
    let (arm, x86) = (Sweep::new(), Sweep::new());
    let program = unpacked("linux-aarch64", &arm.path(""));
    let install = "env CONDA_OVERRIDE_GLIBC=2.28 micromamba create -qy python=3.12 pip sysroot_linux-aarch64=2.28 --no-pyc \
                   --platform linux-aarch64 --override-channels -c conda-forge -p";
    let prefix = installed("python-for-arm", install);
    let plan =
        "--cuda 12.4,13.0 --arch sm_70,sm_90,sm_121 --case triad,mma-bf16 --device none --engine process";
    let (mut command, sysroot) = (Command::new("unshare"), prefix.join("aarch64-conda-linux-gnu/sysroot"));
    command.args(["-Urm", "sh", "-ec", WITH_QEMU, "-"]).arg(&sysroot);
    command.arg(program).args(["sweep", "--out", "out"]).args(plan.split(' ')).current_dir(&arm.folder);
    let path = format!("{}:{}", prefix.join("bin").display(), std::env::var("PATH").unwrap());
    // NVRTC needs a C++ library, which a sysroot lacks.
    for name in ["libstdc++.so.6", "libgcc_s.so.1"] {
        std::fs::copy(prefix.join("lib").join(name), sysroot.join("lib64").join(name)).unwrap();
    }
    Ended::of(command.env("PATH", path).env("CUSWEEP_CACHE", arm.path("cache"))).exits(0);

    x86.run(plan).exits(0);
    assert_eq!(arm.verdicts(), x86.verdicts());
    assert!(arm.manifest().host.system.ends_with("aarch64"));
    let built = Vec::from_iter(arm.records().into_iter().filter(|it| verdict(it) == "pass assembled native"));
    assert!(built.len() > 4 && built.iter().all(|it| it.outcome.libraries[0].path.contains("_aarch64/")));
}
