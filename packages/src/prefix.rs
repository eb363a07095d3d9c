//! A virtual environment or a conda prefix as it lies on disk. Nothing in it is run or written here.

use std::fs;
use std::path::{Path, PathBuf};

use cusweep_compat::published::Os;
use cusweep_matrix::{InputError, Version};
use itertools::Itertools;

#[derive(Debug, Clone)]
pub struct Prefix {
    pub root: PathBuf,
    pub os: Os,
    /// Major and minor.
    pub python: Version,
    /// The folders of its packages, in the order of Python's path.
    pub sites: Vec<PathBuf>,
    /// The installation that its Python is from, which for conda is the prefix itself.
    pub base: PathBuf,
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted()
}

/// `3.11` of `lib/python3.11`.
fn python_of(folder: &Path) -> Option<Version> {
    Version::leading(folder.file_name()?.to_str()?.strip_prefix("python")?)
}

/// `3.11` of `python311.dll`.
fn python_of_dll(file: &Path) -> Option<Version> {
    let minor = file.file_name()?.to_str()?.strip_prefix("python3")?.strip_suffix(".dll")?;
    Some(Version::new(&[3, minor.parse().ok()?]))
}

impl Prefix {
    pub fn open(folder: &Path) -> Result<Self, InputError> {
        let shown = folder.display();
        let root = folder
            .canonicalize()
            .map_err(|error| InputError(format!("cannot open {shown}: {error}. Check the path")))?;
        // conda links python3.1 to python3.11.
        let own =
            entries(&root.join("lib")).filter(|it| !it.is_symlink() && it.join("site-packages").is_dir());
        let settings = fs::read_to_string(root.join("pyvenv.cfg")).unwrap_or_default();
        let setting = |key: &str| {
            settings
                .lines()
                .filter_map(|line| line.split_once('='))
                .find(|(name, _)| name.trim() == key)
                .map(|(_, value)| value.trim())
        };
        let of_linux =
            own.filter_map(|it| Some((python_of(&it)?, it, Os::Linux))).max_by_key(|it| it.0.clone());
        let of_windows = || {
            let library = Some(root.join("Lib")).filter(|it| it.join("site-packages").is_dir())?;
            let stated = ["version", "version_info"].into_iter().find_map(setting).and_then(Version::leading);
            Some((stated.or_else(|| entries(&root).find_map(|it| python_of_dll(&it)))?, library, Os::Windows))
        };
        // On Windows, conda may leave a `lib/python3.N` beside the packages.
        let Some((python, library, os)) = of_windows().or(of_linux) else {
            let files = ["uv.lock", "pyproject.toml", "requirements.txt", "environment.yml", ".venv"];
            let next = match files.iter().find(|name| root.join(name).exists()) {
                Some(name) => format!("Did you mean {}?", folder.join(name).display()),
                None => "Name a virtual environment or a conda prefix, or a file of requirements".into(),
            };
            return Err(InputError(format!("{shown} has no lib/python3.N/site-packages. {next}")));
        };
        // `home` is the folder of the program, which Linux keeps in `bin`.
        let base = setting("home").and_then(|home| Path::new(home).ancestors().nth((os == Os::Linux).into()));
        let base = base.unwrap_or(&root).to_owned();
        let name = library.file_name().unwrap_or_default();
        let mut sites =
            vec![library.join("site-packages"), root.join("lib64").join(name).join("site-packages")];
        // A line of a .pth file that is no code adds a folder.
        let lists = entries(&sites[0]).filter(|it| it.extension().is_some_and(|ending| ending == "pth"));
        let added = lists.filter_map(|it| fs::read_to_string(it).ok()).join("\n");
        let added = added
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with('.') || Path::new(line).is_absolute());
        sites.extend(Vec::from_iter(added.map(|line| sites[0].join(line))));
        if setting("include-system-site-packages").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            let of_base = ["lib", "lib64"].map(|lib| base.join(lib).join(name).join("site-packages"));
            let of_debian = [
                base.join("local/lib").join(name).join("dist-packages"),
                base.join("lib/python3/dist-packages"),
            ];
            sites.extend(of_base.into_iter().chain(of_debian).chain([base.join("Lib/site-packages")]));
        }
        let sites = sites.iter().filter_map(|site| site.canonicalize().ok()).unique().collect();
        Ok(Self { root, os, python: python.truncated(2), sites, base })
    }

    pub fn is_condas(&self) -> bool {
        self.root.join("conda-meta").is_dir()
    }

    pub fn program(&self) -> PathBuf {
        self.root.join("bin/python")
    }

    /// Whether its Python is the system's, whose folders hold much else.
    pub fn has_systems_python(&self) -> bool {
        ["/", "/usr", "/usr/local"].iter().any(|system| self.base == Path::new(system))
    }

    /// The folders of the standard library.
    pub fn standard_library(&self) -> Vec<PathBuf> {
        let all = ["lib", "lib64"].into_iter().flat_map(|lib| entries(&self.base.join(lib)));
        all.filter(|it| python_of(it).is_some_and(|python| python == self.python) && it.is_dir()).collect()
    }

    /// What a container needs to run its Python.
    pub fn mounts(&self) -> Vec<PathBuf> {
        let mut mounts = vec![self.root.clone()];
        if self.has_systems_python() {
            mounts.extend(self.standard_library());
        } else {
            mounts.extend([Ok(self.base.clone()), self.base.canonicalize()].into_iter().flatten());
        }
        let step = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        // The first file outside those folders stands for the rest of the chain of links.
        let mut chain = std::iter::successors(Some(self.program()), step).take(40);
        mounts.extend(chain.find(|file| !mounts.iter().any(|folder| file.starts_with(folder))));
        let outside = Vec::from_iter(
            self.sites.iter().filter(|site| !mounts.iter().any(|it| site.starts_with(it))).cloned(),
        );
        mounts.into_iter().chain(outside).filter(|path| path.exists()).unique().collect()
    }
}
