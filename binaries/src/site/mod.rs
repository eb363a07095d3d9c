//! Reads a Python environment as it lies on disk: which packages it has, and what their binaries hold and need.

mod listing;
mod symbols;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component as PathPart, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs::File, io, thread};

use cusweep_compat::environment::{BuildCode, Distribution, SharedFile};
use cusweep_compat::registry::LibraryName;
use cusweep_matrix::{Component, Coverage, Version};

pub use self::listing::Listed;
use crate::binary::{Binary, coverage_of};
use crate::declared::{self, Declared};
use crate::{names, package};

/// The packages of an environment, with the binaries that hold their device code.
#[derive(Default)]
pub struct Site {
    pub distributions: Vec<Distribution>,
    /// The folders of the projects that are installed with `-e`.
    pub projects: Vec<PathBuf>,
    /// By the path that a `Coverage` knows each by.
    binaries: BTreeMap<String, (PathBuf, Binary)>,
}

/// How much of a package's file is of use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileUse {
    None,
    /// That it is there. Most of NVIDIA's libraries are judged only through the packages that use them.
    Name,
    /// cuBLAS and cuDNN, of which the tables can speak too.
    LibraryCode,
    Contents,
}

impl FileUse {
    /// `path` is relative to `site-packages`, or to a conda prefix.
    pub fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path);
        let (lower, library) = (name.to_lowercase(), LibraryName::of(name));
        let is_shared = lower.ends_with(".dll")
            || lower.ends_with(".pyd")
            || lower.ends_with(".so")
            || lower.contains(".so.");
        match library.component() {
            _ if is_compiler(name) || Declared::may_be_in(path) => Self::Contents,
            _ if !is_shared || path.contains("stubs/") => Self::None,
            _ if !LibraryName::is_nvidias(name) => Self::Contents,
            Some(Component::Cublas | Component::Cudnn) => Self::LibraryCode,
            _ => Self::Name,
        }
    }
}

fn is_compiler(name: &str) -> bool {
    let library = LibraryName::of(name);
    let is_program = !name.contains('.') || name.ends_with(".exe");
    (library.stem.starts_with("ptxas") && is_program)
        || (["nvrtc", "nvvm"].contains(&&*library.stem) && LibraryName::is_nvidias(name))
}

/// What was found in one file.
type Reading = io::Result<(Option<Binary>, Option<Version>)>;

impl Site {
    /// `sites` are in the order of Python's path. `prefix` may be a conda prefix.
    pub fn read(prefix: &Path, sites: &[PathBuf]) -> Self {
        let listed = listing::all(prefix, sites);
        let is_project = |root: &&PathBuf| !root.starts_with(prefix) && !sites.contains(root);
        let projects = listed.iter().map(|it| &it.root).filter(is_project).cloned().collect();
        Self { projects, ..Self::of(listed) }
    }

    /// Adds the libraries of a toolkit that lies on the loader's path, by the names that they are asked for.
    pub fn add_toolkit(&mut self, libraries: &BTreeMap<String, PathBuf>) {
        let files = libraries.values().map(|path| (names::slashed(path), None)).collect();
        let distribution = Distribution::on_path("the toolkit", []);
        let mut read = Self::of(vec![Listed { distribution, root: PathBuf::new(), files, is_whole: true }]);
        for file in read.distributions.iter_mut().flat_map(|it| {
            it.files.iter_mut().zip(libraries.keys().filter(|name| FileUse::of(name) != FileUse::None))
        }) {
            (file.0.name, file.0.opens) = (file.1.clone(), names::parts_of(file.1));
        }
        self.binaries.extend(read.binaries);
        self.distributions.extend(read.distributions.into_iter().filter(|it| !it.files.is_empty()));
    }

    pub fn of(listed: Vec<Listed>) -> Self {
        let wanted = |it: &'_ Listed| {
            let files = it
                .files
                .iter()
                .filter(|(path, _)| matches!(FileUse::of(path), FileUse::Contents | FileUse::LibraryCode));
            let paths = files.filter(|(path, _)| !Declared::may_be_in(path));
            Vec::from_iter(paths.filter_map(|(path, _)| it.root.join(path).canonicalize().ok()))
        };
        let readings = read_all(listed.iter().flat_map(wanted).collect());
        let mut site = Self::default();
        listed.into_iter().for_each(|it| site.add(it, &readings));
        site
    }

    /// The files behind `code`.
    pub fn binaries(&self, code: &Coverage) -> Vec<(PathBuf, Binary)> {
        code.files.iter().filter_map(|file| self.binaries.get(&file.path).cloned()).collect()
    }

    fn add(&mut self, listed: Listed, readings: &BTreeMap<PathBuf, Reading>) {
        let Listed { mut distribution, root, files, is_whole } = listed;
        let mut read: Vec<(PathBuf, Binary)> = Vec::new();
        for (relative, hash) in files.into_iter().filter(|(path, _)| FileUse::of(path) != FileUse::None) {
            let path = tidied(&root.join(&relative));
            if Declared::may_be_in(&relative) {
                let mut text = Vec::new();
                let _ =
                    File::open(&path).and_then(|file| file.take(declared::MAX_BYTES).read_to_end(&mut text));
                let said = Declared::parse(&relative, &String::from_utf8_lossy(&text)).unwrap_or_default();
                distribution.cuda = distribution.cuda.take().or(said.cuda);
                distribution.declared.extend(said.libraries);
                continue;
            }
            // A file that was removed since provides nothing.
            let Some(real) = path.canonicalize().ok().or((!is_whole).then(|| path.clone())) else { continue };
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let mut file =
                SharedFile { opens: names::parts_of(&name), name, hash, real, path, ..SharedFile::default() };
            match readings.get(&file.real) {
                Some(Ok((binary, release))) => {
                    file.release = release.clone();
                    if let Some(binary) = binary {
                        describe(&mut file, binary);
                        distribution.glibc = distribution.glibc.take().max(binary.glibc.clone());
                        if read.iter().all(|(known, _)| *known != file.real) {
                            let path =
                                relative.rsplit("site-packages/").next().unwrap_or(&relative).to_owned();
                            read.push((file.real.clone(), Binary { path, ..binary.clone() }));
                        }
                    }
                }
                Some(Err(error)) => {
                    let label = distribution.label();
                    distribution.unread =
                        Some(format!("{relative} of {label} cannot be read: {error}. Install it again"));
                }
                // NVIDIA numbers a compiler's wheel as the compiler.
                None if is_compiler(&file.name) && distribution.name.starts_with("nvidia-") => {
                    file.release = Version::leading(&distribution.version);
                }
                None => {}
            }
            if file.is_nvidias() || file.links.iter().any(|name| LibraryName::is_nvidias(name)) {
                file.symbols = symbols::read(&file.real, file.is_nvidias());
            }
            distribution.files.push(file);
        }
        read.retain(|(_, binary)| !binary.sections.is_empty());
        self.binaries
            .extend(read.iter().map(|(path, binary)| (binary.path.clone(), (path.clone(), binary.clone()))));
        let binaries = Vec::from_iter(read.into_iter().map(|(_, binary)| binary));
        let code = |build, coverage: Coverage| {
            let used = binaries.iter().filter(|it| coverage.files.iter().any(|file| file.path == it.path));
            BuildCode { build, ptx_isa: used.filter_map(Binary::newest_ptx).max().cloned(), coverage }
        };
        let packages = package::packages(&binaries, &distribution.name.replace('-', "_"), false);
        distribution.code =
            packages.into_iter().filter(|it| !it.is_nvidias).map(|it| code(it.build, it.code)).collect();
        let has_builds = distribution.code.iter().any(|code| code.build.is_some());
        for file in distribution.files.iter_mut().filter(|_| has_builds) {
            file.build = names::build_of(&file.name).map(|(_, cuda)| cuda);
        }
        for component in [Component::Cublas, Component::Cudnn] {
            let is_its =
                |it: &&Binary| it.is_nvidias() && LibraryName::of(it.name()).component() == Some(component);
            let coverage = coverage_of(binaries.iter().filter(is_its));
            distribution
                .library_code
                .extend((!coverage.is_empty()).then(|| (component, code(None, coverage))));
        }
        self.distributions.push(distribution);
    }
}

fn describe(file: &mut SharedFile, binary: &Binary) {
    let folder = file.path.parent().unwrap_or(&file.path).to_string_lossy();
    let anchored =
        |it: &String| tidied(Path::new(&it.replace("${ORIGIN}", &folder).replace("$ORIGIN", &folder)));
    file.run_paths = binary.run_paths.iter().map(anchored).collect();
    file.links = binary.links.iter().cloned().collect();
    if !file.is_nvidias() {
        file.opens = binary.strings.iter().filter(|name| !binary.links.contains(*name)).cloned().collect();
    }
}

/// Without `..`, so that equal folders compare equal.
fn tidied(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        if part != PathPart::ParentDir || !tidy.pop() {
            tidy.push(part);
        }
        tidy
    })
}

/// Each file once, on every core, the largest first so that the threads end together.
fn read_all(mut paths: Vec<PathBuf>) -> BTreeMap<PathBuf, Reading> {
    paths.sort_by_cached_key(|path| {
        (std::cmp::Reverse(path.metadata().map_or(0, |it| it.len())), path.clone())
    });
    paths.dedup();
    let next = AtomicUsize::new(0);
    let work = || {
        let taken = std::iter::from_fn(|| paths.get(next.fetch_add(1, Ordering::Relaxed)));
        Vec::from_iter(taken.map(|path| (path.clone(), read(path))))
    };
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        workers
            .into_iter()
            .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn read(path: &Path) -> Reading {
    match is_compiler(&path.file_name().unwrap_or_default().to_string_lossy()) {
        true => Ok((None, release_of(File::open(path)?)?)),
        false => Ok((Binary::of_file(path)?, None)),
    }
}

/// Each of NVIDIA's compilers holds the line `Cuda compilation tools, release 12.4, V12.4.99`.
fn release_of(mut file: impl Read) -> io::Result<Option<Version>> {
    const START: &[u8] = b"compilation tools, release ";
    const LINE: usize = 64;
    let mut window = Vec::new();
    while file.by_ref().take(1 << 20).read_to_end(&mut window)? > 0 {
        for at in memchr::memmem::find_iter(&window, START).filter(|at| at + LINE <= window.len()) {
            let line = String::from_utf8_lossy(&window[at..at + LINE]);
            if let Some(release) = line.split_once(", V").and_then(|(_, rest)| Version::leading(rest)) {
                return Ok(Some(release));
            }
        }
        window.drain(..window.len().saturating_sub(LINE));
    }
    Ok(None)
}
