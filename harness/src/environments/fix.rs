//! The search for the smallest change of pins that mends an environment. Each candidate is resolved and read, and
//! only one that passes by its files is tried in full.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use cusweep_compat::environment::{Distribution, Environment, PackageOutcome, Place};
use cusweep_compat::registry::LibraryName;
use cusweep_matrix::{Cause, Fitness, PinChange, PinFix, Stage, Status, Version};
use cusweep_packages::requirements::{Pin, Resolution, Resolver};
use cusweep_packages::wheel_name;
use itertools::Itertools;

use super::{by_files, read};
use crate::output::{counted, listed};

/// How many candidates are resolved and read, and how many of those are tried in full. `advise` is to answer soon.
const MOST_CANDIDATES: usize = 24;
const MOST_FOR_ADVICE: usize = 8;
const MOST_TRIALS: usize = 3;

/// The outcomes in each place.
pub(crate) type Answers = Vec<Vec<PackageOutcome>>;

type FullTrial<'a> = &'a dyn Fn(&Resolution) -> Result<Answers>;

pub(crate) struct Search<'a> {
    pub(crate) resolver: &'a Resolver<'a>,
    pub(crate) environment: &'a Environment,
    /// Where its packages lie.
    pub(crate) site: &'a Path,
    /// What it was made from, unless it was found installed.
    pub(crate) resolution: Option<&'a Resolution>,
    pub(crate) python: &'a Version,
    pub(crate) places: &'a [Place],
    /// Installs and judges a candidate as the environment itself was. Without this, its files decide.
    pub(crate) in_full: Option<FullTrial<'a>>,
    pub(crate) note: &'a dyn Fn(&str),
}

/// An environment on the way, which may be the user's own.
#[derive(Clone)]
struct State {
    pins: Vec<Pin>,
    environment: Environment,
    answers: Answers,
}

/// What one candidate asks of the resolver.
#[derive(Clone, Default)]
struct Edit {
    /// Requirements that take the place of those of their names.
    lines: Vec<(String, String)>,
    removed: Option<String>,
}

fn fitness(answer: &[PackageOutcome]) -> Fitness {
    Fitness::of_all(answer.iter().map(|(_, outcome)| outcome))
}

/// A failure with no package is the driver's against the card, which no pin mends.
fn failures(answers: &Answers) -> impl Iterator<Item = (&str, &cusweep_matrix::Outcome)> {
    let of_packages = answers
        .iter()
        .flatten()
        .filter_map(|(label, outcome)| Some((label.as_ref()?.split("==").next()?, outcome)));
    of_packages.filter(|(_, outcome)| outcome.status() == Status::Fail)
}

fn is_better(new: &Answers, old: &Answers) -> bool {
    let doubts = |answers: &Answers| {
        let all = answers.iter().flatten().filter(|(_, it)| Fitness::of(it) == Fitness::CannotTell);
        // Most of NVIDIA's own wheels can do no better than to load.
        all.filter(|(label, it)| it.stage != Stage::Run || !label.iter().any(|it| it.starts_with("nvidia-")))
            .count()
    };
    // A failure that merely turns into a doubt is not mended.
    let score = |answers| failures(answers).count() + doubts(answers);
    new.iter().zip(old).all(|(new, old)| fitness(new) <= fitness(old))
        && failures(new).count() < failures(old).count()
        && score(new) < score(old)
}

impl Search<'_> {
    /// `None` if nothing breaks that pins could mend.
    pub(crate) fn run(&self, answers: Answers) -> Result<Option<PinFix>> {
        if failures(&answers).next().is_none() {
            return Ok(None);
        }
        let own = State { pins: self.own_pins(), environment: self.environment.clone(), answers };
        let most = if self.in_full.is_some() { MOST_CANDIDATES } else { MOST_FOR_ADVICE };
        let (mut best, mut given_up, mut budget) = (own.clone(), BTreeSet::new(), (most, MOST_TRIALS));
        // A framework comes before what stands on it.
        while let Some(culprit) =
            best.environment.subjects().iter().map(|it| it.head().name.clone()).find(|name| {
                !given_up.contains(name) && failures(&best.answers).any(|(failed, _)| failed == name)
            })
        {
            given_up.insert(culprit.clone());
            best = self.mend(&culprit, best, &mut budget)?;
        }
        // Fewer failures are of no use where each card that broke still does.
        let helps = best.answers.iter().zip(&own.answers).any(|(new, old)| fitness(new) < fitness(old));
        let changes = if helps { changes(&own.pins, &best.pins) } else { Vec::new() };
        let tried = counted(most - budget.0, "other set");
        let result = match changes.is_empty() {
            true => format!(
                "{tried} of pins mended no card. The cards and drivers may need different builds, or a build from source."
            ),
            false => self.result(&best.answers),
        };
        Ok(Some(PinFix { changes, result }))
    }

    fn result(&self, answers: &Answers) -> String {
        let count = |wanted| answers.iter().filter(|it| fitness(it) == wanted).count();
        let counts = [Fitness::Works, Fitness::Breaks, Fitness::CannotTell].map(|it| (it, count(it)));
        let told = counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(fitness, count)| format!("{fitness} on {count}"))
            .join(", ");
        let told = if answers.len() == 1 { fitness(&answers[0]).to_string() } else { told };
        let how = if self.in_full.is_some() { "Installed and judged again" } else { "Read and judged again" };
        let left = match listed(failures(answers).map(|(name, _)| name).unique(), 4) {
            none if none.is_empty() && count(Fitness::Breaks) > 0 => {
                " Where it breaks, the driver does not serve the card.".into()
            }
            none if none.is_empty() => none,
            names => format!(" No pins were found for what is left of {names}."),
        };
        format!("uv resolves it. {how}: {told}.{left}")
    }

    /// For an installed environment, those that no other package requires stand for the user's list.
    fn own_pins(&self) -> Vec<Pin> {
        let all = self.environment.distributions.iter().filter(|it| !it.is_on_path && it.unread.is_none());
        let pin = |it: &Distribution| {
            let mut pin = Pin::of(&it.name, &it.version);
            pin.is_named = !all.clone().any(|other| other.cannot_do_without(it));
            pin
        };
        let subjects = self.environment.subjects();
        // The rest has no bearing on CUDA, and may be the user's own packages, which no index has.
        let bears = |it: &&Distribution| {
            it.name.starts_with("nvidia-")
                || subjects.iter().any(|subject| subject.required().iter().any(|its| its.name == it.name))
        };
        self.resolution.map_or_else(|| all.clone().filter(bears).map(pin).collect(), |it| it.pins.clone())
    }

    /// The best state that changes to `culprit` reach, the nearest first.
    fn mend(&self, culprit: &str, start: State, budget: &mut (usize, usize)) -> Result<State> {
        let Some(pin) = start.pins.iter().find(|pin| pin.name == culprit && pin.origin.is_none()) else {
            return Ok(start);
        };
        let causes = BTreeSet::from_iter(
            failures(&start.answers).filter(|(name, _)| *name == culprit).filter_map(|(_, it)| it.cause()),
        );
        let is_any = |some: &[Cause]| some.iter().any(|cause| causes.contains(cause));
        let goes_back =
            is_any(&[Cause::ArchTooOld, Cause::DriverTooOld, Cause::PtxTooNew, Cause::GlibcTooOld])
                && !is_any(&[Cause::ArchTooNew]);
        let (mut direct, mut best) = (self.direct_edits(culprit, &start).into_iter(), start.clone());
        let mut release = Some(pin.version.clone()).filter(|_| !is_any(&[Cause::CpuFallback]));
        while budget.0 > 0 && budget.1 > 0 && failures(&best.answers).any(|(name, _)| name == culprit) {
            let edit = match direct.next() {
                Some(edit) => edit,
                None => {
                    let beyond = release.as_deref().and_then(|it| beyond(it, goes_back));
                    release = beyond
                        .map(|range| self.resolver.nearest(culprit, &range, self.resolution, self.python))
                        .transpose()?
                        .flatten();
                    let Some(release) = &release else { break };
                    Edit {
                        lines: vec![(culprit.into(), format!("{culprit}{}=={release}", pin.extras))],
                        removed: None,
                    }
                }
            };
            budget.0 -= 1;
            let Some(resolution) = self.resolve(&edit, &start)? else { continue };
            let told = changes(&start.pins, &resolution.pins).iter().join(", ");
            (self.note)(&format!("Reading {told}"));
            let at_hand = Some((&self.environment.distributions[..], self.site));
            let mut distributions = read::resolved(self.resolver, &resolution, self.environment.os, at_hand)?;
            distributions.extend(
                self.environment
                    .distributions
                    .iter()
                    .filter(|it| it.is_on_path || it.unread.is_some())
                    .cloned(),
            );
            let environment = Environment { distributions, ..self.environment.clone() };
            let mut answers = by_files(&environment, self.places);
            // Only where its files promise better than the best so far.
            if let Some(in_full) = self.in_full.filter(|_| is_better(&answers, &best.answers)) {
                (self.note)("Installing and loading that");
                budget.1 -= 1;
                answers = in_full(&resolution)?;
            }
            if is_better(&answers, &best.answers) {
                best = State { pins: resolution.pins, environment, answers };
            }
        }
        Ok(best)
    }

    /// What to try before another release: adding the wheels that are missing, or moving one side of a conflict.
    fn direct_edits(&self, culprit: &str, state: &State) -> Vec<Edit> {
        let mut edits = Vec::new();
        let Some(subject) = state.environment.subjects().into_iter().find(|it| it.has(culprit)) else {
            return edits;
        };
        let wheel = |(file, _): (String, bool)| {
            let name = LibraryName::of(&file);
            let wheel = wheel_name(name.library?.wheel.as_ref()?, subject.cuda.as_ref()?.major());
            let major =
                name.version.filter(|_| wheel.contains("cudnn")).map(|it| format!("=={}.*", it.major()));
            Some((wheel.clone(), wheel + &major.unwrap_or_default()))
        };
        let absent =
            subject.libraries().into_iter().filter(|(file, _)| state.environment.providers(file).is_empty());
        let lines = Vec::from_iter(absent.filter_map(wheel).unique());
        edits.extend((!lines.is_empty()).then_some(Edit { lines, removed: None }));

        let is_conflict = |(name, outcome): &(&str, &cusweep_matrix::Outcome)| {
            *name == culprit && outcome.cause() == Some(Cause::PackageConflict)
        };
        let Some(message) =
            failures(&state.answers).find(is_conflict).and_then(|(_, it)| it.message.as_ref())
        else {
            return edits;
        };
        let sides = Vec::from_iter(
            state.pins.iter().filter(|pin| message.contains(&format!("{}=={}", pin.name, pin.version))),
        );
        let with = |pin: &Pin, range: &str| Edit {
            lines: vec![(pin.name.clone(), format!("{}{}{range}", pin.name, pin.extras))],
            removed: None,
        };
        if message.contains("both own") {
            let named = sides.iter().filter(|pin| pin.is_named).sorted_by_key(|pin| pin.name == culprit);
            edits.extend(named.map(|pin| Edit { lines: Vec::new(), removed: Some(pin.name.clone()) }));
        } else {
            let (own, others): (Vec<&Pin>, Vec<&Pin>) =
                sides.into_iter().partition(|pin| pin.name == culprit);
            edits.extend(own.iter().map(|pin| with(pin, &format!("!={}", pin.version))));
            edits.extend(others.iter().map(|pin| with(pin, &format!(">{}", pin.version))));
        }
        edits
    }

    /// With every other pin kept, or else with those of the packages that use CUDA set free.
    fn resolve(&self, edit: &Edit, state: &State) -> Result<Option<Resolution>> {
        let is_edited = |pin: &&Pin| {
            edit.lines.iter().any(|(name, _)| *name == pin.name) || edit.removed.as_ref() == Some(&pin.name)
        };
        let others = Vec::from_iter(state.pins.iter().filter(|pin| !is_edited(pin) && pin.project.is_none()));
        let subjects = state.environment.subjects();
        let is_tied = |pin: &Pin| {
            let is_required =
                || subjects.iter().any(|it| it.required().iter().any(|its| its.name == pin.name));
            pin.origin.is_none() && (pin.name.starts_with("nvidia-") || is_required())
        };
        for frees in [false, true] {
            // A library that only served the old release goes with it.
            let is_left_behind =
                |pin: &Pin| frees && pin.name.starts_with("nvidia-") && !pin.users.is_empty();
            let line = |pin: &&Pin| {
                if frees && is_tied(pin) { format!("{}{}", pin.name, pin.extras) } else { pin.line() }
            };
            let is_kept = |pin: &&&Pin| {
                (pin.is_named
                    || (self.resolution.is_none()
                        && !frees
                        && subjects.iter().any(|it| it.head().name == pin.name && it.side_feature.is_none())))
                    && !is_left_behind(pin)
            };
            let kept = others.iter().filter(is_kept).map(line);
            let lines = Vec::from_iter(edit.lines.iter().map(|(_, line)| line.clone()).chain(kept));
            let (like, os) = ((self.resolution, &others[..]), self.environment.os);
            match read::resolve(self.resolver, &lines, like, Some(self.python), os)? {
                // A package that was set free may only move as far as its wheels go.
                Ok(found) if found.unbuilt.is_empty() && !goes_far_back(&found, state, edit) => {
                    return Ok(Some(found));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// Whether the resolver met a later release by taking an earlier one of a package that stands on it. Old
/// releases often lack upper bounds, and were built for another framework all the same.
fn goes_far_back(found: &Resolution, state: &State, edit: &Edit) -> bool {
    let direction = |pin: &Pin| {
        let before = state.pins.iter().find(|it| it.name == pin.name)?;
        Some(Version::leading(&pin.version)?.cmp(&Version::leading(&before.version)?))
    };
    let edited = found.pins.iter().filter(|pin| edit.lines.iter().any(|(name, _)| *name == pin.name));
    edited.filter(|pin| direction(pin).is_some_and(|it| it.is_gt())).any(|pin| {
        found
            .pins
            .iter()
            .any(|user| pin.users.contains(&user.name) && direction(user).is_some_and(|it| it.is_lt()))
    })
}

/// The releases past this one's series: `>=2.8` or `<2.7` for 2.7.1. A package that counts as 0.0.N has no series.
fn beyond(release: &str, goes_back: bool) -> Option<String> {
    let version = Version::leading(release)?;
    let mut series =
        version.truncated(if version.parts().starts_with(&[0, 0]) { 3 } else { 2 }).parts().to_vec();
    *series.last_mut()? += u32::from(!goes_back);
    Some(format!("{}{}", if goes_back { "<" } else { ">=" }, Version::new(&series)))
}

/// The user's own pins that differ, and those that were added to them.
fn changes(old: &[Pin], new: &[Pin]) -> Vec<PinChange> {
    let find =
        |pins: &'_ [Pin], name: &str| pins.iter().find(|pin| pin.name == name).map(|pin| pin.version.clone());
    let named =
        new.iter().chain(old).filter(|pin| pin.is_named && pin.project.is_none()).unique_by(|pin| &pin.name);
    let all = named.map(|pin| PinChange {
        name: format!("{}{}", pin.name, pin.extras),
        from: find(old, &pin.name),
        to: find(new, &pin.name),
    });
    all.filter(|change| change.from != change.to).collect()
}
