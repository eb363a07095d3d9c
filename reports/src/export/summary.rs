//! The report as Markdown, for a job summary or an issue.

use std::{collections::BTreeSet, iter::once};

use cusweep_matrix::{Manifest, Record};
use itertools::{Itertools, chain};

use crate::badge::{self, Badge, Look};
use crate::charts::models;
use crate::lineup::Lineup;
use crate::markdown::{Markdown, escaped};
use crate::text::shortened;
use crate::view::{FleetAnswer, GridCell, Target, Trouble, View};

pub fn render_markdown(manifest: &Manifest, records: &[Record]) -> String {
    markdown(&View::new(manifest, records))
}

pub(crate) fn markdown(view: &View) -> String {
    let mut page = Markdown::default();
    page.heading(2, &format!("cusweep: {}", view.extent()));
    view.fleet_answers().iter().for_each(|answer| fleet(&mut page, answer));
    if let Some(requirements) = view.requirements() {
        page.heading(3, &requirements);
        page.items(view.unmet().iter().map(|(wanted, reasons)| format!("{wanted}: {}", reasons.join("; "))));
    }
    page.block(&format!("**{}.** {}", view.tally.totals(), escaped(&view.gpu_share())));
    page.paragraph(&format!("{} {}", view.origin(), view.agreement().unwrap_or_default()));
    page.list("Incomplete", view.gaps());
    page.list("Needs attention", view.findings().iter().map(finding));
    page.list("Known defects", view.known_defects());
    page.list("Conflicts", view.disagreements.iter().map(ToString::to_string));
    page.list("Surprises", view.surprises().iter().map(ToString::to_string));
    page.list("What works", view.reach().iter().map(|line| format!("{}: {}", line.who, line.what)));
    matrix(&mut page, view);
    Lineup::if_telling(view).iter().for_each(|it| lineup(&mut page, it));
    throughput(&mut page, view);
    let skipped = view.skip_reasons().into_iter().map(|(_, line)| line);
    let impossible = view.skipped().map(|(stack, reason)| format!("{stack}: {reason}"));
    page.list("Not tested", chain!(view.blind_spot().map(str::to_owned), skipped, impossible));
    page.finish()
}

fn fleet(page: &mut Markdown, answer: &FleetAnswer) {
    page.heading(3, &answer.headline);
    let heading = Vec::from_iter(once("Card").chain(answer.drivers.iter().map(String::as_str)).map(escaped));
    let rows = answer.cards.iter().map(|(name, entries)| {
        let texts = entries.iter().map(|entry| entry.as_ref().map_or("", |it| &it.text));
        once(name.as_str()).chain(texts).map(escaped).collect()
    });
    page.table(&heading, rows, 4);
    page.items(answer.reasons.iter().zip(1..).map(|(reason, number)| format!("[{number}] {}", reason.text)));
    if let Some(fix) = answer.fix {
        let changes = answer.changes().map(|it| format!("The smallest change that was found: {it}. "));
        page.paragraph(&(changes.unwrap_or_default() + &fix.result));
    }
    page.list("Worth knowing", answer.warnings.iter().cloned());
    page.paragraph(&answer.basis);
}

fn lineup(page: &mut Markdown, lineup: &Lineup) {
    page.heading(3, lineup.title());
    page.items(lineup.conclusions.iter().chain(&lineup.stragglers).cloned());
    let heading = once("").chain(lineup.models.iter().map(|model| model.name.as_str())).map(escaped);
    let rows = lineup.plain_rows().map(|row| row.iter().map(|text| escaped(text)).collect());
    page.table(&Vec::from_iter(heading), rows, 4);
    page.paragraph(&format!("{} {}", lineup.ratio_note(), lineup.notes.join(" ")));
}

fn finding(finding: &Trouble) -> String {
    format!("{} in {}. {}", finding.title(), finding.scope(), shortened(finding.message.trim(), 240))
}

/// A larger table would not fit into the megabyte that GitHub shows.
const MOST_CELLS: usize = 20_000;

fn matrix(page: &mut Markdown, view: &View) {
    let cells = || view.tried().flat_map(|row| &row.cells).filter(|cell| !cell.is_blank());
    let legend: BTreeSet<_> = cells().map(Badge::of_cell).collect();
    if legend.is_empty() {
        return;
    }
    if view.tried().count() * view.targets.len() > MOST_CELLS {
        return page.paragraph("The matrix is too large for a summary. The HTML report has it.");
    }
    let title = |target: &Target| match target {
        Target::Arch(arch) => {
            format!("{} {arch}", escaped(&view.cards(target).unwrap_or_else(|| target.name())))
        }
        _ => escaped(&target.to_string()),
    };
    let face = |cell: &GridCell| {
        let lead = format!("{}&nbsp;{}", Badge::of_cell(cell).look().symbol, badge::headline(cell).0);
        let flags = badge::flags(cell).into_iter().map(|(_, flag)| format!("**{flag}**"));
        let mut parts = once(lead).chain(cell.tally.passes()).chain(flags);
        if cell.is_blank() { String::new() } else { parts.join(" ") }
    };
    let rows = view.tried().map(|row| {
        once(escaped(&row.name())).chain((0..view.targets.len()).map(|at| face(row.cell(at)))).collect()
    });
    page.heading(3, "The matrix");
    page.table(&Vec::from_iter(once("Stack".to_owned()).chain(view.targets.iter().map(title))), rows, 1);
    let meaning = |look: Look| format!("{} {}: {}", look.symbol, look.word, look.meaning);
    let meanings = legend.into_iter().map(Badge::look).map(meaning).join(" ");
    page.block(&format!("{meanings} n/m: n of the m cases with a verdict pass."));
}

fn throughput(page: &mut Markdown, view: &View) {
    let timed = view.timed();
    let others = timed.iter().flat_map(|one| one.models.keys().copied()).filter(|one| !one.is_gpu());
    let targets = Vec::from_iter(chain!(models(&timed), others.sorted().dedup()));
    if targets.is_empty() {
        return;
    }
    let names = targets.iter().map(|target| escaped(&target.short_name()));
    let rows = timed.iter().map(|timed| {
        let figures = targets
            .iter()
            .map(|target| timed.best(target).map(|it| it.text(timed.scale().0)).unwrap_or_default());
        [timed.title()].into_iter().chain(figures).map(|text| escaped(&text)).collect()
    });
    page.heading(3, "Throughput");
    page.table(&["Case".to_owned()].into_iter().chain(names).collect::<Vec<_>>(), rows, 1);
    page.paragraph("The median of each model's fastest stack, with the share of the peak. ~ marks a throttled or shared GPU.");
}
