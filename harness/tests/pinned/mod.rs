//! Each command's whole output, pinned by snapshots. A change of design must leave them as they are.

mod answers;
mod runs;

use std::path::Path;

use crate::common::{Ended, cusweep};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");

/// A command as it is typed in `folder`, with its output and its exit code.
fn transcript(folder: impl AsRef<Path>, line: &str) -> String {
    let mut command = cusweep();
    command.args(shlex::split(line).unwrap()).current_dir(folder);
    if line.contains("--dry-run") {
        // The download depends on what the cache has.
        command.env("CUSWEEP_CACHE", "/nowhere");
    }
    let Ended { code, stdout, stderr } = Ended::of(command.env_remove("COLUMNS").env("NO_COLOR", "1"));
    let notes: String = stderr.lines().map(|line| format!("! {line}\n")).collect();
    format!("$ cusweep {line}\n{notes}{stdout}[exit {}]\n\n", code.unwrap())
}

fn transcripts(folder: impl AsRef<Path>, lines: &[&str]) -> String {
    lines.iter().map(|line| transcript(&folder, line)).collect()
}

#[track_caller]
fn pin(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let text = text.replace(DATA, "DATA");
    settings.bind(|| insta::assert_snapshot!(name, text));
}
