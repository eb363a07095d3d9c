//! Real packages, by their exact names.

use std::path::PathBuf;

use cusweep_matrix::{Package, Source};

/// The folder of a real package, given as `name version` for a wheel and `name version build` for conda.
pub(crate) fn package(words: &str) -> PathBuf {
    let words: Vec<_> = words.split(' ').collect();
    let build = words.get(2).map(|build| build.to_string());
    let source = if build.is_some() { Source::Conda } else { Source::Wheel };
    let package = Package { source, name: words[0].into(), version: words[1].parse().unwrap(), build };
    cusweep_containers::Store::open(false).fetch(&package).unwrap()
}

/// A conda package that is no part of any stack, installed once.
pub(crate) fn conda_prefix(spec: &str) -> PathBuf {
    let prefix = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(spec.replace('=', "-"));
    if !prefix.join("whole").exists() {
        let mut install = std::process::Command::new("micromamba");
        install.args("create -qy --no-deps --override-channels -c conda-forge -p".split(' '));
        super::Ended::of(install.arg(&prefix).arg(spec)).exits(0);
        std::fs::write(prefix.join("whole"), "").unwrap();
    }
    prefix
}

pub(crate) const CUDA_10_2: &str = "cudatoolkit 10.2.89 hdec6ad0_13";
pub(crate) const NVRTC_11_8: &str = "nvidia-cuda-nvrtc-cu11 11.8.89";
pub(crate) const NVRTC_13: &str = "nvidia-cuda-nvrtc 13.0.88";
pub(crate) const CUBLAS_13: &str = "nvidia-cublas 13.1.1.3";
pub(crate) const CUDNN_9: &str = "nvidia-cudnn-cu13 9.19.1.2";
