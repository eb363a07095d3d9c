//! Users' own kernels, checks and requirements, on real stacks.

mod checks;
mod examples;
mod input;
mod kernels;

use std::fs;

use cusweep_matrix::Record;

use crate::common::Sweep;

/// A sweep whose folder holds these files.
fn with_files(files: &[(&str, &str)]) -> Sweep {
    let sweep = Sweep::new();
    for (name, text) in files {
        fs::create_dir_all(sweep.path(name).parent().unwrap()).unwrap();
        fs::write(sweep.path(name), text).unwrap();
    }
    sweep
}

/// The one record of `case` whose stack and target hold each of `words`.
#[track_caller]
fn only(records: &[Record], case: &str, words: &str) -> Record {
    let fits = |record: &&Record| {
        let place =
            format!("{} {}", record.stack, record.arch.map(|arch| arch.to_string()).unwrap_or_default());
        record.case == case && words.split_whitespace().all(|word| place.contains(word))
    };
    let found: Vec<_> = records.iter().filter(fits).collect();
    assert_eq!(found.len(), 1, "{case} {words}: {found:#?}");
    found[0].clone()
}

fn message(record: &Record) -> String {
    record.outcome.message.clone().unwrap_or_default()
}
