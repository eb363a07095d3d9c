//! The smallest changes that lead to a stack that works.

use std::collections::BTreeSet;

use cusweep_compat::published::{self, Os};
use cusweep_compat::{DriverRange, Release, Setup, Topic, judge};
use cusweep_matrix::{Cause, Version, text::joined};
use itertools::Itertools;

use super::answer::{Answer, Change, Part};
use super::judged::{Judged, ranked};
use super::{install::recommend, offer::Offer, question::Question};

/// The parts of a question that can be left open.
const PARTS: [Part; 5] = [Part::Python, Part::Cuda, Part::Framework, Part::Driver, Part::Os];

/// The question with `parts` left open, if it sets them all.
fn without<'a>(question: &Question<'a>, parts: &[Part]) -> Option<Question<'a>> {
    let mut open = question.clone();
    for part in parts {
        match *part {
            Part::Python => open.python.take().map(drop),
            Part::Cuda => open.cuda.take().map(drop),
            Part::Driver => open.driver.take().map(drop),
            Part::Framework => {
                open.build = None;
                open.framework.take().map(drop)
            }
            _ => {
                (open.os, open.wsl) = (Os::Linux, true);
                let is_served = !question.is_too_old_for_wsl();
                (question.os == Os::Windows && question.framework.is_some() && is_served).then_some(())
            }
        }?;
    }
    Some(open)
}

/// The minor version of a framework's release, or of a toolkit.
fn line(offer: &Offer) -> Option<Version> {
    offer.version().or(offer.cuda.as_ref()).map(|version| version.truncated(2))
}

/// How many of `lines` lie between the offer and what was asked for.
fn distance(question: &Question<'_>, lines: &BTreeSet<Version>, offer: &Offer) -> usize {
    let asked = match &question.framework {
        Some(framework) => framework.named_version(),
        None => question.cuda.clone(),
    };
    let Some((asked, own)) = asked.map(|asked| asked.truncated(2)).zip(line(offer)) else { return 0 };
    lines.range(..&asked).count().abs_diff(lines.range(..&own).count())
}

/// The nearest that work, machine code before PTX. A build that was not read is followed by one that was.
/// Where the driver is to change, one that asks less of it comes before the newest.
fn nearest<'a>(question: &Question<'_>, open: &Question<'_>, offers: &'a [Offer]) -> Vec<Judged<'a>> {
    let lines = offers.iter().filter_map(line).collect();
    let is_usable =
        |judged: &Judged<'_>| judged.is_sound() && (open.build.is_some() || judged.offer.path().is_none());
    let remoteness = |judged: &Judged<'_>| {
        let Judged { offer, found } = judged;
        (
            judged.waits(),
            found.is_unsure && offer.is_default(),
            found.lacks_ptx,
            distance(question, &lines, offer),
        )
    };
    let mut all: Vec<_> =
        ranked(open, offers).into_iter().filter(is_usable).sorted_by_cached_key(remoteness).collect();
    if question.driver.is_some() && open.driver.is_none() {
        let equals = all.iter().take_while(|it| remoteness(it) == remoteness(&all[0]));
        let floor = |it: &&Judged<'_>| driver_for(it).map_or(u32::MAX, |driver| driver.major());
        if let Some(modest) = equals.position_min_by_key(floor).filter(|at| *at > 0) {
            return vec![all.remove(modest), all.remove(0)];
        }
    }
    let mut working = all.into_iter();
    let Some(first) = working.next() else { return Vec::new() };
    let is_plain =
        |judged: &Judged<'_>| judged.offer.is_default() || open.os == Os::Windows && !judged.found.is_unsure;
    let second = working.find(|other| is_plain(other) && !other.waits()).filter(|_| !is_plain(&first));
    [first].into_iter().chain(second).collect()
}

/// A package's machine code needs no more than the lowest driver, and a compiler's PTX does.
fn driver_for(judged: &Judged<'_>) -> Option<Version> {
    let DriverRange { lowest, recommended, .. } = judged.found.drivers.clone();
    recommended.filter(|_| judged.offer.release().is_none()).or(lowest)
}

fn words(part: Part, judged: &Judged<'_>) -> String {
    let drivers = &judged.found.drivers;
    match (part, judged.offer.release()) {
        (Part::Python, Some(release)) => match &release.pythons[..] {
            [first, .., last] if first.major() == last.major() => {
                format!("use a Python from {first} to {last}")
            }
            pythons => format!("use Python {}", joined(pythons.last())),
        },
        (Part::Framework, Some(it)) if judged.found.is_unsure => {
            format!("use {}, which most likely works", it.name())
        }
        (Part::Framework, Some(it)) if it.brings_cuda() => format!("use {}", it.name()),
        (Part::Framework, _) => format!("use {}", judged.title()),
        (Part::Driver, _) => {
            let lowest = driver_for(judged);
            format!("install driver {}", joined(DriverRange { lowest, ..drivers.clone() }.words()))
        }
        (Part::Os, _) => "run Linux's build under WSL2".into(),
        _ => format!("use {}", judged.stands_on()),
    }
}

fn add(answer: &mut Answer, parts: &[Part], open: &Question<'_>, judged: &Judged<'_>, end: &str) {
    // A framework's title names its CUDA already.
    let said = parts.iter().filter(|part| **part != Part::Cuda || !parts.contains(&Part::Framework));
    let mut text = said.map(|part| words(*part, judged)).join(", and ");
    text[..1].make_ascii_uppercase();
    let wait = if judged.waits() { " It starts slowly, through PTX." } else { "" };
    let stack = Some(answer.stacks.len());
    answer.changes.push(Change { of: parts.to_vec(), text: format!("{text}{end}.{wait}"), stack });
    answer.stacks.push(recommend(judged, open));
}

/// Every set of parts whose change is enough, and of which no smaller set is. Sets are tried smallest first.
pub(super) fn find(question: &Question<'_>, offers: &[Offer], answer: &mut Answer) {
    // Of two sets of one size, the one whose worst part is less trouble comes first.
    let trouble = |parts: &Vec<Part>| (parts.len(), parts.iter().rev().copied().collect_vec());
    for parts in PARTS.into_iter().powerset().skip(1).sorted_by_key(trouble) {
        let is_needless = answer.changes.iter().any(|found| found.of.iter().all(|part| parts.contains(part)));
        let Some(open) = without(question, &parts).filter(|_| !is_needless && answer.changes.len() < 4)
        else {
            continue;
        };
        for judged in nearest(question, &open, offers) {
            add(answer, &parts, &open, &judged, "");
        }
    }
    from_source(question, offers, answer);
}

/// A build that left the GPU out can be built again, if its toolkit knows the GPU.
fn from_source(question: &Question<'_>, offers: &[Offer], answer: &mut Answer) {
    let Some(hardware) = question.hardware().filter(|_| question.framework.is_some()) else { return };
    let gpu = hardware.arch;
    let lacks_code = |release: &&Release| {
        let found = judge(&Setup { gpu: Some(gpu), package: Some(release), ..Setup::default() });
        release.read_in.is_some()
            && found.on(Topic::Code).is_some_and(|it| it.cause() == Some(Cause::ArchTooOld))
    };
    let can_build = |release: &&Release| release.cuda.as_ref().is_some_and(|cuda| hardware.is_known_to(cuda));
    let is_wanted = answer.cause == Some(Cause::ArchTooOld) && gpu.number() >= 30;
    let asked =
        offers.iter().filter(|offer| is_wanted && offer.is_asked_for(question)).filter_map(Offer::release);
    if let Some(release) = asked.filter(can_build).rfind(lacks_code)
        && let Some(setting) = &release.family.targets_variable
    {
        let (version, cuda, capability) = (&release.version, joined(&release.cuda), gpu.capability());
        let text = format!(
            "Build {version} from source with {setting}={capability}: its CUDA {cuda} still builds for {gpu}."
        );
        answer.changes.push(Change { of: vec![Part::Build], text, stack: None });
    }
    if answer.changes.is_empty() && answer.cause != Some(Cause::KnownDefect) {
        let last = hardware
            .last_cuda
            .as_ref()
            .and_then(published::toolkit)
            .map(|row| format!(", or with CUDA {} alone", row.cuda));
        let text = format!(
            "No release in the snapshot serves {gpu}. Work on the CPU or on another GPU{}.",
            last.unwrap_or_default()
        );
        answer.changes.push(Change { of: vec![Part::Gpu], text, stack: None });
    }
}

/// For a stack that works only through PTX: the nearest that does not wait.
pub(super) fn without_jit(question: &Question<'_>, offers: &[Offer], answer: &mut Answer) {
    let part = if question.framework.is_some() { Part::Framework } else { Part::Cuda };
    let Some(open) = without(question, &[part]) else { return };
    let found = nearest(question, &open, offers);
    if let Some(judged) = found.iter().find(|judged| !judged.waits()) {
        add(answer, &[part], &open, judged, ", to be spared the wait");
    }
}
