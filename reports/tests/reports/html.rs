//! The page as it reads with no script.

use cusweep_matrix::{Cause, Evidence, Expected, Measurement, Outcome, Stage, Verdict};
use cusweep_reports::{Logs, render_page};

use crate::made_up::{GPU, NEW, OLD, Run, stack};
use crate::made_up_fleet;

/// Each stretch of `page` between `start` and the next `end`.
fn between<'a>(page: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    page.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0).collect()
}

pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The text of a cell of the grid `view`, by the keys of its row and its column.
fn cell(page: &str, view: &str, row: &str, column: &str) -> String {
    let table = between(page, &format!(" id=\"{view}\""), "</table>")[0];
    let at = between(table, "\"col\" data-key=\"", "\"").iter().position(|key| *key == column).unwrap();
    let cell = between(table, &format!("\"row\" data-key=\"{row}\""), "</tr>")[0].split("<td>").nth(at + 1);
    let text: String =
        cell.unwrap().split('<').map(|tag| tag.split_once('>').map_or("", |(_, text)| text)).collect();
    text.trim().to_owned()
}

fn section<'a>(page: &'a str, id: &str) -> &'a str {
    between(page, &format!("id=\"{id}\""), "</section>")[0]
}

#[test]
fn each_kind_of_cell_has_words_of_its_own() {
    let mut run = Run::troubled();
    for record in run.records.iter_mut().filter(|one| one.stack == NEW && one.arch == "sm_120".parse().ok()) {
        *record.outcome_mut() = Outcome::fail(Evidence::Published, Stage::Load, Cause::ArchTooNew, "made up");
    }
    let page = run.html();
    assert_has(
        &page,
        &["<b>Turing</b> <span>sm_75</span> <small>RTX 2070, T4", "made-up reason: never built"],
    );
    for (stack, target, text) in [
        (OLD, "sm_70", "Native ◐ assembled 22/27 pass"),
        (OLD, "sm_80", "JIT ○ PTX only 13/19 pass"),
        (OLD, "libraries", ""),
        (NEW, "sm_70", "No × unsupported 0/27 pass"),
        (NEW, "sm_120", "No §× ruled out 0/40 pass"),
        (NEW, "Made-up~20GPU:0", "Native ● ran 39/40 pass 1 defect"),
        (NEW, "libraries", "Partly ◆ loaded 1/2 pass 1 failure"),
        ("wheel:cuda-12.4", "sm_70", "No verdict ? error"),
    ] {
        assert_eq!(cell(&page, "matrix", stack, target), text);
    }
    let unstarted = Run { records: Vec::new(), ..Run::without_gpu() }.html();
    assert_eq!(cell(&unstarted, "matrix", OLD, "sm_70"), "Unknown – not tried");
    assert_has(section(&unstarted, "gaps"), &["The run is unfinished"]);
}

#[test]
fn the_answer_comes_first() {
    let page = Run::with_gpu().html();
    let old = "ran on Made-up GPU; also Kepler to Volta; Turing to Blackwell by JIT";
    assert_has(section(&page, "works"), &["CUDA 9.2", old, "(some only as PTX)"]);
    assert_has(section(&page, "not-tested"), &["came from running on Made-up GPU", "it needs a GPU"]);
}

#[test]
fn the_summary_names_the_host_compiler() {
    let with = |name: &str| {
        let (id, host_compiler) = (format!("wheel:cuda-13.0+{name}"), name.parse().ok());
        cusweep_matrix::PlannedStack { id, host_compiler, ..stack("13.0", None) }
    };
    let mut run = Run::of(vec![with("gcc-13"), with("gcc-99")], Vec::new());
    for record in run.records.iter_mut().filter(|record| record.stack.ends_with("gcc-99")) {
        *record.outcome_mut() =
            Outcome::fail(Evidence::Assembled, Stage::Compile, Cause::HostCompilerUnsupported, "");
    }
    let lines = ["CUDA 13.0 + gcc-13</dt><dd>Turing to", "CUDA 13.0 + gcc-99</dt><dd>none of the targets"];
    assert_has(section(&run.html(), "works"), &lines);
}

#[test]
fn the_matrix_begins_with_what_the_reader_has_or_named_and_then_the_newest() {
    let mut run = Run::with_gpu();
    run.manifest
        .plan
        .cards
        .push(cusweep_matrix::NamedCard { name: "P100".into(), arch: "sm_60".parse().unwrap() });
    let page = run.html();
    let columns = between(section(&page, "matrix"), "\"col\" data-key=\"", "\"");
    assert_eq!(columns[..4], ["Made-up~20GPU:0", "sm_60", "sm_120", "sm_100"]);
    assert_has(&page, &["<b>0</b> broken"]);
    assert_has(&Run::troubled().terminal(), &["unsupported, 2 broken (1 defect)"]);
}

#[test]
fn the_other_axes_have_grids_of_their_own() {
    let mut run = Run::with_gpu();
    let page = run.html();
    assert_eq!(cell(&page, "cudnn", "9.19", "13.0"), "Yes ● ran sm_90");
    assert_eq!(cell(&page, "drivers", "999.01", "9.2"), "Yes ● ran sm_90");
    assert_eq!(cell(&page, "features", "dp4a", "sm_70"), "Yes ◐ assembled 9.2");
    assert_eq!(cell(&page, "features", "mma-bf16", "sm_75"), "No × unsupported");
    assert!(!page.contains("id=\"frameworks\""));

    *run.on_gpu("cudnn-conv").outcome_mut() =
        Outcome::fail(Evidence::Ran, Stage::Run, Cause::ArchTooNew, "made up");
    assert_eq!(cell(&run.html(), "cudnn", "9.19", "13.0"), "Partly ● ran arch-too-new");
    *run.on_gpu("cudnn-pool").outcome_mut() = Outcome::error(Stage::Start, Cause::EngineFailed, "made up");
    assert!(cell(&run.html(), "cudnn", "9.19", "13.0").ends_with("1 error"));
    let pairs = Run::of(vec![stack("10.2", Some("7.6")), stack("13.0", Some("9.19"))], Vec::new());
    assert_eq!(cell(&pairs.html(), "cudnn", "7.6", "13.0"), "No §× ruled out never built");

    for record in run.records.iter_mut().filter(|record| record.arch.is_none()) {
        record.framework = Some("made-up==1.0".into());
        *record.outcome_mut() =
            Outcome::fail(Evidence::Loaded, Stage::Load, Cause::MissingLibrary, "made up");
    }
    assert_eq!(cell(&run.html(), "frameworks", "made-up~3D~3D1.0", "13.0"), "No ⊗ fails missing-library");
}

#[test]
fn surprises_are_listed_in_both_directions() {
    let mut run = Run::troubled();
    run.on_gpu("sgemm").expected = Some(Expected::Pass);
    run.on_gpu("triad").expected = Some(Expected::Fail);
    run.on_gpu("copy").expected = Some(Expected::Pass);
    let page = run.html();
    let tables = between(section(&page, "published"), "<table", "</table>");
    assert_has(tables[0], &["sgemm", GPU, Cause::WrongResult.explanation()]);
    assert!(tables[1].contains("triad") && !tables[1].contains("copy"));
    assert_has(section(&page, "surprises"), &["2 surprises in 3 results"]);
}

#[test]
fn stronger_evidence_speaks_for_a_merged_cell() {
    let mut weaker = Run::with_gpu().at("made-up-b", 2);
    for record in &mut weaker.records {
        if let Verdict::Pass(evidence) | Verdict::Fail(evidence, _) = &mut record.outcome_mut().verdict {
            *evidence = Evidence::Ptx;
        }
    }
    let page = Run::merged(vec![Run::with_gpu(), weaker]).html();
    assert_eq!(cell(&page, "matrix", NEW, "Made-up~20GPU:0"), "Native ● ran 40/40 pass");
    assert_has(&page, &["2 runs on made-up-b, made-up-host", "from 2000-01-01 to 2000-01-02"]);
}

#[test]
fn only_files_inside_logs_are_linked() {
    let mut run = Run::without_gpu();
    run.records.truncate(1);
    for (log, linked) in [
        ("logs/a/b.log", Some("logs/a/b.log")),
        ("logs/%2e%2e/b?#", Some("logs/%252e%252e/b%3F%23")),
        ("logs/../run.json", None),
        ("logs/..\\run.json", None),
        ("/made-up/b.log", None),
        ("javascript:void(0)", None),
    ] {
        run.records[0].log = Some(log.into());
        assert_eq!(between(&run.html(), "\"Open log\",\"", "\"").first().copied(), linked, "{log}");
        assert!(
            !render_page(&run.manifest, &run.records, Logs::Named, &|_| None)
                .unwrap()
                .contains("\"Open log\",\"")
        );
    }
}

#[test]
fn with_no_gpu_the_page_says_so_and_shows_what_is_known() {
    let page = Run::without_gpu().html();
    assert!(page.contains("No throughput was measured") && !page.contains("id=\"generations/throughput\""));
    assert_has(section(&page, "generations/known"), &["<svg", "Volta sm_70", "8 of 13"]);
    assert_has(section(&page, "generations/registers"), &["CUDA 9.2", "37", "+8 B"]);
    assert_has(section(&page, "lineup"), &["Published, not measured", "H100 PCIe"]);
}

#[test]
fn figures_are_drawn_by_model_version_and_date() {
    let page = made_up_fleet::nights(2).html();
    let by_model = section(&page, "generations/throughput");
    assert!(by_model.find("cublas-sgemm").unwrap() < by_model.find("triad").unwrap());
    let triad = between(by_model, "<b>triad, GB/s</b>", "</figure>")[0];
    assert_has(triad, &["Made-up C PCIe", "Made-up C SXM", "(80%)", "<polyline"]);
    assert_has(section(&page, "generations/roofline"), &["fp16 tensor", "cublas-dgemm"]);
    assert_has(section(&page, "generations/versions"), &["13.0 + 9.19", "% apart"]);
    assert_has(section(&page, "generations/jit"), &["CUDA 9.2 on Made-up C SXM", "ptx-jit, ms"]);
    assert_has(section(&page, "generations/trend"), &["2000-01-01", "2000-01-02"]);
}

#[test]
fn a_command_s_figure_is_labelled_as_its_claim() {
    let mut run = Run::with_gpu();
    let record = run.on_gpu("triad");
    let measurement = Some(Measurement::claimed(77.0, "images/s".parse().unwrap()));
    (record.case, *record.outcome_mut()) =
        ("made-up-step".into(), Outcome { measurement, ..Outcome::pass(Evidence::Command, Stage::Run) });
    assert_has(&run.html(), &["made-up-step, images/s (the command&#39;s claim)", "77.0"]);
    assert_has(&run.terminal(), &["77.0 claim"]);
    assert_has(&run.csv(), &[",77,images/s,"]);
}

#[test]
fn no_home_folder_and_no_backtick_shows() {
    let mut run = Run::troubled();
    for (record, home) in
        run.records.iter_mut().zip(["/home/made-up-user", "/nfs/users/made-up-user"].iter().cycle())
    {
        record.stack = "dir:/home/made-up-user/cuda".into();
        record.outcome_mut().message = Some(format!("cannot open\n{home}/lib/libnvrtc.so"));
        record
            .outcome_mut()
            .libraries
            .iter_mut()
            .for_each(|library| library.path = format!("{home}/libnvrtc.so"));
        if let Verdict::Fail(_, cause) | Verdict::Error(cause) = &mut record.outcome_mut().verdict {
            *cause = Cause::CompilerArchUnsupported;
        }
    }
    let page = run.html();
    assert!(!page.contains("made-up-user"));
    assert_has(&page, &["dir:~/cuda", "~/lib/libnvrtc.so", "<code>cusweep list targets</code>"]);
}

#[test]
fn hostile_text_stays_text_in_the_page_and_its_charts() {
    let page = Run::hostile().html();
    assert_eq!(page.matches("<script").count(), 3);
    assert!(!page.contains("<injected") && !page.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_has(between(&page, "<svg", "</svg>")[0], &["&lt;injected&gt;"]);
}

#[test]
fn odd_records_still_make_a_page() {
    for page in Run::odd().iter().map(Run::html) {
        assert!(page.ends_with("</html>\n") && !page.contains("NaN") && !page.contains("inf%"));
    }
}

#[test]
fn a_page_takes_under_100_bytes_for_each_further_record() {
    let [small, large] = [5_000, 15_000].map(made_up_fleet::sized);
    let grown = large.html().len() - small.html().len();
    assert!(grown < 100 * (large.records.len() - small.records.len()), "{grown}");
}
