//! The GPU models side by side in one table, and what follows from it.

mod conclusions;
mod measure;
mod sources;
mod stragglers;

use askama::Template;
use cusweep_compat::{Setup, judge, published};
use cusweep_matrix::{Arch, Unit};

use crate::Prices;
use crate::text::{figure, listed, rate, scale, times};
use crate::view::{Timed, View};
pub(crate) use measure::Measure;
pub(crate) use sources::absence;

#[derive(Template)]
#[template(path = "lineup.html", whitespace = "minimize")]
pub(crate) struct Lineup {
    /// Whether the figures are datasheets', since the run timed no GPU.
    pub(crate) is_published: bool,
    pub(crate) models: Vec<Model>,
    /// The model that the ratios are to, until the reader chooses another.
    pub(crate) base: usize,
    pub(crate) lines: Vec<Line>,
    pub(crate) conclusions: Vec<String>,
    /// Cards that are slower than others of their model.
    pub(crate) stragglers: Vec<String>,
    pub(crate) notes: Vec<String>,
}

pub(crate) struct Model {
    pub(crate) name: String,
    /// As the driver has it.
    full_name: String,
    pub(crate) arch: Arch,
    pub(crate) colour: usize,
    memory_gb: Option<f64>,
    /// In the order of [`Measure::ALL`].
    rates: Vec<Entry>,
    /// In the order of [`Measure::METERED`]. A datasheet has none.
    per_joule: Vec<Entry>,
}

pub(crate) struct Line {
    pub(crate) title: String,
    /// Set on the first line of a part of the table.
    pub(crate) part: &'static str,
    pub(crate) entries: Vec<Entry>,
    /// The highest value among them.
    most: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub(crate) text: String,
    /// More is better. Without one, the text says why there is none, or is no figure.
    value: Option<f64>,
    /// The case that gave it.
    source: String,
    is_disturbed: bool,
    /// Whether the hardware is what lacks it, so that no ranking misses the model.
    is_lacking: bool,
}

impl Entry {
    fn words(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn lack(text: String) -> Self {
        Self { is_lacking: true, ..Self::words(text) }
    }

    fn rate(value: f64, unit: Unit) -> Self {
        Self { value: Some(value), ..Self::words(rate(value, unit)) }
    }
}

impl Line {
    fn new(title: impl Into<String>, entries: impl Iterator<Item = Entry>) -> Self {
        let entries = Vec::from_iter(entries);
        let most = entries.iter().filter_map(|entry| entry.value).fold(f64::MIN_POSITIVE, f64::max);
        Self { title: title.into(), part: "", entries, most }
    }

    /// `4.00×`, or nothing.
    pub(crate) fn ratio(&self, column: usize, base: usize) -> String {
        let values = self.entries[column].value.zip(self.entries[base].value);
        let ratio = values.map(|(own, base)| own / base).filter(|ratio| ratio.is_finite() && column != base);
        ratio.map(times).unwrap_or_default()
    }

    /// A bar's length, in per cent of the longest.
    fn share(&self, entry: &Entry) -> u32 {
        (entry.value.unwrap_or(0.0) / self.most * 100.0).ceil() as u32
    }
}

impl Lineup {
    pub(crate) fn new(view: &View, timed: &[Timed]) -> Self {
        let measured = sources::measured(view, timed);
        let is_published = !measured.iter().flat_map(|model| &model.rates).any(|it| it.value.is_some());
        let models = if is_published { sources::published(view) } else { measured };
        let known = Measure::ALL.into_iter().enumerate().filter(|(_, it)| it.cases().next().is_some());
        let of_measure = |(at, measure): (usize, Measure)| {
            (measure, Line::new(measure.name(), models.iter().map(|model| model.rates[at].clone())))
        };
        let rates = Vec::from_iter(known.map(of_measure));
        let priced = view.prices.map(|prices| for_the_money(&rates, &models, prices)).unwrap_or_default();
        let metered =
            Measure::METERED.into_iter().enumerate().filter(|_| !is_published).map(|(at, measure)| {
                let entries = models.iter().map(|model| model.per_joule[at].clone());
                (measure, Line::new(format!("{} per joule", measure.name()), entries))
            });
        let per_joule = Vec::from_iter(metered);
        let conclusions = conclusions::draw(&models, &rates, &priced, &per_joule, is_published);

        let memory = |model: &Model| match model.memory_gb {
            Some(size) => Entry { value: Some(size), ..Entry::words(format!("{size:.0} GB")) },
            None => Entry::words("Not known"),
        };
        let mut speeds = vec![Line::new("memory", models.iter().map(memory))];
        speeds.extend(rates.into_iter().chain(per_joule).map(|(_, line)| line));
        let price = view.prices.map(|prices| price_line(&models, prices));
        let money = price.into_iter().chain(priced.into_iter().map(|(_, line)| line)).collect();
        let parts = [
            (if is_published { "Datasheet peaks §" } else { "Best measured" }, speeds),
            ("For the money", money),
            ("Support §", support(&models)),
        ];
        let lines = parts.into_iter().flat_map(|(part, mut lines): (_, Vec<Line>)| {
            lines.iter_mut().take(1).for_each(|line| line.part = part);
            lines
        });
        let lines = Vec::from_iter(lines);
        let figures = |at: &usize| lines.iter().filter(|line| line.entries[*at].value.is_some()).count();
        Self {
            // The oldest of those that most lines can be set against.
            base: (0..models.len()).max_by_key(figures).unwrap_or(0),
            notes: notes(view, &models, &lines, is_published),
            stragglers: stragglers::find(timed),
            is_published,
            models,
            lines,
            conclusions,
        }
    }

    /// The table for a summary, which has no room for one that compares nothing.
    pub(crate) fn if_telling(view: &View) -> Option<Self> {
        (view.gpus().len() > 1 || view.manifest.is_merged() || view.prices.is_some())
            .then(|| Self::new(view, &view.timed()))
            .filter(|it| {
                view.prices.is_some() || (!it.is_published && it.models.len() + it.stragglers.len() > 1)
            })
    }

    pub(crate) fn title(&self) -> &'static str {
        if self.is_published { "GPU models, as published" } else { "GPU models, as measured" }
    }

    /// For each line, its title and each model's figure with its ratio.
    pub(crate) fn plain_rows(&self) -> impl Iterator<Item = Vec<String>> {
        self.lines.iter().map(|line| {
            let text = |(column, entry): (usize, &Entry)| match line.ratio(column, self.base) {
                ratio if ratio.is_empty() => entry.text.clone(),
                ratio => format!("{} ({ratio})", entry.text),
            };
            [line.title.clone()].into_iter().chain(line.entries.iter().enumerate().map(text)).collect()
        })
    }

    pub(crate) fn ratio_note(&self) -> String {
        self.models.get(self.base).map(|model| format!("Ratios are to {}.", model.name)).unwrap_or_default()
    }
}

fn price_line(models: &[Model], prices: &Prices) -> Line {
    let text = |price: f64| {
        let (digits, currency) =
            (if price < 0.1 { figure(price) } else { format!("{price:.2}") }, &prices.currency);
        if currency.chars().count() > 1 {
            format!("{digits} {currency}")
        } else {
            format!("{currency}{digits}")
        }
    };
    let entry = |model: &Model| Entry::words(prices.hourly(&model.full_name).map_or("No price".into(), text));
    Line::new("price for an hour", models.iter().map(entry))
}

/// Each rate over the hourly price.
fn for_the_money(rates: &[(Measure, Line)], models: &[Model], prices: &Prices) -> Vec<(Measure, Line)> {
    let money = if prices.currency.is_empty() { "unit" } else { &prices.currency };
    let hourly = Vec::from_iter(models.iter().map(|model| prices.hourly(&model.full_name)));
    let line = |(measure, line): &(Measure, Line)| {
        let entry = |(entry, price): (&Entry, &Option<f64>)| match (entry.value, price) {
            (Some(value), Some(price)) => {
                let (divisor, unit) = scale(value / price, measure.unit());
                let mark = if entry.is_disturbed { "~" } else { "" };
                let text = format!("{mark}{} {unit} per {money}/h", figure(value / divisor / price));
                Entry { text, value: Some(value / price), source: String::new(), ..entry.clone() }
            }
            (Some(_), None) => Entry::words("No price"),
            (None, _) => Entry { source: String::new(), ..entry.clone() },
        };
        let title = format!("{} for the money", measure.name());
        (*measure, Line::new(title, line.entries.iter().zip(&hourly).map(entry)))
    };
    rates.iter().map(line).filter(|(_, line)| line.entries.iter().any(|it| it.value.is_some())).collect()
}

fn support(models: &[Model]) -> Vec<Line> {
    let or_unknown = |text: Option<String>| Entry::words(text.unwrap_or_else(|| "Not known".into()));
    let driver = |arch: Arch| {
        let first = arch.facts()?.first_cuda.clone().max(published::toolkits().first()?.cuda.clone());
        judge(&Setup { gpu: Some(arch), cuda: Some(first), ..Setup::default() }).drivers.words()
    };
    vec![
        Line::new(
            "CUDA\u{a0}§",
            models.iter().map(|it| or_unknown(it.arch.facts().map(|row| row.cuda_range()))),
        ),
        Line::new("Linux driver\u{a0}§", models.iter().map(|it| or_unknown(driver(it.arch)))),
    ]
}

fn notes(view: &View, models: &[Model], lines: &[Line], is_published: bool) -> Vec<String> {
    let mut notes = vec![String::from(match is_published {
        true => {
            "§ Published, not measured: the vendor's dense peaks, which real work does not reach. \
                 \"Builds\" is a compiler's word from this run."
        }
        false => {
            "Each rate is the best median of any case and stack. A kernel of one instruction shows a \
                  ceiling that programs seldom reach. § is from the vendor's tables."
        }
    })];
    if lines.iter().flat_map(|line| &line.entries).any(|entry| entry.is_disturbed) {
        notes.push("~ marks a throttled or shared GPU, whose figure may be too low.".into());
    }
    let unused = view.prices.map(|it| it.unused(models.iter().map(|model| model.full_name.as_str())));
    notes.extend(unused.filter(|rows| !rows.is_empty()).map(|rows| {
        format!("These prices fit no model here: {}. Name each model as the table does.", listed(rows, 8))
    }));
    notes
}
