//! The Python on `PATH` and its packages that use CUDA. None is imported, since that takes seconds and may crash.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{collections::BTreeMap, sync::mpsc, thread};

use cusweep_advice::diagnosis::machine::{DriverState, Framework, Python, System};
use cusweep_binaries::Site;
use cusweep_compat::environment::{Environment as Packages, JudgedEnvironment, Place, Subject};
use cusweep_compat::published::Os;
use cusweep_compat::registry::{LibraryName, LibraryRole};
use cusweep_matrix::{Arch, Outcome, PythonPackage, Version};
use itertools::Itertools;

use super::ask::{ask, on_path};
use super::libraries::{self, Found, file_name};
use super::privacy::Privacy;
use crate::files::entries;

/// It imports nothing that a file in the current folder could stand in for, and runs on Python 2 too.
const QUESTION: &str = r"import sys; print('\n'.join(['%d.%d.%d' % sys.version_info[:3], sys.executable, sys.prefix, getattr(sys, 'base_prefix', sys.prefix)] + sys.path))";
/// For an environment of several gigabytes on a cold network disk.
const TIME_TO_READ: Duration = Duration::from_secs(30);

struct Package {
    name: String,
    version: String,
    site: PathBuf,
}

impl Package {
    fn of(path: &Path) -> Option<Self> {
        let name = file_name(path);
        let mut parts = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"))?.split('-');
        let name = parts.next()?.to_lowercase().replace('_', "-");
        Some(Self { name, version: parts.next()?.to_owned(), site: path.parent()?.to_owned() })
    }
}

pub(super) struct Environment {
    version: Version,
    program: PathBuf,
    prefix: PathBuf,
    /// The installation that a virtual environment was made from.
    #[cfg_attr(unix, expect(dead_code, reason = "only Windows looks for libraries beside a program"))]
    pub(super) base: PathBuf,
    sites: Vec<PathBuf>,
    packages: Vec<Package>,
    /// Those of NVIDIA's wheels, of conda and of the packages that bring their own.
    pub(super) libraries: Vec<Found>,
}

impl Environment {
    pub(super) fn find() -> Option<Self> {
        let programs = ["python", "python3"].into_iter().filter_map(|name| on_path(name).next());
        let answers = programs.filter_map(|program| ask(program, &["-c", QUESTION]).ok());
        // Where `python` is still Python 2, the frameworks are most likely in the other.
        let answer = answers.find_or_last(|answer| answer.starts_with("3."))?;
        let mut lines = answer.lines();
        let (version, program, prefix) =
            (lines.next()?.parse().ok()?, lines.next()?.into(), PathBuf::from(lines.next()?));
        let base = lines.next()?.into();
        let sites: Vec<_> = lines.map(Path::new).filter(|site| site.is_absolute()).collect();
        let packages: Vec<_> =
            sites.iter().flat_map(|site| entries(site)).filter_map(|path| Package::of(&path)).collect();
        let mut libraries = Vec::new();
        for site in &sites {
            let bringing =
                PythonPackage::all().iter().filter(|row| row.brings_cuda).map(|row| site.join(row.module()));
            let wheels = entries(&site.join("nvidia")).into_iter().chain(bringing);
            let folders = wheels.flat_map(|folder| ["lib", "bin"].map(|part| folder.join(part)));
            libraries.extend(folders.flat_map(|folder| Found::all_in(&folder)));
        }
        // A wheel's files are named by their major version alone.
        for found in &mut libraries {
            let Some(stem) = LibraryName::of(&found.name).library.and_then(|row| row.wheel.as_ref()) else {
                continue;
            };
            let major = LibraryName::of(&found.name).version;
            let holds_it = |package: &&Package| {
                let rest =
                    package.name.strip_prefix("nvidia-").and_then(|name| name.strip_prefix(stem.as_str()));
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("-cu"))
                    && found.path.starts_with(package.site.join("nvidia"))
            };
            let versions =
                packages.iter().filter(holds_it).filter_map(|wheel| wheel.version.parse::<Version>().ok());
            found.version = versions
                .map(|version| version.truncated(3))
                .find(|version| major.as_ref().is_some_and(|major| major.major() == version.major()));
        }
        if prefix.join("conda-meta").is_dir() {
            libraries.extend(Found::all_in(&prefix.join(if cfg!(windows) { r"Library\bin" } else { "lib" })));
        }
        let sites = sites.into_iter().map(Path::to_owned).collect();
        Some(Self { version, program, prefix, base, sites, packages, libraries })
    }

    /// `places` has each model of GPU with its driver, or else one place with no card.
    pub(super) fn describe(
        &self,
        on_path: &[Found],
        places: &[(Option<String>, Place)],
        privacy: &Privacy,
    ) -> Python {
        let (sender, reading) = mpsc::channel();
        let (prefix, sites) = (self.prefix.clone(), self.sites.clone());
        // The first of a name is the one that the loader takes.
        let libraries =
            BTreeMap::from_iter(on_path.iter().rev().map(|file| (file.name.clone(), file.path.clone())));
        // It only reads, so it can be left behind.
        thread::spawn(move || {
            let mut site = Site::read(&prefix, &sites);
            if !(Packages { os: Os::HOST, distributions: site.distributions.clone(), ..Packages::default() })
                .subjects()
                .is_empty()
            {
                site.add_toolkit(&libraries);
            }
            drop(sender.send(site.distributions));
        });
        let frameworks = match reading.recv_timeout(TIME_TO_READ) {
            Ok(distributions) => {
                frameworks(&Packages { os: Os::HOST, distributions, ..Packages::default() }, places, privacy)
            }
            Err(_) => {
                let known = self.packages.iter().filter(|it| PythonPackage::named(&it.name).is_some());
                known
                    .map(|it| Framework {
                        package: it.name.clone(),
                        version: privacy.hide(&it.version),
                        ..Framework::default()
                    })
                    .collect()
            }
        };
        Python {
            version: self.version.clone(),
            path: privacy.path(&self.program),
            frameworks,
            libraries: libraries::describe(&self.libraries, privacy),
        }
    }
}

/// Each model of GPU by its name, or else one place with no card.
pub(super) fn places<'a>(
    cards: impl Iterator<Item = (&'a String, Arch)>,
    driver: &DriverState,
    system: &System,
) -> Vec<(Option<String>, Place)> {
    let place = |gpu| Place {
        gpu,
        os: system.os,
        wsl: system.wsl.is_some(),
        driver: driver.version.clone(),
        driver_cuda: driver.cuda.clone(),
        driver_lists_gpu: true,
    };
    let models = Vec::from_iter(cards.unique().map(|(name, arch)| (Some(name.clone()), place(Some(arch)))));
    if models.is_empty() { vec![(None, place(None))] } else { models }
}

fn frameworks(packages: &Packages, places: &[(Option<String>, Place)], privacy: &Privacy) -> Vec<Framework> {
    let judged = JudgedEnvironment::new(packages, &[]);
    let answers = Vec::from_iter(
        places.iter().map(|(card, place)| (card, judged.code(place, &|_, _, outcome| outcome))),
    );
    let framework = |(subject, _): &(Subject<'_>, _)| {
        let (head, libraries) = (subject.head(), subject.libraries());
        let holds =
            |name: &String| packages.providers(name).iter().any(|(owner, _)| subject.has(&owner.name));
        let needs =
            Vec::from_iter(libraries.iter().map(|(name, _)| name.clone()).filter(|name| !holds(name)));
        let cudnn =
            needs.iter().map(|name| LibraryName::of(name)).find(|name| name.role() == LibraryRole::Cudnn);
        let outcomes = answers.iter().flat_map(|(card, all)| {
            let own = all.iter().filter(|(package, _)| *package == Some(head.label()));
            own.map(|(_, it)| {
                (
                    (*card).clone(),
                    Outcome { message: it.message.as_deref().map(|text| privacy.hide(text)), ..it.clone() },
                )
            })
        });
        Framework {
            package: head.name.clone(),
            version: privacy.hide(&head.version),
            inspected: subject.parts.iter().all(|part| part.unread.is_none()),
            cuda: subject.cuda.clone(),
            cudnn: cudnn.and_then(|name| Some(name.version?.truncated(1))),
            code: subject.code().next().map(|code| code.coverage.clone()).unwrap_or_default(),
            missing: libraries.into_iter().filter(|(_, is_found)| !is_found).map(|(name, _)| name).collect(),
            needs,
            glibc: subject.parts.iter().filter_map(|part| part.glibc.clone()).max(),
            outcomes: outcomes.collect(),
        }
    };
    judged.subjects().map(framework).collect()
}
