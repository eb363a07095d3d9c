//! The site's files, as they read with no browser.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cusweep_matrix::compare::Comparison;
use cusweep_matrix::{Cause, Evidence, Gpu, Matrix, Outcome, Stage};
use cusweep_reports::{Prices, SiteRuns, render_site};
use regex::Regex;
use serde_json::Value;

use crate::html::assert_has;
use crate::lineup::PRICES;
use crate::made_up::{HOSTILE, Run, gpu, stack};
use crate::made_up_fleet;

pub(crate) type Files = BTreeMap<String, String>;

pub(crate) fn site_of(run: Run, keeps_names: bool) -> Files {
    let Run { manifest, records } = run;
    let runs = SiteRuns {
        manifest,
        records,
        listings: &|_| None,
        rules: &|base, new| Comparison::new(base, new, 0.05),
        keeps_names,
    };
    let files = render_site(Some(runs), Some(&Prices::read(PRICES.as_bytes()).unwrap())).unwrap();
    let count = files.len();
    let files = Files::from_iter(files);
    assert_eq!(files.len(), count, "two files have one address");
    files
}

fn wrong() -> Outcome {
    Outcome::fail(Evidence::Ran, Stage::Check, Cause::WrongResult, "made-up mismatch")
}

/// Two nights on four models. In the second, one product is wrong on Made-up B.
pub(crate) static TEAM: LazyLock<Files> = LazyLock::new(|| {
    let mut run = made_up_fleet::nights(2);
    let last = run.records.iter_mut().filter(|it| it.run.starts_with("2000-01-02") && it.case == "sgemm");
    let on_b = last.filter(|it| it.gpu.as_ref().is_some_and(|gpu| gpu.name == "Made-up B"));
    on_b.filter(|it| it.stack.contains("13.1")).for_each(|record| *record.outcome_mut() = wrong());
    site_of(run, false)
});
pub(crate) static HOSTILE_SITE: LazyLock<Files> = LazyLock::new(|| {
    let mut run = Run::hostile();
    run.records[0].package = Some(format!("../../{HOSTILE}==1.0"));
    run.records[1].gpu = Some(Gpu { name: "../../index".into(), ..gpu() });
    site_of(run, true)
});

fn answers(files: &Files) -> Vec<Value> {
    let mut data: Value = serde_json::from_str(&files["data/v1/answers.json"]).unwrap();
    serde_json::from_value(data["answers"].take()).unwrap()
}

/// The links that lead nowhere, and the files that no link leads to.
fn loose_ends(files: &Files) -> Vec<String> {
    let [link, id] = [r#" (?:href|src)="([^"]*)""#, r#" id="([^"]*)""#].map(|it| Regex::new(it).unwrap());
    let pages = || files.iter().filter(|(name, _)| name.ends_with(".html") && *name != "report.html");
    let ids =
        pages().flat_map(|(name, page)| id.captures_iter(page).map(move |it| format!("{name}#{}", &it[1])));
    let (ids, mut reached, mut loose) = (BTreeSet::from_iter(ids), BTreeSet::new(), Vec::new());
    for (name, page) in pages() {
        for found in link.captures_iter(page).filter(|it| &it[1] != "data:," && !it[1].starts_with("#q=")) {
            let (path, anchor) = found[1].split_once('#').unwrap_or((&found[1], ""));
            let mut parts = Vec::from_iter(name.split('/'));
            for (at, part) in path.split('/').filter(|_| !path.is_empty()).enumerate() {
                (0..usize::from(at == 0) + usize::from(part == ".."))
                    .for_each(|_| assert!(parts.pop().is_some()));
                parts.extend((part != "..").then_some(part));
            }
            let file = parts.join("/");
            let has_anchor =
                anchor.is_empty() || file == "report.html" || ids.contains(&format!("{file}#{anchor}"));
            loose.extend(
                (!files.contains_key(&file) || !has_anchor).then(|| format!("{name}: {}", &found[1])),
            );
            reached.extend((file != *name).then_some(file));
        }
    }
    loose.extend(
        files.keys().filter(|name| !reached.contains(*name)).map(|name| format!("nothing leads to {name}")),
    );
    loose
}

#[test]
fn every_link_leads_to_a_file_of_the_site_and_every_file_has_a_link() {
    let snapshot = Files::from_iter(render_site(None, None).unwrap());
    for files in [&snapshot, &*TEAM, &*HOSTILE_SITE] {
        assert_eq!(loose_ends(files), [""; 0]);
    }
    assert!(!snapshot.contains_key("nights.html") && !snapshot["index.html"].contains("last night"));
    let mut broken = snapshot;
    broken.remove("cuda/12.9.html");
    assert!(loose_ends(&broken).iter().any(|it| it.starts_with("gpu/p100.html: ../cuda/12.9.html#")));
}

#[test]
fn each_kind_of_page_has_its_address_its_evidence_its_date_and_a_command() {
    let date = cusweep_compat::snapshot::shipped().date.as_str();
    for (address, parts) in [
        (
            "gpu/p100.html",
            &["sm_60\">CUDA 12.9</a>", "assembled", "up to the 580 branch", "cusweep advise --gpu sm_60"][..],
        ),
        ("gpu/sm_87.html", &["JetPack"]),
        ("cuda/13.0.html", &["no longer for sm_70", "cusweep sweep --cuda 13.0 --arch sm_70"]),
        ("cudnn/9.10.html", &["inspected", "cusweep sweep --cuda 12.9 --cudnn 9.10.2 --arch sm_60"]),
        ("package/torch/2.7.html", &["+cu118", "cusweep advise --framework torch==2.7.1 --gpu sm_120"]),
        (
            "cause/wrong-result.html",
            &["made-up mismatch", "2000-01-02", "--cudnn 9.20 --arch none --case sgemm"],
        ),
    ] {
        assert_has(&TEAM[address], parts);
        assert_has(&TEAM[address], &[date]);
    }
}

#[test]
fn the_data_holds_what_the_pages_say_and_keeps_to_its_schema() {
    let all = answers(&TEAM);
    let find = |name: &str, key: &str, target: &str| {
        let answer = all.iter().find(|it| it["name"] == name && it[key] == target).unwrap();
        ["support", "evidence", "cause"].map(|field| answer[field].as_str().unwrap_or("-")).join(" ")
    };
    assert_eq!(find("CUDA 12.9", "arch", "sm_60"), "yes assembled -");
    assert_eq!(find("CUDA 13.0", "arch", "sm_60"), "no assembled arch-too-old");
    assert_eq!(find("CUDA 11.8", "arch", "sm_120"), "jit ptx -");
    assert_eq!(find("CUDA 11.4", "arch", "sm_80"), "yes published -");
    assert_eq!(find("CUDA 13.1 + cuDNN 9.20", "gpu", "Made-up B"), "partly ran wrong-result");
    assert!(all.iter().all(|it| it["source"] == "run" || it["evidence"] != "ran"));

    let schema: Value = serde_json::from_str(&TEAM["data/v1/schema.json"]).unwrap();
    let fields = schema["properties"]["answers"]["items"]["properties"].as_object().unwrap();
    let mut table = csv::Reader::from_reader(TEAM["data/v1/answers.csv"].as_bytes());
    let rows: Vec<BTreeMap<String, String>> = table.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), all.len());
    for (row, answer) in rows.iter().zip(&all) {
        assert_eq!((row.len(), answer.as_object().unwrap().len()), (fields.len(), fields.len()));
        for (name, field) in fields {
            assert_eq!(row[name], answer[name].as_str().unwrap_or("").trim().replace('\n', "\\n"));
            assert!(field["enum"].as_array().is_none_or(|words| words.contains(&answer[name])));
        }
    }
}

#[test]
fn a_night_is_judged_on_its_own_records() {
    let night = |host: &str, day, outcome: Option<Outcome>| {
        let mut run = Run::of(vec![stack("13.0", Some("9.19"))], vec![gpu()]).at(host, day);
        let matrix = "[[stack]]\ncuda = '13.0'\n[[require]]\ncases = 'sgemm'\nevidence = 'ran'\n\
                      [[require]]\ncases = 'triad'\nevidence = 'ran'\n";
        run.manifest.plan.require =
            Matrix::parse(matrix.as_bytes(), ".".as_ref(), None, &|_| Ok(Vec::new())).unwrap().require;
        outcome.into_iter().for_each(|outcome| *run.on_gpu("sgemm").outcome_mut() = outcome);
        run
    };
    let error = Outcome::error(Stage::Start, Cause::EngineFailed, "made up");
    for (before, last, light, word, support) in [
        (None, Some(wrong()), "red", "not met", "partly"),
        // A pass of the night before does not cover for tonight, nor does its failure linger.
        (None, Some(error), "red", "not met", "partly"),
        (Some(wrong()), None, "green", "met", "yes"),
    ] {
        let files =
            site_of(Run::merged(vec![night("made-up-a", 1, before), night("made-up-b", 2, last)]), false);
        assert_has(&files["index.html"], &[&format!("The last night, 2000-01-02, was {light}")]);
        let title = |start: &str| {
            let svg = files.iter().find(|(name, _)| name.starts_with(start)).unwrap().1;
            let svg = roxmltree::Document::parse(svg).unwrap();
            svg.descendants().find(|it| it.has_tag_name("title")).unwrap().text().unwrap().to_owned()
        };
        assert_eq!(title("badge/night"), format!("cusweep: {light}, 2000-01-02"));
        assert_eq!(title("badge/cases-sgemm"), format!("cases=sgemm evidence=ran: {word}, 2000-01-02"));
        assert_eq!(title("badge/cases-triad"), "cases=triad evidence=ran: met, 2000-01-02");
        assert_eq!(answers(&files).iter().find(|it| it["gpu"].is_string()).unwrap()["support"], support);
    }
}

#[test]
fn a_night_that_lost_its_gpu_is_not_green() {
    let runs = vec![Run::with_gpu().at("made-up-a", 1), Run::without_gpu().at("made-up-a", 2)];
    assert_has(
        &site_of(Run::merged(runs), false)["index.html"],
        &["was incomplete", "lost a verdict or evidence"],
    );
}

#[test]
fn a_crash_on_one_host_is_not_outweighed_by_a_pass_on_another() {
    let mut crashed = Run::with_gpu().at("made-up-b", 1);
    *crashed.on_gpu("sgemm").outcome_mut() =
        Outcome::fail(Evidence::Loaded, Stage::Load, Cause::Crash, "made up");
    let night = Run::merged(vec![Run::with_gpu().at("made-up-a", 1), crashed]);
    assert_has(&site_of(night, false)["index.html"], &["was red"]);
}

#[test]
fn a_target_that_cudnn_has_dropped_is_only_partly_served() {
    let support = |cause| {
        let mut run = Run::of(vec![stack("13.0", Some("9.19"))], Vec::new());
        let convolutions = run.records.iter_mut().filter(|it| it.case == "cudnn-conv");
        let refused = Outcome::fail(Evidence::Inspected, Stage::Load, cause, "made up");
        convolutions.for_each(|it| *it.outcome_mut() = refused.clone());
        let is_it = |it: &Value| it["stack"].is_string() && it["arch"] == "sm_90";
        answers(&site_of(run, false)).into_iter().find(is_it).unwrap()["support"].clone()
    };
    assert_eq!([Cause::FeatureUnsupported, Cause::ArchTooOld].map(support), ["yes", "partly"]);
}

#[test]
fn hosts_users_and_serials_stay_out_unless_they_are_asked_for() {
    const SECRETS: [&str; 4] = ["zebra7", "made-up.example", "quagga", "0badc0de"];
    let run = || {
        let card = Gpu { uuid: "GPU-0badc0de-0000-0000-0000-000000000000".into(), ..gpu() };
        let mut run = Run::of(vec![stack("13.0", Some("9.19"))], vec![card]).at("zebra7.made-up.example", 1);
        let message =
            "ZEBRA7 lost GPU-0badc0de-1111-0000-0000-000000000000 in /scratch/quagga/x and /home/quagga/y";
        run.on_gpu("sgemm").outcome_mut().message = Some(message.into());
        run.on_gpu("sgemm").outcome_mut().verdict = wrong().verdict;
        run.on_gpu("triad").stack = "dir:/scratch/quagga/cuda".into();
        run.manifest.host.hardware.problem = Some(message.into());
        run
    };
    let told = |files: &Files| SECRETS.map(|it| files.values().any(|text| text.to_lowercase().contains(it)));
    let hidden = site_of(run(), false);
    assert_eq!(told(&hidden), [false; 4]);
    assert_has(&hidden["cause/wrong-result.html"], &["host-1 lost GPU-hidden-card in /scratch/user-"]);
    assert_eq!(told(&site_of(run(), true)), [true; 4]);
}

#[test]
fn names_from_records_stay_text_and_never_choose_a_path() {
    let plain = Regex::new(r"^([a-z0-9][a-z0-9-]*/){0,2}[a-z0-9][a-z0-9._-]{0,70}$").unwrap();
    for (name, text) in HOSTILE_SITE.iter() {
        assert!(plain.is_match(name), "{name}");
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{name}");
        assert!(name.starts_with("data/") || !text.contains("<injected"), "{name}");
    }
    assert!(HOSTILE_SITE.keys().any(|name| name.starts_with("gpu/index-")));
    roxmltree::Document::parse(&HOSTILE_SITE["badge/night.svg"]).unwrap();
    assert_has(&HOSTILE_SITE["data/v1/answers.csv"], &["run,\"'=1+1"]);
}

#[test]
fn odd_runs_still_make_a_site() {
    for run in Run::odd().into_iter().step_by(2).take(2) {
        let files = site_of(run, false);
        assert!(!files["models.html"].contains("NaN") && loose_ends(&files).is_empty());
    }
}

#[test]
fn each_package_of_an_environment_has_a_page_and_an_answer_of_its_own() {
    let mut run = Run::of(vec![stack("13.0", None)], Vec::new());
    run.records.retain(|it| it.arch == "sm_90".parse().ok() && ["copy", "triad"].contains(&it.case.as_str()));
    run.manifest.plan.stacks[0].stack =
        cusweep_matrix::Stack::Env { env: "made-up.txt".into(), python: None, on: None };
    run.manifest.plan.stacks[0].id = "env:made-up.txt".into();
    run.manifest.plan.stacks[0].cases.clear();
    for (record, package) in run.records.iter_mut().zip(["cupy-cuda13x==1.2.3", "made-up==4.5"]) {
        (record.stack, record.case) = ("env:made-up.txt".into(), "package-code".into());
        record.package = Some(package.into());
    }
    run.records[1].outcome =
        Outcome::fail(Evidence::Inspected, Stage::Load, Cause::ArchTooNew, "made-up gap").into();
    let files = site_of(run, false);
    assert_has(
        &files["package/cupy/1.2.html"],
        &["cupy-cuda13x 1.2.3 in made-up.txt on Hopper sm_90", "✓ Yes"],
    );
    let other =
        files.iter().find(|(name, _)| name.starts_with("package/made-up-") && name.ends_with("4.5.html"));
    assert_has(other.unwrap().1, &["✗ No", "made-up gap", "cusweep sweep --env made-up.txt"]);
}
