//! The columns of the table of models: from what was timed, or else from datasheets and compilers.

use std::{cmp::Reverse, collections::BTreeSet};

use cusweep_compat::published::{Datasheet, datasheets, gpus_named};
use cusweep_matrix::compare::{Figure, median};
use cusweep_matrix::{Arch, Case, Evidence, Record, Route, Verdict};

use super::{Entry, Measure, Model};
use crate::text::{figure, plain_name};
use crate::view::{Series, Target, Timed, View};

const GIB: f64 = (1 << 30) as f64;

/// Why records of one kind of work hold no figure.
fn why_none<'a>(records: impl Iterator<Item = &'a Record>) -> String {
    let verdicts = records.filter_map(|it| Some((it.outcome.cause()?, it.has_verdict())));
    match verdicts.min_by_key(|(cause, has_verdict)| (cause.is_compilers_limit(), !has_verdict)) {
        Some((cause, _)) if cause.is_compilers_limit() => "Unsupported in these stacks".into(),
        Some((cause, true)) => format!("Failed: {cause}"),
        Some((cause, false)) => format!("No verdict: {cause}"),
        None => "Not measured".into(),
    }
}

/// What a chart says in the place of a model's bar.
pub(crate) fn absence(view: &View, case: &str, model: Target) -> String {
    let lack = Case::find(case).zip(model.arch()).and_then(|(case, arch)| {
        let instruction =
            case.lowest.filter(|&lowest| arch < lowest).map(|it| format!("Needs {it} or later"));
        Measure::of(case).and_then(|measure| measure.lack(arch)).or(instruction)
    });
    lack.unwrap_or_else(|| why_none(view.records_on(model).filter(|it| it.case == case)))
}

fn marked(entry: Entry, case: &str, is_disturbed: bool) -> Entry {
    let text = if is_disturbed { format!("~{}", entry.text) } else { entry.text };
    Entry { text, source: case.into(), is_disturbed, ..entry }
}

/// Every model of the run, newest first, whether or not it has a figure.
pub(super) fn measured(view: &View, timed: &[Timed]) -> Vec<Model> {
    let current = timed.iter().filter(|it| !it.is_outdated && !it.sample.is_claim());
    let current = current.filter_map(|it| Some((Measure::of(Case::find(it.case)?)?, it)));
    let current =
        Vec::from_iter(current.filter(|(measure, it)| it.sample.measurement.unit == measure.unit()));
    let model = |(colour, model): (usize, &Target)| {
        let &Target::Gpu { arch, model: full_name, .. } = model else { return None };
        let records = Vec::from_iter(view.records_on(*model));
        let best =
            Vec::from_iter(current.iter().filter_map(|&(of, it)| Some((of, it.case, it.best(model)?))));
        let rate = |measure: Measure| {
            let own = best.iter().filter(|(of, ..)| *of == measure);
            match (own.max_by(|a, b| a.2.value().total_cmp(&b.2.value())), measure.lack(arch)) {
                (Some((_, case, series)), _) => {
                    marked(Entry::rate(series.value(), measure.unit()), case, series.is_disturbed())
                }
                (None, Some(lack)) => Entry::lack(lack),
                (None, None) => {
                    let cases = Vec::from_iter(measure.cases().map(|case| &case.id));
                    Entry::words(why_none(records.iter().copied().filter(|it| cases.contains(&&it.case))))
                }
            }
        };
        Some(Model {
            name: model.short_name(),
            full_name: full_name.into(),
            memory_gb: records.iter().find_map(|it| Some(it.gpu.as_ref()?.memory_bytes as f64 / GIB)),
            rates: Measure::ALL.map(rate).into(),
            per_joule: Measure::METERED.map(|measure| per_joule(&best, measure, arch)).into(),
            arch,
            colour,
        })
    };
    view.models().iter().enumerate().filter_map(model).collect()
}

/// Of one precision, so that one model's fp8 is not set against another's fp16.
fn per_joule(best: &[(Measure, &str, &Series)], measure: Measure, arch: Arch) -> Entry {
    let found = best.iter().filter(|(of, ..)| *of == measure).filter_map(|&(_, case, series)| {
        let energies = Figure::trusted(&series.figures).filter_map(|it| it.measurement.energy.as_ref());
        let figures = energies.map(|it| it.work_per_joule).filter(|it| it.is_normal() && *it > 0.0);
        Some((median(figures)?, case, series))
    });
    let Some((value, case, series)) = found.max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return measure.lack(arch).map_or(Entry::words("Not measured"), Entry::lack);
    };
    let entry = Entry { value: Some(value), ..Entry::words(format!("{} GFLOP/J", figure(value))) };
    marked(entry, case, series.is_disturbed())
}

/// Every model with a datasheet: those that the run has or asks for, and then the newest first.
pub(super) fn published(view: &View) -> Vec<Model> {
    let asked = view.manifest.plan.cards.iter().map(|card| card.arch);
    let asked = BTreeSet::from_iter(asked.chain(view.models().iter().filter_map(Target::arch)));
    let model = |sheet: &Datasheet| {
        let name = plain_name(sheet.name.trim_matches('*')).to_owned();
        let arch = gpus_named(&name).first()?.arch;
        let records = Vec::from_iter(view.records_on(Target::Arch(arch)));
        let rate = |measure: Measure| match (measure.published(sheet), measure.lack(arch)) {
            (_, Some(lack)) => Entry::lack(lack),
            (Some(value), None) => Entry::rate(value, measure.unit()),
            (None, None) => {
                let cases = Vec::from_iter(measure.cases().map(|case| &case.id));
                let built = records.iter().find(|it| {
                    it.outcome.verdict == Verdict::Pass(Evidence::Assembled)
                        && it.outcome.route == Some(Route::Native)
                        && cases.contains(&&it.case)
                });
                built.map_or(Entry::words("No figure"), |it| marked(Entry::words("Builds"), &it.case, false))
            }
        };
        Some(Model {
            full_name: name.clone(),
            memory_gb: sheet.memory_gb,
            rates: Measure::ALL.map(rate).into(),
            per_joule: Vec::new(),
            colour: 0,
            name,
            arch,
        })
    };
    let mut models = Vec::from_iter(datasheets().iter().rev().filter_map(model));
    models.sort_by_key(|model| (!asked.contains(&model.arch), Reverse(model.arch)));
    models.iter_mut().enumerate().for_each(|(at, model)| model.colour = at);
    models
}
