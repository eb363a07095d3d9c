//! The answer for each Python environment: whether it works on each card under each driver, and why not.

use cusweep_matrix::{DefectWarning, DriverKind, Evidence, Fitness, PinFix, Record};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{GridCell, Row, Target, View, cell::deciding};
use crate::text::{counted, listed, shortened, without_home};

const MOST_MESSAGE_CHARS: usize = 700;

pub(crate) struct FleetAnswer<'a> {
    /// `requirements.txt, of 9 cards: works on 5, breaks on 4`.
    pub(crate) headline: String,
    pub(crate) drivers: Vec<String>,
    /// Each card, with an entry for each driver.
    pub(crate) cards: Vec<(String, Vec<Option<FleetEntry>>)>,
    /// In the order of their numbers.
    pub(crate) reasons: Vec<Reason<'a>>,
    pub(crate) warnings: Vec<String>,
    pub(crate) fix: Option<&'a PinFix>,
    /// What stands behind the answer.
    pub(crate) basis: String,
}

pub(crate) struct FleetEntry {
    pub(crate) fitness: Fitness,
    /// `breaks: torch [2]`.
    pub(crate) text: String,
    /// `breaks [2]`.
    pub(crate) short: String,
}

pub(crate) struct Reason<'a> {
    pub(crate) text: String,
    pub(crate) record: &'a Record,
}

impl FleetAnswer<'_> {
    pub(crate) fn worst(&self) -> Fitness {
        self.cards
            .iter()
            .flat_map(|(_, entries)| entries)
            .flatten()
            .map(|it| it.fitness)
            .max()
            .unwrap_or(Fitness::CannotTell)
    }

    /// `torch==2.8.0 (now 2.7.0), ...`, if other pins were found.
    pub(crate) fn changes(&self) -> Option<String> {
        Some(self.fix?.changes.iter().join(", ")).filter(|changes| !changes.is_empty())
    }
}

impl<'a> View<'a> {
    pub(crate) fn has_environment(&self) -> bool {
        self.rows.iter().any(|row| row.env().is_some())
    }

    pub(crate) fn fleet_answers(&self) -> Vec<FleetAnswer<'a>> {
        let mut by_stack = IndexMap::<_, Vec<_>>::new();
        for (row, planned) in
            self.tried().filter_map(|row| Some((row, row.planned?))).filter(|(row, _)| row.env().is_some())
        {
            by_stack.entry(planned.stack.id()).or_default().push(row);
        }
        by_stack.into_iter().map(|(id, rows)| self.fleet_answer(&id, &rows)).collect()
    }

    fn fleet_answer(&self, id: &str, rows: &[&Row<'a>]) -> FleetAnswer<'a> {
        let is_filled = |column: &usize| rows.iter().any(|row| !row.cell(*column).is_blank());
        let mut columns = Vec::from_iter((0..self.targets.len()).filter(is_filled));
        // Loading alone is no answer for a card.
        if columns.len() > 1 {
            columns.retain(|&at| self.targets[at] != Target::Libraries);
        }
        let mut reasons = IndexMap::new();
        let mut card = |&at: &usize| {
            let target = &self.targets[at];
            let name =
                self.cards(target).map_or_else(|| target.to_string(), |cards| format!("{cards} ({target})"));
            (name, Vec::from_iter(rows.iter().map(|row| entry(row.cell(at), &mut reasons))))
        };
        let cards = Vec::from_iter(columns.iter().map(&mut card));
        let count = |fitness| {
            cards.iter().flat_map(|(_, entries)| entries).flatten().filter(|it| it.fitness == fitness).count()
        };
        let counts = [Fitness::Works, Fitness::Breaks, Fitness::CannotTell].map(|it| (it, count(it)));
        let told = counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(fitness, count)| format!("{fitness} on {count}"));
        let has_drivers = rows.iter().any(|row| row.driver().is_some());
        let all = counts.iter().map(|(_, count)| count).sum();
        let whole =
            if has_drivers { counted(all, "pair") + " of a card and a driver" } else { counted(all, "card") };
        let name = without_home(id.trim_start_matches("env:"));
        let headline = if all == 0 {
            format!("{name}: no card was judged")
        } else {
            format!("{name}, of {whole}: {}", told.format(", "))
        };

        let records = || rows.iter().flat_map(|row| row.records());
        let warnings =
            records().flat_map(|record| record.outcome.warnings.iter().map(move |it| (it, record)));
        let mut places = IndexMap::<_, Vec<_>>::new();
        warnings
            .filter(|(it, _)| !DefectWarning::parse(it).is_some_and(|it| it.is_long_standing))
            .for_each(|(warning, record)| places.entry(warning).or_default().extend(record.arch));
        let warning = |(text, targets): (&String, Vec<_>)| match listed(targets.into_iter().unique(), 4) {
            targets if targets.is_empty() => shortened(text, MOST_MESSAGE_CHARS),
            targets => format!("On {targets}: {}", shortened(text, MOST_MESSAGE_CHARS)),
        };
        let notes = self.manifest.environments.get(id);
        let python =
            notes.and_then(|it| it.python.as_ref()).map(|it| format!(" on Python {it}")).unwrap_or_default();
        let packages = listed(records().filter_map(|record| record.package.as_ref()).unique(), 12);
        let judged =
            if packages.is_empty() { String::new() } else { format!("Judged{python}: {packages}. ") };
        let ran = match records().any(|record| record.outcome.evidence() == Some(Evidence::Ran)) {
            true => "Only the GPUs of this run did any work.",
            false => {
                "Nothing ran on a GPU: \"works\" means that each package loads, and has code or a compiler for the card."
            }
        };
        let is_published = |row: &&&Row| {
            row.records().any(|it| it.driver.as_ref().is_some_and(|it| it.kind == DriverKind::Published))
        };
        let drivers = match listed(rows.iter().filter(is_published).filter_map(|row| row.driver_version()), 6)
        {
            _ if !has_drivers && records().all(|record| record.driver.is_none()) => {
                " No driver was judged. Name some with --driver.".into()
            }
            tables if tables.is_empty() => tables,
            tables => format!(" NVIDIA's tables speak for driver {tables}."),
        };
        let driver = |row: &&Row| match (row.driver_version(), row.driver()) {
            (Some(version), _) => format!("driver {version}"),
            (None, Some(asked)) => format!("driver {asked}"),
            (None, None) if has_drivers => "this host".into(),
            (None, None) => String::new(),
        };
        FleetAnswer {
            headline,
            drivers: rows.iter().map(driver).collect(),
            cards,
            reasons: reasons.into_iter().map(|(text, record)| Reason { text, record }).collect(),
            warnings: places.into_iter().map(warning).collect(),
            fix: notes.and_then(|it| it.fix.as_ref()),
            basis: format!("{judged}{ran}{drivers}"),
        }
    }
}

/// Adds the cell's reasons to `reasons`, which numbers them.
fn entry<'a>(cell: &GridCell<'a>, reasons: &mut IndexMap<String, &'a Record>) -> Option<FleetEntry> {
    let records = Some(deciding(&cell.records)).filter(|_| !cell.is_blank())?;
    let found = Fitness::of_all(records.iter().map(|record| &*record.outcome));
    let fitness = if cell.tally.missing > 0 { found.max(Fitness::CannotTell) } else { found };
    let to_blame = Vec::from_iter(
        records.iter().filter(|it| fitness != Fitness::Works && Fitness::of(&it.outcome) == fitness),
    );
    let number = |&&record: &&&'a Record| {
        let message =
            shortened(record.outcome.message.as_deref().unwrap_or_default().trim(), MOST_MESSAGE_CHARS);
        let package = record.package.clone().filter(|label| !message.contains(label));
        let start = [record.outcome.cause().map(|cause| cause.to_string()), package].into_iter().flatten();
        let entry = reasons.entry(start.chain([without_home(&message).into_owned()]).join(": "));
        let number = entry.index() + 1;
        entry.or_insert(record);
        number
    };
    let numbers = to_blame.iter().map(number).sorted().dedup().join(", ");
    let who = |record: &&&'a Record| {
        record.question().1.map(String::from).or(record.outcome.cause().map(|it| it.to_string()))
    };
    let who = listed(to_blame.iter().filter_map(who).unique(), 2);
    let short = if numbers.is_empty() { fitness.to_string() } else { format!("{fitness} [{numbers}]") };
    let text = if who.is_empty() { short.clone() } else { format!("{fitness}: {who} [{numbers}]") };
    Some(FleetEntry { fitness, text, short })
}
