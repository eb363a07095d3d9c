//! What the runs found, with an answer for each cell of the grid, and in an environment for each package.

use std::cmp::Reverse;

use cusweep_compat::environment::GUESSED;
use cusweep_matrix::{Cause, Record, Route, Status, Verdict, Version};
use indexmap::IndexMap;
use itertools::{Itertools, chain};

use super::address::{Product, REPORT, Series};
use super::answer::{Answer, Support};
use crate::badge;
use crate::html::{link, rerun};
use crate::text::{counted, day, listed, shortened, without_home};
use crate::view::{GridCell, Row, Severity, Target, View};

const MOST_TROUBLES: usize = 5;

/// What went wrong comes first, then what ran on a GPU, then the newest releases.
pub(super) fn answers(view: &View) -> Vec<Answer> {
    let mut answers = Vec::new();
    for row in view.tried() {
        let (name, flags) = (row.name(), rerun::stack_flags(row));
        let cells = || view.cells_of(row);
        // A library that does not load takes something from every target.
        let loading =
            cells().filter(|(target, _)| **target == Target::Libraries).flat_map(|(_, it)| &it.records);
        let loading = Vec::from_iter(loading.copied().filter(|it| Severity::of(it).is_some()));
        let stack = Stack { row, name: &name, flags: flags.as_deref(), loading: &loading };
        for (target, cell) in cells().filter(|(_, cell)| !cell.records.is_empty()) {
            if row.env().is_none() {
                answers.push(stack.answer(target, cell));
                continue;
            }
            for (_, records) in cell
                .records
                .iter()
                .copied()
                .into_group_map_by(|it| &it.package)
                .into_iter()
                .sorted_by_key(|it| it.0)
            {
                answers.push(stack.answer(target, &GridCell::new(records, cell.tally.missing)));
            }
        }
    }
    answers.sort_by_cached_key(|it| (!it.is_trouble, it.gpu.is_none(), Reverse(it.series.clone())));
    answers
}

struct Stack<'s, 'a> {
    row: &'s Row<'a>,
    name: &'s str,
    flags: Option<&'s str>,
    loading: &'s [&'a Record],
}

impl Stack<'_, '_> {
    fn answer(&self, target: &Target, cell: &GridCell) -> Answer {
        let (first, records) = (cell.records[0], || cell.records.iter().copied());
        let own = records().filter(|it| Severity::of(it).is_some());
        let loading =
            self.loading.iter().copied().filter(|it| {
                target.arch().is_some() && (it.package.is_none() || it.package == first.package)
            });
        let troubles = Vec::from_iter(own.chain(loading).sorted_by_key(|it| Severity::of(it)));
        let defects = Vec::from_iter(records().flat_map(|it| it.outcome.known_defects()).sorted().dedup());
        let has_defect = defects.iter().any(|it| !it.is_long_standing);
        let is_partial = !troubles.is_empty()
            || cell.tally.missing + cell.tally.disputed > 0
            || (cell.route.is_none() && cell.tally.fail > 0)
            // A library has dropped the target, or does not know it yet.
            || records().any(|it| matches!(it.outcome.cause(), Some(Cause::ArchTooOld | Cause::ArchTooNew)));
        let guess = records().flat_map(|it| &it.outcome.warnings).find(|it| it.starts_with(GUESSED));
        let support = match cell.verdict {
            Verdict::Fail(..) => Support::No,
            Verdict::Error(_) | Verdict::Skipped => Support::Unknown,
            Verdict::Pass(_) if is_partial => Support::Partly,
            Verdict::Pass(_) if has_defect => Support::Defect,
            Verdict::Pass(_) if guess.is_some() => Support::Likely,
            Verdict::Pass(_) if cell.route == Some(Route::Jit) => Support::Jit,
            Verdict::Pass(_) => Support::Yes,
        };
        let refusal = if let Verdict::Fail(_, cause) = cell.verdict { Some(cause) } else { None };
        let causes = troubles.iter().filter_map(|it| it.outcome.cause());
        let counts = format!("{} Cases: {}.", badge::sentence(cell), cell.tally.totals());
        let missing = (cell.tally.missing > 0)
            .then(|| format!("No result for {}.", counted(cell.tally.missing, "planned case")));
        let is_telling = |it: &&Record| match support {
            Support::Unknown => it.outcome.status() == Status::Skipped,
            _ => troubles.is_empty() && refusal.is_some() && it.outcome.cause() == refusal,
        };
        let old = defects.iter().filter(|it| it.is_long_standing).map(|it| it.id).dedup().join(", ");
        let notes = chain!(
            trouble_lines(&troubles),
            [counts],
            missing,
            guess.cloned(),
            records().find(is_telling).and_then(|it| it.outcome.message.clone()),
            defects.iter().filter(|it| !it.is_long_standing).map(|it| it.text.to_owned()),
            (!old.is_empty()).then(|| format!("Long-standing defects of these releases: {old}.")),
        );
        Answer {
            name: first
                .package
                .as_ref()
                .map_or(self.name.into(), |it| format!("{} in {}", it.replacen("==", " ", 1), self.name)),
            series: series(cell),
            stack: Some(without_home(self.row.id).into()),
            arch: target.arch(),
            gpu: first.gpu.as_ref().map(|gpu| gpu.name.clone()),
            driver: records().find_map(|it| it.driver.as_ref()?.version.clone()),
            support,
            is_trouble: !troubles.is_empty(),
            route: cell.route,
            evidence: cell.verdict.evidence(),
            causes: chain!(causes, refusal, has_defect.then_some(Cause::KnownDefect)).unique().collect(),
            drivers: Default::default(),
            date: records().map(|it| day(&it.run)).max().unwrap_or_default().to_owned(),
            notes: notes.map(|note| shortened(&without_home(&note), 900)).collect(),
            command: self.command(target, cell, &troubles).unwrap_or_default(),
            page: format!("{REPORT}#stack/{}/{}", link::key(self.row.id), link::target_key(target)),
        }
    }

    /// It tries the cases that went wrong, or else those of the cell.
    fn command(&self, target: &Target, cell: &GridCell, troubles: &[&Record]) -> Option<String> {
        let planned = self.row.planned?;
        let is_whole =
            planned.own.is_empty() && target.arch().is_some() && cell.records.len() > MOST_TROUBLES;
        let named = if troubles.is_empty() && !is_whole { &cell.records[..] } else { troubles };
        let is_own = |record: &&Record| planned.own.iter().any(|own| own.case.id == record.case);
        let file = if named.iter().any(is_own) { " MATRIX.toml" } else { "" };
        let cases = named.iter().map(|it| &it.case).unique().map(|case| rerun::quoted(case)).join(",");
        let cases = if cases.is_empty() { cases } else { format!(" --case {cases}") };
        Some(format!("cusweep sweep{file}{}{}{cases}", self.flags?, rerun::target_flags(target, cell)))
    }
}

/// A line for each cause, with its cases and the first message.
fn trouble_lines(troubles: &[&Record]) -> Vec<String> {
    let mut alike = IndexMap::<_, Vec<&Record>>::new();
    troubles.iter().for_each(|&record| alike.entry(record.outcome.cause()).or_default().push(record));
    let line = |(cause, same): (Option<Cause>, Vec<&Record>)| {
        let message = same[0].outcome.message.as_deref().unwrap_or_default().trim();
        Some(format!("{} in {}: {message}", cause?, listed(same.iter().map(|it| &it.case), 4)))
    };
    alike.into_iter().filter_map(line).take(MOST_TROUBLES).collect()
}

/// The package, the cuDNN and the toolkit, as far as the cell has them.
fn series(cell: &GridCell) -> Vec<Series> {
    let records = || cell.records.iter();
    let package = records().find_map(|it| {
        let (name, version) = it.package.as_ref().or(it.framework.as_ref())?.split_once("==")?;
        Some(Product::package(name).series(&Version::leading(version)?))
    });
    let cudnn = records().find_map(|it| Some(Product::Cudnn.series(it.cudnn.as_ref()?)));
    let cuda = records().find_map(|it| Some(Product::Cuda.series(it.cuda.as_ref()?)));
    chain!(package, cuda, cudnn).collect()
}
