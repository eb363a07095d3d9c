//! `inspect --json`.

use std::path::Path;

use cusweep_binaries::Trial;
use cusweep_binaries::{Binary, PackageCode};
use cusweep_matrix::{Coverage, Evidence, ModuleCounts};
use serde_json::{Value, json};

use super::verdicts::{Verdict, Verdicts};

fn gpu(Verdict { gpu, serving, trial }: Verdict<'_>) -> Value {
    let (route, code) = serving.route.ok().unzip();
    let ModuleCounts { modules, unserved, through_jit } = serving.counts;
    let assembled = match trial {
        Some(Trial::Assembled(text) | Trial::Refused(text)) => Some(text),
        _ => None,
    };
    json!({
        "arch": gpu.arch,
        "family": gpu.family,
        "route": route,
        "code": code,
        "cause": serving.route.err(),
        "partial": serving.is_partial,
        "modules": modules,
        "unserved": unserved,
        "through_jit": through_jit,
        "lacking": serving.lacking,
        "assembled": assembled,
    })
}

pub(super) fn of(path: &Path, verdicts: &Verdicts<'_>) -> Value {
    let (found, coverage) = (verdicts.found, verdicts.found.coverage());
    let gpus = |code: &Coverage| verdicts.of(code).map(gpu).collect::<Value>();
    let bundled = |code: &Coverage| json!({ "path": code.main_file(), "sass": code.sass, "ptx": code.ptx, "gpus": gpus(code) });
    let package = |PackageCode { name, build, code, bundled: brought, .. }: &PackageCode| {
        json!({
            "name": name,
            "build": build,
            "files": Vec::from_iter(code.files.iter().map(|file| &file.path)),
            "sass": code.sass,
            "ptx": code.ptx,
            "gpus": gpus(code),
            "bundled": brought.iter().map(bundled).collect::<Value>(),
        })
    };
    let file = |file: &Binary| {
        let Coverage { sass, ptx, .. } = file.entries().coverage();
        json!({ "path": file.path, "sass": sass, "ptx": ptx, "entries": file.entries(), "sections": file.sections })
    };
    json!({
        "path": path.to_string_lossy(),
        "evidence": Evidence::Inspected,
        "sass": coverage.sass,
        "ptx": coverage.ptx,
        "cuda": found.cuda,
        "cudnn": found.cudnn,
        "needs": found.needs,
        "opened_late": found.opened_late,
        "glibc": found.glibc,
        "python": found.python,
        "platform": found.platform,
        "gpus": verdicts.of_all().map(gpu).collect::<Value>(),
        "main_file": found.main().map(|main| &main.path),
        "packages": found.packages.iter().map(package).collect::<Value>(),
        "files": found.files.iter().map(file).collect::<Value>(),
        "unread": found.unread,
    })
}
