//! The packages that installers have recorded, each with its files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io::Read};

use cusweep_compat::{Release, environment::Distribution, published::Os, registry::NvidiaLibrary};
use cusweep_matrix::Dependency;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::names;

/// The most that is read of one file of metadata. The list of a large conda package takes a fifth of it.
const MAX_METADATA: u64 = 64 << 20;
/// Folders at the top of `site-packages` that are no package's to import.
const NOT_IMPORTED: [&str; 9] =
    ["nvidia", "test", "tests", "docs", "examples", "benchmarks", "scripts", "bin", "cusparselt"];

/// A package whose binaries are still to be read.
pub struct Listed {
    pub distribution: Distribution,
    pub root: PathBuf,
    /// Paths from `root`, each with the hash that was recorded.
    pub files: Vec<(String, Option<String>)>,
    /// Whether all of them were put on disk. If not, the others are known by their names.
    pub is_whole: bool,
}

fn text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(MAX_METADATA).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

pub(super) fn all(prefix: &Path, sites: &[PathBuf]) -> Vec<Listed> {
    let mut all =
        Vec::from_iter(entries(&prefix.join("conda-meta")).iter().filter_map(|it| of_conda(prefix, it)));
    for listed in sites.iter().flat_map(|site| Listed::all_in(site)) {
        // The first on the path is the one that is imported. pip may have replaced one of conda's.
        match all.iter().position(|known| known.distribution.name == listed.distribution.name) {
            Some(at) if all[at].distribution.is_on_path && !is_condas(&listed) => all[at] = listed,
            Some(_) => {}
            // conda may have another name for it.
            None if is_condas(&listed)
                && all.iter().any(|it| it.distribution.is_on_path && has_modules_of(it, &listed)) => {}
            None => all.push(listed),
        }
    }
    all
}

fn is_condas(listed: &Listed) -> bool {
    let installer = listed.files.iter().find(|(path, _)| path.ends_with("-info/INSTALLER"));
    installer.and_then(|(path, _)| text(&listed.root.join(path))).is_none_or(|name| name.trim() == "conda")
}

fn has_modules_of(known: &Listed, other: &Listed) -> bool {
    other.distribution.modules.iter().all(|module| known.distribution.modules.contains(module))
}

impl Listed {
    /// A release that is known without its files. With `holds_cuda`, NVIDIA's libraries lie in its own folder.
    pub fn of_release(
        mut distribution: Distribution,
        release: &'static Release,
        holds_cuda: bool,
        root: &Path,
    ) -> Self {
        let toolkit = release
            .cuda
            .iter()
            .flat_map(|cuda| NvidiaLibrary::all().iter().flat_map(|row| row.files_in(cuda, release.os)));
        let cudnn = release
            .cudnn
            .as_ref()
            .map(|it| format!("{}{}", if release.os == Os::Windows { "64_" } else { "" }, it.major()));
        let cudnn = cudnn.map(|number| names::file_name("cudnn", &number));
        let all = toolkit.chain(cudnn.iter().flat_map(|it| names::parts_of(it))).chain(cudnn.clone());
        let module = release.family.module();
        let files = all.filter(|_| holds_cuda).map(|name| (format!("{module}/lib/{name}"), None)).collect();
        (distribution.release, distribution.cuda) = (Some(release), release.cuda.clone());
        Self { distribution, root: root.into(), files, is_whole: false }
    }

    pub fn all_in(site: &Path) -> Vec<Self> {
        let site = site.canonicalize().unwrap_or_else(|_| site.to_owned());
        entries(&site).iter().filter_map(|folder| of_python(&site, folder)).collect()
    }
}

fn of_python(site: &Path, folder: &Path) -> Option<Listed> {
    // `setup.py install` makes a folder that is a site of its own, and has the package's name.
    let is_egg = folder.ends_with("EGG-INFO");
    let name = if is_egg { site } else { folder }.file_name()?.to_str()?;
    let endings: &[&str] = if is_egg { &[".egg"] } else { &[".dist-info", ".egg-info"] };
    let mut parts = endings.iter().find_map(|ending| name.strip_suffix(ending))?.split('-');
    let mut distribution = Distribution::named(parts.next()?, parts.next().unwrap_or_default());
    let metadata =
        text(&folder.join("METADATA")).or_else(|| text(&folder.join("PKG-INFO"))).unwrap_or_default();
    // The description follows the first empty line, and may quote anything.
    let head = metadata.replace("\r\n", "\n");
    distribution.requires = Dependency::all_in(head.split("\n\n").next().unwrap_or_default()).collect();
    let record = text(&folder.join("RECORD")).unwrap_or_default();
    let mut rows = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record.as_bytes());
    let file = |row: csv::StringRecord| {
        Some((row.get(0)?.to_owned(), row.get(1).filter(|it| !it.is_empty()).map(String::from)))
    };
    let mut files = Vec::from_iter(rows.records().flatten().filter_map(file));
    let mut root = site.to_owned();
    let tops = text(&folder.join("top_level.txt")).unwrap_or_default();
    if let Some(project) = editable(folder) {
        (files, root) = (walked(&project, &project), project);
        files.push((names::slashed(&folder.join("INSTALLER")), None));
        distribution.modules =
            tops.lines().filter(|top| !NOT_IMPORTED.contains(top)).map(String::from).collect();
    } else {
        if files.is_empty() {
            let own = distribution.name.replace('-', "_");
            let tops = tops.lines().filter(|top| !top.is_empty()).chain(tops.is_empty().then_some(&*own));
            let tops = Vec::from_iter(tops);
            let is_its = |entry: &&PathBuf| {
                let name = entry.file_name().unwrap_or_default().to_string_lossy();
                is_egg || tops.contains(&name.split('.').next().unwrap_or_default())
            };
            files = entries(site).iter().filter(is_its).flat_map(|entry| walked(entry, site)).collect();
        }
        distribution.modules = modules(files.iter().map(|(path, _)| path.as_str()));
    }
    Some(Listed { distribution, root, files, is_whole: true })
}

/// The project's folder, for a package that was installed with `-e`.
fn editable(folder: &Path) -> Option<PathBuf> {
    let origin: serde_json::Value = serde_json::from_str(&text(&folder.join("direct_url.json"))?).ok()?;
    let address = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?;
    url::Url::parse(address).ok()?.to_file_path().ok()?.canonicalize().ok()
}

/// Without what a project keeps beside its sources: environments, builds and hidden folders.
fn walked(folder: &Path, root: &Path) -> Vec<(String, Option<String>)> {
    let is_apart = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with('.')
            || name == "build"
            || ["pyvenv.cfg", "conda-meta"].iter().any(|it| path.join(it).exists())
    };
    let walk = WalkDir::new(folder)
        .into_iter()
        .filter_entry(|it| it.depth() == 0 || !it.file_type().is_dir() || !is_apart(it.path()));
    let files = walk.flatten().filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|entry| Some((names::slashed(entry.path().strip_prefix(root).ok()?), None))).collect()
}

/// The packages at the top of `site-packages`, or with none, the modules there.
fn modules<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let is_public = |name: &&str| {
        !name.starts_with('_')
            && !NOT_IMPORTED.contains(name)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let inits = || paths.clone().filter_map(|path| path.strip_suffix("/__init__.py"));
    let packages = BTreeSet::from_iter(inits().filter(is_public).map(String::from));
    // One level down in a namespace, as `cuda.bindings` is.
    // Of the folders under `nvidia`, those that only hold libraries have nothing but an empty `__init__.py`.
    let has_python = |folder: &str| {
        let is_python = |file: &str| {
            !file.ends_with("/__init__.py")
                && (file.ends_with(".py")
                    || file.contains(".cpython-3") && !file.ends_with(".pyc")
                    || file.ends_with(".abi3.so"))
        };
        paths.clone().filter_map(|path| path.strip_prefix(folder)).any(is_python)
    };
    let in_namespace = inits().filter(|path| match path.split_once('/') {
        Some(("nvidia", name)) => is_public(&name) && has_python(path),
        Some((top, name)) => is_public(&top) && is_public(&name),
        None => false,
    });
    let in_namespace = BTreeSet::from_iter(in_namespace.map(|path| path.replace('/', ".")));
    let is_extension =
        |path: &&str| !path.starts_with("lib") && (path.ends_with(".so") || path.ends_with(".pyd"));
    let extensions =
        paths.clone().filter(is_extension).filter_map(|path| path.split('.').next()).filter(is_public);
    let scripts = paths.clone().filter_map(|path| path.strip_suffix(".py")).filter(is_public);
    let all = [packages, in_namespace, extensions.chain(scripts).map(String::from).collect()];
    all.into_iter().find(|found| !found.is_empty()).into_iter().flatten().collect()
}

fn of_conda(prefix: &Path, file: &Path) -> Option<Listed> {
    #[derive(Deserialize)]
    struct Recorded {
        name: String,
        version: String,
        #[serde(default)]
        depends: Vec<String>,
        #[serde(default)]
        files: Vec<String>,
    }
    let Recorded { name, version, depends, files } = serde_json::from_str(&text(file)?).ok()?;
    let root = prefix.canonicalize().ok()?;
    let distribution = Distribution {
        is_on_path: true,
        requires: depends.iter().filter_map(|spec| Dependency::parse(spec.split(' ').next()?)).collect(),
        modules: modules(files.iter().filter_map(|path| Some(path.split_once("site-packages/")?.1))),
        ..Distribution::named(&name, &version)
    };
    Some(Listed {
        distribution,
        root,
        files: files.into_iter().map(|path| (path, None)).collect(),
        is_whole: true,
    })
}
