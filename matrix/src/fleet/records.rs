//! Joining records: one order whatever the order of the runs, and each result once.

use std::{
    cmp::{Ordering, Reverse},
    collections::HashSet,
};

use crate::{Arch, Record, RecordLine, Status, Version};

/// What two records share if they answer the same question: stack, case, target, GPU model and driver.
pub(super) type Key<'a> =
    (&'a str, (&'a str, Option<&'a str>), Option<Arch>, Option<&'a str>, Option<&'a Version>);

pub(super) fn key(record: &Record) -> Key<'_> {
    let model = record.gpu.as_ref().map(|gpu| gpu.name.as_str());
    let driver = record.driver.as_ref().and_then(|driver| driver.version.as_ref());
    (&record.stack, record.question(), record.arch, model, driver)
}

/// Leaves each result once, sorted by stack, case and target, and then with the strongest evidence first.
///
/// Other hosts' and other nights' results all stay. An `error` goes where a later copy of the same
/// run has tried the cell again.
pub fn merge_records(records: &mut Vec<Record>) {
    // Records are large, so their numbers are sorted, and each record moves once.
    let mut order: Vec<_> = (0..records.len()).collect();
    order.sort_by(|&a, &b| {
        let (a, b) = (&records[a], &records[b]);
        let best = |record| (is_error(record), Reverse(&record.time));
        attempt(a).cmp(&attempt(b)).then_with(|| best(a).cmp(&best(b))).then_with(|| by_content(a, b))
    });
    let mut dropped = Vec::new();
    order.dedup_by(|&mut next, &mut kept| {
        let (a, b) = (&records[next], &records[kept]);
        let is_spare = attempt(a) == attempt(b) && (is_error(a) || is_same(a, b));
        dropped.extend(is_spare.then_some(next));
        is_spare
    });
    order.sort_by_key(|&at| {
        let record = &records[at];
        (&record.stack, &record.case, record.arch, Reverse(record.outcome.evidence()))
    });
    let kept = order.len();
    order.extend(dropped);
    rearrange(records, order);
    records.truncate(kept);
}

/// The `error` records whose question no other host or night has answered.
pub fn open_errors(records: &[Record]) -> Vec<&Record> {
    let mut errors: Vec<_> = records.iter().filter(|record| is_error(record)).collect();
    let mut open: HashSet<_> = errors.iter().map(|record| key(record)).collect();
    for record in records.iter().filter(|record| record.has_verdict()) {
        let (stack, case, arch, model, driver) = key(record);
        open.remove(&(stack, case, arch, model, driver));
        // An environment that could not be had never named its packages, nor an unpacked driver its version.
        open.remove(&(stack, (case.0, None), arch, model, driver));
        if model.is_none() {
            open.remove(&(stack, (case.0, None), arch, None, None));
        }
    }
    errors.retain(|record| open.contains(&key(record)));
    errors
}

fn is_error(record: &Record) -> bool {
    record.outcome.status() == Status::Error
}

/// One cell of one sweep.
fn attempt(record: &Record) -> impl Ord {
    let gpu = record.gpu.as_ref().map(|gpu| (&gpu.name, gpu.ordinal));
    (&record.stack, record.question(), record.arch, gpu, &record.host, &record.run)
}

/// A copy that came without its logs still holds the same result.
fn is_same(a: &Record, b: &Record) -> bool {
    a == b || (a.log != b.log && without_log(a) == without_log(b))
}

fn without_log(record: &Record) -> RecordLine {
    RecordLine { log: None, ..record.clone().into() }
}

fn by_content(a: &Record, b: &Record) -> Ordering {
    if a == b {
        return Ordering::Equal;
    }
    let text = |record| serde_json::to_string(&without_log(record)).unwrap_or_default();
    text(a).cmp(&text(b)).then_with(|| b.log.cmp(&a.log))
}

/// Puts `items[order[i]]` at `i`, in place.
fn rearrange<T>(items: &mut [T], mut order: Vec<usize>) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            items.swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}
