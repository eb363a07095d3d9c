//! The records as a grid of stacks against targets. Every report for people draws this one view,
//! so they cannot disagree.

mod cell;
mod defects;
mod findings;
mod fleet;
mod order;
mod reach;
mod row;
mod summary;
mod surprises;
mod tally;
mod target;
mod throughput;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use cusweep_matrix::{Case, Gate, Manifest, Record, text::joined};

use crate::Prices;
pub(crate) use cell::{GridCell, is_plain_kernel};
pub(crate) use findings::{Severity, Trouble};
pub(crate) use fleet::{FleetAnswer, FleetEntry};
pub(crate) use order::{group_of, sorted};
pub(crate) use reach::spans;
pub(crate) use row::Row;
pub(crate) use tally::Tally;
pub(crate) use target::Target;
pub(crate) use throughput::{Series, Timed};

/// How many models `lineup.css` has a colour for. Further ones repeat them.
pub(crate) const COLOURS: usize = 10;

pub(crate) struct View<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) targets: Vec<Target<'a>>,
    pub(crate) rows: Vec<Row<'a>>,
    /// For each GPU model or architecture, the row and the column of each of its cells.
    pub(crate) cells_on: BTreeMap<Target<'a>, Vec<(usize, usize)>>,
    pub(crate) tally: Tally,
    pub(crate) disagreements: Vec<cusweep_matrix::fleet::Disagreement<'a>>,
    /// The matrix file's requirements. Those that do not hold lead every report.
    pub(crate) gate: Gate,
    pub(crate) prices: Option<&'a Prices>,
}

/// A cell's records, and the planned cases that have none.
#[derive(Default)]
struct Found<'a> {
    records: Vec<&'a Record>,
    missing: BTreeSet<String>,
}

impl<'a> View<'a> {
    pub(crate) fn new(manifest: &'a Manifest, records: &'a [Record]) -> Self {
        let planned = manifest.plan.stacks.iter();
        let mut stacks: Vec<_> = planned.map(|stack| (stack.id.as_str(), Some(stack))).collect();
        let mut found: HashMap<&str, BTreeMap<Target, Found>> =
            stacks.iter().map(|&(id, _)| (id, BTreeMap::new())).collect();
        for (id, records) in order::by_stack(records) {
            let cells = found.entry(id).or_insert_with(|| {
                stacks.push((id, None));
                BTreeMap::new()
            });
            for same in records.chunk_by(|a, b| Target::of(a) == Target::of(b)) {
                cells.entry(Target::of(same[0])).or_default().records = same.to_vec();
            }
        }
        manifest.runs().iter().for_each(|run| note_missing(run, &mut found));

        // A narrow screen shows what the reader has, then what they asked for, then the newest generations.
        let mut targets =
            Vec::from_iter(BTreeSet::from_iter(found.values().flat_map(BTreeMap::keys).copied()));
        let is_named = |arch| manifest.plan.cards.iter().any(|card| card.arch == arch);
        targets.sort_by_key(|&target| match target {
            Target::Gpu { arch, .. } => (0, Reverse(Some(arch))),
            Target::Arch(arch) if is_named(arch) => (1, Reverse(None)),
            _ => (2, Reverse(target.arch())),
        });

        let places = BTreeMap::from_iter(targets.iter().zip(0..));
        let rows = stacks.into_iter().map(|(id, planned)| {
            let found = found.remove(id).unwrap_or_default().into_iter();
            let cells = found
                .map(|(target, cell)| (places[&target], GridCell::new(cell.records, cell.missing.len())));
            let (columns, cells) = BTreeMap::from_iter(cells).into_iter().unzip();
            Row { id, planned, cells, columns }
        });
        let mut rows: Vec<_> = rows.collect();
        // An unpacked driver's rows answer a narrower question, so they stand apart.
        rows.sort_by_key(|row| row.driver().is_some());
        let tally: Tally = rows.iter().flat_map(|row| &row.cells).map(|cell| cell.tally).sum();
        let disagreements = if manifest.is_merged() || tally.ran > 0 {
            cusweep_matrix::fleet::disagreements(records)
        } else {
            Vec::new()
        };
        let mut cells_on = BTreeMap::<_, Vec<_>>::new();
        for (at, row) in rows.iter().enumerate() {
            row.columns
                .iter()
                .for_each(|&column| cells_on.entry(targets[column].model()).or_default().push((at, column)));
        }
        Self {
            cells_on,
            manifest,
            targets,
            rows,
            tally,
            disagreements,
            gate: Gate::of(manifest, records),
            prices: None,
        }
    }

    /// A row's cells, each with its target.
    pub(crate) fn cells_of<'v>(
        &'v self,
        row: &'v Row<'a>,
    ) -> impl Iterator<Item = (&'v Target<'a>, &'v GridCell<'a>)> {
        row.placed().map(|(column, cell)| (&self.targets[column], cell))
    }

    /// The records that speak for the cells of a GPU model or an architecture.
    pub(crate) fn records_on(&self, model: Target<'a>) -> impl Iterator<Item = &'a Record> {
        let places = self.cells_on.get(&model).into_iter().flatten();
        places.flat_map(|&(row, column)| self.rows[row].cell(column).records.iter().copied())
    }

    /// The run's GPU models, newest first. A model's place is its colour.
    pub(crate) fn models(&self) -> Vec<Target<'a>> {
        let models = self.targets.iter().filter(|target| target.is_gpu()).map(|target| target.model());
        BTreeSet::from_iter(models).into_iter().rev().collect()
    }

    /// `T4, L4`: the cards that the user named for a target.
    pub(crate) fn cards(&self, target: &Target) -> Option<String> {
        let cards = self.manifest.plan.cards.iter().filter(|card| *target == Target::Arch(card.arch));
        Some(joined(cards.map(|card| &card.name))).filter(|names| !names.is_empty())
    }

    /// The record that speaks for each case of each cell.
    pub(crate) fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.rows.iter().flat_map(|row| row.records())
    }

    /// The stacks that belong in the grid: all but those that cannot exist.
    pub(crate) fn tried(&self) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().filter(|row| row.skipped().is_none())
    }

    /// The ids of the stacks that cannot exist, each with the reason.
    pub(crate) fn skipped(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.rows.iter().filter_map(|row| Some((row.id, row.skipped()?)))
    }
}

/// Planned cells show even without records, so that an unfinished run looks unfinished.
fn note_missing<'a>(run: &'a Manifest, found: &mut HashMap<&'a str, BTreeMap<Target<'a>, Found<'a>>>) {
    let gpus = &run.host.hardware.gpus;
    for stack in run.plan.stacks.iter().filter(|stack| stack.skipped.is_none()) {
        let Some(cells) = found.get_mut(stack.id.as_str()) else { continue };
        for due in run.plan.cells(stack, gpus) {
            let gpu = gpus.iter().find(|gpu| due.is_on(gpu)).map(Target::of_gpu);
            let cell =
                cells.entry(gpu.or(due.arch.map(Target::Arch)).unwrap_or(Target::Libraries)).or_default();
            let rank = Case::rank(&due.case);
            if cell.records.binary_search_by(|record| Case::rank(&record.case).cmp(&rank)).is_err() {
                cell.missing.insert(due.case);
            }
        }
    }
}
