//! The matrix, three lines to a stack, and its legend.

use std::collections::BTreeSet;

use console::Style;
use cusweep_matrix::{Evidence, Verdict};

use super::screen::{Field, Screen, WIDTH, width_of};
use crate::badge::headline;
use crate::text::shortened;
use crate::view::{GridCell, Row, Target, View};

const CAPTIONS: [&str; 3] = [" works", " evidence", " passes"];
const CAPTION_WIDTH: usize = 10;
/// The heading is repeated after this many stacks, so that one is always in sight.
const STACKS_PER_HEADING: usize = 10;

const LEGEND: &[(&str, &str)] = &[
    ("native", "by machine code for this target"),
    ("compat", "by machine code of a lower minor version"),
    ("jit", "by PTX, which the driver compiles"),
    ("yes", "it works, and no route applies"),
    ("partly", "some of its cases pass, and some fail"),
    ("no", "the work cannot be done there"),
    ("error", "no verdict: cusweep could not try"),
    ("-", "not tried"),
    ("ran", "ran on a GPU, and the output was checked"),
    ("asm", "judged by the compiler, not run"),
    ("ptx", "only PTX was built: not assembled, not run"),
    ("loaded", "the library was loaded, no work was run"),
    ("cmd", "your own command ran in the stack"),
    ("read", "read from the binary"),
    ("table", "a vendor's claim, not measured"),
    ("!", "holds a defect"),
    ("?", "holds an error"),
    ("*", "holds a failure that is listed below"),
    ("#", "hosts or nights disagree"),
    ("+", "planned cases have no result yet"),
];

struct Column {
    index: usize,
    name: String,
    label: String,
    width: usize,
}

pub(super) fn draw(screen: &mut Screen, view: &View) {
    let rows: Vec<_> = view.tried().collect();
    if rows.is_empty() || view.targets.is_empty() {
        return;
    }
    for block in blocks(view, &rows) {
        for rows in rows.chunks(STACKS_PER_HEADING) {
            heading(screen, &block);
            rows.iter().for_each(|row| stack(screen, row, &block));
        }
    }
    legend(screen, &rows, view.targets.len());
    if let Some(note) = view.driver_note() {
        screen.paragraph(" ", note);
    }
}

/// The columns, in as many tables as it takes to fit the screen.
fn blocks(view: &View, rows: &[&Row]) -> Vec<Vec<Column>> {
    let mut columns: Vec<_> =
        view.targets.iter().enumerate().map(|(i, t)| column(i, t, view.cards(t), rows)).collect();
    for family in columns.chunk_by_mut(|a, b| a.name == b.name) {
        let span: usize = family.iter().map(|column| column.width).sum();
        family[0].width += (width_of(&family[0].name) + 1).saturating_sub(span);
    }
    let used = |block: &[Column]| CAPTION_WIDTH + block.iter().map(|column| column.width).sum::<usize>();
    // Where one table is too wide, the architectures stay together and the GPUs stand apart.
    let apart = (used(&columns) > WIDTH).then(|| view.gpus().len());
    let mut blocks: Vec<Vec<Column>> = Vec::new();
    for column in columns {
        match blocks.last_mut() {
            Some(block) if used(block) + column.width <= WIDTH && Some(column.index) != apart => {
                block.push(column)
            }
            _ => blocks.push(vec![column]),
        }
    }
    blocks
}

fn column(index: usize, target: &Target, cards: Option<String>, rows: &[&Row]) -> Column {
    let (name, label) = match target.arch() {
        None => (String::new(), "libs".to_owned()),
        Some(arch) if target.is_gpu() => (shortened(&target.name(), 40), format!("GPU, {arch}")),
        Some(arch) => (shortened(&cards.unwrap_or_else(|| target.name()), 40), arch.to_string()),
    };
    let widest = rows.iter().flat_map(|row| words(row.cell(index))).map(|word| word.len()).max();
    Column { index, width: widest.unwrap_or(0).max(label.len()).max(6) + 1, name, label }
}

fn heading(screen: &mut Screen, block: &[Column]) {
    let names = block
        .chunk_by(|a, b| a.name == b.name)
        .map(|family| Field::new(&family[0].name, family.iter().map(|column| column.width).sum()));
    let labels =
        block.iter().map(|column| Field::new(&column.label, column.width).styled(Style::new().bold()));
    screen.gap();
    screen.row([Field::new("", CAPTION_WIDTH)].into_iter().chain(names));
    screen.row([Field::new("", CAPTION_WIDTH)].into_iter().chain(labels));
}

fn stack(screen: &mut Screen, row: &Row, block: &[Column]) {
    let versions = row.found_versions().map(|versions| format!(" ({versions})")).unwrap_or_default();
    // The id would hold the driver's whole path.
    let name = if row.driver().is_some() { row.name() } else { row.id.to_owned() };
    screen.row([Field::new(name, 0).styled(Style::new().bold()), Field::new(versions, 0)]);
    for (line, caption) in CAPTIONS.into_iter().enumerate() {
        let cells = block.iter().map(|column| {
            let cell = row.cell(column.index);
            Field::new(&words(cell)[line], column.width).styled(style(cell))
        });
        screen.row([Field::new(caption, CAPTION_WIDTH).styled(Style::new().dim())].into_iter().chain(cells));
    }
}

/// What a cell says on each of its lines.
fn words(cell: &GridCell) -> [String; 3] {
    let evidence = cell.verdict.evidence().map_or("", |evidence| match evidence {
        Evidence::Ran => "ran",
        Evidence::Command => "cmd",
        Evidence::Assembled => "asm",
        Evidence::Ptx => "ptx",
        Evidence::Loaded => "loaded",
        Evidence::Inspected => "read",
        Evidence::Published => "table",
    });
    let count = cell.tally.passes().unwrap_or_default();
    [headline(cell).1.to_owned(), evidence.to_owned(), count + &marks(cell).collect::<String>()]
}

fn marks(cell: &GridCell) -> impl Iterator<Item = &'static str> {
    let tally = cell.tally;
    // A cell with no verdict says so in its first line.
    let beside_verdicts = |count| if tally.verdicts() > 0 { count } else { 0 };
    let counts = [
        ("!", tally.defects),
        ("?", beside_verdicts(tally.error)),
        ("*", tally.broken),
        ("#", tally.disputed),
        ("+", beside_verdicts(tally.missing)),
    ];
    counts.into_iter().filter(|&(_, count)| count > 0).map(|(mark, _)| mark)
}

fn style(cell: &GridCell) -> Style {
    match cell.verdict {
        _ if cell.tally.defects > 0 => Style::new().red().bold(),
        _ if cell.tally.error > 0 => Style::new().magenta(),
        Verdict::Pass(Evidence::Ran) => Style::new().green().bold(),
        Verdict::Pass(Evidence::Assembled | Evidence::Loaded) => Style::new().cyan(),
        Verdict::Pass(_) => Style::new().yellow(),
        Verdict::Fail(..) => Style::new().red(),
        Verdict::Error(_) | Verdict::Skipped => Style::new().dim(),
    }
}

/// Explains the words that the grid uses, and no others.
fn legend(screen: &mut Screen, rows: &[&Row], columns: usize) {
    let cells = rows.iter().flat_map(|row| (0..columns).map(|at| row.cell(at)));
    let used: BTreeSet<_> =
        cells.flat_map(|cell| words(cell).into_iter().chain(marks(cell).map(str::to_owned))).collect();
    let entries: Vec<_> = LEGEND
        .iter()
        .copied()
        .filter(|&(word, _)| used.contains(word))
        .chain([("n/m", "n pass, of the m cases with a verdict")])
        .collect();
    let (left, right) = entries.split_at(entries.len().div_ceil(2));
    screen.gap();
    for (line, entry) in left.iter().enumerate() {
        screen.row([entry].into_iter().chain(right.get(line)).flat_map(|&(word, meaning)| {
            [Field::new(format!(" {word}"), 8), Field::new(meaning, 44).styled(Style::new().dim())]
        }));
    }
}
