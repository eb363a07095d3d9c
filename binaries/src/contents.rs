//! Going through the files of a wheel or a folder.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use flate2::bufread::DeflateDecoder;
use walkdir::WalkDir;
use zip::{CompressionMethod, ZipArchive};

use super::binary::Binary;
use super::declared::{self, Declared};
use super::ptx::PtxEntry;
use super::source::{ByteSource, OnDisk, Stream, damaged};

const MAX_FILES: usize = 1_000_000;
const MAX_UNPACKED: u64 = 64 << 30;
/// What is kept of all the files together. The limits on one binary would multiply by their number.
const MAX_KEPT: usize = 128 << 20;
/// Each holds a stream's window, so this bounds the memory too.
const MAX_THREADS: usize = 4;

#[derive(Default)]
pub(super) struct Contents {
    pub(super) binaries: Vec<Binary>,
    pub(super) declared: Vec<Declared>,
    /// What the metadata requires of cuDNN, protobuf and NumPy.
    pub(super) requires: Vec<String>,
    /// The names of all files and links, in lower case, as Windows compares them.
    pub(super) names: BTreeSet<String>,
    /// Whether packages are installed straight into the folder.
    pub(super) is_site: bool,
    /// What is wrong with each file of a folder that could not be read.
    pub(super) unread: Vec<String>,
}

fn too_many() -> io::Error {
    io::Error::other(format!("it holds more than {MAX_FILES} files. Name a part of it"))
}

/// Counts the bytes that are kept of a wheel's or a folder's files.
#[derive(Default)]
struct Kept(AtomicUsize);

impl Kept {
    fn add(&self, bytes: usize) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
    }

    fn check(&self) -> io::Result<()> {
        let limit = MAX_KEPT >> 20;
        let too_much =
            || format!("its files list more than {limit} MiB of libraries and targets. Name a part of it");
        (self.0.load(Ordering::Relaxed) <= MAX_KEPT).then_some(()).ok_or_else(|| io::Error::other(too_much()))
    }
}

struct Member {
    name: String,
    is_deflated: bool,
    start: u64,
    packed: u64,
    size: u64,
    crc: u32,
}

impl Contents {
    fn note_name(&mut self, path: &str) {
        self.names.extend(path.rsplit('/').next().map(str::to_lowercase));
    }

    fn read(&mut self, source: &mut dyn ByteSource, path: &str, kept: &Kept) -> io::Result<()> {
        if Declared::may_be_in(path) {
            let text = source.up_to(0, declared::MAX_BYTES)?;
            kept.add(text.len());
            self.declared.extend(Declared::parse(path, &String::from_utf8_lossy(&text)));
        } else if path
            .split_once('/')
            .is_some_and(|(top, rest)| top.ends_with(".dist-info") && rest == "METADATA")
        {
            let text = source.up_to(0, declared::MAX_BYTES)?;
            let requires = declared::requirements(&String::from_utf8_lossy(&text));
            kept.add(requires.iter().map(|name| size_of::<String>() + name.len()).sum());
            self.requires.extend(requires);
        } else {
            self.binaries.extend(Binary::read(source, path)?.inspect(|binary| kept.add(binary.bytes_kept())));
        }
        Ok(())
    }

    /// Links to files are followed, and each file is read once. Links to folders are not.
    pub(super) fn of_folder(root: &Path) -> io::Result<Self> {
        let mut contents = Self::default();
        let mut files = Vec::new();
        for (count, entry) in WalkDir::new(root).sort_by_file_name().into_iter().enumerate() {
            match entry {
                _ if count > MAX_FILES => return Err(too_many()),
                Err(error) if error.depth() == 0 => return Err(error.into()),
                Err(error) => contents.unread.push(error.to_string()),
                Ok(entry) if entry.path().is_file() => {
                    files.push((entry.path_is_symlink(), entry.into_path()))
                }
                Ok(_) => {}
            }
        }
        // A library is listed under its own name rather than a link's.
        files.sort_by_key(|(is_link, _)| *is_link);
        let (mut seen, kept) = (BTreeSet::new(), Kept::default());
        for (_, file) in files {
            let name = crate::names::slashed(file.strip_prefix(root).unwrap_or(&file));
            contents.note_name(&name);
            contents.is_site |= name.split('/').next().is_some_and(|top| top.ends_with(".dist-info"));
            // An installed framework is mostly headers and Python, and opening each would take most of the time.
            let is_source =
                [".py", ".pyc", ".pyi", ".h", ".hpp", ".cuh", ".inc"].iter().any(|end| name.ends_with(end));
            if is_source && !Declared::may_be_in(&name) {
                continue;
            }
            let read = file.canonicalize().and_then(|real| {
                if seen.insert(real) {
                    contents.read(&mut OnDisk::open(&file)?, &name, &kept)
                } else {
                    Ok(())
                }
            });
            contents.unread.extend(read.err().map(|error| format!("{name}: {error}")));
            kept.check()?;
        }
        Ok(contents.sorted())
    }

    pub(super) fn of_wheel(path: &Path) -> io::Result<Self> {
        let members = members(path)?;
        let (next, kept) = (AtomicUsize::new(0), Kept::default());
        let work = || {
            let mut part = Self::default();
            while let Some(member) = members.get(next.fetch_add(1, Ordering::Relaxed)) {
                part.note_name(&member.name);
                let open = || member.open(path);
                Stream::new(&open, member.size, member.crc)
                    .and_then(|mut stream| part.read(&mut stream, &member.name, &kept))
                    .map_err(|error| damaged(format!("its member {}: {error}", member.name)))
                    .and_then(|()| kept.check())
                    .inspect_err(|_| next.store(members.len(), Ordering::Relaxed))?;
            }
            io::Result::Ok(part)
        };
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            let mut all = Self::default();
            for worker in workers {
                let part = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                all.binaries.extend(part.binaries);
                all.declared.extend(part.declared);
                all.requires.extend(part.requires);
                all.names.extend(part.names);
            }
            Ok(all.sorted())
        })
    }

    fn sorted(mut self) -> Self {
        self.binaries.sort_by(|a, b| a.path.cmp(&b.path));
        self.declared.sort_by(|a, b| a.path.cmp(&b.path));
        self
    }
}

/// The texts of some of the PTX of `file`, which was read from the library, wheel or folder at `root`.
pub fn ptx_texts(root: &Path, file: &Binary, entries: &[&PtxEntry]) -> io::Result<Vec<Vec<u8>>> {
    let mut entries = entries.to_vec();
    entries.sort_by_key(|entry| entry.payload.offset);
    let read = |source: &mut dyn ByteSource| entries.iter().map(|entry| entry.payload.text(source)).collect();
    if root.is_dir() {
        return read(&mut OnDisk::open(&root.join(&file.path))?);
    }
    let mut whole = OnDisk::open(root)?;
    if !whole.up_to(0, 2)?.starts_with(b"PK") {
        return read(&mut whole);
    }
    let member = members(root)?.into_iter().find(|it| it.name == file.path).ok_or(io::ErrorKind::NotFound)?;
    read(&mut Stream::new(&|| member.open(root), member.size, member.crc)?)
}

pub(super) fn each_member(
    wheel: &Path,
    read: &mut dyn FnMut(&mut dyn ByteSource) -> io::Result<()>,
) -> io::Result<()> {
    members(wheel)?.iter().try_for_each(|it| read(&mut Stream::new(&|| it.open(wheel), it.size, it.crc)?))
}

/// The archive's files, the largest first so that the threads end together.
fn members(path: &Path) -> io::Result<Vec<Member>> {
    let broken = |error| damaged(format!("the archive is cut off or damaged ({error})"));
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).map_err(broken)?;
    if archive.len() > MAX_FILES {
        return Err(too_many());
    }
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(broken)?;
        let name = file.name().map_err(broken)?.into_owned();
        let is_deflated = file.compression() == CompressionMethod::Deflated;
        let is_readable =
            !file.encrypted() && (is_deflated || file.compression() == CompressionMethod::Stored);
        let Some(start) = file.data_start().filter(|_| is_readable) else {
            return Err(io::Error::other(format!(
                "its member {name} is encrypted, or not compressed with deflate. Unpack it, and name the folder"
            )));
        };
        let (packed, size, crc) = (file.compressed_size(), file.size(), file.crc32());
        members.push(Member { name, is_deflated, start, packed, size, crc });
    }
    if members.iter().fold(0, |sum: u64, member| sum.saturating_add(member.size)) > MAX_UNPACKED {
        let limit = MAX_UNPACKED >> 30;
        return Err(io::Error::other(format!(
            "it unpacks to more than {limit} GiB. Name a library out of it"
        )));
    }
    members.sort_by_key(|member| std::cmp::Reverse(member.size));
    Ok(members)
}

impl Member {
    /// Not through `zip`, whose readers borrow the archive, and so cannot start again or run at once.
    fn open(&self, archive: &Path) -> io::Result<Box<dyn Read>> {
        let mut file = File::open(archive)?;
        file.seek(SeekFrom::Start(self.start))?;
        let data = BufReader::with_capacity(32 << 10, file.take(self.packed));
        Ok(if self.is_deflated { Box::new(DeflateDecoder::new(data)) } else { Box::new(data) })
    }
}
