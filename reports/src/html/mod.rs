//! `report.html`: one page that needs no network. Its grids and charts are plain HTML and SVG. A
//! script adds the filters and the cells' details, from data that the page holds.
//!
//! The templates escape all that they are given, and the script only ever makes text of data.
//! plotters escapes the text in the charts.

mod code;
mod data;
mod grid;
pub(crate) mod link;
mod pivots;
mod pool;
mod published;
mod records;
pub(crate) mod rerun;

use askama::{Template, filters::Safe};
use base64::prelude::{BASE64_STANDARD, Engine};
use cusweep_matrix::{Fitness, Manifest, Record};
use sha2::{Digest, Sha256};

use crate::Listings;
use crate::badge::Badge;
use crate::charts::{Generations, SpeedUp};
use crate::text::{counted, grouped, listed, printable, shortened, without_home};
use crate::view::{Target, Trouble, View};
use code::CodeSteps;
use grid::Grid;
use published::Published;

/// With more entries than this, the rest of a list opens on request, so that the grid stays near the top.
const FEW: usize = 4;
/// The summary lists no more of anything. The filters find the rest.
const MANY: usize = 40;

/// Runs first, so that the browser does not lay out the views that the script will hide.
const BOOT: &str = "document.documentElement.className = 'scripted'";
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../../script/elements.js"),
    include_str!("../../script/data.js"),
    include_str!("../../script/gpu-names.js"),
    include_str!("../../script/filters.js"),
    include_str!("../../script/grids.js"),
    include_str!("../../script/panel.js"),
    include_str!("../../script/overview.js"),
    include_str!("../../script/lineup.js"),
    include_str!("../../script/main.js"),
);

/// Whether the page will lie beside the `logs` folder that its records name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Logs {
    Linked,
    Named,
}

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'v> {
    view: &'v View<'v>,
    findings: Vec<Trouble<'v>>,
    grids: &'v [Grid],
    code: CodeSteps,
    published: Published<'v>,
    generations: Generations,
    script_hashes: String,
}

/// The report as one self-contained page, to be saved beside the run's `logs` folder.
pub fn render_html(manifest: &Manifest, records: &[Record]) -> anyhow::Result<String> {
    render_page(manifest, records, Logs::Linked, &|_| None)
}

pub fn render_page(
    manifest: &Manifest,
    records: &[Record],
    logs: Logs,
    listings: Listings<'_>,
) -> anyhow::Result<String> {
    page(&View::new(manifest, records), logs, listings)
}

pub(crate) fn page<'v>(view: &'v View<'v>, logs: Logs, listings: Listings<'_>) -> anyhow::Result<String> {
    let grids: Vec<_> = [Grid::of_stacks(view)].into_iter().chain(pivots::all(view)).collect();
    let page = Page {
        view,
        findings: view.findings(),
        grids: &grids,
        code: CodeSteps::new(view, listings),
        published: Published::new(view),
        generations: Generations::new(view)?,
        script_hashes: [BOOT, SCRIPT].map(allowance).join(" "),
    };
    let mut page = printable(&without_home(&page.render()?));
    let data = data::json(view, &grids[1..], logs)?;
    page.extend(["\n<script type=\"application/json\" id=\"data\">", &data, "</script>\n"]);
    page.extend(["<script>", SCRIPT, "</script>\n</body>\n</html>\n"]);
    Ok(page)
}

/// The page's policy lets only its own scripts run.
pub(crate) fn allowance(script: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(script)))
}

/// `1 defect (crash), 24 failures (ptx-too-new)`.
fn attention(findings: &[Trouble]) -> String {
    let kinds = findings.chunk_by(|a, b| (a.severity, a.cause) == (b.severity, b.cause)).map(|alike| {
        let count =
            counted(alike.iter().map(|finding| finding.records.len()).sum(), alike[0].severity.word());
        format!("{count} ({})", alike[0].cause)
    });
    listed(kinds, FEW)
}

/// The class that colours it.
fn tone(fitness: Fitness) -> &'static str {
    match fitness {
        Fitness::Works => "met",
        Fitness::CannotTell => "caution",
        Fitness::Breaks => "broken",
    }
}

/// Prose in which backticks mark code.
pub(crate) fn prose(text: &str) -> Safe<String> {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    let parts: Vec<_> = if is_paired { text.split('`').collect() } else { vec![text] };
    let html = parts.into_iter().enumerate().map(|(index, part)| {
        let Ok(safe) = askama::filters::escape(part, askama::filters::Html);
        if index % 2 == 1 { format!("<code>{safe}</code>") } else { safe.to_string() }
    });
    Safe(html.collect())
}

/// A diff, with its lost and gained lines marked.
pub(crate) fn diff(text: &str) -> Safe<String> {
    let lines = text.lines().map(|line| {
        let Ok(safe) = askama::filters::escape(line, askama::filters::Html);
        match line.get(..2) {
            Some("- ") => format!("<del>{safe}</del>\n"),
            Some("+ ") => format!("<ins>{safe}</ins>\n"),
            _ => format!("{safe}\n"),
        }
    });
    Safe(lines.collect())
}

/// As much of a raw message as the summary shows.
fn excerpt(message: impl ToString) -> String {
    shortened(&without_home(message.to_string().trim()), 1500)
}
