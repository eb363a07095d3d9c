//! The cases that nvcc builds. They share nothing with the suite but their stack's name.

mod program;
mod reuse;
mod subject;
mod toolchain;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use anyhow::Result;
use cusweep_compat::registry::ToolkitHeader;
use cusweep_matrix::protocol::{Job, NvccSubject, NvccWork, REUSABLE};
use cusweep_matrix::{Arch, Case, Cause, Cell, Definition, Outcome, OwnCase, Stage, Verdict};

use self::toolchain::{ReadyToolchain, Toolchains};
pub(super) use self::{program::Program, subject::Needs};
use self::{reuse::Reuse, subject::Subject};
use super::{check, context::Sweep, fetcher::DOWNLOADS, ledger::Ledger};
use crate::output::joined;
use crate::threads::{self, Memo, locked};

/// Builds for every target, and gives what is left for the GPUs to run.
pub(super) fn build_all<'a>(ledgers: &'a mut [Ledger<'a>], sweep: &Sweep<'_>) -> Result<Vec<Program<'a>>> {
    let (toolchains, subjects) = (Toolchains::default(), Memo::default());
    let mut prepared: Vec<_> = ledgers.iter().map(|_| Vec::new()).collect();
    threads::for_each(ledgers.iter_mut().zip(&mut prepared), DOWNLOADS, |(ledger, prepared)| {
        prepare(ledger, &toolchains, &subjects, sweep).map(|cases| *prepared = cases)
    })?;
    sweep.fetcher.run.save_pins()?;

    let units = ledgers.iter().zip(prepared).flat_map(|(ledger, cases)| {
        cases.into_iter().map(move |(name, subject, ready)| Unit { ledger, name, subject, ready })
    });
    let units: Vec<_> = units.collect();
    let pieces = sweep.jobs().div_ceil(units.len().max(1));
    let programs = Mutex::new(Vec::new());
    let batches: Vec<_> =
        units.iter().flat_map(|unit| unit.batches(pieces).into_iter().map(move |it| (unit, it))).collect();
    threads::for_each(batches.into_iter(), sweep.jobs(), |(unit, targets)| {
        unit.build(targets, sweep).map(|more| locked(&programs).extend(more))
    })?;
    Ok(std::mem::take(&mut locked(&programs)))
}

/// The file or project whose build a case is, or needs.
fn subject_of(own: &OwnCase) -> &str {
    own.build().unwrap_or(&own.case.id)
}

/// Each case that can be built, with what builds it. The others are settled.
fn prepare(
    ledger: &mut Ledger<'_>,
    toolchains: &Toolchains,
    subjects: &Memo<String, Arc<Subject>>,
    sweep: &Sweep<'_>,
) -> Result<Vec<(String, Arc<Subject>, ReadyToolchain)>> {
    let (stack, mut prepared) = (ledger.stack, Vec::new());
    ledger.skip_impossible()?;
    for own in &stack.own {
        if let Definition::Check(check) = &own.definition
            && let Some(reason) = check::reason_to_skip(check, &stack.stack, sweep.gpus)
        {
            ledger.settle(|case| case.id == check.name, &Outcome::skipped(Stage::Plan, reason))?;
        }
    }
    for own in &stack.own {
        let name = &own.case.id;
        let rests_on_it =
            |case: &Case| stack.own.iter().any(|it| it.case.id == case.id && subject_of(it) == name);
        if !ledger.wants(rests_on_it) {
            continue;
        }
        let subject = subjects.get(name.clone(), || match &own.definition {
            Definition::Build(build) => Subject::of_build(build, &stack.id, sweep).map(Arc::new),
            Definition::Kernel(kernel) => Subject::of_kernel(kernel, sweep.paths).map(Arc::new),
            Definition::Check(_) => unreachable!("a check is no other case's subject"),
        });
        let both = subject.and_then(|subject| Ok((toolchains.ready(stack, &subject.needs, sweep)?, subject)));
        let Some((ready, subject)) = ledger.require(rests_on_it, both)? else { continue };
        let label = &mut ledger.label;
        label.versions.cuda = Some(ready.toolchain.nvcc.version.clone());
        (label.host_compiler, label.image) = (Some(ready.host_compiler.clone()), ready.place.image.clone());
        prepared.push((name.clone(), subject, ready));
    }
    Ok(prepared)
}

/// One file or project in one stack.
struct Unit<'a> {
    ledger: &'a Ledger<'a>,
    name: String,
    subject: Arc<Subject>,
    ready: ReadyToolchain,
}

/// The open cells that wait for each target's build.
type Targets<'a> = BTreeMap<Arch, Vec<&'a Cell>>;

impl<'a> Unit<'a> {
    fn is_project(&self) -> bool {
        matches!(self.subject.given, NvccSubject::Project(_))
    }

    /// A file's targets share their host code, so they stay together unless cores would be idle.
    fn batches(&self, pieces: usize) -> Vec<Targets<'a>> {
        let own = self.ledger.stack.own.iter().filter(|own| subject_of(own) == self.name);
        let (cases, mut targets) = (BTreeSet::from_iter(own.map(|own| &own.case.id)), Targets::new());
        for (arch, cell) in
            self.ledger.cells(|case| cases.contains(&case.id)).filter_map(|it| Some((it.arch?, it)))
        {
            targets.entry(arch).or_default().push(cell);
        }
        let pieces = if self.is_project() { targets.len() } else { pieces.min(targets.len()) };
        let mut batches = vec![Targets::new(); pieces];
        targets
            .into_iter()
            .zip((0..pieces).cycle())
            .for_each(|((arch, cells), at)| drop(batches[at].insert(arch, cells)));
        batches
    }

    fn build(&self, mut targets: Targets<'a>, sweep: &Sweep<'_>) -> Result<Vec<Program<'a>>> {
        let Self { ledger, subject, ready, .. } = self;
        let (listings, reuse) = (sweep.fetcher.run.listings()?, Reuse::open(ready, subject, sweep));
        let keep: Vec<_> = targets
            .iter()
            .filter(|(_, cells)| cells.iter().any(|it| it.gpu.is_some()))
            .map(|it| *it.0)
            .collect();
        for target in Vec::from_iter(targets.keys().copied().filter(|target| !keep.contains(target))) {
            if let Some(known) = reuse.as_ref().and_then(|reuse| reuse.find(target, &listings)) {
                let cells = targets.remove(&target).unwrap_or_default();
                cells.iter().try_for_each(|cell| ledger.record(cell, known.clone(), None))?;
            }
        }
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        ledger.progress().status(&format!(
            "building {} in {} for {}",
            self.name,
            ledger.stack.id,
            joined(targets.keys())
        ));
        let timeout = match &subject.given {
            NvccSubject::Project(project) => project.command.timeout,
            NvccSubject::File(_) => sweep.prober.timeout,
        };
        let work = NvccWork {
            subject: subject.given.clone(),
            timeout,
            folder: sweep.prober.new_folder("nvcc-")?,
            keep,
            listings,
        };
        let mut place = ready.place_for_building(self.is_project(), sweep);
        place.label = format!("{} {}", ledger.stack.id, self.name);
        place.read_only.extend(subject.folders.iter().cloned());
        place.writable.extend([work.folder.clone(), work.listings.clone()]);

        let steps: Vec<_> = targets
            .keys()
            .map(|&arch| Cell { case: self.name.clone(), arch: Some(arch), gpu: None })
            .collect();
        let job = |steps| Job::Nvcc { toolchain: ready.toolchain.clone(), work: work.clone(), steps };
        let mut programs = Vec::new();
        // A cell may take two compiles, a link and a trial of the host compiler.
        sweep.prober.waiting_for(4 * timeout).run_steps(&place, job, &steps, &mut |step, outcome, log| {
            let Some((target, cells)) = step.arch.and_then(|arch| targets.get_key_value(&arch)) else {
                return Ok(());
            };
            let outcome = self.completed(outcome);
            if work.folder.join(format!("{REUSABLE}.{target}")).exists() && outcome.evidence().is_some() {
                reuse.iter().for_each(|reuse| reuse.keep(*target, &outcome, &work.listings));
            }
            programs.extend(program::settle(
                self,
                cells,
                &outcome,
                log,
                &work.folder.join(target.to_string()),
                sweep,
            )?);
            Ok(())
        })?;
        Ok(programs)
    }

    /// Adds what the probe cannot know.
    fn completed(&self, mut outcome: Outcome) -> Outcome {
        let message = outcome.message.as_deref().and_then(|it| it.lines().next()).unwrap_or_default();
        let is_missing = ["No such file", "file not found"].iter().any(|words| message.contains(words));
        let names = Vec::from_iter(
            message.rsplit("error: ").take(1).map(|rest| rest.trim_start_matches('\'').to_owned()),
        );
        if let Some(row) = ToolkitHeader::among(&names).first().filter(|_| is_missing) {
            if row.header == "cudnn"
                && self.ledger.stack.stack.versions().is_some_and(|(_, cudnn)| cudnn.is_none())
            {
                return Outcome::skipped(
                    Stage::Compile,
                    "it includes cuDNN's header, and the stack has no cuDNN. Name one with --cudnn",
                );
            }
            if let (Verdict::Fail(_, cause), false) = (&mut outcome.verdict, self.ready.packages.is_some()) {
                *cause = Cause::MissingLibrary;
            }
        }
        // The folder that nvcc ran from ends with the run.
        if let Some((nvcc, package)) =
            outcome.libraries.first_mut().zip(self.ready.toolchain.packages.first())
        {
            nvcc.path = package.to_string_lossy().into_owned();
        }
        Outcome { source_hash: Some(self.subject.sha256.clone()), ..outcome }
    }
}
