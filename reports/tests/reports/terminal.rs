use cusweep_matrix::{Cause, Evidence, Outcome, Stage};
use cusweep_reports::{printable, render_terminal};

use crate::made_up::{GPU, NEW, OLD, Run};

/// The three words of the grid's cell for `stack`, under the heading that starts with `target`.
fn cell(text: &str, stack: &str, target: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let heading = lines.iter().position(|line| line.contains(target)).unwrap();
    let column = lines[heading].find(target).unwrap();
    let start = heading + lines[heading..].iter().position(|line| line.starts_with(stack)).unwrap();
    let word = |line: &&str| line.get(column..).unwrap_or("").split(' ').next().unwrap().to_owned();
    lines[start + 1..start + 4].iter().map(word).collect::<Vec<_>>().join(" ").trim().to_owned()
}

#[test]
fn a_cell_gives_route_evidence_and_passes() {
    let text = Run::with_gpu().terminal();
    assert_eq!(cell(&text, OLD, "sm_70"), "native asm 22/27");
    assert_eq!(cell(&text, OLD, "sm_80"), "jit ptx 13/19");
    assert_eq!(cell(&text, OLD, "GPU, sm_90"), "jit ran 23/29");
    assert_eq!(cell(&text, OLD, "libs"), "");
    assert_eq!(cell(&text, NEW, "sm_70"), "no asm 0/27");
    assert_eq!(cell(&text, NEW, "libs"), "yes loaded 2/2");
    assert!(text.contains(&format!("Throughput on {GPU}")) && text.contains("1234  50%"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 104), "{text}");
}

#[test]
fn a_run_without_a_gpu_says_so() {
    let text = Run::without_gpu().terminal();
    assert!(
        text.contains("2 stacks on 12 architectures:") && text.contains("Nothing ran on a GPU"),
        "{text}"
    );
    assert!(!text.contains("Throughput") && !text.contains("unfinished"), "{text}");
}

#[test]
fn loaded_versions_are_named_only_where_they_are_news() {
    let mut run = Run::without_gpu();
    for (loaded, heading) in [("9.19.1", NEW.to_owned()), ("9.1.0", format!("{NEW} (cuDNN 9.1.0)"))] {
        run.records.iter_mut().for_each(|record| record.cudnn = Some(loaded.parse().unwrap()));
        assert!(run.terminal().lines().any(|line| line == heading), "{loaded}");
    }
}

#[test]
fn trouble_shows_in_its_cell_and_is_told_once() {
    let text = Run::troubled().terminal();
    assert_eq!(cell(&text, NEW, "GPU, sm_90"), "native ran 39/40!");
    assert_eq!(cell(&text, NEW, "libs"), "partly loaded 1/2*");
    assert_eq!(cell(&text, "wheel:cuda-12.4", "sm_70"), "error");
    for once in [
        "1 defect: wrong-result",
        "377 errors: stack-unavailable",
        "made-up download failure",
        Cause::StackUnavailable.remedy(),
        "1 failure: missing-library",
        "wheel:cuda-13.0+cudnn-7.6: made-up reason: never built",
    ] {
        assert_eq!(text.matches(once).count(), 1, "{once}\n{text}");
    }
}

#[test]
fn code_that_assembles_does_not_make_up_for_kernels_that_cannot_run() {
    let mut run = Run::with_gpu();
    for record in run.records.iter_mut().filter(|record| record.gpu.is_some()) {
        *record.outcome_mut() = match record.case.as_str() {
            "native-code" => Outcome::pass(Evidence::Assembled, Stage::Assemble),
            _ => Outcome::fail(Evidence::Loaded, Stage::Load, Cause::DriverTooOld, "made-up refusal"),
        };
    }
    let text = run.terminal();
    assert_eq!(cell(&text, NEW, "GPU, sm_90"), "no loaded 1/40*");
    assert!(text.contains("Nothing ran on a GPU"));
}

#[test]
fn an_unfinished_run_looks_unfinished() {
    let mut run = Run::without_gpu();
    run.records.retain(|record| record.stack == OLD && record.case != "triad");
    let text = run.terminal();
    assert_eq!(cell(&text, OLD, "sm_70"), "native asm 21/26+");
    assert_eq!(cell(&text, NEW, "sm_70"), "-");
    assert!(text.contains("no result for 494 planned cases"), "{text}");
}

#[test]
fn a_merged_run_counts_a_case_once_and_names_conflicts() {
    let mut second = Run::with_gpu().at("made-up-b", 2);
    *second.on_gpu("sgemm").outcome_mut() =
        Outcome::fail(Evidence::Ran, Stage::Check, Cause::WrongResult, "made up");
    // A later pass elsewhere does not outvote the failure.
    let text = Run::merged(vec![Run::with_gpu().at("made-up-a", 3), second]).terminal();
    assert_eq!(cell(&text, NEW, "GPU, sm_90"), "native ran 39/40!#");
    assert!(
        text.contains("1 conflict") && text.contains("fails on") && !text.contains("unfinished"),
        "{text}"
    );
}

#[test]
fn colour_and_the_order_of_the_records_change_no_word() {
    let mut run = Run::troubled();
    let plain = run.terminal();
    run.records.reverse();
    let coloured = render_terminal(&run.manifest, &run.records, true);
    assert_ne!(coloured, plain);
    assert_eq!(console::strip_ansi_codes(&coloured), plain);
}

#[test]
fn hostile_text_cannot_drive_the_terminal() {
    let text = Run::hostile().terminal();
    assert!(text.contains(r"\u{1b}[2J"));
    assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'));
    assert_eq!(printable("naïve\r\n\tline\r\u{7}"), "naïve\n\tline\\r\\u{7}");
}

#[test]
fn odd_records_still_get_totals() {
    for text in Run::odd().iter().map(Run::terminal) {
        assert!(text.contains(" pass, ") && !text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}

#[test]
fn a_large_fleet_gets_one_screen_and_a_page_in_step_with_its_runs() {
    let [small, large] = [100, 400].map(crate::made_up_fleet::unlike_hosts);
    let text = large.terminal();
    assert!(
        text.lines().count() <= 40 && text.contains("400 stacks on 12 architectures and 400 GPUs"),
        "{text}"
    );
    assert!(large.html().len() < 4 * small.html().len());
}
