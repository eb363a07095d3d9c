//! The summary that a sweep prints when it ends.

mod brief;
mod fleet;
mod grid;
mod lineup;
mod notes;
pub(crate) mod screen;
mod throughput;

use cusweep_matrix::{Manifest, Record};

use crate::{lineup::Lineup, view::View};
use screen::Screen;

/// The matrix and what needs saying about it, in about 100 columns. Colour only repeats the words.
pub fn render_terminal(manifest: &Manifest, records: &[Record], colour: bool) -> String {
    summary(&View::new(manifest, records), colour)
}

pub(crate) fn summary(view: &View, colour: bool) -> String {
    let mut screen = Screen::new(colour);
    if brief::is_due(view) {
        brief::draw(&mut screen, view);
        return screen.finish();
    }
    view.fleet_answers().iter().for_each(|answer| fleet::draw(&mut screen, answer));
    // Their answers have said all that the rest would.
    if !view.rows.is_empty() && view.rows.iter().all(|row| row.env().is_some()) {
        view.gaps().iter().for_each(|gap| screen.paragraph("", gap));
        notes::requirements(&mut screen, view);
        return screen.finish();
    }
    grid::draw(&mut screen, view);
    throughput::draw(&mut screen, view);
    Lineup::if_telling(view).iter().for_each(|it| lineup::draw(&mut screen, it));
    // These come last, because the end is what stays in sight.
    notes::untested(&mut screen, view);
    notes::findings(&mut screen, view);
    notes::oddities(&mut screen, view);
    notes::totals(&mut screen, view);
    notes::requirements(&mut screen, view);
    screen.finish()
}
