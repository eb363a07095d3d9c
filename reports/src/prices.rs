//! `--prices`: what an hour of each GPU model costs, from a file as a spreadsheet saves it.

use std::{collections::BTreeSet, sync::LazyLock};

use cusweep_matrix::{InputError, input::quoted};
use encoding_rs::UTF_8;
use itertools::Itertools;
use regex::Regex;

const EXAMPLE: &str = "Give each row a model and its price for an hour, such as `H100 PCIe,2.50`";
const MODEL_HEADINGS: [&str; 4] = ["model", "gpu", "card", "name"];
const PRICE_HEADINGS: [&str; 6] = ["price", "cost", "hour", "usd", "eur", "rate"];
/// Words that make another card of a name, so that `RTX 4070` does not price an `RTX 4070 Ti`.
const VARIANTS: [&str; 7] = ["ti", "super", "laptop", "mobile", "ada", "mig", "d"];

/// The hourly prices of GPU models, in one currency.
#[derive(Debug, Default)]
pub struct Prices {
    rows: Vec<PriceRow>,
    /// Empty where the file names none.
    pub(crate) currency: String,
}

#[derive(Debug)]
struct PriceRow {
    model: String,
    words: BTreeSet<String>,
    hourly: f64,
}

impl Prices {
    pub fn read(bytes: &[u8]) -> Result<Self, InputError> {
        let (text, _, is_malformed) = UTF_8.decode(bytes);
        if is_malformed || text.contains('\0') {
            return Err(InputError("this is not UTF-8 text. Save the sheet as \"CSV UTF-8\"".into()));
        }
        let delimiter = delimiter(&text);
        let mut lines = lines(&text, delimiter)?.into_iter().peekable();
        let heading = lines.next_if(|(_, fields)| is_heading(fields)).map(|(_, fields)| fields);
        let column = |names: &[&str], taken: Option<usize>| {
            let titles = heading.iter().flatten().map(|title| title.to_lowercase()).enumerate();
            let titles = Vec::from_iter(titles.filter(|&(at, _)| Some(at) != taken));
            let hourly = titles.iter().find(|(_, it)| taken.is_none() && it.contains("hour"));
            let named = || names.iter().find_map(|name| titles.iter().find(|(_, it)| it.contains(name)));
            hourly.or_else(named).map(|&(at, _)| at)
        };
        let price_at = column(&PRICE_HEADINGS, None).unwrap_or(1);
        let model_at = column(&MODEL_HEADINGS, Some(price_at)).unwrap_or(usize::from(price_at == 0));
        let width = heading.as_ref().map_or(2, Vec::len);

        let mut prices = Self::default();
        for (line, fields) in lines {
            let [model, price] = [model_at, price_at].map(|at| fields.get(at).map_or("", String::as_str));
            // `T4,0,35` would otherwise cost nothing, and `H100,2,50` too little.
            let is_split = delimiter == b','
                && fields.iter().skip(width).any(|it| it.starts_with(|c: char| c.is_ascii_digit()));
            let added = match is_split {
                true => Err("the row has a column too many. Write a price's decimals after a point".into()),
                false => prices.add(model, price, delimiter),
            };
            added.map_err(|why| InputError(format!("line {line}: {why}")))?;
        }
        if prices.rows.is_empty() {
            return Err(InputError(format!("it holds no price. {EXAMPLE}")));
        }
        Ok(prices)
    }

    fn add(&mut self, model: &str, price: &str, delimiter: u8) -> Result<(), String> {
        let words = words(model);
        if model.is_empty() {
            return Err(format!("the row names no model. {EXAMPLE}"));
        } else if words.is_empty() {
            return Err(format!("{} names no model. {EXAMPLE}", quoted(model)));
        } else if price.is_empty() {
            return Err(format!("{} has no price. {EXAMPLE}", quoted(model)));
        }
        let (hourly, currency) =
            amount(price, delimiter).map_err(|why| format!("{} {why}", quoted(price)))?;
        if self.currency.is_empty() {
            self.currency = currency;
        } else if !currency.is_empty() && currency != self.currency {
            return Err(format!("this price is in {currency}, and others in {}. Use one", self.currency));
        }
        match self.rows.iter().find(|row| row.words == words) {
            Some(row) if row.hourly == hourly => {}
            Some(_) => return Err(format!("{} has another price above. Keep one", quoted(model))),
            None => self.rows.push(PriceRow { model: model.into(), words, hourly }),
        }
        Ok(())
    }

    /// The row that has the most of the model's words, and no other word. Two such rows give none.
    fn row(&self, model: &str) -> Option<&PriceRow> {
        let mut own = words(model);
        // The driver's names for these boards leave out what price lists call them.
        let has = |word: &str| own.contains(word);
        if ["h100", "h200", "b200"].into_iter().any(has) && !["pcie", "nvl"].into_iter().any(has) {
            own.insert("sxm".into());
        }
        let fits = |row: &&PriceRow| {
            row.words.is_subset(&own) && own.difference(&row.words).all(|it| !VARIANTS.contains(&it.as_str()))
        };
        self.rows.iter().filter(fits).max_set_by_key(|row| row.words.len()).into_iter().exactly_one().ok()
    }

    pub(crate) fn hourly(&self, model: &str) -> Option<f64> {
        self.row(model).map(|row| row.hourly)
    }

    /// The rows that price none of `models`.
    pub(crate) fn unused<'a>(&self, models: impl Iterator<Item = &'a str>) -> Vec<&str> {
        let used = BTreeSet::from_iter(models.filter_map(|model| Some(&self.row(model)?.model)));
        self.rows.iter().filter(|row| !used.contains(&row.model)).map(|row| row.model.as_str()).collect()
    }
}

fn is_remark(line: &str) -> bool {
    line.starts_with('#') || line.to_lowercase().starts_with("sep=")
}

/// The first that every row has.
fn delimiter(text: &str) -> u8 {
    let rows = || text.split(['\r', '\n']).map(str::trim).filter(|it| !it.is_empty() && !is_remark(it));
    let is_used =
        |mark: &u8| rows().filter(|row| row.contains(char::from(*mark))).count() * 2 > rows().count();
    [b'\t', b';', b'|'].into_iter().find(is_used).unwrap_or(b',')
}

/// The rows that hold anything, each with its number.
fn lines(text: &str, delimiter: u8) -> Result<Vec<(u64, Vec<String>)>, InputError> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let mut lines = Vec::new();
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| InputError(format!("{error}. Save the sheet as CSV again")))?;
        let fields = Vec::from_iter(record.iter().map(|it| it.trim().trim_matches('"').trim().to_owned()));
        if fields.iter().any(|field| !field.is_empty()) && !is_remark(&fields[0]) {
            lines.push((record.position().map_or(0, csv::Position::line), fields));
        }
    }
    // A sheet's title stands alone above its heading.
    let is_alone = |fields: &[String]| fields.iter().filter(|field| !field.is_empty()).count() == 1;
    if matches!(&lines[..], [(_, first), (_, second), ..] if is_alone(first) && is_heading(second)) {
        lines.remove(0);
    }
    Ok(lines)
}

fn is_heading(fields: &[String]) -> bool {
    let titles = fields.join(" ").to_lowercase();
    MODEL_HEADINGS.iter().chain(&PRICE_HEADINGS).any(|word| titles.contains(word))
        && !fields.iter().any(|field| field.contains(|c: char| c.is_ascii_digit()))
}

/// Reads `2.50`, `$2.50/h` and `2,50 €`, with the currency.
fn amount(typed: &str, delimiter: u8) -> Result<(f64, String), String> {
    static PRICE: LazyLock<Regex> = LazyLock::new(|| {
        let currency = r"(\p{Sc}|[A-Z]{3})?";
        Regex::new(&format!(r"^{currency}([0-9.,]+(?:E[+-]?[0-9]+)?){currency}(?:(?:/|PER)(?:H|HR|HOUR))?$"))
            .expect("the pattern is well formed")
    });
    let typed = typed.replace(char::is_whitespace, "").to_uppercase();
    let refusal = || format!("is not a price above zero. {EXAMPLE}");
    let found = PRICE.captures(&typed).ok_or_else(refusal)?;
    let digits = &found[2];
    let digits = match digits.rsplit_once(',') {
        Some((_, rest)) if rest.contains('.') => digits.replace(',', ""),
        // A sheet that parts its columns with semicolons has a decimal comma.
        Some((whole, rest))
            if rest.len() == 3 && whole != "0" && !whole.contains('.') && delimiter != b';' =>
        {
            return Err(format!("may be {whole}{rest} or {whole}.{rest}. Write one of those"));
        }
        Some(_) => digits.replace('.', "").replace(',', "."),
        None => digits.to_owned(),
    };
    let price = digits.parse().ok().filter(|price| (1e-9..1e12).contains(price)).ok_or_else(refusal)?;
    Ok((price, found.get(1).or(found.get(3)).map_or("", |it| it.as_str()).into()))
}

/// `NVIDIA A100-SXM4-80GB` and `a100 sxm 80 GB` have the same.
fn words(name: &str) -> BTreeSet<String> {
    let lower = name.to_lowercase().split_whitespace().join(" ");
    let lower = lower.replace(" gb", "gb").replace("rtx", " rtx ").replace("gtx", " gtx ");
    let words = lower.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !["", "nvidia", "tesla", "geforce"].contains(word));
    words.map(|word| if word.starts_with("sxm") { "sxm" } else { word }.to_owned()).collect()
}
