//! What the file names of NVIDIA's libraries and of wheels tell.

use std::path::{MAIN_SEPARATOR, Path};
use std::{ffi::CStr, sync::LazyLock};

use cusweep_compat::registry::LibraryName;
use cusweep_matrix::{Component, Version, WheelName};
use memchr::memmem::Finder;

/// Room for any name that [`spelt_in`] finds, and for a fat binary's signature.
pub(super) const LONGEST: u64 = 32;

/// A path as a wheel spells it, on Windows too.
pub(super) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// The strings that are the whole name of a library which a framework cannot do without, with its version.
pub(super) fn spelt_in(bytes: &[u8]) -> impl Iterator<Item = String> {
    static START: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(b"\0libcu"));
    START.find_iter(bytes).filter_map(|at| {
        let file = CStr::from_bytes_until_nul(
            bytes[at + 1..].get(..LONGEST as usize - 1).unwrap_or(&bytes[at + 1..]),
        )
        .ok()?
        .to_str()
        .ok()?;
        let name = LibraryName::of(file);
        (name.version.is_some() && name.library?.required).then(|| file.to_owned())
    })
}

/// The files that a library of NVIDIA's opens late, as cuDNN does its parts.
pub(super) fn parts_of(file: &str) -> Vec<String> {
    let name = LibraryName::of(file);
    // A wheel's copy has a hash after a dash.
    let row = name.library.filter(|row| name.stem.split('-').next() == Some(&row.stem));
    let Some((row, major)) = row.zip(name.version.as_ref().map(|it| it.truncated(1))) else {
        return Vec::new();
    };
    let version = if name.is_dll { format!("64_{major}") } else { major.to_string() };
    row.parts
        .get(&major)
        .into_iter()
        .flatten()
        .map(|part| file_name(&format!("{}_{part}", row.stem), &version))
        .collect()
}

/// `12.4` of `libbitsandbytes_cuda124.so` and of `libbitsandbytes_cuda124_nocublaslt.so`, with the name before it.
pub(super) fn build_of(path: &str) -> Option<(&str, Version)> {
    let (start, end) = path.rsplit_once("_cuda")?;
    let number: u32 = end.split_once(['.', '_']).filter(|(digits, _)| digits.len() == 3)?.0.parse().ok()?;
    Some((start, Version::new(&[number / 10, number % 10])))
}

/// The file that holds version `version` of a library.
pub(super) fn file_name(library: &str, version: &str) -> String {
    if version.starts_with("64_") {
        format!("{library}{version}.dll")
    } else {
        format!("lib{library}.so.{version}")
    }
}

pub(super) fn cudnn_of(file: &str) -> Option<Version> {
    let name = LibraryName::of(file);
    Some(name.version.as_ref().filter(|_| name.component() == Some(Component::Cudnn))?.truncated(1))
}

/// The Python and the platform in a wheel's file name. pip goes by these, and the tags inside
/// several releases of TensorFlow are wrong.
pub(super) fn wheel_tags(file: &str) -> Option<(Option<String>, String)> {
    let name = WheelName::of(file)?;
    let python =
        name.python().map(|python| format!("{python}{}", if name.has_stable_abi() { "+" } else { "" }));
    Some((python, name.platform.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_no_more_of_the_version_than_it_can() {
        for (file, cuda) in [
            ("libcublas.so.9.0", "9.0"),
            ("libcublas.so.10", "10"),
            ("libcudart.so.11.0", "11"),
            ("libcudart-80664282.so.10.2", "10.2"),
            ("cublas64_90.dll", "9.0"),
            ("CUDART64_101.DLL", "10.1"),
            ("cublasLt64_12.dll", "12"),
        ] {
            assert_eq!(LibraryName::cuda_of(file), cuda.parse().ok(), "{file}");
        }
        assert_eq!(LibraryName::cuda_of("libcufft.so.10"), None);
        assert_eq!(cudnn_of("cudnn_ops64_9.dll"), "9".parse().ok());
        assert!(LibraryName::is_nvidias("libcuda.so.1") && LibraryName::is_nvidias("nvcuda.dll"));
        assert!(!LibraryName::is_nvidias("libcurl.so.4") && !LibraryName::is_nvidias("libtorch_cuda.so"));
    }

    #[test]
    fn a_build_for_older_cards_belongs_to_its_cuda() {
        for file in ["a/libb_cuda118.so", "a/libb_cuda118_nocublaslt.so"] {
            assert_eq!(build_of(file), Some(("a/libb", Version::new(&[11, 8]))));
        }
        assert_eq!(build_of("libtorch_cuda_linalg.so"), None);
    }

    #[test]
    fn wheel_names_give_python_and_platform() {
        let tags = |python: Option<&str>, platform: &str| Some((python.map(String::from), platform.into()));
        assert_eq!(wheel_tags("a-1-2-cp311-cp311-win_amd64.whl"), tags(Some("3.11"), "win_amd64"));
        assert_eq!(wheel_tags("a-1-cp38-abi3-linux_x86_64.whl"), tags(Some("3.8+"), "linux_x86_64"));
        assert_eq!(wheel_tags("a-1-py3-none-any.whl"), tags(None, "any"));
        assert_eq!(wheel_tags("renamed.whl"), None);
    }
}
