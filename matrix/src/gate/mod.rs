//! Judging a run's requirements on its records.

mod index;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use self::index::StackIndex;
use crate::{
    Case, CaseFilter, CaseKind, Evidence, Manifest, PlannedStack, Record, Requirement, Route, Status,
    Verdict, axis::ARCH, limits,
};

/// What became of a run's requirements.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Gate {
    /// How many combinations were judged, met or not.
    pub judged: usize,
    /// How many a shard leaves for `merge` to judge.
    pub deferred: usize,
    pub unmet: Vec<Unmet>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Unmet {
    /// One combination of a `[[require]]`, as `key=value` words.
    pub requirement: String,
    /// A line for each shortfall, and never none.
    pub reasons: Vec<String>,
    /// How many further shortfalls have no line.
    #[serde(skip_serializing_if = "is_zero")]
    pub more: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Shared among the combinations, since each may find fault with every cell.
const MOST_REASONS: usize = 100_000;
const MOST_REASON_CHARS: usize = 2000;

type ByCase<'a> = HashMap<&'a str, Vec<&'a Record>>;

impl Gate {
    pub fn of(manifest: &Manifest, records: &[Record]) -> Self {
        let mut gate = Self::default();
        if manifest.plan.require.is_empty() {
            return gate;
        }
        let mut by_stack: HashMap<&str, ByCase<'_>> = HashMap::new();
        for record in records {
            by_stack.entry(&record.stack).or_default().entry(&record.case).or_default().push(record);
        }
        let combinations = limits::total(manifest.plan.require.iter().map(Requirement::count));
        let most_reasons = MOST_REASONS.div_ceil(combinations);
        let of_stack =
            |id: &str| by_stack.get(id).into_iter().flat_map(|cases| cases.values().flatten().copied());
        let index = StackIndex::new(manifest, of_stack);
        let run =
            JudgedRun { manifest, index, by_stack, is_part: manifest.plan.shard.is_some(), most_reasons };
        for requirement in manifest.plan.require.iter().flat_map(Requirement::combinations) {
            let (reasons, more) = match run.shortfalls(&requirement) {
                Some(found) => found,
                None if run.is_part => {
                    gate.deferred += 1;
                    continue;
                }
                None => (vec!["no record matches it, so nothing was tested".into()], 0),
            };
            gate.judged += 1;
            gate.unmet.extend((!reasons.is_empty()).then(|| Unmet {
                requirement: requirement.to_string(),
                reasons,
                more,
            }));
        }
        gate
    }
}

struct JudgedRun<'a> {
    manifest: &'a Manifest,
    index: StackIndex<'a>,
    by_stack: HashMap<&'a str, ByCase<'a>>,
    /// Other hosts may hold what this run lacks.
    is_part: bool,
    most_reasons: usize,
}

impl JudgedRun<'_> {
    /// The first reasons, and how many more there are. `None` if the requirement speaks of nothing in this run.
    fn shortfalls(&self, wanted: &Requirement) -> Option<(Vec<String>, usize)> {
        let (mut matched, mut reasons, mut more) = (false, Vec::new(), 0);
        for &stack in self.index.candidates(wanted) {
            let packages = self.manifest.packages.get(&stack.id).map_or(&[][..], Vec::as_slice);
            let covers = |record| wanted.covers_stack(stack, packages, record);
            let asked =
                |case: &&Case| CaseFilter::choose(&wanted.cases, case) && can_answer(wanted, stack, case);
            for case in stack.cases().filter(asked) {
                let all = self.by_stack.get(stack.id.as_str()).and_then(|cases| cases.get(case.id.as_str()));
                // The nights of a merged run may have found different releases under one name.
                let mut records: Vec<_> = all.into_iter().flatten().copied().collect();
                records.retain(|record| covers(Some(record)));
                // With no GPU in the run, only a requirement that asks for one misses this case.
                let is_not_due = case.id == Case::PACKAGE_RUN
                    && self.manifest.runs().iter().all(|run| run.host.hardware.gpus.is_empty())
                    && !wanted.wants_gpu()
                    && !wanted.cases.iter().any(|filter| filter.names(case));
                if records.is_empty() && (all.is_some() || !covers(None) || is_not_due) {
                    continue;
                }
                if let Some(found) = self.judge_case(wanted, case, records) {
                    matched = true;
                    let room = (self.most_reasons - reasons.len()).min(found.len());
                    more += found.len() - room;
                    let line = |reason| format!("{}: {}{reason}", stack.id, case.id);
                    reasons.extend(
                        found[..room].iter().map(|it| line(it).chars().take(MOST_REASON_CHARS).collect()),
                    );
                }
            }
        }
        matched.then_some((reasons, more))
    }

    /// One case of one stack. Each reason goes on from the case's name.
    fn judge_case(
        &self,
        wanted: &Requirement,
        case: &Case,
        mut records: Vec<&Record>,
    ) -> Option<Vec<String>> {
        // Only a check's own command can claim a throughput with no GPU.
        let wants_gpu =
            wanted.wants_gpu() || (wanted.min_throughput.is_some() && case.kind != CaseKind::Command);
        records.retain(|record| wanted.covers_target(record));
        // A GPU's word outranks what was foreseen for its architecture, or skipped for want of one.
        let ran_on: BTreeSet<_> = records.iter().filter(|it| it.gpu.is_some()).map(|it| it.arch).collect();
        let waits = |record: &Record| record.outcome.status() == Status::Skipped;
        records.retain(|record| {
            let is_outranked = ran_on.contains(&record.arch)
                || (waits(record) && (self.is_part || (record.arch.is_none() && !ran_on.is_empty())));
            record.gpu.is_some() || !(wants_gpu || is_outranked)
        });
        if records.is_empty() {
            let place = if wants_gpu { " on such a GPU" } else { " for that target" };
            return (!self.is_part).then(|| vec![format!(" has no record{place}")]);
        }

        let mut cells: BTreeMap<_, Vec<&Record>> = BTreeMap::new();
        for record in &records {
            let model = record.gpu.as_ref().map(|gpu| &gpu.name);
            cells.entry((record.arch, model, record.question().1)).or_default().push(record);
        }
        let mut reasons = Vec::new();
        for ((arch, gpu, package), cell) in &cells {
            // An accident does not spoil a verdict that another host or night has reached.
            let verdicts: Vec<_> = cell.iter().filter(|record| record.has_verdict()).copied().collect();
            let judged = if verdicts.is_empty() { cell } else { &verdicts };
            if let Some(shortfall) = judged.iter().find_map(|record| shortfall(wanted, record)) {
                let target = gpu.cloned().or(arch.map(|arch| arch.to_string()));
                let package = package.map(|it| format!(" of {it}")).unwrap_or_default();
                let target = target.map(|it| format!(" on {it}")).unwrap_or_default();
                reasons.push(format!("{package}{target} {shortfall}"));
            }
        }
        if !self.is_part {
            let has_targets = !wants_gpu
                && !matches!(case.kind, CaseKind::Load | CaseKind::Command)
                && case.id != Case::PACKAGE_RUN;
            let planned = self.manifest.plan.arch.iter().filter(|_| has_targets && !wanted.names(&ARCH));
            let unreached = planned.filter(|&&arch| !cells.keys().any(|(of, ..)| *of == Some(arch)));
            reasons.extend(unreached.map(|arch| format!(" on {arch} has no record")));
            reasons.extend(too_few(wanted, &records));
        }
        Some(reasons)
    }
}

/// Whether this case of this stack could ever meet the requirement. The others are no part of it,
/// as a cuDNN case is none for a stack without cuDNN.
fn can_answer(wanted: &Requirement, stack: &PlannedStack, case: &Case) -> bool {
    let on_gpu = wanted.wants_gpu() || wanted.min_throughput.is_some();
    stack.reason_to_skip(case).is_none()
        && !(on_gpu && stack.driver.is_some())
        && !(case.kind == CaseKind::Load && (on_gpu || wanted.names(&ARCH)))
}

fn too_few(wanted: &Requirement, records: &[&Record]) -> Option<String> {
    let passed = records.iter().filter(|record| record.outcome.status() == Status::Pass);
    let cards: BTreeSet<_> = passed.filter_map(|record| Some(&record.gpu.as_ref()?.uuid)).collect();
    let count = wanted.gpus.filter(|&count| cards.len() < count)?;
    Some(format!(" passed on {} of the {count} GPUs", cards.len()))
}

fn shortfall(wanted: &Requirement, record: &Record) -> Option<String> {
    let outcome = &record.outcome;
    // Unless it is asked for, a vendor's word is not enough. A package's pass has always read its files, and is
    // `published` only for what the tables say of the driver.
    let least = if record.package.is_some() { Evidence::Published } else { Evidence::Inspected };
    match outcome.verdict {
        Verdict::Pass(evidence) if evidence >= wanted.evidence.unwrap_or(least) => {}
        Verdict::Pass(evidence) => return Some(format!("has only the evidence {evidence}")),
        Verdict::Fail(_, cause) => return Some(format!("fails ({cause})")),
        Verdict::Error(cause) => return Some(format!("has no verdict ({cause})")),
        Verdict::Skipped => {
            return Some(format!("was skipped: {}", outcome.message.as_deref().unwrap_or("?")));
        }
    }
    if let Some(worst) = wanted.route.filter(|&worst| worst != Route::Jit && record.arch.is_some()) {
        match outcome.route {
            Some(route) if route <= worst => {}
            Some(route) => return Some(format!("passes only by the route {route}")),
            None => return Some("passes by a route that is not known".into()),
        }
    }
    match (wanted.min_throughput?, &outcome.measurement) {
        (_, None) => Some("has no throughput".into()),
        (_, Some(it)) if it.unit.lower_is_better() => {
            Some(format!("measures a time in {}, not a throughput", it.unit))
        }
        (least, Some(it)) => {
            (it.throughput < least).then(|| format!("reached only {:.4} {}", it.throughput, it.unit))
        }
    }
}
