//! The facts of an environment: from its installed files, or from as little of its wheels as will do.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use cusweep_binaries::{FileUse, Listed, Site};
use cusweep_compat::environment::Distribution;
use cusweep_compat::{Release, published::Os};
use cusweep_matrix::{Dependency, PythonPackage, Version};
use cusweep_packages::Prefix;
use cusweep_packages::requirements::{Pin, Resolution, Resolver, Unresolved};
use walkdir::WalkDir;

use crate::threads::{self, locked};

/// Where packages that were read apart are taken to lie together.
pub(crate) const SITE: &str = "/site-packages";
const DOWNLOADS: usize = 8;

/// An installed environment, which may have been made from `resolution`.
pub(crate) fn installed(prefix: &Prefix, resolution: Option<&Resolution>) -> Site {
    let mut site = Site::read(&prefix.root, &prefix.sites);
    resolution.iter().for_each(|it| complete(&mut site.distributions, it));
    site
}

/// Adds what only the resolver knows: which packages the user named, and which were not built.
fn complete(distributions: &mut Vec<Distribution>, resolution: &Resolution) {
    for known in distributions.iter_mut() {
        known.is_named = resolution.pins.iter().any(|pin| pin.name == known.name && pin.is_named);
    }
    let has_cuda_source = |pin: &&Pin| {
        let is_apart = |it: &walkdir::DirEntry| {
            it.file_name().to_string_lossy().starts_with('.')
                || ["pyvenv.cfg", "conda-meta", "records.jsonl"]
                    .iter()
                    .any(|mark| it.path().join(mark).exists())
        };
        let walk =
            |folder| WalkDir::new(folder).into_iter().filter_entry(|it| it.depth() == 0 || !is_apart(it));
        let mut files = pin.project.iter().flat_map(walk).flatten();
        files.any(|it| it.path().extension().is_some_and(|ending| ending == "cu"))
    };
    let why = "has CUDA sources of its own, which are not built. Name an environment that has it installed";
    distributions.extend(resolution.project().iter().filter(has_cuda_source).map(|pin| unread(pin, why)));
    let absent = resolution.pins.iter().filter(|pin| distributions.iter().all(|it| it.name != pin.name));
    let unbuilt = Vec::from_iter(resolution.unbuilt.iter().chain(absent.filter(has_cuda_source)));
    let why = "has only its source, which is not built. Sweep with --build-source, or name its wheel or an environment that has it";
    distributions.extend(unbuilt.into_iter().map(|pin| unread(pin, why)));
}

pub(crate) fn unread(pin: &Pin, why: &str) -> Distribution {
    let named = Distribution { is_named: pin.is_named, ..Distribution::named(&pin.name, &pin.version) };
    Distribution { unread: Some(format!("{} {why}", named.label())), ..named }
}

/// A release of the snapshot, whose requirements are those of `pins` that it uses.
pub(crate) fn known(pin: &Pin, release: &'static Release, pins: &[&Pin]) -> Distribution {
    let required = pins.iter().filter(|it| it.users.contains(&pin.name));
    let requires = required.filter_map(|it| Dependency::parse(&it.name)).collect();
    let named =
        Distribution { requires, is_named: pin.is_named, ..Distribution::named(&pin.name, &pin.version) };
    let holds_cuda = release.brings_cuda() && pins.iter().all(|it| !it.name.starts_with("nvidia-cublas"));
    Site::of(vec![Listed::of_release(named, release, holds_cuda, Path::new(SITE))]).distributions.remove(0)
}

/// Resolves `lines`. A build from a framework's own index is known from its table, so where `like` names no
/// such index, it is resolved as pip's default.
pub(crate) fn resolve(
    resolver: &Resolver<'_>,
    lines: &[String],
    (like, preferred): (Option<&Resolution>, &[&Pin]),
    python: Option<&Version>,
    os: Os,
) -> Result<Result<Resolution, Unresolved>> {
    let has_index = |pin: &Pin| {
        like.is_some_and(|it| {
            it.pins
                .iter()
                .any(|its| its.name == pin.name && its.wheel.as_ref().is_some_and(|url| url.contains("%2B")))
        })
    };
    let is_variant = |pin: &Pin| {
        pin.version.contains('+')
            && !has_index(pin)
            && Release::installed_as(&pin.name, &pin.version, os).is_some()
    };
    let variant = |line: &String| Pin::exact(line).filter(is_variant);
    let plain = |line: &String| variant(line).and(line.split('+').next()).unwrap_or(line).to_owned();
    let asked = resolver.requirements(&Vec::from_iter(lines.iter().map(plain)), like, preferred)?;
    Ok(resolver.resolve(&asked, python)?.map(|mut found| {
        for asked in lines.iter().filter_map(variant) {
            found
                .pins
                .iter_mut()
                .filter(|pin| pin.name == asked.name)
                .for_each(|pin| pin.version.clone_from(&asked.version));
        }
        found
    }))
}

/// Reads a resolution without installing it. Packages that are among those `at_hand` in `site` are not read again.
pub(crate) fn resolved(
    resolver: &Resolver<'_>,
    resolution: &Resolution,
    os: Os,
    at_hand: Option<(&[Distribution], &Path)>,
) -> Result<Vec<Distribution>> {
    // The snapshot is of x86-64 wheels, and Linux's are resolved for this machine.
    let is_of_snapshot = os != Os::Linux || cfg!(target_arch = "x86_64");
    let release = |pin: &Pin| {
        Release::installed_as(&pin.name, &pin.version, os).filter(|_| is_of_snapshot && pin.origin.is_none())
    };
    let is_side_feature = |pin: &Pin| {
        let can_do_without = |user: &String| {
            PythonPackage::holding(user).is_some_and(|row| row.side_features.contains_key(&pin.name))
        };
        !pin.is_named && !pin.users.is_empty() && pin.users.iter().all(can_do_without)
    };
    // A build from the package's own index was resolved as pip's default, whose CUDA is another.
    let has_variant = resolution.pins.iter().filter_map(release).any(|it| it.variant.is_some());
    let is_replaced = |pin: &Pin| has_variant && !pin.is_named && pin.name.starts_with("nvidia-");
    let pins = Vec::from_iter(
        resolution.pins.iter().filter(|it| it.project.is_none() && !is_side_feature(it) && !is_replaced(it)),
    );
    let all = Mutex::new(Vec::new());
    threads::for_each(pins.iter(), DOWNLOADS, |pin| {
        let same = at_hand.and_then(|(all, site)| {
            Some((all.iter().find(|it| it.name == pin.name && it.version == pin.version)?, site))
        });
        let found = match (same, release(pin)) {
            (Some((same, site)), _) => vec![same.clone().moved(site, Path::new(SITE))],
            (None, Some(release)) => vec![known(pin, release, &pins)],
            (None, None) => read_in_part(resolver, pin, resolution, may_lack_symbols(pin, &pins))?,
        };
        locked(&all).extend(found);
        Ok(())
    })?;
    let mut all = std::mem::take(&mut *locked(&all));
    all.sort_by(|a, b| a.name.cmp(&b.name));
    complete(&mut all, resolution);
    Ok(all)
}

/// NVIDIA's wheels require each other with no bound. Where no framework chose the two together, and the user chose the
/// one that is required, only their symbols tell whether they fit.
fn may_lack_symbols(pin: &Pin, pins: &[&Pin]) -> bool {
    let is_users_choice = |it: &Pin| {
        it.is_named
            && !it.users.is_empty()
            && it.users.iter().chain([&it.name]).all(|name| name.starts_with("nvidia-"))
    };
    is_users_choice(pin) || pins.iter().any(|it| is_users_choice(it) && it.users.contains(&pin.name))
}

/// The tables speak for NVIDIA's libraries and compilers, so those are fetched only `with_nvidias`.
fn read_in_part(
    resolver: &Resolver<'_>,
    pin: &Pin,
    resolution: &Resolution,
    with_nvidias: bool,
) -> Result<Vec<Distribution>> {
    let is_nvidias = pin.name.starts_with("nvidia-");
    let wanted = |path: &str| match FileUse::of(path) {
        FileUse::None => false,
        FileUse::Contents if !(is_nvidias && path.starts_with("nvidia/")) => true,
        _ => with_nvidias,
    };
    let folder =
        resolver.parts(pin, resolution, (if with_nvidias { "libraries" } else { "parts" }, &wanted))?;
    let listed =
        Vec::from_iter(Listed::all_in(&folder).into_iter().map(|it| Listed { is_whole: false, ..it }));
    // DALI, for one, is a package like any other.
    if is_nvidias
        && !with_nvidias
        && listed.iter().flat_map(|it| &it.distribution.modules).any(|it| it.starts_with("nvidia."))
    {
        return read_in_part(resolver, pin, resolution, true);
    }
    let folder = folder.canonicalize()?;
    Ok(Site::of(listed).distributions.into_iter().map(|it| it.moved(&folder, Path::new(SITE))).collect())
}
