//! Wheels, through the user's pip.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use cusweep_compat::published::Os;
use cusweep_matrix::{Package, PackageSource, PipVersion, Version};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::{
    ARCHIVE_HASH, Offer, PackageSize, Patience, for_any_cuda,
    pip_client::{self, pip},
    wheel,
};
use cusweep_containers::{Cache, child, hash, interrupt};

const DOWNLOADS: &str = "download";

pub(crate) fn releases(name: &str, patience: Patience) -> Result<Vec<Offer>> {
    let mut command = pip("index")?;
    if patience == Patience::Brief {
        command.args(["--timeout", "5", "--retries", "0"]);
    }
    command.args(["versions", "--only-binary=:all:", name]);
    let text = pip_client::run(&mut command, patience == Patience::Full).with_context(|| {
        format!(
            "pip finds no release of {name}. Check the version (`cusweep list cuda`), the network and \
             that pip is 21.2 or later, or use --offline. pip said"
        )
    })?;
    let package =
        |(version, build)| Package { source: PackageSource::Wheel, name: name.to_owned(), version, build };
    Ok(versions(&text).into_iter().map(|version| (for_any_cuda(&package(version)), None)).collect())
}

/// Pre-releases and the placeholders that NVIDIA publishes as 0.0.1 are left out. A version that
/// exists only as a post-release has that as its build.
fn versions(text: &str) -> Vec<(Version, Option<String>)> {
    let release = |word: &str| match word.split_once(".post") {
        Some((version, post)) => {
            Some((version.parse().ok()?, Some(format!("post{}", post.parse::<u32>().ok()?))))
        }
        None => Some((word.parse().ok()?, None)),
    };
    let real = offered(text).filter_map(release).filter(|(version, _): &(Version, _)| version.major() > 0);
    real.sorted().dedup_by(|earlier, later| earlier.0 == later.0).collect()
}

/// The newest release of a tool, whose version may begin with 0.
pub(crate) fn newest(name: &str, offline: bool) -> Result<Package> {
    ensure!(!offline, crate::not_cached(name, ""));
    let text = pip_client::run(pip("index")?.args(["versions", "--only-binary=:all:", name]), true)?;
    let version =
        offered(&text).filter_map(|word| word.parse().ok()).max().context("pip lists no release")?;
    Ok(Package { source: PackageSource::Wheel, name: name.into(), version, build: None })
}

pub(crate) fn unpack(package: &Package, scratch: &Path, cache: &Cache) -> Result<PathBuf> {
    // The name may come from someone else's run folder, and pip would take a path or an option too.
    let is_plain = package
        .name
        .split('-')
        .all(|part| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric()));
    ensure!(is_plain, "that is not a package's name. Use --fresh to choose again");
    let post = package.build.iter().filter_map(|build| build.strip_prefix("post")?.parse::<u32>().ok());
    let post: String = post.map(|post| format!(".post{post}")).collect();
    let requirement = format!("{}=={}{post}", package.name, package.version);
    let expected = PackageSize::of(&package.name, &package.version).map_or(64, |size| size.download);
    let wheel = download_within_bound(&requirement, expected * 1_100_000, scratch, cache)?;
    interrupt::check()?;
    let (files, length) = (scratch.join("files"), wheel.metadata()?.len());
    wheel::extract(&wheel, &files, |bytes| cache.reserve(scratch, length + bytes, length + bytes).map(drop))?;
    // The folders come out private, which would shut the cache's other users out.
    let usual = fs::metadata(scratch.join(DOWNLOADS))?.permissions();
    for folder in WalkDir::new(&files).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        fs::set_permissions(folder.path(), usual.clone())?;
    }
    fs::write(files.join(ARCHIVE_HASH), hash::of_file(&wheel)?)?;
    Ok(files)
}

/// pip holds a wheel twice, since it copies what it has downloaded. So the kernel keeps its files to half of the
/// room that was made, and a wheel that is larger than `expected` is fetched again in more.
fn download_within_bound(requirement: &str, expected: u64, scratch: &Path, cache: &Cache) -> Result<PathBuf> {
    const BESIDES: u64 = 1 << 20;
    let (mut least, mut wanted) = (4 * BESIDES, 2 * expected + 4 * BESIDES);
    loop {
        let mut command = pip("download")?;
        let room = cache.reserve(scratch, least, wanted)?;
        room.inspect(|room| child::limit_files(&mut command, (room - BESIDES) / 2));
        match (download_with(command, requirement, scratch, true), room) {
            (Err(error), Some(room))
                if format!("{error:#}").contains("[Errno 27]") && room < wheel::MAX_GIB << 31 =>
            {
                let _ = fs::remove_dir_all(scratch.join(DOWNLOADS));
                (least, wanted) = (room + room / 8, room.saturating_mul(4));
            }
            (done, _) => return done,
        }
    }
}

/// Downloads one wheel into `scratch`, with one try.
pub(crate) fn download(requirement: &str, flags: &[String], scratch: &Path) -> Result<PathBuf> {
    let mut command = pip("download")?;
    command.args(flags);
    download_with(command, requirement, scratch, false)
}

/// With `again`, a failure gets more tries.
fn download_with(mut command: Command, requirement: &str, scratch: &Path, again: bool) -> Result<PathBuf> {
    let folder = scratch.join(DOWNLOADS);
    command.args(["--no-deps", "--only-binary=:all:", "--progress-bar=off"]);
    // The system's temporary folder may be small, and would keep what a killed pip leaves.
    command.arg("--dest").arg(&folder).arg(requirement).env("TMPDIR", scratch);
    pip_client::run(&mut command, again).context(pip_client::DOWNLOAD_FAILED)?;
    Ok(fs::read_dir(&folder)?.next().context("pip downloaded nothing")??.path())
}

/// The versions in the answer of `pip index versions`.
fn offered(text: &str) -> impl Iterator<Item = &str> {
    let list = text.lines().find_map(|line| line.strip_prefix("Available versions:"));
    list.unwrap_or_default().split(',').map(str::trim)
}

/// pip's flags for the wheels of one Python, on this machine or else on x86-64 under `os`.
pub(crate) fn wheels_for(python: &Version, os: Option<Os>) -> Vec<String> {
    let platforms = match os {
        None => Vec::new(),
        Some(Os::Windows) => vec!["win_amd64".to_owned()],
        // pip takes manylinux2014 to include the earlier ones, but does not do so for later tags.
        Some(_) => {
            let later = (17..50).map(|glibc| format!("manylinux_2_{glibc}_x86_64"));
            later.chain(["manylinux2014_x86_64".to_owned()]).collect()
        }
    };
    let platforms = platforms.into_iter().map(|platform| format!("--platform={platform}"));
    platforms.chain([format!("--python-version={python}")]).collect()
}

/// The releases that the user's pip offers for `python`, on this machine or else on `os`.
pub(crate) fn framework_versions(name: &str, python: &Version, os: Option<Os>) -> Result<Vec<PipVersion>> {
    let mut command = pip("index")?;
    command.args(["versions", "--pre", "--only-binary=:all:"]).args(wheels_for(python, os));
    let text = child::output(command.arg(name))?;
    // The last release under this name holds only a notice that the name is given up.
    let is_notice = |version: &PipVersion| name.ends_with("-gpu") && version.release() >= &[2, 12][..];
    Ok(offered(&text).filter_map(|word| word.parse().ok()).filter(|version| !is_notice(version)).collect())
}

/// As [`framework_versions`], where having no wheel is no error.
pub(crate) fn any_framework_versions(
    name: &str,
    python: &Version,
    os: Option<Os>,
) -> Result<Vec<PipVersion>> {
    match framework_versions(name, python, os) {
        Err(error) if is_plain_absence(&error) => Ok(Vec::new()),
        listed => listed.with_context(|| format!("cannot list {name}. Check the network. pip said")),
    }
}

/// Whether pip failed only because its index has no such wheel.
pub(crate) fn is_plain_absence(error: &anyhow::Error) -> bool {
    let said = error.to_string();
    said.contains("No matching distribution")
        && !said.contains("Retrying")
        && !said.contains("Could not fetch")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_holds_real_releases_in_order() {
        let text = "nvidia-cudnn-cu11 (9.10.2.21)\nAvailable versions: 9.10.2.21, 9.10.2.21.post1, 9.11rc1, 9.9.0.52.post2, 0.0.1\n  LATEST: 1\n";
        assert_eq!(
            versions(text),
            [("9.9.0.52".parse().unwrap(), Some("post2".into())), ("9.10.2.21".parse().unwrap(), None)]
        );
    }
}
