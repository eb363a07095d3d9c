//! What the page's script needs, as JSON.

use std::collections::BTreeMap;

use cusweep_compat::published;
use cusweep_matrix::axis::{Axis, AxisPart};
use cusweep_matrix::{Arch, Case, Component};
use serde::Serialize;

use super::grid::{Face, Grid, numbered};
use super::{Logs, link, records::Records, rerun};
use crate::badge;
use crate::text::{printable, without_home};
use crate::view::{GridCell, Row, Target, View};

#[derive(Serialize)]
struct Data<'a> {
    #[serde(flatten)]
    records: Records<'a>,
    /// The name and the label of each axis of the stacks.
    axes: Vec<[&'static str; 2]>,
    stacks: Vec<StackInfo>,
    targets: Vec<TargetInfo>,
    /// For each cell that is not blank: its number, how many records, how many are missing, the verdict
    /// as a sentence, and the flags that choose the target.
    cells: Vec<usize>,
    /// For each row of the other grids and by column, the numbers of a cell's records.
    pivots: BTreeMap<&'static str, Vec<BTreeMap<usize, &'a [usize]>>>,
    chips: Vec<Chip>,
}

#[derive(Serialize)]
struct StackInfo {
    key: String,
    id: String,
    name: String,
    /// By the axes' names.
    values: BTreeMap<&'static str, String>,
    /// Whether it has every case, so that a command need not name them.
    whole: bool,
    /// Texts.
    flags: usize,
    packages: Vec<usize>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    sources: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct TargetInfo {
    key: String,
    name: String,
    arch: Option<Arch>,
    gpu: bool,
    /// The last four numbers of a blank cell.
    blank: [usize; 4],
}

/// An architecture, with the names by which a reader may ask for it.
#[derive(Serialize)]
struct Chip {
    arch: Arch,
    family: &'static str,
    names: Vec<&'static str>,
    /// The nearest target of the sweep whose machine code runs on it.
    nearest: Option<Arch>,
}

fn stack_info(view: &View, row: &Row, records: &mut Records) -> StackInfo {
    let safe = |text: &str| printable(&without_home(text));
    let packages = view.manifest.packages.get(row.id).into_iter().flatten();
    let value = |axis: &Axis| Some((axis.name, safe(&row.value(axis)?.minor().to_string())));
    StackInfo {
        key: link::key(row.id),
        id: safe(row.id),
        name: safe(&row.name()),
        values: Axis::of_part(AxisPart::Stack).filter_map(value).collect(),
        whole: row.planned.is_some_and(|planned| {
            let is_due = |case: &&Case| {
                (case.needs == Component::Framework) == planned.stack.framework().is_some()
                    && (case.needs == Component::Environment) == planned.stack.env().is_some()
                    && (planned.reason_to_skip(case).is_none())
                    && !case.is_marked(cusweep_matrix::CaseMark::OnRequest)
            };
            Case::all().iter().filter(is_due).all(|case| planned.cases.contains(&case.id))
        }),
        flags: records.texts.add(printable(&rerun::stack_flags(row).unwrap_or_default())),
        sources: rerun::source_flags(row),
        packages: packages.map(|package| records.text(&package.to_string())).collect(),
    }
}

fn chips(view: &View) -> Vec<Chip> {
    let swept = || view.targets.iter().filter_map(Target::arch);
    let chips = cusweep_matrix::architectures().iter().map(|row| Chip {
        arch: row.arch,
        family: &row.family,
        names: published::gpus().iter().filter(|gpu| gpu.arch == row.arch).map(|gpu| &*gpu.name).collect(),
        nearest: swept().filter(|arch| arch.runs_on(row.arch)).max(),
    });
    chips.collect()
}

/// Safe inside a `script` element.
pub(super) fn json<'a>(view: &View, pivots: &'a [Grid], logs: Logs) -> anyhow::Result<String> {
    let mut records = Records::new(numbered(view).map(|(_, record)| record), logs);
    let stacks = view.tried().map(|row| stack_info(view, row, &mut records)).collect();
    let mut numbers = |target: &Target, cell: &GridCell| {
        let [sentence, flags] =
            [badge::sentence(cell), rerun::target_flags(target, cell)].map(|text| records.text(&text));
        [cell.all.len(), cell.tally.missing, sentence, flags]
    };
    let mut cells = Vec::new();
    for (at, row) in view.tried().enumerate() {
        for (column, cell) in row.placed() {
            cells.push(at * view.targets.len() + column);
            cells.extend(numbers(&view.targets[column], cell));
        }
    }
    let targets = view.targets.iter().map(|target| TargetInfo {
        key: link::target_key(target),
        name: printable(&view.cards(target).unwrap_or_else(|| target.name())),
        arch: target.arch(),
        gpu: target.is_gpu(),
        blank: numbers(target, &GridCell::new(Vec::new(), 0)),
    });
    let targets = targets.collect();
    let stretches = |(&column, face): (&usize, &'a Face)| (column, &face.records[..]);
    let rows = |grid: &'a Grid| grid.rows.iter().map(|(_, faces)| faces.iter().map(stretches).collect());
    let pivots = pivots.iter().map(|grid| (grid.id, rows(grid).collect())).collect();
    let axes = Axis::of_part(AxisPart::Stack).map(|axis| [axis.name, axis.label]).collect();
    let data = Data { records, axes, stacks, targets, cells, pivots, chips: chips(view) };
    Ok(serde_json::to_string(&data)?.replace('<', "\\u003c"))
}
