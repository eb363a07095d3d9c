//! One screen, for a run whose tables would fill many.

use console::Style;

use super::notes;
use super::screen::{Screen, WIDTH};
use crate::lineup::Lineup;
use crate::text::{counted, shortened};
use crate::view::View;

const MOST_STACKS: usize = 60;
const MOST_GPUS: usize = 16;
/// Of each list.
const MOST_LINES: usize = 4;

pub(super) fn is_due(view: &View) -> bool {
    view.tried().count() > MOST_STACKS || view.gpus().len() > MOST_GPUS
}

pub(super) fn draw(screen: &mut Screen, view: &View) {
    list(screen, "Environments", view.fleet_answers().into_iter().map(|answer| answer.headline));
    list(screen, "What works", view.reach().into_iter().map(|it| format!("{}: {}", it.who, it.what)));
    if let Some(lineup) = Lineup::if_telling(view) {
        list(screen, lineup.title(), lineup.conclusions.into_iter().chain(lineup.stragglers));
    }
    list(
        screen,
        "What went wrong",
        view.findings().into_iter().map(|it| format!("{} in {}", it.title(), it.scope())),
    );
    let others = [
        (view.known_defects().len(), "known defect"),
        (view.disagreements.len(), "conflict"),
        (view.surprises().len(), "surprise"),
        (view.skipped().count(), "skipped stack"),
    ];
    let others = others.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun));
    list(screen, "Also in the report", others);
    notes::totals(screen, view);
    screen.paragraph("", "This run is too large for a terminal. The report has its matrix and its timings.");
    if let Some(requirements) = view.requirements() {
        screen.heading(&requirements, notes::style_of_requirements(view));
        lines(screen, view.gate.unmet.iter().map(|it| format!("{}: {}", it.requirement, it.reasons[0])));
    }
}

fn list(screen: &mut Screen, heading: &str, all: impl Iterator<Item = String>) {
    let mut all = all.peekable();
    if all.peek().is_some() {
        screen.heading(heading, Style::new());
        lines(screen, all);
    }
}

fn lines(screen: &mut Screen, mut all: impl Iterator<Item = String>) {
    all.by_ref().take(MOST_LINES).for_each(|line| screen.paragraph(" - ", &shortened(&line, WIDTH - 6)));
    if let more @ 1.. = all.count() {
        screen.paragraph(" - ", &format!("and {more} more"));
    }
}
