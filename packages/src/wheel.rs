//! A downloaded wheel's files.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use cusweep_containers::Cache;
use zip::ZipArchive;

/// Many times what NVIDIA's largest wheels hold.
pub(crate) const MAX_GIB: u64 = 16;
const MAX_ENTRIES: usize = 100_000;

/// `make_room` is first told how many bytes the files will take.
pub(crate) fn extract(wheel: &Path, into: &Path, make_room: impl FnOnce(u64) -> Result<()>) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(wheel)?)).context("the wheel is damaged")?;
    check_limits(&archive)?;
    make_room(bytes_on_disk(&archive, &|_| true))?;
    archive.extract(into).context("cannot unpack the wheel. Check the free disk space")
}

/// What the `wanted` files come to, with a block for the folder of each, and some for what is kept beside them.
pub(crate) fn bytes_on_disk(archive: &ZipArchive<impl Read + Seek>, wanted: &dyn Fn(&str) -> bool) -> u64 {
    let entries = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
    let sizes =
        entries.filter(|entry| entry.name().is_ok_and(|name| wanted(&name))).map(|entry| entry.size());
    Cache::blocks(sizes.flat_map(|size| [size, 1]).chain([(256 << 10) + 256 * archive.len() as u64]))
}

/// By the sizes that the wheel declares, which the reader holds each file to.
pub(crate) fn check_limits(archive: &ZipArchive<impl Read + Seek>) -> Result<()> {
    let entries = archive.len();
    ensure!(
        entries <= MAX_ENTRIES,
        "the wheel has {entries} files, and the limit is {MAX_ENTRIES}. Check your package index"
    );
    let sizes = (0..entries).filter_map(|index| archive.by_index_data(index).ok()).map(|entry| entry.size());
    ensure!(
        sizes.fold(0, u64::saturating_add) <= MAX_GIB << 30,
        "the wheel unpacks to more than the limit of {MAX_GIB} GiB. Check your package index"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

    use super::*;

    /// Unpacks `count` files of 100 bytes, each of which claims to have `declared`.
    fn refusal(count: usize, declared: u32) -> String {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for name in 0..count {
            zip.start_file(name.to_string(), options).unwrap();
            zip.write_all(&[0; 100]).unwrap();
        }
        let mut bytes = zip.finish().unwrap().into_inner();
        for at in 0..bytes.len() - 28 {
            if declared != 100 && bytes[at..].starts_with(b"PK\x01\x02") {
                bytes[at + 24..at + 28].copy_from_slice(&declared.to_le_bytes());
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let (wheel, into) = (folder.path().join("a.whl"), folder.path().join("files"));
        std::fs::write(&wheel, bytes).unwrap();
        let error = format!("{:#}", extract(&wheel, &into, |_| Ok(())).unwrap_err());
        assert_eq!(into.exists(), !error.contains("limit"), "{error}");
        error
    }

    #[test]
    fn a_wheel_over_a_limit_is_refused_before_anything_is_written() {
        assert!(refusal(5, 4_000_000_000).contains("limit of 16 GiB"));
        assert!(refusal(MAX_ENTRIES + 1, 100).contains("has 100001 files"));
        assert!(refusal(1, 10).contains("larger than its declared"));
    }
}
