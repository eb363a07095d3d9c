//! The files that a matrix file's kernels and checks name.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::Result;
use cusweep_matrix::{Check, Definition, Kernel, OwnCase, absolute, sha256_of};

use crate::exit::refuse;

const MAX_SOURCE_MIB: u64 = 16;

/// What relative paths start from.
pub(super) struct Paths {
    pub(super) base: PathBuf,
    pub(super) home: Option<PathBuf>,
}

impl Paths {
    pub(super) fn of(matrix: Option<&Path>) -> Result<Self> {
        // A pipe, such as /dev/stdin, has no folder of its own.
        let file = matrix.and_then(|path| path.canonicalize().ok()).filter(|file| file.is_file());
        let base = file.and_then(|file| Some(file.parent()?.to_owned())).map_or_else(env::current_dir, Ok)?;
        Ok(Self { base, home: env::home_dir() })
    }

    /// The path by which a container is given the file. Links stay, so that it keeps the name that
    /// the user's command knows it by.
    pub(super) fn whole(&self, typed: &str) -> PathBuf {
        let mut whole = PathBuf::new();
        for part in absolute(typed, &self.base, self.home.as_deref()).components() {
            match part {
                std::path::Component::ParentDir => drop(whole.pop()),
                part => whole.push(part),
            }
        }
        whole
    }
}

/// Whether one of a check's `wheels` is a file, and not a requirement.
pub(super) fn is_wheel_file(typed: &str) -> bool {
    typed.ends_with(".whl") && !typed.contains("://")
}

/// Refuses a path that leads nowhere before any work is done, and notes each kernel's hash.
pub(super) fn verify(own: &mut [OwnCase], paths: &Paths) -> Result<()> {
    own.iter_mut().try_for_each(|own| match &mut own.definition {
        Definition::Kernel(kernel) => verify_kernel(kernel, paths),
        Definition::Check(check) => verify_check(check, paths),
    })
}

fn find(case: &str, typed: &str, paths: &Paths) -> Result<PathBuf> {
    let path = paths.whole(typed);
    if let Err(error) = fs::metadata(&path) {
        refuse!("{case}: cannot open {}: {error}. Paths start from the matrix file's folder", path.display());
    }
    if path.parent().is_none() {
        refuse!("{case}: the root folder cannot be mounted. Name a folder under it");
    }
    Ok(path)
}

fn verify_kernel(kernel: &mut Kernel, paths: &Paths) -> Result<()> {
    let name = &kernel.name;
    for folder in &kernel.include {
        if !find(name, folder, paths)?.is_dir() {
            refuse!("{name}: `include` takes folders, and {folder} is none. Name the folder that holds it");
        }
    }
    let source = find(name, &kernel.source, paths)?;
    if !source.is_file() || source.metadata()?.len() > MAX_SOURCE_MIB << 20 {
        refuse!("{name}: {} is not a file of up to {MAX_SOURCE_MIB} MiB. Name a .cu file", source.display());
    }
    match File::open(&source).and_then(sha256_of) {
        Ok(hash) => kernel.sha256 = Some(hash),
        Err(error) => refuse!("{name}: cannot read {}: {error}. Check its permissions", source.display()),
    }
    Ok(())
}

fn verify_check(check: &Check, paths: &Paths) -> Result<()> {
    let wheels = check.wheels.iter().filter(|wheel| is_wheel_file(wheel));
    let mut named = check.mounts.iter().map(|mount| &mount.path).chain(wheels);
    named.try_for_each(|typed| find(&check.name, typed, paths).map(drop))
}
