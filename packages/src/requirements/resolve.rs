//! From requirements to pins.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, anyhow, bail};
use cusweep_matrix::{Cause, Version};
use itertools::Itertools;

use super::client::Resolver;
use super::project::Project;
use super::resolution::{Locked, Pin, Requirements, Resolution, Unresolved};

/// The minor versions of Python 3 that are tried where none is named, those with the most wheels first.
const PYTHONS: [u32; 7] = [12, 11, 13, 10, 14, 9, 8];
const MOST_UNBUILT: usize = 100;
const MOST_REASON_CHARS: usize = 1500;
pub(super) const TO_BUILD: &str =
    "Allow that with --build-source, or name an environment that has it installed";

impl Resolver<'_> {
    /// Those of a user's file. As for uv, the paths in a `requirements.txt` start from `here`, and not from the file.
    pub fn requirements_in(&self, file: &Path, here: &Path) -> Result<Requirements> {
        let is_project = file.ends_with("uv.lock") || file.ends_with("pyproject.toml");
        let folder = file.parent().filter(|_| is_project).unwrap_or(here).to_owned();
        let project = is_project.then(|| Project::read(&folder.join("pyproject.toml"))).flatten();
        let named = fs::read_to_string(folder.join(".python-version")).unwrap_or_default();
        let python =
            Version::leading(named.trim()).filter(|it| it.parts().len() > 1).map(|it| it.truncated(2));
        let mut asked = Requirements {
            files: vec![file.into()],
            constraints: None,
            folder,
            preferred: String::new(),
            python,
            project,
        };
        if file.ends_with("uv.lock") {
            // The project says which index each package is from, and the lock which release and which files.
            let mut export = self.uv(&[
                "export",
                "--frozen",
                "--no-dev",
                "--no-emit-local",
                "--no-header",
                "--output-file",
            ]);
            let locked = self.new_file("locked.txt", "")?;
            self.said(export.arg(&locked).current_dir(&asked.folder))?
                .map_err(|said| anyhow!(reason(&said)))?;
            (asked.files, asked.constraints) = (vec![file.with_file_name("pyproject.toml")], Some(locked));
        }
        Ok(asked)
    }

    /// Lines as a file of requirements has them. `like` gives its indexes, and the pins that are kept if they can be.
    pub fn requirements(
        &self,
        lines: &[String],
        like: Option<&Resolution>,
        preferred: &[&Pin],
    ) -> Result<Requirements> {
        let indexes = like.map(|it| it.indexes.as_str()).unwrap_or_default();
        Ok(Requirements {
            files: vec![self.new_file("requirements.txt", &format!("{indexes}\n{}\n", lines.join("\n")))?],
            constraints: None,
            folder: like.map_or_else(std::env::current_dir, |it| Ok(it.asked.folder.clone()))?,
            preferred: preferred
                .iter()
                .filter(|pin| pin.origin.is_none())
                .map(|pin| format!("{}=={}\n", pin.name, pin.version))
                .collect(),
            python: None,
            project: None,
        })
    }

    /// With no Python named, it takes the first of several that leaves the fewest packages unbuilt.
    pub fn resolve(
        &self,
        asked: &Requirements,
        python: Option<&Version>,
    ) -> Result<Result<Resolution, Unresolved>> {
        if let Some(python) = python.or(asked.python.as_ref()) {
            return self.resolve_for(asked, python);
        }
        let mut answers = Vec::new();
        for python in PYTHONS
            .map(|minor| Version::new(&[3, minor]))
            .into_iter()
            .filter(|it| asked.project.as_ref().is_none_or(|project| project.takes(it)))
        {
            match self.resolve_for(asked, &python)? {
                Ok(whole) if whole.unbuilt.is_empty() => return Ok(Ok(whole)),
                answer => answers.push(answer),
            }
        }
        let rank = |answer: &Result<Resolution, Unresolved>| match answer {
            Ok(found) => (0, found.unbuilt.len()),
            Err(Unresolved::Refused(Cause::PythonAbiMismatch, _)) => (2, 0),
            Err(_) => (1, 0),
        };
        answers
            .into_iter()
            .min_by_key(rank)
            .context("`requires-python` allows no Python from 3.8 to 3.14. Name one with --python")
    }

    fn resolve_for(&self, asked: &Requirements, python: &Version) -> Result<Result<Resolution, Unresolved>> {
        let (mut asked, mut unbuilt) = (asked.clone(), Vec::<Pin>::new());
        let (own_files, mut pips) = (asked.files.clone(), self.pips_indexes.clone());
        let folder = self.new_folder()?;
        let (listed, locked) = (folder.join("pins.txt"), folder.join("pylock.toml"));
        loop {
            asked.files = [own_files.clone(), vec![self.new_file("indexes.txt", &pips.join("\n"))?]].concat();
            fs::write(&listed, &asked.preferred)?;
            let mut command = self.compile(&asked, python, &unbuilt)?;
            command.args([
                "--annotation-style=line",
                "--no-strip-extras",
                "--emit-index-url",
                "--emit-find-links",
            ]);
            let Err(complaint) = self.said(command.arg("--output-file").arg(&listed))? else { break };
            let needs_source =
                complaint.split("Wheels are required for `").nth(1).and_then(|rest| rest.split('`').next());
            match needs_source
                .filter(|name| unbuilt.len() < MOST_UNBUILT && unbuilt.iter().all(|it| it.name != *name))
            {
                // The file names its own.
                _ if complaint.contains("Multiple index URLs")
                    && pips.iter().any(|it| it.starts_with("--index-url")) =>
                {
                    pips.retain(|line| !line.starts_with("--index-url"));
                }
                Some(name) => {
                    let version = complaint
                        .split(&format!(" {name}=="))
                        .nth(1)
                        .and_then(|rest| rest.split([' ', ',']).next());
                    let is_named = complaint.contains(&format!("you require {name}"));
                    unbuilt.push(Pin { is_named, ..Pin::of(name, version.unwrap_or_default()) });
                }
                None => return unresolved(&complaint, python).map(Err),
            }
        }
        let text = fs::read_to_string(&listed)?;
        // Only this form tells the wheels' addresses.
        let exact = text.lines().filter_map(|line| {
            let (name, version) = line.split(' ').next()?.split_once("==")?;
            Some(format!("{}=={version}\n", name.split('[').next()?))
        });
        let mut command = self.compile(&asked, python, &unbuilt)?;
        command.arg("--constraints").arg(self.new_file("exact.txt", &String::from_iter(exact))?);
        self.said(command.arg("--output-file").arg(&locked))?.map_err(|said| anyhow!(reason(&said)))?;
        let locked: Locked = toml::from_str(&fs::read_to_string(&locked)?)
            .context("cannot read uv's answer. Upgrade cusweep")?;
        let is_index = |line: &&str| line.starts_with("--");
        let no_index = pips.iter().map(String::as_str).filter(|line| *line == "--no-index");
        let indexes = text.lines().filter(is_index).chain(no_index).join("\n");
        Ok(Ok(Resolution {
            pins: locked.pins(&text, &folder),
            asked,
            python: python.clone(),
            unbuilt,
            indexes,
        }))
    }

    fn compile(&self, asked: &Requirements, python: &Version, left_out: &[Pin]) -> Result<Command> {
        let mut command = self.uv(&["pip", "compile", "--no-header", "--no-universal"]);
        command
            .args(self.platform(python))
            .args(self.no_building())
            .arg("--python")
            .arg(&self.empty)
            .args(&asked.files);
        self.shared_flags(&mut command, asked, left_out)?;
        Ok(command)
    }

    pub(super) fn shared_flags<'p>(
        &self,
        command: &mut Command,
        asked: &Requirements,
        left_out: impl IntoIterator<Item = &'p Pin>,
    ) -> Result<()> {
        command
            .args(asked.constraints.iter().flat_map(|file| [Path::new("--constraints"), file]))
            .current_dir(&asked.folder);
        command.args(asked.project.iter().flat_map(|it| &it.groups).map(|name| format!("--group={name}")));
        let names = left_out.into_iter().map(|pin| &pin.name).join("\n");
        if !names.is_empty() {
            command.arg("--excludes").arg(self.new_file("left-out.txt", &names)?);
        }
        Ok(())
    }

    /// The release of a package that lies nearest within `range`, such as `<2.7`, on the indexes of `like`.
    pub fn nearest(
        &self,
        name: &str,
        range: &str,
        like: Option<&Resolution>,
        python: &Version,
    ) -> Result<Option<String>> {
        let mut asked = self.requirements(&[format!("{name}{range}")], like, &[])?;
        asked.files.extend(
            like.is_none()
                .then(|| self.new_file("indexes.txt", &self.pips_indexes.join("\n")))
                .transpose()?,
        );
        let (mut command, listed) = (self.compile(&asked, python, &[])?, self.new_file("pins.txt", "")?);
        let end = if range.starts_with('>') { "--resolution=lowest" } else { "--resolution=highest" };
        let answer = self.said(
            command
                .args(["--no-deps", "--no-annotate", "--prerelease=disallow", end, "--output-file"])
                .arg(&listed),
        )?;
        let text = fs::read_to_string(listed)?;
        Ok(answer.ok().and_then(|()| Some(text.split_once("==")?.1.trim().to_owned())))
    }
}

/// uv's complaint on one line, without its hints.
pub(super) fn reason(complaint: &str) -> String {
    let body = complaint.split("\nhint:").next().unwrap_or_default();
    let mut words = body.split_whitespace().filter(|word| !["error:", "×", "╰─▶", "├─▶"].contains(word));
    words.join(" ").replace(" cause: ", ": ").chars().take(MOST_REASON_CHARS).collect()
}

/// An error if the complaint says nothing of the requirements themselves.
fn unresolved(complaint: &str, python: &Version) -> Result<Unresolved> {
    let (says, reason) = (|words: &[&str]| words.iter().any(|it| complaint.contains(it)), reason(complaint));
    if says(&["Building source distributions is disabled", "building from source is disabled"]) {
        return Ok(Unresolved::Undecided(format!(
            "a requirement has to be built from its source. {TO_BUILD}"
        )));
    }
    if says(&["network was disabled", "Network connectivity is disabled"]) {
        bail!(
            "the requirements cannot be resolved from the cache. Run once without --offline. uv said: {reason}"
        );
    }
    if !says(&["No solution found"]) || says(&["could not be queried", "401 Unauthorized", "403 Forbidden"]) {
        bail!(
            "cannot resolve the requirements. Check the file, the network and your index. uv said: {reason}"
        );
    }
    let reason = format!("for Python {python}, uv says: {reason}");
    Ok(if says(&["--index-strategy"]) {
        Unresolved::Undecided(format!(
            "{reason} pip would look in every index, as uv does with UV_INDEX_STRATEGY=unsafe-best-match"
        ))
    } else if says(&[
        "Python ABI tag",
        "does not satisfy Python",
        "Python version tag",
        "Python implementation tag",
    ]) {
        Unresolved::Refused(Cause::PythonAbiMismatch, reason)
    } else {
        Unresolved::Refused(Cause::PackageConflict, reason)
    })
}
