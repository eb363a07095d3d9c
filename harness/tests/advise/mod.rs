//! `cusweep advise`, the snapshot that it answers from, and the docs' tables of that snapshot.

mod answers;
mod docs;
mod evidence;
mod install;
mod snapshot;

use crate::common::{Ended, cusweep};
use serde_json::Value;

/// `args` are parted by spaces, and `_` stands for a space within a GPU's name.
fn advise(args: &str) -> Ended {
    let word = |word: &str| if word.contains(['/', '=']) { word.to_owned() } else { word.replace('_', " ") };
    Ended::of(cusweep().arg("advise").args(args.split_whitespace().map(word)))
}

fn json(args: &str) -> Value {
    serde_json::from_str(&advise(&format!("{args} --json")).exits(0).stdout).unwrap()
}

#[track_caller]
fn holds(args: &str, phrases: &[&str]) {
    crate::common::assert_holds(&advise(args).exits(0).stdout, phrases);
}
