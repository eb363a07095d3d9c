//! Real packages, by their exact names.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
};

use cusweep_matrix::{Package, PackageSource};

/// The folder of a real package, given as `name version` for a wheel and `name version build` for conda.
pub(crate) fn package(words: &str) -> PathBuf {
    let words: Vec<_> = words.split(' ').collect();
    let build = words.get(2).map(|build| build.to_string());
    let source = if build.is_some() { PackageSource::Conda } else { PackageSource::Wheel };
    let package = Package { source, name: words[0].into(), version: words[1].parse().unwrap(), build };
    cusweep_packages::Store::open(false).fetch(&package).unwrap()
}

/// A folder that is filled once, by the command `install` with the folder as its last word.
pub(crate) fn installed(name: &str, install: &str) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !folder.join("whole").exists() {
        let _ = fs::remove_dir_all(&folder);
        let (program, args) = install.split_once(' ').unwrap();
        let mut command = Command::new(program);
        super::Ended::of(command.args(args.split(' ')).arg(&folder).env("MAMBA_REGISTER_ENVS", "false"))
            .exits(0);
        fs::write(folder.join("whole"), "").unwrap();
    }
    folder
}

/// A conda package that is no part of any stack, without what it depends on.
pub(crate) fn conda_prefix(spec: &str) -> PathBuf {
    let install = format!("micromamba create -qy {spec} --no-deps --override-channels -c conda-forge -p");
    installed(&spec.replace('=', "-"), &install)
}

pub(crate) const CUDA_10_2: &str = "cudatoolkit 10.2.89 hdec6ad0_13";
pub(crate) const NVRTC_11_8: &str = "nvidia-cuda-nvrtc-cu11 11.8.89";
pub(crate) const NVRTC_13: &str = "nvidia-cuda-nvrtc 13.0.88";
pub(crate) const CUBLAS_13: &str = "nvidia-cublas 13.1.1.3";
pub(crate) const CUDNN_9: &str = "nvidia-cudnn-cu13 9.19.1.2";
pub(crate) const NCCL_13: &str = "nvidia-nccl-cu13 2.32.7";

/// The file in `dist/` whose name has this ending.
pub(crate) fn released(ending: &str) -> Option<PathBuf> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../dist")).ok()?.flatten();
    files.map(|file| file.path()).find(|file| file.to_string_lossy().ends_with(ending))
}
