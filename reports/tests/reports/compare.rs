//! What a comparison makes of each kind of change.

use cusweep_matrix::compare::{ChangeKind, Comparison, Selector, Side};
use cusweep_matrix::{Cause, Conditions, Evidence, Measurement, Outcome, Record, Stage};
use cusweep_reports::Changes;

use crate::exports::markdown_text;
use crate::html::assert_has;
use crate::made_up::{NEW, Run, stack};
use crate::made_up_fleet;

fn selectors(typed: &str) -> Vec<Selector> {
    typed.split(';').filter(|one| !one.is_empty()).map(|one| one.parse().unwrap()).collect()
}

fn with<T>(runs: [&Run; 2], typed: [&str; 2], read: impl Fn(&Comparison) -> T) -> Result<T, String> {
    let chosen = typed.map(selectors);
    let [base, new] = [0, 1].map(|at| Side::new(&runs[at].manifest, &runs[at].records, &chosen[at]));
    Comparison::new(&base, &new, 0.05).map(|found| read(&found)).map_err(|error| error.to_string())
}

/// Every change but the unchanged and the small, such as `Broke sgemm`.
pub(crate) fn news(base: &Run, new: &Run) -> Vec<String> {
    let read = |found: &Comparison| {
        let changes = found.changes.iter().filter(|one| one.kind != ChangeKind::Same);
        let changes = changes.filter(|one| one.note != Some("within the threshold"));
        changes.map(|one| format!("{:?} {}", one.kind, one.new.or(one.base).unwrap().case)).collect()
    };
    with([base, new], ["", ""], read).unwrap()
}

fn figure(record: &mut Record) -> &mut Measurement {
    record.outcome_mut().measurement.as_mut().unwrap()
}

fn wrong() -> Outcome {
    Outcome::fail(Evidence::Ran, Stage::Check, Cause::WrongResult, "made-up mismatch")
}

#[test]
fn each_change_gets_its_kind() {
    type Edit = fn(&mut Record);
    let edits: [(&str, Edit, &[&str]); 12] = [
        ("sgemm", |one| *one.outcome_mut() = wrong(), &["Broke sgemm"]),
        ("sgemm", |one| figure(one).throughput *= 0.9, &["Slower sgemm"]),
        ("sgemm", |one| figure(one).throughput *= 1.1, &["Faster sgemm"]),
        ("sgemm", |one| figure(one).throughput *= 0.96, &[]),
        ("launch-latency", |one| figure(one).throughput *= 1.1, &["Slower launch-latency"]),
        (
            "sgemm",
            |one| (figure(one).throughput, figure(one).timing.noise) = (1100.0, Some(0.2)),
            &["CannotTell sgemm"],
        ),
        (
            "sgemm",
            |one| (figure(one).throughput, one.outcome_mut().source_hash) = (1.0, Some("b".into())),
            &["NotComparable sgemm"],
        ),
        (
            "sgemm",
            |one| (figure(one).throughput, figure(one).problem) = (1.0, [("n".into(), 8)].into()),
            &["NotComparable sgemm"],
        ),
        (
            "sgemm",
            |one| *one.outcome_mut() = Outcome::error(Stage::Start, Cause::EngineFailed, ""),
            &["Error sgemm"],
        ),
        ("sgemm", |one| *one.outcome_mut() = Outcome::skipped(Stage::Plan, ""), &["Vanished sgemm"]),
        (
            "sgemm",
            |one| *one.outcome_mut() = Outcome::pass(Evidence::Assembled, Stage::Assemble),
            &["Weaker sgemm"],
        ),
        ("sgemm", |one| one.outcome_mut().measurement = None, &["Weaker sgemm"]),
    ];
    let fresh = || Run::of(vec![stack("13.0", Some("9.19"))], vec![crate::made_up::gpu()]);
    for (case, edit, expected) in edits {
        let (mut base, mut new) = (fresh(), fresh().at("made-up-b", 2));
        for run in [&mut base, &mut new] {
            run.on_gpu(case).outcome_mut().source_hash = Some("a".into());
        }
        edit(new.on_gpu(case));
        assert_eq!(news(&base, &new), expected);
    }
    let mut broken = fresh();
    *broken.on_gpu("sgemm").outcome_mut() = wrong();
    assert_eq!(news(&broken, &fresh()), ["Fixed sgemm"]);
}

#[test]
fn only_what_was_really_disturbed_is_distrusted_and_the_verdict_says_so() {
    let calm = Conditions { sm_clock_mhz: Some(1000), ..Conditions::default() };
    let throttled = |samples| Conditions { throttled_samples: Some(samples), ..calm };
    let [capped, hot] = [false, true].map(|hot| Conditions { slowed_down: Some(hot), ..throttled(9999) });
    let company = |percent| Conditions { other_processes: Some(1), others_busy_percent: percent, ..calm };
    let slower = "1 regression: 50% slower";
    let unjudged = "No regression found, but a throttled or shared GPU leaves 1 throughput unjudged";
    for (base, new, factor, verdict, is_incomplete) in [
        (calm, throttled(1), 0.5, slower, false),
        (capped, capped, 0.5, slower, false),
        (throttled(9999), throttled(9999), 0.5, slower, false),
        (calm, company(None), 0.5, slower, false),
        (calm, company(Some(0)), 0.5, slower, false),
        (hot, calm, 0.5, slower, false),
        (throttled(9999), throttled(9999), 1.0, "No regression", false),
        (calm, hot, 1.0, "No regression", false),
        (calm, hot, 0.5, unjudged, true),
        (calm, Conditions { sm_clock_mhz: Some(500), ..throttled(9999) }, 0.5, unjudged, true),
        (calm, company(Some(90)), 0.5, unjudged, true),
        (hot, calm, 1.0, unjudged, false),
    ] {
        let mut runs = [Run::with_gpu(), Run::with_gpu().at("made-up-b", 2)];
        figure(runs[0].on_gpu("triad")).conditions = base;
        figure(runs[1].on_gpu("triad")).conditions = new;
        figure(runs[1].on_gpu("triad")).throughput *= factor;
        let read = |found: &Comparison| {
            (Changes::new(found, ["a", "b"], &|_| None).verdict().to_owned(), found.is_incomplete())
        };
        let found = with([&runs[0], &runs[1]], ["", ""], read).unwrap();
        assert_eq!(found, (verdict.to_owned(), is_incomplete), "{base:?} {new:?}");
    }
}

#[test]
fn a_driver_upgrade_on_another_card_is_judged() {
    let mut new = Run::with_gpu().at("made-up-b", 2);
    for record in new.records.iter_mut().filter(|record| record.gpu.is_some()) {
        record.driver.as_mut().unwrap().version = "1000.1".parse().ok();
        record.gpu.as_mut().unwrap().uuid = "GPU-made-up-too".into();
    }
    figure(new.on_gpu("triad")).throughput /= 2.0;
    assert_eq!(news(&Run::with_gpu(), &new), ["Slower triad"]);
}

#[test]
fn a_lost_gpu_is_no_regression_but_is_named() {
    let read = |found: &Comparison| {
        let text = Changes::new(found, ["a", "b"], &|_| None).terminal_with_cells(false);
        (found.has_regression(), found.is_incomplete(), text)
    };
    let (regressed, incomplete, text) =
        with([&Run::with_gpu(), &Run::without_gpu()], ["", ""], read).unwrap();
    assert!(!regressed && incomplete);
    assert_has(&text, &["Weaker evidence", "pass (ran, native) → pass (assembled, native)", "Vanished"]);
}

#[test]
fn nights_supply_the_spread_and_one_bad_card_is_not_outvoted() {
    let night = |day, triad| {
        let mut run = Run::with_gpu().at("made-up-host", day);
        figure(run.on_gpu("triad")).throughput = triad;
        run
    };
    let unsteady = Run::merged(vec![night(1, 900.0), night(2, 1100.0), night(3, 1000.0)]);
    assert_eq!(news(&night(3, 1000.0), &night(4, 880.0)), ["Slower triad"]);
    assert_eq!(news(&unsteady, &night(4, 880.0)), ["CannotTell triad"]);

    let mut bad = Run::with_gpu().at("made-up-b", 1);
    *bad.on_gpu("sgemm").outcome_mut() = wrong();
    assert_eq!(
        news(&Run::with_gpu(), &Run::merged(vec![bad, Run::with_gpu().at("made-up-c", 2)])),
        ["Broke sgemm"]
    );
}

#[test]
fn two_values_of_any_axis_stand_side_by_side() {
    let run = made_up_fleet::nights(1);
    let gain = |base, new| {
        let read = |found: &Comparison| {
            let gains = found.changes.iter().filter_map(|one| Some(one.speed.as_ref()?.gain()));
            gains.map(|gain| format!("{gain:.1}")).collect::<Vec<_>>().join(" ")
        };
        with([&run, &run], [base, new], read).unwrap_or_else(|refusal| refusal)
    };
    assert_eq!(gain("gpu=A;case=triad", "gpu=c sxm;case=triad"), "8.0 8.0 8.0");
    assert_eq!(gain("arch=7.5;case=copy;cuda=13.0", "arch=sm_80;case=copy;cuda=13.0"), "4.0");
    assert_eq!(gain("cuda=9.2;gpu=B;case=triad", "cuda=13.0;gpu=B;case=triad"), "1.1");
    assert_eq!(gain("cudnn=9.19;gpu=B;case=cudnn-conv", "cudnn=9.20;gpu=B;case=cudnn-conv"), "1.0");
    let [own, library] = ["sgemm", "cublas-sgemm"].map(|case| format!("stack={NEW};gpu=B;case={case}"));
    assert_eq!(gain(&own, &library), "2.0");
    assert_has(&gain("gpu=A", "gpu=C"), &["several models", "Made-up C PCIe, Made-up C SXM"]);
    assert_has(&gain("cudnn=9.1", "cudnn=9.20"), &["no record of the baseline", "9.19, 9.20, none"]);
}

#[test]
fn a_version_meets_the_same_cudnn_where_there_is_one() {
    let stacks = [
        ("12.4", "8.9"),
        ("12.4", "9.10"),
        ("12.9", "8.9"),
        ("12.9", "9.10"),
        ("13.0", "8.9"),
        ("13.0", "9.19"),
    ];
    let run = Run::of(stacks.map(|(cuda, cudnn)| stack(cuda, Some(cudnn))).into(), Vec::new());
    let read = |found: &Comparison| {
        found.compared > 0
            && found.changes.iter().all(|one| one.base.unwrap().cudnn == one.new.unwrap().cudnn)
    };
    assert_eq!(with([&run, &run], ["cuda=12.4", "cuda=12.9"], read), Ok(true));
    // cuDNN 8.9 was never built for CUDA 13.
    let read =
        |found: &Comparison| found.changes.iter().all(|one| one.new.is_some_and(|new| new.stack == NEW));
    assert_eq!(with([&run, &run], ["cuda=12.4", "cuda=13"], read), Ok(true));
}

#[test]
fn every_format_tells_the_same_and_keeps_text_as_text() {
    let (base, mut new) = (Run::hostile(), Run::hostile());
    let timed: Vec<_> = new.records.iter_mut().filter(|one| one.outcome.measurement.is_some()).collect();
    let [slower, broken, ..] = &mut Vec::from_iter(timed)[..] else { panic!() };
    figure(slower).throughput /= 2.0;
    *broken.outcome_mut() = wrong();
    let changes =
        with([&base, &new], ["", ""], |found| Changes::new(found, ["<injected>", "b"], &|_| None)).unwrap();
    let (terminal, html) = (changes.terminal_with_cells(false), changes.html().unwrap());
    assert!(!html.contains("<injected") && !html.contains("<script") && !terminal.contains('\u{1b}'));
    for text in [terminal, html, markdown_text(&changes.markdown())] {
        assert_has(
            &text,
            &["2 regressions", "-50.0%", "617 GB/s", "fail (wrong-result, ran)", "made-up mismatch"],
        );
    }
    for odd in Run::odd() {
        let text =
            with([&odd, &odd], ["", ""], |found| Changes::new(found, ["a", "b"], &|_| None).html().unwrap())
                .unwrap();
        assert!(!text.contains("NaN"));
    }
}

fn told(runs: [&Run; 2], typed: [&str; 2]) -> String {
    with(runs, typed, |found| Changes::new(found, ["a", "b"], &|_| None).terminal(false)).unwrap()
}

#[test]
fn dropped_targets_are_one_finding_and_another_cause_is_a_second() {
    let mut run = Run::of(vec![stack("12.9", None), stack("13.0", None)], Vec::new());
    // In a made-up run, each toolkit has machine code only for targets that the other lacks.
    run.records.retain(|it| it.case == "triad" || it.case == "copy");
    let text = told([&run, &run], ["cuda=12.9", "cuda=13.0"]);
    assert_has(&text, &["1 regression, in 10 cells: CUDA 13.0 dropped the targets before sm_75", "--cells"]);
    assert!(text.lines().count() <= 15, "{text}");

    let mut newer = run.records.iter_mut().filter(|it| it.stack.ends_with("13.0"));
    *newer.find(|it| it.arch == "sm_90".parse().ok()).unwrap().outcome_mut() = wrong();
    let text = told([&run, &run], ["cuda=12.9", "cuda=13.0"]);
    assert_has(&text, &["2 regressions, in 11 cells", "Broke (1): wrong-result, with CUDA 12.9 → 13.0"]);
}

#[test]
fn two_models_are_told_as_ratios_and_a_wrong_result_still_shows() {
    let mut run = made_up_fleet::nights(1);
    let sides = ["gpu=A", "gpu=C SXM"];
    let text = told([&run, &run], sides);
    assert_has(&text, &["Made-up C SXM is 8.00× as fast as Made-up A", "Only on Made-up C SXM: "]);
    assert!(!text.contains("regression") && !text.contains("00.0%"), "{text}");
    let on_c =
        run.records.iter_mut().filter(|it| it.gpu.as_ref().is_some_and(|gpu| gpu.name.ends_with("SXM")));
    on_c.filter(|it| it.case == "sgemm").for_each(|it| *it.outcome_mut() = wrong());
    assert_has(&told([&run, &run], sides), &["but has wrong-result"]);
}

#[test]
fn the_headline_says_when_most_cells_could_not_be_judged() {
    let (base, mut new) = (Run::with_gpu(), Run::with_gpu());
    for record in new.records.iter_mut().filter(|record| record.case != "triad") {
        *record.outcome_mut() = Outcome::error(Stage::Start, Cause::EngineFailed, "made up");
    }
    assert_has(&told([&base, &new], ["", ""]), &["Most cells could not be judged"]);
    assert!(!told([&base, &base], ["", ""]).contains("Most cells"));
}
