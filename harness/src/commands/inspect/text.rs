//! What `inspect` prints for a reader.

use cusweep_binaries::Trial;
use cusweep_binaries::{Binary, PackageCode};
use cusweep_matrix::{Coverage, ModuleCounts, Route, Serving};
use cusweep_reports::one_line;
use itertools::Itertools;

use super::verdicts::{Verdict, Verdicts};
use crate::output::{joined, listed, table};

fn or_none<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Some(joined(items)).filter(|list| !list.is_empty()).unwrap_or_else(|| "none".into())
}

pub(super) fn of(verdicts: &Verdicts<'_>) -> String {
    let (found, coverage) = (verdicts.found, verdicts.found.coverage());
    let entries = found.main().map(Binary::entries).unwrap_or_default();
    let stray = [("", &entries.sass, &coverage.sass), ("PTX ", &entries.ptx, &coverage.ptx)].map(
        |(kind, counts, covered)| {
            let stray = counts.iter().filter(move |(target, _)| !covered.contains(target));
            stray.map(move |(target, count)| format!("{kind}{target} ({count})"))
        },
    );
    let facts = [
        ("Machine code", or_none(&coverage.sass)),
        ("PTX", or_none(&coverage.ptx)),
        ("Too few entries", joined(stray.into_iter().flatten())),
        ("Targets of", joined(found.main().filter(|_| found.files.len() > 1).map(|main| &main.path))),
        ("CUDA", joined(&found.cuda)),
        ("cuDNN", joined(&found.cudnn)),
        ("Needs", or_none(&found.needs)),
        ("Opened late", joined(&found.opened_late)),
        ("glibc", joined(found.glibc.iter().map(|glibc| format!("{glibc} or later")))),
        ("Python", joined(&found.python)),
        ("Platform", joined(&found.platform)),
    ];
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    let mut text: String = known.map(|(name, value)| format!("{name:<17}{}\n", one_line(value))).collect();
    if coverage.is_empty() {
        return text + "\nNo device code was found, so nothing can be said about GPUs.\n";
    }

    let gpu = |it: Verdict<'_>| {
        [it.gpu.arch.to_string(), it.gpu.family.clone(), runs(&it), it.gpu.examples.clone()]
    };
    text += &format!("\n{}", table(["GPU", "FAMILY", "RUNS", "EXAMPLES"], verdicts.of_all().map(gpu)));
    if found.packages.len() > 1 || !found.packages[0].bundled.is_empty() {
        text += &format!(
            "\n{}",
            table(["PACKAGE", "MACHINE CODE ON", "JIT ON", "IN PART ON"], packages(verdicts))
        );
    }
    if found.files.len() > 1 {
        let file = |file: &Binary| {
            let entries = file.entries();
            let Coverage { sass, ptx, .. } = entries.coverage();
            [one_line(&file.path), entries.total().to_string(), or_none(sass), or_none(ptx)]
        };
        text +=
            &format!("\n{}", table(["FILE", "ENTRIES", "MACHINE CODE", "PTX"], found.files.iter().map(file)));
    }
    let notes = notes(verdicts);
    if !notes.is_empty() {
        text += &format!("\n{}\n", notes.join("\n"));
    }
    text
}

fn runs(Verdict { serving, trial, .. }: &Verdict<'_>) -> String {
    let ModuleCounts { modules, unserved, .. } = serving.counts;
    let how = match serving.route {
        Ok((Route::Native, _)) => "natively".into(),
        Ok((Route::Compatible, code)) => format!("with the code for {code}"),
        Ok((Route::Jit, code)) if matches!(trial, Some(Trial::Assembled(_))) => {
            format!("through JIT, from {}", code.virtual_name())
        }
        Ok((Route::Jit, code)) => format!("through JIT, from {}, untried", code.virtual_name()),
        Err(_) if serving.is_partial => "only in part".into(),
        Err(cause) => format!("no: {cause}"),
    };
    if (1..modules).contains(&unserved) {
        format!("{how} ({unserved} of {modules} modules unserved)")
    } else {
        how
    }
}

/// A row for each package, and under it for each library that it brings.
fn packages(verdicts: &Verdicts<'_>) -> Vec<[String; 4]> {
    let row = |name: String, code: &Coverage| {
        let on = |test: fn(&Serving<'_>) -> bool| {
            let runs = verdicts.of(code).chunk_by(|it| test(&it.serving));
            let spans = runs.into_iter().filter(|(holds, _)| *holds).map(|(_, run)| {
                let gpus = Vec::from_iter(run.map(|it| it.gpu.arch));
                if let [first, .., last] = gpus[..] { format!("{first} to {last}") } else { joined(gpus) }
            });
            or_none(Vec::from_iter(spans))
        };
        [
            name,
            on(|it| matches!(it.route, Ok((Route::Native | Route::Compatible, _)))),
            on(|it| matches!(it.route, Ok((Route::Jit, _)))),
            on(|it| it.is_partial),
        ]
    };
    let mut rows = Vec::new();
    for PackageCode { name, build, code, bundled, .. } in &verdicts.found.packages {
        let build = build.as_ref().map(|cuda| format!(" for CUDA {cuda}")).unwrap_or_default();
        rows.push(row(one_line(name) + &build, code));
        rows.extend(bundled.iter().map(|it| {
            row(format!("  bundled {}", one_line(it.main_file().rsplit('/').next().unwrap_or_default())), it)
        }));
    }
    rows
}

fn notes(verdicts: &Verdicts<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    let partial =
        Vec::from_iter(verdicts.of_all().filter(|it| {
            it.serving.is_partial || (it.serving.route.is_ok() && !it.serving.lacking.is_empty())
        }));
    for alike in partial.chunk_by(|a, b| a.serving.lacking == b.serving.lacking) {
        let (gpus, files) =
            (joined(alike.iter().map(|it| it.gpu.arch)), listed(&alike[0].serving.lacking, 4));
        notes.push(format!(
            "On {gpus}, code is lacking in {}. Whether a program needs that, only a GPU can tell.",
            one_line(&files)
        ));
    }
    if verdicts.found.packages.iter().any(|it| it.build.is_some()) {
        notes.push(
            "The package loads the build for its framework's CUDA version. Name one of these with --cuda."
                .into(),
        );
    }
    for verdict in verdicts.of_all() {
        if let Some(Trial::Assembled(text) | Trial::Refused(text)) = verdict.trial {
            notes.push(one_line(text));
        }
    }
    let through_jit =
        Vec::from_iter(verdicts.of_all().filter(|it| matches!(it.serving.route, Ok((Route::Jit, _)))));
    if !through_jit.is_empty() {
        let untried =
            if through_jit.iter().any(|it| it.trial.is_none()) { " --assemble tries the PTX." } else { "" };
        notes.push(format!(
            "JIT can stall the first start for minutes. cuDNN is promised to work that way only from version 9 built for CUDA 12.{untried}"
        ));
    }
    notes
}
