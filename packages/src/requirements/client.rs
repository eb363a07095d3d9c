//! Finds a uv, and starts every call of one.

use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

use anyhow::{Context, Result};
use cusweep_compat::published::Os;
use cusweep_containers::child;
use cusweep_matrix::{PackageSource, Version};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{Store, pip_client};

/// The first uv with all the flags that are used here.
const OLDEST: [u32; 2] = [0, 10];
/// uv builds an editable project even where it is told to build nothing. Only its own questions to Python are
/// isolated, so this line of a .pth file ends every build before it begins.
const GUARD: &str = "import os, sys; sys.flags.isolated or (os.write(2, b'Building source distributions is disabled'), os._exit(1))\n";
const GUARD_FILE: &str = "0-cusweep-builds-nothing.pth";

pub struct Resolver<'a> {
    pub(super) store: &'a Store,
    program: PathBuf,
    cache: PathBuf,
    /// Holds every environment that it makes. Only its owner can read it, since files in it may hold a login.
    scratch: TempDir,
    /// The system to resolve for, where that is not this machine.
    pub(super) os: Option<Os>,
    pub(super) may_build: bool,
    /// An environment with no packages, for uv to resolve in.
    pub(super) empty: PathBuf,
    /// pip's indexes as lines of a file of requirements, which uv's own settings outrank.
    pub(super) pips_indexes: Vec<String>,
    connection: Vec<(&'static str, String)>,
}

impl Store {
    pub fn resolver(&self, os: Os, may_build: bool) -> Result<Resolver<'_>> {
        let (cache, scratch) = self.cache()?.for_environments()?;
        let (mut pips_indexes, mut connection) = (Vec::new(), Vec::new());
        for (name, value) in pip_client::sources() {
            let option = name.trim_start_matches("PIP_").to_lowercase().replace('_', "-");
            let places = value.split_whitespace().filter(|it| it.contains("://") || Path::new(it).exists());
            match option.as_str() {
                "index-url" | "extra-index-url" | "find-links" => {
                    // uv reads a backslash as an escape.
                    let places = places.map(|it| it.replace(std::path::MAIN_SEPARATOR, "/"));
                    pips_indexes.extend(places.map(|it| format!("--{option} {it}")))
                }
                "no-index" if !["0", "false", "no"].contains(&value.as_str()) => {
                    pips_indexes.push("--no-index".into())
                }
                "cert" => connection.push(("SSL_CERT_FILE", value)),
                "trusted-host" => connection.push(("UV_INSECURE_HOST", value)),
                "proxy" => connection.push(("ALL_PROXY", value)),
                _ => {}
            }
        }
        connection.retain(|(name, _)| env::var_os(name).is_none());
        let (os, empty) = (Some(os).filter(|&os| os != Os::HOST), scratch.path().join("empty"));
        let program = self.uv()?;
        let resolver =
            Resolver { store: self, program, cache, scratch, os, may_build, empty, pips_indexes, connection };
        resolver
            .make_environment(&resolver.empty, None)
            .context("uv finds no Python to work with. Install one")?;
        Ok(resolver)
    }

    /// The installed one if that is recent, or else the one on pip's index.
    fn uv(&self) -> Result<PathBuf> {
        let said = child::output(Command::new("uv").arg("--version")).unwrap_or_default();
        if said.strip_prefix("uv ").and_then(Version::leading).is_some_and(|own| !own.is_before(&OLDEST)) {
            return Ok("uv".into());
        }
        let fetch = || {
            let cached = self.cached(PackageSource::Wheel, "uv")?.pop().map(|it| it.package);
            let package = cached.map_or_else(|| crate::pip::newest("uv", self.offline), Ok)?;
            // No lock file speaks of the tools.
            let folder = self.cache()?.get_or_insert(&package, |scratch| self.download(&package, scratch))?;
            let mut files = WalkDir::new(folder).into_iter().flatten();
            Ok(files
                .find(|it| it.path().ends_with(format!("scripts/uv{}", env::consts::EXE_SUFFIX)))
                .context("its wheel holds no program")?
                .into_path())
        };
        fetch().map_err(|error: anyhow::Error| {
            error.context("a file of requirements needs uv 0.10 or later. Install it")
        })
    }
}

impl Resolver<'_> {
    pub(super) fn uv(&self, words: &[&str]) -> Command {
        self.plain_uv(&[&["--quiet"], words].concat())
    }

    pub(super) fn plain_uv(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--color=never", "--no-python-downloads", "--cache-dir"]).arg(&self.cache);
        command.args(self.store.offline.then_some("--offline")).args(words).current_dir(self.scratch.path());
        // Links into the cache would lead nowhere in a container.
        command.env("UV_NO_WRAP", "1").env_remove("UV_LINK_MODE").envs(self.connection.iter().cloned());
        command
    }

    /// Runs a command of uv's that may add to its cache, and gives its complaint if it fails.
    pub(super) fn said(&self, command: &mut Command) -> Result<Result<(), String>> {
        Ok(self.store.cache()?.while_growing(|| child::attempt(command))?.map(drop))
    }

    /// The flags that keep uv from building, unless that was asked for.
    pub(super) fn no_building(&self) -> &'static [&'static str] {
        if self.may_build { &[] } else { &["--only-binary=:all:", "--no-build-isolation"] }
    }

    /// The flags that say which wheels fit.
    pub(super) fn platform(&self, python: &Version) -> Vec<String> {
        let system = self.os.map(|os| format!("--python-platform={}", os.to_string().to_lowercase()));
        system.into_iter().chain([format!("--python-version={python}")]).collect()
    }

    pub(super) fn new_folder(&self) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("").tempdir_in(self.scratch.path())?.keep())
    }

    pub(super) fn new_file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let file = self.new_folder()?.join(name);
        fs::write(&file, text)?;
        Ok(file)
    }

    /// Gives the file that guards it, if it has one.
    pub(super) fn make_environment(&self, folder: &Path, python: Option<&Path>) -> Result<Option<PathBuf>> {
        let mut command = self.uv(&["venv", "--no-project", "--allow-existing"]);
        child::output(
            command.args(python.into_iter().flat_map(|it| [Path::new("--python"), it])).arg(folder),
        )?;
        let guard = (!self.may_build)
            .then(|| crate::Prefix::open(folder))
            .transpose()?
            .map(|it| it.sites[0].join(GUARD_FILE));
        guard.iter().try_for_each(|file| fs::write(file, GUARD))?;
        Ok(guard)
    }
}
