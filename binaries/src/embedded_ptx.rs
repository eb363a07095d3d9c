//! Earning a `jit` route: a real `ptxas` assembles a sample of the PTX that the driver would have to compile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io, process::Command};

use cusweep_compat::published::{Toolkit, toolkit, toolkits};
use cusweep_matrix::protocol::{Assembler, PtxJudges};
use cusweep_matrix::{Arch, Cause, Coverage, Evidence, Outcome, Route, Stage, Status, Version, sha256_of};

use crate::{Binary, Inspection, PtxEntry, ptx_texts};

/// The last toolkits of their major versions, which between them know sm_35 to sm_121.
pub const ASSEMBLERS: [[u32; 2]; 2] = [[11, 8], [12, 9]];
/// How many entries of each kind are tried.
const SAMPLE: usize = 3;
/// A larger entry takes `ptxas` seconds, so one is tried only where its kind has no other.
const QUICK_BYTES: u64 = 64 << 10;
/// How many are read to find a sample, since many hold no kernel.
const CANDIDATES: usize = 24;

/// Binaries, each with the library, wheel or folder that it was read from.
#[derive(Default)]
pub struct EmbeddedPtx(pub Vec<(PathBuf, Binary)>);

/// What the assembler made of a sample. Each text says how much was tried.
#[derive(Debug, Clone)]
pub enum Trial {
    Assembled(String),
    Refused(String),
    /// Why there is no verdict.
    Untried(String),
}

impl EmbeddedPtx {
    /// That of the files behind `code`, which were `found` at `root`.
    pub fn of(root: &Path, found: &Inspection, code: &Coverage) -> Self {
        Self(
            code.files
                .iter()
                .filter_map(|file| Some((root.to_owned(), found.file(&file.path)?.clone())))
                .collect(),
        )
    }

    /// The entries that `gpu` needs, by kind: their file, `.target` and `.version`.
    fn kinds(&self, gpu: Arch) -> BTreeMap<(usize, Arch, Option<&Version>), Vec<&PtxEntry>> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for (index, (_, file)) in self.0.iter().enumerate() {
            for entry in file.ptx_for(gpu) {
                kinds.entry((index, entry.target, entry.version.as_ref())).or_default().push(entry);
            }
        }
        kinds
    }

    fn newest_version(&self, gpu: Arch) -> Option<&Version> {
        self.kinds(gpu).into_keys().filter_map(|(_, _, version)| version).max()
    }

    /// The toolkit whose `ptxas` can judge this PTX for `gpu`.
    pub fn assembler_wanted(&self, gpu: Arch) -> Option<Version> {
        assembler_for(gpu, self.newest_version(gpu))
    }

    pub fn assemble(&self, gpu: Arch, judges: &PtxJudges) -> Trial {
        let newest = self.newest_version(gpu);
        let can_judge = |it: &&Assembler| {
            gpu.facts().is_some_and(|row| row.is_known_to(&it.version))
                && toolkit(&it.version).is_some_and(|row| newest <= Some(&row.ptx_isa))
        };
        let Some(assembler) = judges.assemblers.iter().filter(can_judge).min_by_key(|it| &it.version) else {
            return Trial::Untried(format!("only PTX reaches {gpu}, and no ptxas at hand can try it"));
        };
        self.try_sample(gpu, assembler, judges.verdicts.as_deref())
            .unwrap_or_else(|error| Trial::Untried(format!("the PTX for {gpu} could not be tried ({error})")))
    }

    fn try_sample(&self, gpu: Arch, assembler: &Assembler, verdicts: Option<&Path>) -> io::Result<Trial> {
        let (kinds, name, mut tried) = (self.kinds(gpu), format!("ptxas {}", assembler.version), 0);
        for (&(index, target, _), entries) in &kinds {
            let (root, file) = &self.0[index];
            for text in sample(root, file, entries)? {
                if let Some(refusal) = refusal(assembler, &text, gpu, verdicts)? {
                    let (path, count) = (&file.path, entries.len());
                    let what = format!("one of the {count} entries of PTX for {target} in {path}");
                    return Ok(Trial::Refused(format!("{name} refuses {what} for {gpu}: {refusal}")));
                }
                tried += 1;
            }
        }
        let all: usize = kinds.values().map(Vec::len).sum();
        let of_kinds =
            if kinds.len() == 1 { String::new() } else { format!(", some of each of {} kinds", kinds.len()) };
        Ok(match tried {
            0 => Trial::Untried(format!("no PTX for {gpu} was found")),
            _ => Trial::Assembled(format!(
                "{name} assembled {tried} of the {all} PTX entries for {gpu}{of_kinds}"
            )),
        })
    }
}

/// The toolkit whose `ptxas` knows `target` and takes PTX of this `version`.
pub fn assembler_for(target: Arch, version: Option<&Version>) -> Option<Version> {
    let usual = ASSEMBLERS.iter().filter_map(|parts| toolkit(&Version::new(parts)));
    let fits = |row: &&Toolkit| {
        target.facts().is_some_and(|it| it.is_known_to(&row.cuda)) && version <= Some(&row.ptx_isa)
    };
    Some(usual.chain(toolkits().last()).find(fits)?.cuda.clone())
}

/// Entries with kernels, spread from the largest of the quick ones down. It is never empty.
fn sample(root: &Path, file: &Binary, entries: &[&PtxEntry]) -> io::Result<Vec<Vec<u8>>> {
    let mut entries = entries.to_vec();
    entries.sort_by_key(|entry| entry.size());
    let (quick, slow) = entries.split_at(entries.partition_point(|entry| entry.size() <= QUICK_BYTES));
    let spread = quick.iter().rev().step_by(quick.len().div_ceil(CANDIDATES).max(1));
    let mut texts = ptx_texts(root, file, &Vec::from_iter(spread.chain(slow.first()).copied()))?;
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let smallest_slow = slow.first().map(|_| texts.remove(0));
    let has_kernel = |text: &&Vec<u8>| memchr::memmem::find(text, b".entry").is_some();
    let kernels = Vec::from_iter(texts.iter().filter(has_kernel));
    Ok(match kernels.len() {
        0 => smallest_slow.into_iter().chain(texts).take(1).collect(),
        count => kernels.into_iter().step_by(count.div_ceil(SAMPLE)).cloned().collect(),
    })
}

/// The assembler's first complaint about `text`, if it has one. Verdicts are kept in files named by a hash.
fn refusal(
    assembler: &Assembler,
    text: &[u8],
    gpu: Arch,
    verdicts: Option<&Path>,
) -> io::Result<Option<String>> {
    let key = sha256_of(io::Read::chain(format!("{} {gpu}\n", assembler.version).as_bytes(), text))?;
    let kept = verdicts.map(|folder| folder.join(format!("ptx-{key}.json")));
    if let Some(known) = kept.as_ref().and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()) {
        return Ok(known);
    }
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("embedded.ptx"), text)?;
    let mut command = Command::new(&assembler.path);
    // Relocatable PTX calls functions of other modules.
    command.args(memchr::memmem::find(text, b".extern .func").map(|_| "--compile-only"));
    let output =
        command.args(["--gpu-name", &gpu.to_string(), "embedded.ptx"]).current_dir(&folder).output()?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let complaint =
        log.lines().find_map(|line| line.split_once("error   :").or(line.split_once("fatal   :")));
    let verdict = match complaint {
        _ if output.status.success() => None,
        Some((_, why)) if !why.contains("emory allocation") && !why.contains("not be opened") => {
            Some(why.trim().to_owned())
        }
        // Anything but a complaint about the PTX is the tool's trouble.
        _ => return Err(io::Error::other(format!("ptxas ended with {}", output.status))),
    };
    if let Some(file) = kept {
        // A verdict that is not kept costs only another try.
        let _ = fs::write(file, serde_json::to_vec(&verdict)?);
    }
    Ok(verdict)
}

impl Trial {
    /// `outcome`, which stays a pass through JIT only if `trial` bears that out.
    pub fn settle(outcome: Outcome, trial: impl FnOnce() -> Self) -> Outcome {
        if outcome.status() != Status::Pass || outcome.route != Some(Route::Jit) {
            return outcome;
        }
        match trial() {
            Self::Assembled(text) => Outcome { message: Some(text), ..outcome },
            Self::Refused(text) => {
                Outcome::fail(Evidence::Assembled, Stage::Assemble, Cause::ArchTooNew, text)
            }
            Self::Untried(why) => {
                Outcome::skipped(Stage::Assemble, format!("{why}, so only a GPU can answer"))
            }
        }
    }
}
