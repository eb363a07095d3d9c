//! A folder from someone else: no name in it, and no link, leads to anything but its own plain files.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

pub(super) struct Inside {
    root: PathBuf,
}

impl Inside {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { root: folder.canonicalize()? })
    }

    /// The real path of the plain file `name`.
    pub(super) fn find(&self, name: &str) -> io::Result<PathBuf> {
        let real = self.root.join(name).canonicalize()?;
        if !real.starts_with(&self.root) {
            return Err(io::Error::new(ErrorKind::InvalidData, "it is a link that leads out of the folder"));
        }
        if !real.metadata()?.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidData, "it is not a plain file"));
        }
        Ok(real)
    }

    pub(super) fn open(&self, name: &str) -> io::Result<File> {
        open_found(&self.find(name)?)
    }
}

/// Opens what [`Inside::find`] returned, and neither follows nor waits for what has replaced it since.
pub(super) fn open_found(path: &Path) -> io::Result<File> {
    cusweep_containers::files::wary().open(path)
}
