//! Takes host names, user names and GPU serials out of a run, before any page is drawn from it.
//!
//! Each gets a number, so that two hosts or two cards are still told apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use cusweep_matrix::{Manifest, Record};
use itertools::{Itertools, chain};
use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;

use crate::html::rerun::HIDDEN_SERIAL;

/// Accounts that name nobody, and that are words of other paths too.
const STOCK_ACCOUNTS: [&str; 7] = ["root", "nvidia", "cuda", "ubuntu", "user", "admin", "runner"];
const SERIAL: &str = r"\b(?:GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b";
/// The fields of a manifest that are a name, or that may hold one though they are no path.
const NAMING_KEYS: [&str; 5] = ["label", "uuid", "system", "problem", "result"];

struct Names {
    pattern: Regex,
    /// By the name in lower case.
    stand_ins: HashMap<String, String>,
    /// Records repeat their texts.
    seen: HashMap<String, Option<String>>,
}

pub(super) fn hide_names(manifest: &mut Manifest, records: &mut [Record]) -> anyhow::Result<()> {
    let mut stored = serde_json::to_value(&*manifest)?;
    let mut names = Names::of(manifest, &stored, records)?;
    names.hide_in_json(&mut stored, false);
    *manifest = serde_json::from_value(stored)?;
    for record in records {
        texts(record).for_each(|text| names.hide(text));
        names.hide_in_path(&mut record.stack);
    }
    Ok(())
}

/// Every text of a record that can hold a name, but for its stack.
fn texts(record: &mut Record) -> impl Iterator<Item = &mut String> {
    let (origin, outcome) = (Arc::make_mut(&mut record.origin), Arc::make_mut(&mut record.outcome));
    chain!(
        [&mut origin.host],
        origin.gpu.iter_mut().map(|gpu| &mut gpu.uuid),
        origin.driver.iter_mut().map(|driver| &mut driver.path),
        &mut origin.image_id,
        origin.framework.iter_mut().chain(&mut record.package).filter(|it| it.contains('/')),
        &mut outcome.message,
        &mut outcome.warnings,
        outcome.measurement.iter_mut().flat_map(|it| &mut it.peers).map(|peer| &mut peer.uuid),
        outcome.libraries.iter_mut().map(|library| &mut library.path),
        outcome.location.iter_mut().map(|location| &mut location.file),
    )
}

/// The owners of the home folders in `text`.
fn users(text: &str) -> impl Iterator<Item = String> {
    static HOME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[/\\](?:home|Users|users)[/\\]+([\w.@-]*\w)").expect("the pattern is well formed")
    });
    HOME.captures_iter(text).map(|found| found[1].to_owned())
}

impl Names {
    fn of(manifest: &Manifest, stored: &Value, records: &mut [Record]) -> anyhow::Result<Self> {
        let machines = || manifest.runs().iter().map(|run| &run.host);
        let mut hosts = BTreeSet::from_iter(machines().map(|host| host.label.clone()));
        let gpus = machines().flat_map(|host| &host.hardware.gpus);
        let mut serials = BTreeSet::from_iter(gpus.map(|gpu| gpu.uuid.clone()));
        let mut all = BTreeSet::from([stored.to_string()]);
        let note =
            |set: &mut BTreeSet<String>, text: &String| _ = set.contains(text) || set.insert(text.clone());
        for record in records {
            note(&mut hosts, &record.host);
            record.gpu.iter().for_each(|gpu| note(&mut serials, &gpu.uuid));
            texts(record).for_each(|text| note(&mut all, text));
        }
        let own = std::env::home_dir().and_then(|home| Some(home.file_name()?.to_str()?.to_owned()));
        let users = all.iter().flat_map(|text| users(text)).chain(own);
        let users = BTreeSet::from_iter(users.filter(|name| !STOCK_ACCOUNTS.contains(&name.as_str())));

        let mut stand_ins = BTreeMap::new();
        for (user, number) in users.iter().zip(1..) {
            stand_ins.insert(user.to_lowercase(), format!("user-{number}"));
        }
        for (host, number) in hosts.iter().zip(1..) {
            let short = host.split('.').next().filter(|short| short.contains(char::is_alphabetic));
            stand_ins.extend(
                chain!(short, [host.as_str()]).map(|it| (it.to_lowercase(), format!("host-{number}"))),
            );
        }
        for (serial, number) in serials.iter().zip(1..) {
            let kind = if serial.starts_with("MIG-") { "MIG" } else { "GPU" };
            stand_ins.insert(serial.to_lowercase(), format!("{kind}{HIDDEN_SERIAL}{number}"));
        }
        stand_ins.remove("");
        // A host's whole name comes before its first part, and takes its domain with it.
        let words = stand_ins.keys().rev().map(|name| regex::escape(name));
        let words = chain!(words, [SERIAL.to_owned()]).join("|");
        let pattern = format!(r"(?-u:\b{{start-half}})(?:{words})(?-u:\b{{end-half}})");
        let pattern = RegexBuilder::new(&pattern).case_insensitive(true).size_limit(1 << 30).build()?;
        Ok(Self { pattern, stand_ins: stand_ins.into_iter().collect(), seen: HashMap::new() })
    }

    fn hide(&mut self, text: &mut String) {
        if !self.seen.contains_key(text) {
            let stand_in = |found: &Captures| {
                self.stand_ins
                    .get(&found[0].to_lowercase())
                    .cloned()
                    .unwrap_or(format!("GPU{HIDDEN_SERIAL}card"))
            };
            let hidden = self.pattern.replace_all(text, stand_in).into_owned();
            self.seen.insert(text.clone(), Some(hidden).filter(|hidden| hidden != text));
        }
        if let Some(hidden) = &self.seen[text] {
            text.clone_from(hidden);
        }
    }

    /// Other text is made of versions and cusweep's own words, which a host may happen to be named after.
    fn hide_in_path(&mut self, text: &mut String) {
        if text.contains('/') {
            self.hide(text);
        }
    }

    fn hide_in_json(&mut self, value: &mut Value, is_name: bool) {
        match value {
            Value::String(text) if is_name => self.hide(text),
            Value::String(text) => self.hide_in_path(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_json(item, is_name)),
            Value::Object(fields) => {
                for (mut key, mut value) in std::mem::take(fields) {
                    self.hide_in_json(&mut value, NAMING_KEYS.contains(&key.as_str()));
                    self.hide_in_path(&mut key);
                    fields.insert(key, value);
                }
            }
            _ => {}
        }
    }
}
