//! Small dealings with files and folders that several commands share.

use std::{
    env,
    fs::File,
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use tempfile::{NamedTempFile, TempDir};

pub(crate) fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A folder's entries in order. One that cannot be read has none.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted().collect()
}

/// The absolute folders of a variable such as `PATH`.
pub(crate) fn folders(variable: &str) -> Vec<PathBuf> {
    let listed = env::var_os(variable).unwrap_or_default();
    env::split_paths(&listed).filter_map(|folder| std::path::absolute(folder).ok()).collect()
}

/// Creates the first of `name(1)`, `name(2)` and so on that does not exist yet.
pub(crate) fn create_first<N, T>(
    name: impl Fn(u64) -> N,
    create: impl Fn(N) -> io::Result<T>,
) -> io::Result<N> {
    let mut number = 1;
    loop {
        match create(name(number)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            other => return other.map(|_| name(number)),
        }
    }
}

/// A scheduler may name a temporary folder that this node lacks.
pub(crate) fn scratch_folder() -> io::Result<TempDir> {
    tempfile::tempdir().or_else(|_| tempfile::tempdir_in("/tmp"))
}

/// What is to take a file's place. Until it does, the file stays as it was.
pub(crate) struct Draft<'a>(NamedTempFile, &'a Path);

impl<'a> Draft<'a> {
    pub(crate) fn of(file: &'a Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".cusweep");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        Ok(Self(builder.tempfile_in(folder_of(file))?, file))
    }

    pub(crate) fn commit(mut self, text: &str) -> io::Result<()> {
        self.0.write_all(text.as_bytes())?;
        self.0.as_file().sync_all()?;
        self.0.persist(self.1)?;
        Ok(())
    }
}
