//! Reading a file within a limit, and writing one so that it appears whole.

use std::{
    fs::{File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use tempfile::{NamedTempFile, TempDir};

pub(crate) fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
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
        builder.prefix(".cusweep").permissions(Permissions::from_mode(0o666));
        Ok(Self(builder.tempfile_in(folder_of(file))?, file))
    }

    pub(crate) fn commit(mut self, text: &str) -> io::Result<()> {
        self.0.write_all(text.as_bytes())?;
        self.0.as_file().sync_all()?;
        self.0.persist(self.1)?;
        Ok(())
    }
}
