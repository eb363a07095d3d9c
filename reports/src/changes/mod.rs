//! A comparison for the terminal, as Markdown and as a page.

mod annotations;
mod findings;
mod hardware;
mod lines;
mod plain;
mod verdict;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use cusweep_matrix::Record;
use cusweep_matrix::compare::{ChangeKind, Comparison};
use indexmap::IndexMap;

pub use self::annotations::{github_annotations, gitlab_code_quality};
use crate::Listings;
use crate::text::{counted, day, listed, printable, without_home};
pub(crate) use findings::ChangeFinding;
use hardware::Hardware;
use lines::ChangeLine;
use words::words;

const MOST_IN_PAGE: usize = 2000;

/// What a comparison found, ready to be written in any format.
pub struct Changes {
    verdict: String,
    /// Most urgent first.
    pub(crate) findings: Vec<ChangeFinding>,
    /// Whether the sides are two GPU models.
    is_hardware: bool,
    is_regression: bool,
    sides: [String; 2],
    pub(crate) method: String,
    same: usize,
    sections: Vec<ChangeSection>,
}

struct ChangeSection {
    kind: ChangeKind,
    title: &'static str,
    meaning: &'static str,
    count: usize,
    lines: Vec<ChangeLine>,
}

#[derive(Template)]
#[template(path = "changes.html", whitespace = "minimize")]
struct ChangesPage<'a> {
    changes: &'a Changes,
}

/// `runs/old (2 runs on a, 2025-01-01 to 2025-01-02, driver 550.54)`.
fn side(name: &str, records: &[&Record]) -> String {
    let runs: BTreeSet<_> = records.iter().map(|record| (&record.run, &record.host)).collect();
    let hosts = BTreeSet::from_iter(runs.iter().map(|(_, host)| host));
    let days = match (runs.first().map(|run| day(run.0)), runs.last().map(|run| day(run.0))) {
        (Some(first), Some(last)) if first != last => format!("{first} to {last}"),
        (Some(first), _) => first.to_owned(),
        (None, _) => return format!("{name} (no records)"),
    };
    let on_gpus = records.iter().filter(|record| record.gpu.is_some());
    let drivers = BTreeSet::from_iter(on_gpus.filter_map(|record| record.driver.as_ref()?.version.as_ref()));
    let drivers =
        if drivers.is_empty() { "no GPU".to_owned() } else { format!("driver {}", listed(drivers, 3)) };
    format!("{name} ({} on {}, {days}, {drivers})", counted(runs.len(), "run"), listed(&hosts, 3))
}

impl Changes {
    /// `names` say where each side came from.
    pub fn new(comparison: &Comparison, names: [&str; 2], listings: Listings<'_>) -> Self {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        comparison.changes.iter().for_each(|change| by_kind.entry(change.kind).or_default().push(change));
        let same = by_kind.remove(&ChangeKind::Same).map_or(0, |same| same.len());
        let sections = by_kind.into_iter().map(|(kind, changes)| {
            let (title, meaning) = words(kind);
            ChangeSection { kind, title, meaning, count: changes.len(), lines: lines::of(&changes, listings) }
        });
        let hardware = Hardware::of(comparison);
        let findings = match &hardware {
            Some(hardware) => hardware.findings(comparison),
            None => {
                let found = findings::of(comparison, &Vec::from_iter(&comparison.changes));
                found.into_iter().chain(Hardware::hint(comparison)).collect()
            }
        };
        let threshold = (comparison.threshold * 1e6).round() / 1e4;
        Self {
            verdict: verdict::of(comparison, &findings, hardware.as_ref()),
            is_regression: findings.iter().any(|it| it.kind.is_regression()),
            is_hardware: hardware.is_some(),
            findings,
            sides: [0, 1].map(|at| side(names[at], &comparison.sides[at])),
            method: format!(
                "{} compared, with a threshold of {threshold}%.",
                counted(comparison.compared, "cell")
            ),
            same,
            sections: sections.collect(),
        }
    }

    /// The answer, in one line.
    pub fn verdict(&self) -> &str {
        &self.verdict
    }

    pub fn html(&self) -> anyhow::Result<String> {
        Ok(printable(&without_home(&ChangesPage { changes: self }.render()?)))
    }

    /// `1 broke, 2 slower, 40 unchanged`.
    fn totals(&self) -> String {
        if self.is_hardware {
            return "Each mean is geometric".into();
        }
        let counts = self.sections.iter().map(|section| match section.kind {
            ChangeKind::Error => counted(section.count, "error"),
            _ => format!("{} {}", section.count, section.title.to_lowercase()),
        });
        counts.chain([format!("{} unchanged", self.same)]).collect::<Vec<_>>().join(", ")
    }
}

impl ChangeSection {
    fn id(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }

    /// The first `most` lines, by stack.
    fn by_stack(&self, most: usize) -> IndexMap<&str, Vec<&ChangeLine>> {
        let mut stacks = IndexMap::<_, Vec<_>>::new();
        for line in self.lines.iter().take(most) {
            stacks.entry(line.stack.as_str()).or_default().push(line);
        }
        stacks
    }

    fn is_of_code(&self) -> bool {
        matches!(self.kind, ChangeKind::Code | ChangeKind::Spills | ChangeKind::NewSpills)
    }

    fn is_timed(&self) -> bool {
        matches!(
            self.kind,
            ChangeKind::Slower | ChangeKind::Disturbed | ChangeKind::Faster | ChangeKind::CannotTell
        )
    }

    /// The length of a line's bar, in per cent of the room for both directions.
    fn bar(&self, line: &ChangeLine) -> u32 {
        let most = self.lines[0].gain.log2().abs().max(0.5);
        (50.0 * line.gain.log2().abs() / most).ceil() as u32
    }
}
