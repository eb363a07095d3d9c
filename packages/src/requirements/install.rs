//! Installs a whole environment into the resolver's folder. Each wheel is fetched once, and linked from the cache.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use cusweep_containers::child;
use cusweep_matrix::{Cause, Version};
use itertools::Itertools;

use super::client::Resolver;
use super::resolution::{Resolution, Unresolved};
use super::resolve::{TO_BUILD, reason};
use crate::{Prefix, conda, conda_failure};

impl Resolver<'_> {
    /// `python` is the prefix of a Python of the resolution's version.
    pub fn install(&self, resolution: &Resolution, python: &Path) -> Result<Result<Prefix, Unresolved>> {
        self.refuse_other_target(&resolution.asked.folder)?;
        let folder = self.new_folder()?;
        let guard = self.make_environment(&folder, Some(&python.join("bin/python")))?;
        let (projects, pins): (Vec<_>, Vec<_>) =
            resolution.pins.iter().partition(|pin| pin.project.is_some());
        let exact = self.new_file("pins.txt", &pins.iter().map(|pin| pin.line()).join("\n"))?;
        let mut command = self.uv(&["pip", "install", "--no-deps"]);
        command.args(self.no_building()).arg("--python").arg(&folder);
        // The user's own files are read again, since only an install holds each wheel to their hashes.
        command.args(
            resolution
                .asked
                .files
                .iter()
                .chain([&exact])
                .flat_map(|file| [Path::new("--requirements"), file]),
        );
        let left_out = resolution.unbuilt.iter().chain(projects.into_iter().filter(|_| !self.may_build));
        self.shared_flags(&mut command, &resolution.asked, left_out)?;
        match self.said(&mut command)? {
            Err(complaint) if complaint.contains("Hash mismatch") => {
                return Ok(Err(Unresolved::Refused(
                    Cause::PackageConflict,
                    format!("uv says: {}", reason(&complaint)),
                )));
            }
            answer => answer.map_err(|complaint| {
                anyhow!(
                    "cannot install the requirements. Check the network and the free disk space. uv said: {}",
                    reason(&complaint)
                )
            })?,
        }
        guard.iter().try_for_each(fs::remove_file)?;
        Ok(Ok(Prefix::open(&folder)?))
    }

    /// No flag takes back such a setting, and the packages would land among the user's files.
    fn refuse_other_target(&self, folder: &Path) -> Result<()> {
        let mut command = self.plain_uv(&["pip", "install", "--show-settings", "none"]);
        let settings = child::output(command.current_dir(folder)).unwrap_or_default();
        let mut set = settings.lines().filter_map(|line| line.trim().strip_suffix(": Some("));
        match set.find(|key| ["target", "prefix"].contains(key)) {
            Some(key) => bail!(
                "uv's settings have `{key}` under [pip], so it would install there. Remove that, or set UV_NO_CONFIG=1"
            ),
            None => Ok(()),
        }
    }

    /// Removes an environment that it made.
    pub fn discard(&self, prefix: &Prefix) {
        let _ = fs::remove_dir_all(&prefix.root);
    }

    /// From an `environment.yml`, as on a machine whose driver is for `cuda`. Without that, conda would choose CPU builds.
    pub fn install_conda(&self, file: &Path, cuda: Option<&Version>) -> Result<Result<Prefix, Unresolved>> {
        let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
        // Its address may hold a login, so it is not quoted.
        if !self.may_build && names_source(&text) {
            let why =
                format!("a folder or a repository under `pip:` has to be built from its source. {TO_BUILD}");
            return Ok(Err(Unresolved::Undecided(why)));
        }
        let prefix = self.new_folder()?.join("prefix");
        let mut command = conda::from_file(file, &prefix)?;
        command.args(self.store.offline.then_some("--offline"));
        command.envs(
            (!self.may_build)
                .then_some([("PIP_ONLY_BINARY", ":all:"), ("UV_NO_BUILD", "1")])
                .into_iter()
                .flatten(),
        );
        let asked = cuda.filter(|_| std::env::var_os("CONDA_OVERRIDE_CUDA").is_none());
        command.envs(asked.map(|cuda| ("CONDA_OVERRIDE_CUDA", cuda.to_string())));
        let create = || child::output_explained(&mut command, conda_failure::reason);
        let Err(error) = self.store.cache()?.while_growing(create) else {
            return Ok(Ok(Prefix::open(&prefix)
                .map_err(|_| anyhow!("it installs no Python. Add one to its dependencies"))?));
        };
        let complaint = error.to_string();
        let refusals = [
            "Could not solve",
            "not installable",
            "does not exist",
            "are incompatible",
            "not available from current channels",
            "Encountered problems while solving",
        ];
        if !self.store.offline && refusals.iter().any(|words| complaint.contains(words)) {
            return Ok(Err(Unresolved::Refused(
                Cause::PackageConflict,
                format!("the conda client says: {complaint}"),
            )));
        }
        Err(error).context(
            "cannot install it. Check the file, the network and the free disk space. The conda client said",
        )
    }
}

/// Whether a line under an `environment.yml`'s `pip:` is a folder, a repository or an archive of source.
fn names_source(text: &str) -> bool {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let item = |line: &'_ str| {
        let item = line.split(" #").next()?.trim().strip_prefix("- ")?;
        Some(item.trim_matches(['"', '\'', ' ']).to_owned())
    };
    let is_source = |item: &str| {
        let place = item.split(['#', ';']).next().unwrap_or_default().trim();
        let is_place = place.contains(['/', '\\']) || place.starts_with('.') || place.ends_with(".tar.gz");
        ["-e", "--editable"].iter().any(|flag| item.starts_with(flag))
            || (is_place && !place.starts_with('-') && !place.ends_with(".whl"))
    };
    // The key may be quoted, and may stand more than once.
    let is_pip =
        |item: &str| item.split_once(':').is_some_and(|(key, _)| key.trim_matches(['"', '\'', ' ']) == "pip");
    let lines = Vec::from_iter(text.lines().filter_map(|line| Some((depth(line), item(line)?))));
    lines.iter().enumerate().filter(|(_, (_, item))| is_pip(item)).any(|(at, (own, _))| {
        lines[at + 1..].iter().take_while(|(depth, _)| depth > own).any(|(_, item)| is_source(item))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_is_known_in_each_of_its_spellings() {
        let file = |item: &str| {
            format!(
                "dependencies:\r\n  - made-up/label::a\n  - pip:\n    - six\n    - {item}\nchannels:\n  - https://a.invalid/b\n"
            )
        };
        for item in ["libs/mine", "'.'", "-e mine", "a @ file:///a", "a.tar.gz", "git+https://a.invalid/b"] {
            assert!(names_source(&file(item)), "{item}");
        }
        for item in
            ["a==1  # see a/b", "./a-1-py3-none-any.whl#sha256=0", "--extra-index-url https://a.invalid/b"]
        {
            assert!(!names_source(&file(item)), "{item}");
        }
        for key in ["\"pip\":", "pip :", "pip:\n    - six\n  - pip:"] {
            assert!(names_source(&file("./mine").replace("pip:", key)), "{key}");
        }
    }
}
