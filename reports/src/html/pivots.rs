//! The other pairs of axes: cuDNN, host compilers, drivers and frameworks against CUDA, and features against generations.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use cusweep_compat::published::never_built;
use cusweep_matrix::axis::{Axis, CUDA, CUDNN, DRIVER, FRAMEWORK, HOST_COMPILER};
use cusweep_matrix::{Arch, Case, Cause, Component, DriverKind, Record, Status, Version};

use super::grid::{Face, Grid, Heading, numbered};
use crate::badge::Badge;
use crate::text::counted;
use crate::view::{GridCell, Severity, Target, View, spans};

type Members<'a> = Vec<(usize, &'a Record)>;

struct Pivot<'a, R, C>(BTreeMap<R, BTreeMap<C, Members<'a>>>);

impl<'a, R: Ord, C: Ord + Copy> Pivot<'a, R, C> {
    fn of(view: &View<'a>, place: impl Fn(&'a Record) -> Option<(R, C)>) -> Self {
        let mut rows = BTreeMap::<R, BTreeMap<C, Members>>::new();
        for (number, record) in numbered(view) {
            if let Some((row, column)) = place(record) {
                rows.entry(row).or_default().entry(column).or_default().push((number, record));
            }
        }
        Self(rows)
    }

    fn grid(
        self,
        [id, tab, title, corner, about]: [&'static str; 5],
        row: impl Fn(&R) -> Heading,
        column: impl Fn(&C) -> Heading,
        line: fn(&[&Record]) -> String,
    ) -> Option<Grid> {
        let columns = Vec::from_iter(BTreeSet::from_iter(self.0.values().flat_map(BTreeMap::keys).copied()));
        let faces = |cells: &BTreeMap<C, Members>| {
            cells
                .iter()
                .map(|(column, members)| (columns.partition_point(|it| it < column), face(members, line)))
                .collect()
        };
        (!columns.is_empty()).then(|| Grid {
            id,
            tab,
            title,
            about: about.to_owned(),
            corner,
            columns: columns.iter().map(column).collect(),
            rows: self.0.iter().map(|(key, cells)| (row(key), faces(cells))).collect(),
        })
    }
}

pub(super) fn all(view: &View) -> Vec<Grid> {
    let by_cuda = [cudnn(view), compilers(view), drivers(view), frameworks(view)].into_iter().flatten();
    // A narrow screen shows the newest toolkits.
    let turned = by_cuda.map(|mut grid| {
        grid.columns.reverse();
        let last = grid.columns.len() - 1;
        for (_, faces) in &mut grid.rows {
            *faces = std::mem::take(faces).into_iter().map(|(column, face)| (last - column, face)).collect();
        }
        grid
    });
    turned.chain(features(view)).collect()
}

fn versioned(axis: &Axis, version: &Version) -> Heading {
    Heading::named(&version.to_string(), format!("{} {version}", axis.label))
}

fn cudnn(view: &View) -> Option<Grid> {
    let pivot = Pivot::of(view, |record| {
        Case::find(&record.case).filter(|case| case.needs == Component::Cudnn)?;
        Some((record.cudnn.as_ref()?.truncated(2), record.cuda.as_ref()?))
    });
    let cudnns: Vec<_> = pivot.0.keys().cloned().collect();
    let cudas: BTreeSet<_> = pivot.0.values().flat_map(BTreeMap::keys).copied().collect();
    let about =
        "Whether the pair loads, and the targets on which its cuDNN cases pass. A blank was not tried.";
    let words = [CUDNN.name, CUDNN.label, "CUDA against cuDNN", CUDNN.label, about];
    let mut grid =
        pivot.grid(words, |cudnn| versioned(&CUDNN, cudnn), |cuda| versioned(&CUDA, cuda), targets_line)?;
    for ((_, faces), cudnn) in grid.rows.iter_mut().zip(cudnns) {
        for (column, _) in cudas.iter().enumerate().filter(|(_, cuda)| never_built(cuda, &cudnn).is_some()) {
            faces.entry(column).or_insert_with(|| Face {
                badge: Badge::RuledOut,
                is_jit: false,
                headline: "No",
                line: "never built".into(),
                flags: Vec::new(),
                records: Vec::new(),
            });
        }
    }
    Some(grid)
}

fn compilers(view: &View) -> Option<Grid> {
    let pivot = Pivot::of(view, |record| Some((record.host_compiler.as_ref()?, record.cuda.as_ref()?)));
    let about = "Whether nvcc builds your sources with the host compiler, and for which targets. A blank was not tried.";
    pivot.grid(
        ["compilers", "Compilers", "Toolkits against host compilers", HOST_COMPILER.label, about],
        |compiler| Heading::named(&compiler.to_string(), compiler.to_string()),
        |cuda| versioned(&CUDA, cuda),
        targets_line,
    )
}

fn drivers(view: &View) -> Option<Grid> {
    let pivot = Pivot::of(view, |record| {
        let driver = record.driver.as_ref()?;
        Some(((driver.version.as_ref()?, driver.kind), record.cuda.as_ref()?))
    });
    let row = |&(version, kind): &(&Version, DriverKind)| {
        let (suffix, small) = match kind {
            DriverKind::Unpacked => ("-unpacked", "unpacked: versions only"),
            DriverKind::Compat => ("-compat", "compatibility library"),
            DriverKind::Published => ("-published", "from the tables"),
            DriverKind::Host => ("", "installed"),
        };
        let plain = versioned(&DRIVER, version);
        Heading { small: small.into(), key: plain.key + suffix, ..plain }
    };
    let about = "An installed driver is judged by running. An unpacked one only says whether it accepts the \
                 runtime, and for which targets it compiles the toolkit's PTX.";
    let words = ["drivers", "Drivers", "CUDA against driver", DRIVER.label, about];
    pivot.grid(words, row, |cuda| versioned(&CUDA, cuda), targets_line)
}

fn frameworks(view: &View) -> Option<Grid> {
    let pivot = Pivot::of(view, |record| {
        let framework = record.framework.as_deref()?;
        let (name, version) = framework.split_once("==").unwrap_or((framework, ""));
        let numbers: Vec<u32> = version.split(['.', '+']).map_while(|part| part.parse().ok()).collect();
        Some(((name, numbers, framework), record.cuda.as_ref()))
    });
    let about = "Whether the framework loads with every library that it needs, and the targets on which its \
                 cases pass. A blank was not tried.";
    pivot.grid(
        ["frameworks", "Frameworks", "Frameworks against CUDA", FRAMEWORK.label, about],
        |(.., framework)| Heading::named(framework, framework.replacen("==", " ", 1)),
        |cuda| cuda.map_or_else(|| Heading::named("none", "No CUDA".into()), |cuda| versioned(&CUDA, cuda)),
        targets_line,
    )
}

fn features(view: &View) -> Option<Grid> {
    // Of a model's cards, the first gives it its place.
    let places = BTreeMap::from_iter(view.targets.iter().enumerate().rev().map(|(at, it)| (it.model(), at)));
    let pivot = Pivot::of(view, |record| {
        Case::find(&record.case).filter(|case| case.shows_a_feature())?;
        let target = Target::of(record).model();
        Some((Case::rank(&record.case), (places.get(&target).copied(), target)))
    });
    let row = |&(_, case): &(usize, &str)| Heading {
        small: Case::find(case).map(|case| case.summary.clone()).unwrap_or_default(),
        ..Heading::named(case, case.to_owned())
    };
    let about = "Whether any of these stacks can use the feature on the target, and with which CUDA \
                 versions. One that assembles may still be emulated.";
    let words = ["features", "Features", "Features against GPU generations", "Feature", about];
    pivot.grid(words, row, |(_, target)| Heading::of_target(view, target), cuda_line)
}

fn with<'a>(records: &[&'a Record], status: Status) -> impl Iterator<Item = &'a Record> {
    records.iter().copied().filter(move |record| record.outcome.status() == status)
}

/// A library that does not load is worse than any target's failure.
fn worst_failure<'a>(records: &[&'a Record]) -> Option<&'a Record> {
    with(records, Status::Fail).max_by_key(|&record| (record.arch.is_none(), Badge::of_record(record)))
}

/// The passes that have the strongest evidence, those on a target before those that only load.
fn best_passes<'a>(records: &[&'a Record]) -> Vec<&'a Record> {
    let strength = |record: &Record| (record.arch.is_some(), record.outcome.evidence());
    let passes = || with(records, Status::Pass);
    let best = passes().map(strength).max();
    passes().filter(|record| Some(strength(record)) == best).collect()
}

/// Whether a record shows more than that one instruction or one route is missing.
fn is_obstacle(record: &Record) -> bool {
    record.outcome.status() == Status::Fail && !record.outcome.cause().is_some_and(Cause::is_compilers_limit)
}

/// The best passes, of those that no obstacle on their stack and target takes back.
fn whole_passes<'a>(records: &[&'a Record]) -> Vec<&'a Record> {
    let obstacles = records.iter().filter(|record| is_obstacle(record));
    let blocked: BTreeSet<_> = obstacles.map(|record| (&record.stack, Target::of(record))).collect();
    let mut passes = best_passes(records);
    passes.retain(|record| {
        [Target::of(record), Target::Libraries].iter().all(|&on| !blocked.contains(&(&record.stack, on)))
    });
    passes
}

fn face(members: &Members, line: fn(&[&Record]) -> String) -> Face {
    let same = |a: &&Record, b: &&Record| {
        a.question() == b.question() && a.stack == b.stack && Target::of(a) == Target::of(b)
    };
    let all: Vec<_> = members.iter().map(|&(_, record)| record).collect();
    let records: Vec<_> = all.chunk_by(same).map(|alike| alike[0]).collect();
    let (badge, headline) = match (best_passes(&records).first(), worst_failure(&records)) {
        (Some(pass), Some(_)) if pass.arch.is_none() || whole_passes(&records).is_empty() => {
            (Badge::of_record(pass), "Partly")
        }
        (Some(pass), _) => (Badge::of_record(pass), "Yes"),
        (None, Some(failure)) => (Badge::of_record(failure), "No"),
        _ if with(&records, Status::Error).next().is_some() => (Badge::Error, "No verdict"),
        _ => (Badge::NotTried, "Unknown"),
    };
    let defects = records.iter().filter(|record| Severity::of(record) == Some(Severity::Defect)).count();
    let conflicts = all.chunk_by(same).filter(|alike| GridCell::is_disputed(alike)).count();
    let errors = if badge == Badge::Error { 0 } else { with(&records, Status::Error).count() };
    let flags = [("defect", defects, "defect"), ("error", errors, "error"), ("note", conflicts, "conflict")];
    let flags = flags.into_iter().filter(|&(_, count, _)| count > 0 && badge != Badge::Defect);
    let stretches = members.chunk_by(|a, b| a.0 + 1 == b.0);
    Face {
        badge,
        is_jit: false,
        headline,
        line: line(&records),
        flags: flags.map(|(class, count, noun)| (class, counted(count, noun))).collect(),
        records: stretches.flat_map(|stretch| [stretch[0].0, stretch.len()]).collect(),
    }
}

/// Where the best passes are along one axis, such as `sm_50 – sm_90`.
fn extent<'a, T: Ord + Copy + Display>(
    records: &[&'a Record],
    axis: fn(&'a Record) -> Option<T>,
) -> Option<String> {
    let tried = Vec::from_iter(BTreeSet::from_iter(records.iter().filter_map(|record| axis(record))));
    let passed: BTreeSet<_> = whole_passes(records).into_iter().filter_map(axis).collect();
    let text =
        |(first, last): (T, T)| if first == last { first.to_string() } else { format!("{first}–{last}") };
    match &spans(&tried, |value| passed.contains(value))[..] {
        [] => None,
        [one] => Some(text(*one)),
        [one, other] => Some(format!("{}, {}", text(*one), text(*other))),
        [(first, _), .., (_, last)] => Some(format!("some of {first}–{last}")),
    }
}

fn targets_line(records: &[&Record]) -> String {
    let cause = || Some(worst_failure(records)?.outcome.cause()?.to_string());
    extent::<Arch>(records, |record| record.arch).or_else(cause).unwrap_or_default()
}

fn cuda_line(records: &[&Record]) -> String {
    extent(records, |record| record.cuda.as_ref()).unwrap_or_default()
}
