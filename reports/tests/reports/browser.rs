//! The page as a reader uses it, in a real browser.

use cusweep_matrix::{Cause, Evidence, Outcome, Stage};
use serde_json::json;

use crate::chromium::Browser;
use crate::html::assert_has;
use crate::made_up::{NEW, OLD, Run};
use crate::made_up_fleet;

const COLUMNS: &str = ".view thead th span";
const ROWS: &str = ".view tbody th a";
const CELLS: &str = ".view td a";
const NONE: [&str; 0] = [];

fn panel(browser: &mut Browser) -> String {
    browser.texts("#panel").concat()
}

#[test(needs = [CHROMIUM])]
fn filters_narrow_the_grids_and_live_in_the_address() {
    let mut browser = Browser::start(1400);
    let page = Run::troubled().html();
    browser.open(&page, "");
    let whole = browser.texts(CELLS);

    browser.click("[name=gpu]");
    browser.call("Input.insertText", json!({"text": "rtx2070"}));
    browser.choose("[name=cuda]", "9.2");
    assert_eq!(
        (browser.texts(COLUMNS), browser.texts(ROWS)),
        (vec!["sm_75".into()], vec!["CUDA 9.2".into()])
    );
    browser.choose("[name=case]", "mma-bf16");
    assert_eq!(browser.texts(CELLS), ["No × unsupported feature-unsupported"]);
    assert_eq!(browser.eval("location.hash"), "#matrix?gpu=rtx2070&cuda=9.2&case=mma-bf16");
    browser.click("#clear");
    assert_eq!(browser.texts(CELLS), whole);

    for (typed, shown, said) in [
        ("A10", &["sm_86"][..], "Ampere sm_86"),
        ("NVIDIA A100-SXM4-80GB", &["sm_80"], "Ampere sm_80"),
        ("pascal", &["sm_61", "sm_60"], "Pascal"),
        ("8.9", &["sm_89"], "Ada"),
        ("GTX 980", &["sm_50"], "sm_52. That was not tried"),
        ("made-up gpu", &["sm_90", "sm_90"], "Hopper"),
        ("toaster", &[], "No GPU is known"),
    ] {
        browser.choose("[name=gpu]", typed);
        let mut columns = browser.texts(COLUMNS);
        columns.retain(|arch| !arch.is_empty());
        assert_eq!(columns, shown, "{typed}");
        assert_has(&browser.texts("#filter-note").concat(), &[said]);
    }

    browser.open(&page, "matrix?status=fail&evidence=ran");
    assert_eq!(browser.texts(CELLS), ["1 of 40 ! defect match the filter"]);
    browser.open(&page, "features?cuda=13&gpu=H100&case=mma-fp8&driver=999");
    assert_eq!(browser.texts(CELLS), ["Native ● ran 1.23 TFLOP/s"]);
    assert_eq!(browser.complaints(), NONE);
}

#[test(needs = [CHROMIUM])]
fn a_cell_opens_by_mouse_by_keys_and_by_address() {
    let mut browser = Browser::start(1400);
    let mut run = Run::troubled();
    run.records.iter_mut().for_each(|record| record.outcome_mut().reused = record.case == "copy");
    // Only a plan with the whole suite is rerun with no list of cases.
    let planned = run.manifest.plan.stacks.iter_mut().find(|stack| stack.id == NEW).unwrap();
    planned.cases = crate::made_up::whole_stack("13.0", Some("9.19")).cases;
    let page = run.html();
    browser.open(&page, "");
    browser.click(&format!("a[href='#stack/{OLD}/sm_70']"));
    let cause = Cause::FeatureUnsupported;
    let told =
        [cause.explanation(), cause.remedy(), "/made-up/libnvrtc.so", "triad 37 8 B", "logs/made%20up.log"];
    assert_has(&panel(&mut browser), &told);
    assert_has(&panel(&mut browser), &["1 result reused from earlier compiles"]);
    assert_eq!(browser.texts("#panel section pre")[0], "made-up refusal of the instruction");

    // Focus comes back to the cell, and the arrows go on from there.
    for key in ["Escape", "ArrowDown", "ArrowDown", "ArrowLeft", "Enter"] {
        browser.press(key);
    }
    assert_eq!(browser.eval("location.hash"), format!("#stack/{NEW}/sm_75"));
    let command = "cusweep sweep --cuda 13.0 --cudnn 9.19 --arch sm_75 --device none";
    assert_eq!(browser.texts("#rerun"), [command]);
    browser.eval("history.back(); new Promise((done) => addEventListener('hashchange', () => done()))");
    assert_eq!(panel(&mut browser), "");

    browser.open(&page, &format!("stack/{NEW}/Made-up~20GPU:0/sgemm"));
    assert_eq!(browser.texts(".chosen"), ["sgemm"]);
    assert_has(
        &panel(&mut browser),
        &["made-up mismatch", "--device GPU-made-up --case sgemm", "1234 GB/s ±1% 50%"],
    );

    browser.open(&page, "features/mma-bf16/sm_70");
    assert_has(&panel(&mut browser), &["mma-bf16 on Volta sm_70", "compiler-arch-unsupported"]);
    browser.click("#panel .chips a");
    assert_eq!(browser.eval("location.hash"), format!("#stack/{OLD}/sm_70/mma-bf16"));
    browser.open(&page, "stack/made-up-and-absent/sm_70");
    assert_has(&panel(&mut browser), &["Not in this report"]);
    assert_eq!(browser.complaints(), NONE);
}

#[test(needs = [CHROMIUM])]
fn a_merged_run_shows_each_host_and_any_gpu_as_the_base() {
    let mut browser = Browser::start(1400);
    let mut second = Run::with_gpu().at("made-up-b", 2);
    *second.on_gpu("sgemm").outcome_mut() =
        Outcome::fail(Evidence::Ran, Stage::Check, Cause::WrongResult, "made up");
    browser.open(&Run::merged(vec![Run::with_gpu(), second]).html(), "");
    browser.click("#conflicts a");
    let rows = browser.texts("#panel section:has(h3.alarm) tbody tr");
    assert_has(&rows[0], &["made-up-b", "wrong-result"]);
    assert_has(&rows[1], &["made-up-host", "● ran"]);

    browser.open(&made_up_fleet::nights(1).html(), "generations");
    browser.click("[id='generations/speed-up'] summary");
    browser.choose("#over", "Made-up B");
    browser.click(".group:has(#speed-up) summary");
    let line =
        browser.texts("#speed-up tr").into_iter().find(|line| line.starts_with("launch-latency")).unwrap();
    let ratios: Vec<f64> = line.split(' ').filter_map(|word| word.strip_suffix('×')?.parse().ok()).collect();
    assert!(
        ratios.len() == 4 && ratios.iter().zip([0.25, 1.0, 1.5, 2.0]).all(|(a, b)| (a - b).abs() < 0.02),
        "{line}"
    );
    assert_eq!(browser.texts(".over small")[0], "Over Made-up B");
    assert_eq!(browser.complaints(), NONE);
}

#[test(needs = [CHROMIUM])]
fn every_view_fits_a_phone_and_hostile_text_adds_no_element() {
    let mut browser = Browser::start(360);
    for run in [Run::hostile(), made_up_fleet::nights(2), Run::odd().remove(0), Run::odd().remove(2)] {
        browser.open(&run.html(), "");
        let seen = browser.eval(
            "const root = document.documentElement, seen = new Set();
             for (const tab of $$('#tabs a')) {
               tab.click();
               seen.add(`views=${$$('.view').length} wide=${root.scrollWidth > root.clientWidth}`);
               for (const link of $$('.view tbody a[href]').slice(0, 6)) {
                 link.click();
                 const panel = $('#panel');
                 if (!panel || panel.scrollWidth > panel.clientWidth || /Not in this|undefined/.test(panel.innerText)) seen.add(link.href);
                 if (document.querySelector('injected')) seen.add('injected');
               }
             }
             [...seen].join()",
        );
        assert_eq!(seen, "views=1 wide=false");
    }
    assert_eq!(browser.complaints(), NONE);

    // The check itself: a request for anything else is seen.
    browser.eval(
        "new Promise((done) => Object.assign(new Image(), {onerror: () => done(), src: 'made-up.png'}))",
    );
    assert_ne!(browser.complaints(), NONE);

    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.open(&Run::with_gpu().html(), "");
    assert_eq!(browser.texts("#matrix td a")[0], "JIT ● ran 23/29 pass");
    assert_eq!(browser.texts(".view > h2").len(), 6);
}

#[test(needs = [CHROMIUM])]
fn cells_keep_their_columns_among_long_stretches_of_blanks() {
    let mut browser = Browser::start(1400);
    let page = made_up_fleet::unlike_hosts(40).html();
    assert!(page.contains("<td colspan="));
    browser.open(&page, "matrix?cuda=13.20");
    assert_eq!(browser.texts(".view thead th.gpu b"), ["Made-up 0020"]);
    browser.click(CELLS);
    assert_has(&panel(&mut browser), &["CUDA 13.20", "Made-up 0020", "--device GPU-20"]);
    assert_eq!(browser.complaints(), NONE);
}
