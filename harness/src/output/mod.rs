//! Results go to stdout and notes to stderr. A closed pipe is no failure, and foreign text is
//! never given to the terminal as it is.

pub(crate) mod destination;
mod page;
pub(crate) mod site;

use std::io::{self, ErrorKind, Write};

use std::path::Path;

use anyhow::{Context, Result};
pub(crate) use cusweep_matrix::text::{counted, joined, listed};
use cusweep_matrix::{Manifest, Record};
use cusweep_reports::{inert, one_line, printable_json, render_terminal};
use serde::Serialize;

pub(crate) use self::page::{Page, styled};
use crate::exit::Code;

/// Rises when a field of an answer changes its meaning or goes.
const JSON_VERSION: u32 = 1;

/// Prints text for people, whose foreign parts are already printable.
pub(crate) fn print(text: &str) -> Result<()> {
    print_file(&inert(text))
}

/// Prints a file's contents, which must arrive as they are.
pub(crate) fn print_file(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// How a command that has written a run folder ends: the matrix, and the report's path on the last line.
pub(crate) fn print_summary(manifest: &Manifest, records: &[Record], report: &Path) -> Result<()> {
    let summary = render_terminal(manifest, records, has_colour());
    print(&format!("{}\n\n{}\n", summary.trim_end(), one_line(&report.to_string_lossy())))
}

/// Always one line, whatever the names in it hold.
pub(crate) fn note(line: &str) {
    let _ = io::stderr().write_all(format!("{}\n", inert(&one_line(line))).as_bytes());
}

/// The first few of some like warnings, and how many more there are.
pub(crate) fn warn_of_each(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    const NAMED: usize = 5;
    let mut warnings = warnings.into_iter();
    warnings.by_ref().take(NAMED).for_each(|warning| note(&format!("warning: {warning}")));
    if let more @ 1.. = warnings.count() {
        note(&format!("warning: and {more} more of that kind"));
    }
}

pub(crate) fn has_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && console::colors_enabled()
}

/// Prints help, or clap's complaint, which quotes what was typed.
pub(crate) fn usage(error: &clap::Error) -> Code {
    if error.use_stderr() {
        let typed = std::env::args_os().filter_map(|word| word.into_string().ok());
        let broken = typed.filter(|word| word.trim().contains('\n'));
        broken
            .fold(error.to_string(), |text, word| text.replace(&word, &one_line(&word)))
            .lines()
            .for_each(note);
        return Code::BadInput;
    }
    let _ = error.print();
    Code::Done
}

/// Lines of aligned columns, the first row being the heading.
pub(crate) fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| one_line(&cell)));
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let pad = |(cell, width): (&String, usize)| {
            console::pad_str(cell, width, console::Alignment::Left, None).into_owned()
        };
        format!("{}\n", row.iter().zip(widths).map(pad).collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub(crate) fn print_json(answer: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format_version: u32,
        #[serde(flatten)]
        answer: T,
    }
    let text = serde_json::to_string_pretty(&Versioned { format_version: JSON_VERSION, answer })?;
    print_file(&format!("{}\n", printable_json(&text)))
}
