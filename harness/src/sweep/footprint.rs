//! What each stack will download and take on disk, told without the network.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use cusweep_containers::Cache;
use cusweep_kernels::assemblers_wanted;
use cusweep_matrix::{Arch, Component, HostCompiler, PackageSource, Plan, PlannedStack, Stack, Version};
use cusweep_packages::{PackageSize, Store, nvcc_package, wheel_name};
use itertools::Itertools;

use super::{fetcher::DOWNLOADS, nvcc::Needs, own_files::Paths};
use crate::output::{counted, joined};

pub(super) const MB: u64 = 1_000_000;
/// The megabytes to download on x86-64, as the indexes give them, with what each depends on: CUDA 12.6 and 13.0,
/// gcc 13, clang 18, and conda-forge's cuDNN 8.2.
const NVCC_12: u64 = 49;
const NVCC_13: u64 = 104;
const GCC: u64 = 152;
const CLANG: u64 = 141;
const BUILD_TOOLS: u64 = 61;
const OLD_CUDNN: u64 = 706;

struct Part {
    /// In the plural, where it has one.
    kind: String,
    release: String,
    size: PackageSize,
    /// Whether the store has it.
    is_in: Box<dyn Fn(&Store) -> bool>,
}

#[derive(Default)]
pub(super) struct Footprint {
    parts: Vec<Part>,
    /// The kinds of part whose size is not known.
    untold: BTreeSet<&'static str>,
}

/// Reads each of the user's sources once, for all stacks.
pub(super) struct Footprints<'a> {
    paths: &'a Paths,
    targets: &'a [Arch],
    needs: BTreeMap<String, Needs>,
}

impl<'a> Footprints<'a> {
    pub(super) fn new(plan: &'a Plan, paths: &'a Paths) -> Self {
        Self { paths, targets: &plan.arch, needs: BTreeMap::new() }
    }

    pub(super) fn of(&mut self, stack: &PlannedStack) -> Result<Footprint> {
        let mut found = Footprint::default();
        let tried = stack.cases().filter(|it| stack.reason_to_skip(it).is_none());
        let tried = BTreeSet::from_iter(tried.map(|it| it.needs));
        if tried.is_empty() {
            return Ok(found);
        }
        let untold = [
            (matches!(stack.stack.base(), Some(Stack::Image { .. })), "images"),
            (stack.stack.framework().is_some(), "frameworks with their toolkits and cuDNN"),
            (stack.stack.env().is_some(), "environments"),
            (stack.driver.is_some(), "drivers"),
            (stack.own.iter().any(|own| super::ledger::is_check(&own.case)), "what checks install"),
        ];
        found.untold.extend(untold.into_iter().filter_map(|(has, kind)| has.then_some(kind)));
        if tried.contains(&Component::Nvcc) {
            self.add_toolchain(stack, &mut found)?;
        }
        if let Stack::Packages { cuda, cudnn } = &stack.stack
            && tried.iter().any(|&it| it != Component::Nvcc)
        {
            found.add_libraries(cuda, cudnn.as_ref(), &tried);
            // Which ones a major version borrows depends on the release that it comes to.
            if tried.contains(&Component::Nvrtc) && stack.driver.is_none() && cuda.parts().len() > 1 {
                for minor in assemblers_wanted(cuda, self.targets) {
                    found.add_wheel("ptxas", wheel_name("cuda-nvcc", minor.major()), &minor);
                }
            }
        }
        Ok(found)
    }

    fn add_toolchain(&mut self, stack: &PlannedStack, found: &mut Footprint) -> Result<()> {
        let packages =
            if let Stack::Packages { cuda, cudnn } = &stack.stack { Some((cuda, cudnn)) } else { None };
        let usual = || Some(Version::new(&[cusweep_compat::published::toolkit(packages?.0)?.max_gcc]));
        match stack.host_compiler.clone().or_else(|| usual().map(HostCompiler::Gcc)) {
            Some(compiler) if compiler.version().is_none() => {}
            Some(compiler) => {
                let size = if matches!(compiler, HostCompiler::Clang(_)) { CLANG } else { GCC };
                let name = compiler.to_string();
                found.add("host compilers", name, about(size), move |it| {
                    it.host_compiler(&compiler, &[]).is_ok()
                });
            }
            None => found.add("host compilers", "a gcc", about(GCC), |_| false),
        }
        for own in &stack.own {
            if !self.needs.contains_key(&own.case.id) {
                self.needs.insert(own.case.id.clone(), Needs::of(&own.definition, self.paths)?);
            }
            let needs = &self.needs[&own.case.id];
            if !needs.tools.is_empty() {
                let tools = needs.tools.clone();
                let has =
                    move |store: &Store| tools.iter().all(|it| store.host_tool(it, None, it, &[]).is_ok());
                found.add("build tools", "CMake and Make", about(BUILD_TOOLS), has);
            }
            let Some((cuda, cudnn)) = packages else { continue };
            let large = needs.headers.iter().filter(|row| row.megabytes > 0);
            for row in large.filter(|row| cudnn.is_some() || row.header != "cudnn") {
                found.add(&format!("what {} needs", row.header), cuda, about(row.megabytes), |_| false);
            }
        }
        if let Some((cuda, _)) = packages {
            let (source, name) = nvcc_package(cuda.major());
            let size = about(if source == PackageSource::Conda { NVCC_12 } else { NVCC_13 });
            found.add("nvcc", cuda, size, has_release(source, name, cuda));
        }
        Ok(())
    }
}

fn about(download: u64) -> PackageSize {
    PackageSize { download, unpacked: None }
}

fn has_release(source: PackageSource, name: String, version: &Version) -> impl Fn(&Store) -> bool + use<> {
    let version = version.clone();
    move |store| store.versions(source, &name).is_ok_and(|cached| cached.iter().any(|it| version.covers(it)))
}

impl Footprint {
    fn add(
        &mut self,
        kind: &str,
        release: impl ToString,
        size: PackageSize,
        is_in: impl Fn(&Store) -> bool + 'static,
    ) {
        let release = release.to_string();
        if !self.parts.iter().any(|part| part.kind == kind && part.release == release) {
            self.parts.push(Part { kind: kind.into(), release, size, is_in: Box::new(is_in) });
        }
    }

    fn add_wheel(&mut self, kind: &'static str, name: String, version: &Version) {
        let is_in = has_release(PackageSource::Wheel, name.clone(), version);
        self.add_sized(kind, &name, version, is_in);
    }

    fn add_sized(
        &mut self,
        kind: &'static str,
        name: &str,
        version: &Version,
        is_in: impl Fn(&Store) -> bool + 'static,
    ) {
        match PackageSize::of(name, version) {
            Some(size) => self.add(kind, format!("{name} {version}"), size, is_in),
            None => _ = self.untold.insert(kind),
        }
    }

    fn add_libraries(&mut self, cuda: &Version, cudnn: Option<&Version>, tried: &BTreeSet<Component>) {
        let has = |parts: &[Component]| parts.iter().any(|it| tried.contains(it));
        let wheel = |stem| wheel_name(stem, cuda.major());
        match cudnn.filter(|_| has(&[Component::Cudnn, Component::Framework])) {
            Some(cudnn) if PackageSource::of_cudnn(cuda, cudnn) == PackageSource::Conda => {
                let (cuda, cudnn) = (cuda.clone(), cudnn.clone());
                let release = format!("{cudnn} {cuda}");
                self.add("cuDNN", release, about(OLD_CUDNN), move |store| store.cudnn(&cuda, &cudnn).is_ok());
            }
            Some(cudnn) => self.add_wheel("cuDNN", wheel("cudnn"), cudnn),
            None => {}
        }
        if PackageSource::of_cuda(cuda) == PackageSource::Conda {
            let is_in = has_release(PackageSource::Conda, "cudatoolkit".into(), cuda);
            return self.add_sized("whole toolkits", "cudatoolkit", cuda, is_in);
        }
        self.add_wheel("NVRTC", wheel("cuda-nvrtc"), cuda);
        if has(&[Component::Nccl]) {
            self.add_wheel("NCCL", wheel("nccl"), &Version::new(&[2]));
        }
        if has(&[Component::Cublas, Component::Cudnn, Component::Framework]) {
            // cuBLAS counts its own versions, which from CUDA 12 on stay near the toolkit's.
            let own = match cuda.parts() {
                [11, 7, ..] => Version::new(&[11, 10]),
                _ => cuda.truncated(if cuda.major() == 11 { 1 } else { 2 }),
            };
            let cuda = cuda.clone();
            let is_in =
                move |store: &Store| store.cuda(&cuda).and_then(|it| store.cublas(&cuda, &it)).is_ok();
            self.add_sized("cuBLAS", &wheel("cublas"), &own, is_in);
        }
    }

    /// The bytes that its known parts take in the cache, with the largest download beside them and some to spare.
    fn peak(&self) -> u64 {
        let sizes = || self.parts.iter().map(|part| part.size);
        let download = sizes().map(|size| size.download).max().unwrap_or(0);
        (sizes().map(PackageSize::on_disk).sum::<u64>() + download) * (MB + MB / 20)
    }

    /// The same, if all of its parts are known.
    pub(super) fn at_most(&self) -> Option<u64> {
        self.untold.is_empty().then(|| self.peak())
    }

    /// With the smallest download as the last, and no guess at what a part unpacks to.
    pub(super) fn at_least(&self) -> u64 {
        let sizes = || self.parts.iter().map(|part| part.size);
        let download = sizes().map(|size| size.download).min().unwrap_or(0);
        (sizes().map(|size| size.unpacked.unwrap_or(size.download)).sum::<u64>() + download) * MB
    }
}

/// The least bound with room for `bytes`, in MiB and rounded up.
pub(super) fn bound_for(bytes: u64) -> u64 {
    (bytes >> 20..).find(|&mib| mib % 10 == 0 && Cache::room_in(mib << 20) >= bytes).unwrap_or_default()
}

/// A paragraph on the download and the disk.
pub(super) fn describe(plan: &Plan, paths: &Paths) -> Result<String> {
    let (store, mut footprints) = (Store::only_read(), Footprints::new(plan, paths));
    let (mut parts, mut untold, mut largest) = (BTreeMap::new(), BTreeSet::new(), 0);
    for stack in &plan.stacks {
        let found = footprints.of(stack)?;
        largest = found.peak().max(largest);
        untold.extend(found.untold);
        for Part { kind, release, size, is_in } in found.parts {
            parts.entry((kind, release)).or_insert_with(|| (size, is_in(&store)));
        }
    }
    let mut besides = String::new();
    if !untold.is_empty() {
        besides = format!("Not counted, since their size is not known beforehand: {}\n", joined(untold));
    }
    let absent =
        Vec::from_iter(parts.iter().filter(|(_, (_, is_cached))| !is_cached).map(|(key, it)| (&key.0, it.0)));
    let download = |parts: &[(_, PackageSize)]| parts.iter().map(|(_, size)| size.download).sum::<u64>();
    let mut text = match absent.is_empty() {
        true => "\nDownload: nothing\n".to_owned(),
        false => format!("\nDownload: about {} MB\n", download(&absent)),
    };
    for alike in absent.chunk_by(|a, b| a.0 == b.0) {
        text +=
            &format!("  {}: {}, about {} MB\n", alike[0].0, counted(alike.len(), "release"), download(alike));
    }
    if !parts.is_empty() {
        let [all, new] =
            [parts.values().map(|it| it.0).collect_vec(), absent.iter().map(|it| it.1).collect()]
                .map(|sizes| sizes.into_iter().map(PackageSize::on_disk).sum::<u64>());
        text += &format!("Disk: about {all} MB of cache, of which {new} MB are new\n");
        let at_once =
            absent.iter().map(|(_, size)| size.download).sorted().rev().take(DOWNLOADS).sum::<u64>();
        if at_once > 0 {
            text += &format!("  While they are unpacked: up to {at_once} MB more\n");
        }
        text += &format!("  Stack by stack: about CUSWEEP_CACHE_MAX={}MiB\n", bound_for(largest));
    }
    Ok(text + &besides)
}
