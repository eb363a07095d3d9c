//! Finding a stack's libraries in folders, without loading them.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    env,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use cusweep_compat::registry::NvidiaLibrary;
use cusweep_matrix::{Version, protocol::Layout};
use walkdir::WalkDir;

/// Deep enough for `lib/python3.11/site-packages/nvidia/cudnn/lib/` in a prefix.
pub(crate) const MAX_DEPTH: usize = 7;
/// What a conda prefix brings for NVIDIA's libraries, newer than the system's.
const SUPPORT: [&str; 3] = ["libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"];

/// `cublas` and `12` of `libcublas.so.12`, if the file is one of the libraries that a stack is judged by.
pub(crate) fn split_name(file: &str) -> Option<(&str, Option<Version>)> {
    let (name, rest) = file.strip_prefix("lib")?.split_once(".so")?;
    let version = if rest.is_empty() { None } else { Some(rest.strip_prefix('.')?.parse().ok()?) };
    NvidiaLibrary::of_stack(name).map(|_| (name, version))
}

/// Whether `path` is a library for this machine, and not a cross-compiler's. A file too damaged to
/// tell counts, so that the loader gets to say what is wrong with it.
pub(crate) fn is_for_this_machine(path: &Path) -> bool {
    let machine = if cfg!(target_arch = "aarch64") { 183u16 } else { 62 };
    let mut header = [0; 20];
    let is_elf = File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header.starts_with(b"\x7fELF");
    path.is_file() && (!is_elf || header[18..] == machine.to_le_bytes())
}

/// The CUDA libraries under `roots`, with canonical paths. An earlier root wins, then a shallower
/// folder, then a later version. Each library also gets its unversioned name.
pub fn find_libraries(roots: &[PathBuf]) -> Layout {
    let foreign = |name: &str| {
        matches!(name, "stubs" | "compat" | "envs" | "pkgs" | "include" | "share" | "__pycache__")
            || name.starts_with("nsight")
    };
    let mut found = Vec::new();
    for (rank, root) in roots.iter().enumerate() {
        let walk = WalkDir::new(root).follow_links(true).max_depth(MAX_DEPTH).into_iter();
        for entry in walk
            .filter_entry(|entry| entry.depth() == 0 || !foreign(&entry.file_name().to_string_lossy()))
            .flatten()
        {
            let file = entry.file_name().to_string_lossy();
            if let Some((name, version)) = split_name(&file)
                && is_for_this_machine(entry.path())
            {
                let order = (rank, entry.depth(), version.is_some(), Reverse(version));
                found.push((order, entry.path().to_owned(), [file.to_string(), format!("lib{name}.so")]));
            }
        }
    }
    found.sort();
    let mut layout = Layout::new();
    for (_, path, names) in found {
        let support = SUPPORT.map(|name| (name.to_owned(), path.with_file_name(name)));
        for (name, path) in names.map(|name| (name, path.clone())).into_iter().chain(support) {
            if let Ok(real) = path.canonicalize() {
                layout.entry(name).or_insert(real);
            }
        }
    }
    layout
}

/// The folders of the toolkit's headers: in `packages`, and beside the compiler in `layout`.
pub fn find_headers(packages: &[PathBuf], layout: &Layout) -> Vec<PathBuf> {
    let signs = ["cuda_fp16.h", "crt/mma.h", "nv/target", "cuda/std/version"];
    // A toolkit's prefix, or the `nvidia` folder that wheels share.
    let compiler = layout.get("libnvrtc.so").into_iter().flat_map(|path| path.ancestors().skip(2).take(2));
    let roots = packages.iter().map(|package| package.join("nvidia")).chain(compiler.map(Path::to_owned));
    let mut found = BTreeSet::new();
    for root in roots {
        let is_shared = root.ends_with("nvidia");
        let parts = root.read_dir().into_iter().flatten().flatten().filter(|_| is_shared);
        // Arm servers have a name of their own, and `aarch64` is Tegra's.
        let names = [Some(env::consts::ARCH), cfg!(target_arch = "aarch64").then_some("sbsa")];
        let targets = names.into_iter().flatten().map(|name| root.join(format!("targets/{name}-linux")));
        for prefix in parts.map(|part| part.path()).chain(targets).chain([root.clone()]) {
            let folders =
                ["include", "include/cccl"].into_iter().flat_map(|it| prefix.join(it).canonicalize());
            found.extend(folders.filter(|folder| signs.iter().any(|sign| folder.join(sign).exists())));
        }
        // A prefix further up would be another installation's.
        if packages.is_empty() && !found.is_empty() {
            break;
        }
    }
    Vec::from_iter(found)
}

/// The absolute folders that a variable such as `PATH` lists.
pub(crate) fn folders_on(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|it| it.is_absolute()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_folder_and_the_latest_version_win_and_stubs_never_do() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        for file in [
            "a/stubs/libnvrtc.so",
            "a/lib/libnvrtc.so.11.2",
            "a/lib/libnvrtc.alt.so.12",
            "b/libnvrtc.so.12",
            "b/libcudnn.so.9",
            "b/libcudnn.so.10",
        ] {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), "").unwrap();
        }
        let layout = find_libraries(&[root.join("a"), root.join("b"), root.join("absent")]);
        assert_eq!(layout["libnvrtc.so"], root.join("a/lib/libnvrtc.so.11.2"));
        assert_eq!(layout["libcudnn.so"], root.join("b/libcudnn.so.10"));
        assert_eq!(layout.len(), 6);
    }
}
