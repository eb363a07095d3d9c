//! Charts of what was timed: by GPU model, by version and by date.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use cusweep_matrix::{
    Case,
    compare::{Figure, median},
};
use plotters::style::RGBColor;

use super::bars::{self, Bar};
use super::canvas::{DIM, colour_of};
use super::line::{self, Point};
use super::{Chart, Group, Section};
use crate::lineup::absence;
use crate::text::{day, figure};
use crate::view::{Series, Target, Timed, View, group_of};

/// With more stacks than this, a line takes the place of bars.
const MOST_BARS: usize = 12;
const MOST_WAITS: usize = 10;
const MOST_IN_SIGHT: usize = 3;
/// For each section, so that a page stays small whatever the run.
const MOST_BYTES: usize = 1_000_000;

fn bar(timed: &Timed, label: String, series: &Series, colour: RGBColor) -> Bar {
    Bar {
        whole: series.peak(),
        spread: Some(series.spread()),
        ..Bar::new(label, series.value(), colour, series.text(timed.scale().0))
    }
}

/// A bar for each model's fastest stack, or the reason that it has none.
fn models_chart(view: &View, timed: &Timed, caption: &str) -> anyhow::Result<Option<Chart>> {
    let models = view.models();
    let gpus = models.iter().filter(|_| timed.models.keys().any(Target::is_gpu));
    let bars =
        gpus.chain(timed.models.keys().filter(|it| !it.is_gpu())).map(|model| match timed.best(model) {
            Some(series) => bar(timed, model.short_name(), series, colour_of(&models, model)),
            None => Bar {
                absence: Some(absence(view, timed.case, *model)),
                ..Bar::new(model.short_name(), 0.0, DIM, String::new())
            },
        });
    Chart::of_bars(&timed.title(), caption, bars)
}

fn direction(timed: &Timed) -> &'static str {
    if timed.sample.lower_is_better() { "Lower is better." } else { "" }
}

/// `12.4 + 9.10`: the section says what the versions are of.
fn versions(series: &Series) -> String {
    series.row.name().replacen("CUDA ", "", 1).replacen("cuDNN ", "", 1)
}

pub(super) fn by_model(view: &View, timed: &[Timed]) -> anyhow::Result<Section> {
    let about = "The median of each model's fastest stack. The whisker is the spread of the samples and runs. \
                 The pale track is the peak, and the share of it is in brackets. ~ marks a throttled or shared GPU.";
    let mut section = Section::of("throughput", "Throughput by GPU model", about, Vec::new());
    let mut bytes = 0;
    for timed in timed.iter().filter(|timed| timed.case != "ptx-jit") {
        if bytes > MOST_BYTES {
            section.left_out += 1;
            continue;
        }
        let summary = Case::find(timed.case).map(|case| format!("{}. ", case.summary)).unwrap_or_default();
        let Some(chart) = models_chart(view, timed, &(summary + direction(timed)))? else { continue };
        bytes += chart.svg.len();
        let name = group_of(timed.case);
        match section.groups.iter_mut().find(|group| group.name == name) {
            Some(group) => group.charts.push(chart),
            None => {
                let is_open = section.groups.is_empty() || timed.sample.is_claim();
                section.groups.push(Group { name: name.to_owned(), is_open, charts: vec![chart] });
            }
        }
    }
    Ok(section)
}

/// A chart that may be drawn, and how far apart its figures are.
struct Candidate<'t, 'v, T> {
    model: Target<'v>,
    timed: &'t Timed<'v>,
    ratio: f64,
    what: T,
}

fn ratio(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(0.0, f64::max) / values.fold(f64::MAX, f64::min)
}

/// The charts whose figures differ most, and then a group for each model with all that fit.
fn fill<T>(
    section: &mut Section,
    mut candidates: Vec<Candidate<T>>,
    models: &[Target],
    draw: impl Fn(&Timed, &T, RGBColor) -> anyhow::Result<(String, String)>,
) -> anyhow::Result<()> {
    candidates.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
    let (mut by_model, mut bytes) = (BTreeMap::<_, Vec<_>>::new(), 0);
    let mut largest = Vec::new();
    for Candidate { model, timed, ratio, what } in candidates {
        if bytes > MOST_BYTES {
            section.left_out += 1;
            continue;
        }
        let (caption, svg) = draw(timed, &what, colour_of(models, &model))?;
        bytes += svg.len() + 200;
        let apart =
            if ratio < 100.0 { format!("{:.1}% apart. ", (ratio - 1.0) * 100.0) } else { String::new() };
        let caption = format!("{caption}{apart}{}", direction(timed));
        if largest.len() < MOST_IN_SIGHT {
            let title = format!("{} on {}", timed.title(), model.short_name());
            largest.push(Chart { title, caption: caption.clone(), svg: svg.clone() });
        }
        by_model.entry(model).or_default().push(Chart { title: timed.title(), caption, svg });
    }
    if by_model.values().map(Vec::len).sum::<usize>() > largest.len() {
        let group = |(model, charts): (Target, _)| Group { name: model.short_name(), is_open: false, charts };
        section.groups = by_model.into_iter().map(group).collect();
    }
    if !largest.is_empty() {
        section.groups.insert(0, Group { name: String::new(), is_open: true, charts: largest });
    }
    Ok(())
}

pub(super) fn by_version(models: &[Target], timed: &[Timed]) -> anyhow::Result<Section> {
    let about = "Each GPU model's figures by stack, named by CUDA and then cuDNN. The cases that differ most come first.";
    let mut section = Section::of("versions", "Across CUDA and cuDNN versions", about, Vec::new());
    let all =
        timed.iter().flat_map(|timed| timed.models.iter().map(move |(model, stacks)| (timed, model, stacks)));
    let candidates = all.filter(|(.., stacks)| stacks.len() > 1).map(|(timed, &model, stacks)| Candidate {
        model,
        timed,
        ratio: ratio(stacks.iter().map(Series::value)),
        what: stacks,
    });
    fill(&mut section, candidates.collect(), models, |timed, stacks, colour| {
        if stacks.len() <= MOST_BARS {
            let bars: Vec<_> =
                stacks.iter().map(|series| bar(timed, versions(series), series, colour)).collect();
            return Ok((String::new(), bars::draw(&bars, None)?));
        }
        let point = |(x, series): (usize, &Series)| Point {
            x: x as f64,
            y: series.value(),
            is_disturbed: series.is_disturbed(),
        };
        let points: Vec<_> = stacks.iter().enumerate().map(point).collect();
        let by_speed = |a: &&Series, b: &&Series| timed.speed(a.value()).total_cmp(&timed.speed(b.value()));
        let [best, worst] = [stacks.iter().max_by(by_speed), stacks.iter().min_by(by_speed)]
            .map(|one| one.map(versions).unwrap_or_default());
        let ends = [versions(&stacks[0]), versions(&stacks[stacks.len() - 1])];
        let svg = line::draw(&points, [&ends[0], &ends[1]], colour, timed.scale().0)?;
        Ok((format!("Fastest: {best}. Slowest: {worst}. "), svg))
    })?;
    Ok(section)
}

/// One point for each run, with the day on which it began.
fn nights<'v>(series: &Series<'v>) -> Vec<(&'v str, Point)> {
    let mut by_run = BTreeMap::<_, Vec<Figure>>::new();
    series.figures.iter().for_each(|&found| by_run.entry(&found.record.run).or_default().push(found));
    let points = by_run.into_iter().filter_map(|(run, figures)| {
        let x = humantime::parse_rfc3339_weak(run).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs_f64();
        let y = median(figures.iter().map(|found| found.value()))?;
        Some((day(run), Point { x, y, is_disturbed: figures.iter().any(|found| found.is_disturbed()) }))
    });
    points.collect()
}

pub(super) fn by_date(models: &[Target], timed: &[Timed]) -> anyhow::Result<Section> {
    let about = "Each figure that several runs measured. The ones that moved most come first, and a hollow dot \
                 is a throttled or shared GPU.";
    let mut section = Section::of("trend", "The trend over runs", about, Vec::new());
    let mut candidates = Vec::new();
    for timed in timed {
        for (&model, stacks) in &timed.models {
            let is_repeated =
                |one: &&Series| one.figures.iter().any(|found| found.record.run != one.figures[0].record.run);
            candidates.extend(stacks.iter().filter(is_repeated).map(|series| Candidate {
                model,
                timed,
                ratio: ratio(series.figures.iter().map(|found| found.value())),
                what: series,
            }));
        }
    }
    fill(&mut section, candidates, models, |timed, series, colour| {
        let (days, points): (Vec<_>, Vec<_>) = nights(series).into_iter().unzip();
        let ends = [days.first(), days.last()].map(|day| day.copied().unwrap_or(""));
        Ok((format!("{}. ", series.row.name()), line::draw(&points, ends, colour, timed.scale().0)?))
    })?;
    Ok(section)
}

pub(super) fn jit_waits(view: &View, timed: &[Timed]) -> anyhow::Result<Section> {
    let mut waits = Vec::new();
    for row in view.tried() {
        for (target, cell) in view.cells_of(row) {
            let waited =
                cell.all.iter().filter_map(|record| Some((record.outcome.jit_wait_s?, &record.case)));
            let waited = waited.filter(|(wait, case)| *wait > 0.0 && wait.is_finite() && *case != "ptx-jit");
            waits.extend(
                waited.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(wait, case)| (wait, case, row, target)),
            );
        }
    }
    waits.sort_by(|a, b| b.0.total_cmp(&a.0));
    let bars = waits.iter().take(MOST_WAITS).map(|(wait, case, row, target)| Bar {
        heading: Some(format!("{} on {}", row.name(), target.short_name())),
        ..Bar::new(case.to_string(), *wait, colour_of(&view.models(), target), format!("{} s", figure(*wait)))
    });
    let caption = "The case that waited longest, for each stack and GPU.";
    let mut charts = Vec::from_iter(Chart::of_bars("Longest waits", caption, bars)?);
    for timed in timed.iter().filter(|timed| timed.case == "ptx-jit") {
        charts.extend(models_chart(
            view,
            timed,
            "One small kernel, with an empty JIT cache. Lower is better.",
        )?);
    }
    let about = "How long the driver compiled PTX before the work could start.";
    Ok(Section::of("jit", "JIT waits", about, charts))
}
