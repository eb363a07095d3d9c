//! Puts a stack's unpacked driver on disk, and has it say what it is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use cusweep_kernels::find_driver;
use cusweep_matrix::protocol::{DriverFiles, Job};
use cusweep_matrix::{Driver, DriverSource, Package};
use cusweep_packages::{Role, unpack_driver};

use super::fetcher::Fetcher;
use crate::probe::{Place, Prober};
use crate::threads::Memo;

/// The drivers named by a path. Each is unpacked once, however many stacks have it.
#[derive(Default)]
pub(super) struct UnpackedDrivers(Memo<String, DriverFiles>);

impl UnpackedDrivers {
    /// A driver that is named by its version is one of the stack's `packages`.
    pub(super) fn fetch(
        &self,
        source: &DriverSource,
        packages: &[Package],
        fetcher: &Fetcher<'_>,
        prober: &Prober<'_>,
    ) -> Result<DriverFiles> {
        let DriverSource::Path(path) = source else {
            let package = packages.iter().find(|package| Role::of(package) == Role::Driver);
            return read(&fetcher.fetch(package.context("no driver was chosen")?)?, prober);
        };
        self.0.get(path.into(), || read(Path::new(path), prober))
    }
}

fn read(path: &Path, prober: &Prober<'_>) -> Result<DriverFiles> {
    let shown = path.display();
    let kind = path.metadata().map_err(|error| {
        anyhow!("cannot open the driver {shown}: {error}. Name a version such as 575, a .deb or a folder")
    })?;
    let root: PathBuf = if kind.is_dir() {
        path.to_owned()
    } else {
        ensure!(
            kind.is_file() && path.extension().is_some_and(|extension| extension == "deb"),
            "{shown} is neither a .deb nor a folder. Unpack it, and name the folder that holds libcuda"
        );
        let folder = prober.new_folder("driver-")?;
        unpack_driver(path, &folder)?;
        folder
    };
    find_driver(&root).map_err(|held| {
        anyhow!(
            "{shown} holds {held}. Name the .deb that has libcuda, or a folder with one driver's libraries"
        )
    })
}

/// Nothing is known of a driver that does not load, so that is an error and no verdict.
pub(super) fn load(files: &DriverFiles, place: &Place, prober: &Prober<'_>) -> Result<Driver> {
    let version = &files.version;
    let answer = prober.hardware(place, &Job::DriverVersion { driver: files.clone() })?;
    let seen = answer.map_err(|how| anyhow!("while it loaded driver {version}, {}", how.description))?;
    let problem = seen.problem.unwrap_or_default();
    seen.driver.with_context(|| {
        format!("driver {version} does not load: {problem}. Put all of its libraries, or their .deb files, in one folder")
    })
}
