//! For each GPU, a table of cases against stacks.

use std::collections::BTreeMap;

use console::Style;
use cusweep_matrix::{Case, compare::Figure};

use super::screen::{Field, Screen, WIDTH, width_of};
use crate::text::{figure, scale, shortened};
use crate::view::{Row, View};

const UNIT_WIDTH: usize = 9;
const STACK_WIDTH: usize = 16;

pub(super) fn draw(screen: &mut Screen, view: &View) {
    let figures = || view.records().filter_map(Figure::of);
    let Some(case_width) = figures().map(|found| width_of(&found.record.case) + 2).max() else { return };
    let unit_width = figures().map(|found| width_of(&found.unit()) + 2).fold(UNIT_WIDTH, usize::max);
    let stacks_per_table = (WIDTH.saturating_sub(case_width + unit_width) / STACK_WIDTH).max(1);
    for (column, target) in view.targets.iter().enumerate() {
        let timed = |row: &&Row| row.cell(column).records.iter().any(|record| Figure::of(record).is_some());
        let rows: Vec<_> = view.rows.iter().filter(timed).collect();
        for rows in rows.chunks(stacks_per_table) {
            let on = if target.is_gpu() { format!(" on {target}") } else { String::new() };
            screen.heading(&format!("Throughput{on}"), Style::new());
            heading(screen, rows, case_width + unit_width);
            let mut lines = BTreeMap::new();
            for (index, row) in rows.iter().enumerate() {
                for found in row.cell(column).records.iter().filter_map(|record| Figure::of(record)) {
                    let line = lines.entry((Case::rank(&found.record.case), found.unit()));
                    line.or_insert_with(|| vec![None; rows.len()])[index] = Some(found);
                }
            }
            for (((_, case), _), found) in lines {
                let highest = found.iter().flatten().max_by(|a, b| a.value().total_cmp(&b.value()));
                let Some((divisor, unit)) = highest.map(|it| scale(it.value(), it.measurement.unit)) else {
                    continue;
                };
                let lead = [Field::new(format!(" {case}"), case_width), Field::new(unit, unit_width)];
                screen.row(
                    lead.into_iter()
                        .chain(found.into_iter().map(|one| Field::new(value(one, divisor), STACK_WIDTH))),
                );
            }
        }
    }
    let mut note = "Medians, with the share of the peak. In ms and us, lower is better.".to_owned();
    note.extend(figures().any(Figure::is_disturbed).then_some(" ~ marks a throttled or shared GPU."));
    note.extend(figures().any(Figure::is_claim).then_some(" A claim is a command's own figure."));
    screen.gap();
    screen.paragraph(" ", &note);
}

/// Each stack's name, on two lines where it has a cuDNN or is long.
fn heading(screen: &mut Screen, rows: &[&Row], indent: usize) {
    let most = STACK_WIDTH - 1;
    let names: Vec<[String; 2]> = rows
        .iter()
        .map(|row| match row.name().split_once(" + ") {
            Some((cuda, cudnn)) => [shortened(cuda, most), shortened(cudnn, most)],
            None => {
                let name = shortened(&row.name(), 2 * most);
                [name.chars().take(most).collect(), name.chars().skip(most).collect()]
            }
        })
        .collect();
    for line in (0..2).filter(|&line| names.iter().any(|name| !name[line].is_empty())) {
        let fields = names.iter().map(|name| Field::new(&name[line], STACK_WIDTH));
        screen.row([Field::new("", indent)].into_iter().chain(fields));
    }
}

fn value(found: Option<Figure>, divisor: f64) -> String {
    let Some(found) = found else { return format!("{:>7}", "-") };
    let mark = if found.is_disturbed() { '~' } else { ' ' };
    let share = found.share_of_peak().map(|share| format!("{:>3.0}%", share * 100.0));
    let share = share.or_else(|| found.is_claim().then(|| "claim".into())).unwrap_or_default();
    format!("{:>7}{mark}{share}", figure(found.value() / divisor))
}
