//! What the grid cannot say: what was left out, what went wrong, and the totals.

use console::Style;
use cusweep_matrix::Cause;

use super::screen::{Field, Screen};
use crate::text::{counted, shortened};
use crate::view::{Severity, View};

/// Of each severity. The HTML report and the CSV have the rest.
const MOST_FINDINGS: usize = 6;
const MOST_REASONS: usize = 4;
const MOST_MESSAGE_CHARS: usize = 900;

pub(super) fn untested(screen: &mut Screen, view: &View) {
    let reasons = view.skip_reasons();
    if reasons.is_empty() && view.skipped().next().is_none() {
        return;
    }
    screen.heading("Skipped", Style::new());
    for (stack, reason) in view.skipped() {
        screen.paragraph(" - ", &format!("{stack}: {reason}"));
    }
    let (shown, rest) = reasons.split_at(reasons.len().min(MOST_REASONS));
    for (_, line) in shown {
        screen.paragraph(" - ", line);
    }
    if !rest.is_empty() {
        let count: usize = rest.iter().map(|(count, _)| count).sum();
        screen.paragraph(" - ", &format!("{count} more for other reasons"));
    }
}

pub(super) fn findings(screen: &mut Screen, view: &View) {
    for alike in view.findings().chunk_by(|a, b| a.severity == b.severity) {
        let (shown, rest) = alike.split_at(alike.len().min(MOST_FINDINGS));
        for finding in shown {
            let style =
                if finding.severity == Severity::Error { Style::new().magenta() } else { Style::new().red() };
            screen.heading(&finding.title(), style);
            screen.paragraph(" where    ", &finding.scope());
            if !finding.message.trim().is_empty() {
                // That one is cusweep's own sentence, with the stack's names in it.
                let is_output = finding.cause != Cause::StackUnavailable;
                let write = if is_output { Screen::excerpt } else { Screen::paragraph };
                write(screen, " message  ", &shortened(finding.message, MOST_MESSAGE_CHARS));
            }
            screen.paragraph(" remedy   ", finding.cause.remedy());
            if let Some(log) = finding.log() {
                screen.paragraph(" log      ", log);
            }
        }
        if let Some(first) = rest.first() {
            let count = rest.iter().map(|finding| finding.records.len()).sum();
            let more = counted(count, &format!("more {}", first.severity.word()));
            screen.heading(&format!("{more}: see the report"), Style::new());
        }
    }
}

pub(super) fn oddities(screen: &mut Screen, view: &View) {
    list(screen, "Known defects", view.known_defects().into_iter());
    let conflicts = view.disagreements.iter().map(|one| shortened(&one.to_string(), MOST_MESSAGE_CHARS));
    list(screen, &counted(conflicts.len(), "conflict"), conflicts);
    list(screen, "Surprises", view.surprises().iter().map(ToString::to_string));
}

/// A heading and its first lines, if there are any.
fn list(screen: &mut Screen, heading: &str, mut lines: impl ExactSizeIterator<Item = String>) {
    if lines.len() > 0 {
        screen.heading(heading, Style::new().yellow());
    }
    lines.by_ref().take(MOST_FINDINGS).for_each(|line| screen.paragraph(" - ", &line));
    if lines.len() > 0 {
        screen.paragraph(" - ", "and more: see the report");
    }
}

pub(super) fn requirements(screen: &mut Screen, view: &View) {
    let Some(requirements) = view.requirements() else { return };
    screen.heading(&requirements, style_of_requirements(view));
    for (requirement, reasons) in view.unmet() {
        screen.row([Field::new(format!(" {requirement}"), 0)]);
        reasons.iter().for_each(|reason| screen.paragraph("  - ", reason));
    }
}

pub(super) fn style_of_requirements(view: &View) -> Style {
    if view.gate.unmet.is_empty() { Style::new().green() } else { Style::new().red() }
}

pub(super) fn totals(screen: &mut Screen, view: &View) {
    screen.heading(&format!("{}: {}", view.extent(), view.tally.totals()), Style::new());
    screen.paragraph("", &view.gpu_share());
    for sentence in [view.reuse(), view.agreement()].into_iter().flatten().chain(view.gaps()) {
        screen.paragraph("", &sentence);
    }
}
