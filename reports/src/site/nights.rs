//! The runs by night, and whether each night was green.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use cusweep_matrix::compare::{ChangeKind, Side};
use cusweep_matrix::{Gate, Manifest, Record};
use itertools::{Itertools, chain};

use super::NightRules;
use crate::changes::{ChangeFinding, Changes};
use crate::text::{counted, day, moment};
use crate::view::{Severity, View};

/// The jobs of one night start within this of its first.
const LONGEST: Duration = Duration::from_secs(12 * 3600);
const MOST_SHOWN: usize = 14;
/// So many nights before one are its baseline.
const BASELINE: usize = 7;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Light {
    Green,
    Incomplete,
    Red,
}

pub(super) struct Night {
    pub(super) day: String,
    /// When it began, what it covered, and what it was set against.
    pub(super) about: String,
    pub(super) light: Light,
    /// Why it is not green.
    pub(super) reasons: Vec<String>,
    /// Against the nights before.
    pub(super) changes: Vec<ChangeFinding>,
    /// Each `[[require]]`, with its shortfalls.
    pub(super) requirements: Vec<(String, Vec<String>)>,
}

pub(super) struct Nights<'a> {
    /// Oldest night first.
    pub(super) records: &'a [Record],
    manifest: &'a Manifest,
    /// Each night's runs, and where its records end.
    nights: Vec<(Vec<&'a Manifest>, usize)>,
}

/// A run begins a new night if it starts much later, or does work again that the night has done.
fn by_night(manifest: &Manifest) -> Vec<Vec<&Manifest>> {
    let (mut nights, mut done) = (Vec::<Vec<&Manifest>>::new(), HashSet::new());
    let start = |run: &Manifest| humantime::parse_rfc3339_weak(&run.started).ok();
    for run in manifest.runs() {
        let stacks = Vec::from_iter(run.plan.stacks.iter().map(|stack| (&stack.id, &stack.cases)));
        let work =
            (stacks, &run.plan.arch, Vec::from_iter(run.host.hardware.gpus.iter().map(|gpu| &gpu.uuid)));
        let is_late = |first: &Manifest| {
            start(run)
                .zip(start(first))
                .is_some_and(|(own, first)| own.duration_since(first).is_ok_and(|it| it > LONGEST))
        };
        // Records know their run only by its start, so runs that start together stay together.
        let repeats =
            |night: &[&Manifest]| done.contains(&work) && night.iter().all(|it| it.started != run.started);
        match nights.last_mut().filter(|night| !is_late(night[0]) && !repeats(night)) {
            Some(night) => night.push(run),
            None => {
                nights.push(vec![run]);
                done.clear();
            }
        }
        done.insert(work);
    }
    nights
}

impl<'a> Nights<'a> {
    pub(super) fn new(manifest: &'a Manifest, records: &'a mut [Record]) -> Self {
        let nights = by_night(manifest);
        let night_of = |record: &Record| nights[1..].partition_point(|night| night[0].started <= record.run);
        records.sort_by_cached_key(night_of);
        let ends =
            Vec::from_iter((0..nights.len()).map(|at| records.partition_point(|it| night_of(it) <= at)));
        Self { records, manifest, nights: nights.into_iter().zip(ends).collect() }
    }

    fn start(&self, night: usize) -> usize {
        night.checked_sub(1).map_or(0, |before| self.nights[before].1)
    }

    /// Of each stack and target, the last night that tried each case. Nothing, if there is one night.
    pub(super) fn latest_records(&self) -> Option<Vec<Record>> {
        let (mut latest, mut last) = (Vec::new(), HashMap::new());
        for (night, (_, end)) in self.nights.iter().enumerate().rev().filter(|_| self.nights.len() > 1) {
            let is_last = |record: &&'a Record| {
                let cell =
                    (&record.stack, &record.case, record.arch, record.gpu.as_ref().map(|gpu| &gpu.name));
                *last.entry(cell).or_insert(night) == night
            };
            latest.extend(self.records[self.start(night)..*end].iter().filter(is_last).cloned());
        }
        (self.nights.len() > 1).then_some(latest)
    }

    /// Newest first.
    pub(super) fn judged(&self, rules: NightRules) -> anyhow::Result<Vec<Night>> {
        (0..self.nights.len()).rev().take(MOST_SHOWN).map(|night| self.judge(night, rules)).collect()
    }

    fn judge(&self, night: usize, rules: NightRules) -> anyhow::Result<Night> {
        let (runs, end) = &self.nights[night];
        let (first, start) = (night.saturating_sub(BASELINE), self.start(night));
        let manifest = Manifest::merge(runs.iter().copied()).unwrap_or_else(|| self.manifest.clone());
        let records = &self.records[start..*end];
        let view = View::new(&manifest, records);

        let sides =
            [&self.records[self.start(first)..start], records].map(|it| Side::new(self.manifest, it, &[]));
        let comparison = (night > 0).then(|| rules(&sides[0], &sides[1])).transpose()?;
        let changes = comparison.as_ref().map(|it| Changes::new(it, ["", ""], &|_| None));
        let (mut red, mut open) = (Vec::new(), view.gaps());
        let findings = changes.iter().flat_map(|it| &it.findings).filter(|it| it.kind.is_regression());
        red.extend(findings.clone().map(|it| format!("{}: {}. Where: {}.", it.title, it.fact, it.scope)));
        for trouble in
            view.findings().iter().filter(|it| findings.clone().all(|told| told.cause != Some(it.cause)))
        {
            let line = format!("{}. Where: {}.", trouble.title(), trouble.scope());
            match trouble.severity {
                Severity::Defect => red.push(line),
                Severity::Error => open.push(line),
                Severity::Broken => {}
            }
        }
        // Findings know only a case's strongest record.
        if red.is_empty() && records.iter().any(|it| Severity::of(it) == Some(Severity::Defect)) {
            red.push("A case has a defect on one of several hosts.".into());
        }
        let requirements = requirements(manifest.clone(), records);
        let unmet = requirements.iter().filter(|(_, shortfalls)| !shortfalls.is_empty());
        red.extend(
            unmet.map(|(wanted, shortfalls)| {
                format!("The requirement {wanted} is not met: {}.", shortfalls[0])
            }),
        );
        if comparison.as_ref().is_some_and(|it| it.is_incomplete()) && red.is_empty() {
            open.extend(changes.iter().map(|it| format!("{}.", it.verdict())));
        }
        open.extend((view.tally.verdicts() == 0).then(|| "No case has a verdict.".to_owned()));
        let against = match &changes {
            Some(changes) => {
                format!("Against {} before it, {}", counted(night - first, "night"), changes.method)
            }
            None => "There is no night before it to compare with.".into(),
        };
        let began = &runs[0].started;
        Ok(Night {
            day: day(began).to_owned(),
            about: format!("Began {}. {}: {}. {against}", moment(began), view.extent(), view.tally.totals()),
            light: match (red.is_empty(), open.is_empty()) {
                (false, _) => Light::Red,
                (true, false) => Light::Incomplete,
                (true, true) => Light::Green,
            },
            reasons: chain!(red, open).collect(),
            changes: changes
                .into_iter()
                .flat_map(|it| it.findings)
                .filter(|it| it.kind != ChangeKind::CannotTell)
                .collect(),
            requirements,
        })
    }
}

/// Each is judged alone, since a gate tells only of the combinations that fail.
fn requirements(mut manifest: Manifest, records: &[Record]) -> Vec<(String, Vec<String>)> {
    let all = manifest.plan.require.clone();
    let judge = |wanted| {
        manifest.plan.require = vec![wanted];
        let shortfalls = Gate::of(&manifest, records).unmet.into_iter().flat_map(|unmet| unmet.reasons);
        let name = Some(manifest.plan.require[0].to_string()).filter(|name| !name.is_empty());
        (name.unwrap_or_else(|| "everything passes".into()), shortfalls.unique().take(6).collect())
    };
    all.into_iter().map(judge).collect()
}
