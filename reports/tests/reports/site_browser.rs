//! The site as a reader uses it from a folder, in a real browser.

use cusweep_compat::published::toolkits;
use cusweep_compat::{Setup, judge};
use cusweep_matrix::Arch;
use serde_json::json;

use crate::chromium::Browser;
use crate::html::assert_has;
use crate::made_up::Run;
use crate::made_up_fleet;
use crate::site::{HOSTILE_SITE, TEAM};

const NONE: [&str; 0] = [];
/// One of each kind.
const PAGES: [&str; 11] = [
    "index.html#q=a100+driver+535",
    "models.html",
    "nights.html",
    "data.html",
    "gpu/p100.html",
    "gpu/sm_80.html",
    "cuda/index.html",
    "cuda/13.1.html",
    "package/torch/index.html",
    "package/torch/2.7.html",
    "cause/wrong-result.html",
];

/// The shown texts that stand out from what is behind them by less than WCAG's 4.5 to 1.
const FAINT: &str = "
    const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const light = (colour) => parts(colour).slice(0, 3).map((it) => it / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4))
      .reduce((sum, it, at) => sum + it * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = (it) => (parts(getComputedStyle(it).backgroundColor)[3] < 1 ? behind(it.parentElement) : getComputedStyle(it).backgroundColor);
    const faint = $$('body *').filter((it) => [...it.childNodes].some((node) => node.nodeType === 3 && node.data.trim())).filter((it) => {
      const ratio = light(getComputedStyle(it)[it.ownerSVGElement ? 'fill' : 'color']) / light(behind(it));
      return Math.max(ratio, 1 / ratio) < 4.5;
    });
    [...new Set(faint.map((it) => `${it.tagName}.${it.getAttribute('class')}`))].join()";
const OPEN_ALL: &str = "document.querySelectorAll('details').forEach((it) => (it.open = true))";

fn ask(browser: &mut Browser, question: &str) -> String {
    browser.choose("#question", question);
    browser.texts("#reading, #answer").join(" ")
}

#[test(needs = [CHROMIUM])]
fn the_front_page_answers_a_buyer_and_a_release_manager() {
    let mut browser = Browser::start(1280);
    browser.save(TEAM.iter());
    browser.visit("index.html");
    assert_has(&browser.texts("#leaders").concat(), &["Made-up B gives the most bf16 for the money"]);
    let night = browser.texts("#night").concat();
    assert_has(&night, &["was red", "wrong-result", "sgemm on Made-up B, in wheel:cuda-13.1+cudnn-9.20"]);
    browser.leave(|it| it.click("#night a"));
    assert_has(&browser.texts("main").concat(), &["made-up mismatch", "Remedy", "--case sgemm"]);
    browser.leave(|it| it.click(".answers a[href^='report.html']"));
    assert_has(&browser.texts("#panel").concat(), &["made-up mismatch", "host-1"]);
    assert_eq!(browser.complaints(), NONE);
}

#[test(needs = [CHROMIUM])]
fn the_box_reads_any_mix() {
    let mut browser = Browser::start(1280);
    browser.save(TEAM.iter());
    browser.visit("index.html");
    for (question, said) in [
        ("What is the newest CUDA for a P100?", "The newest CUDA on Tesla P100 is CUDA 12.9."),
        (
            "p100 13.0",
            "CUDA 13.0 does not work on Tesla P100. The newest CUDA that works on Tesla P100 is CUDA 12.9",
        ),
        ("rtx3090 535.104.05", "The newest CUDA on GeForce RTX 3090 with driver 535.104.05 is CUDA 12.9."),
        ("470", "The newest CUDA with driver 470 is CUDA 11.8."),
        ("GTX 580", "Read as: GeForce GTX 580 (Fermi sm_20)."),
        ("P100 R590", "CUDA does not work on Tesla P100 with driver 590."),
        ("NVIDIA A100-SXM4-80GB pytorch==2.5.1+cu118", "torch 2.5.1+cu118"),
        ("torch 2.5 on an RTX 5090", "torch 2.5 does not work on GeForce RTX 5090."),
        ("cuda 11.8 sm_120", "CUDA 11.8 works on Blackwell sm_120, by JIT."),
        ("rtx5090 cuda 13.2.1", "This site judges CUDA 13.2, and not each update."),
        ("V100 cudnn 9.10.2", "works on V100"),
        ("tf cuda 11.2", "tensorflow 2.11"),
        ("tensorflow 2.10 CUDA 12.4", "The snapshot holds no tensorflow 2.10 for CUDA 12.4."),
        ("V100 cudnn", "The newest cuDNN on V100 is cuDNN 9.10.2"),
        ("Jetson Nano", "JetPack"),
        ("rtx 6000", "Other chips have a like name"),
        ("made-up b cuda 13.1", "This site's runs met trouble in 1 of"),
        ("ptx-too-new", cusweep_matrix::Cause::PtxTooNew.explanation()),
        ("torch on a Radeon 7900", "knows nothing of “radeon”, “7900”"),
        ("<img src=x>", "names no card"),
        ("why did last night go red", "wrong-result"),
    ] {
        assert_has(&ask(&mut browser, question), &[said]);
    }
    assert_eq!(browser.complaints(), NONE);
}

#[test(needs = [CHROMIUM])]
fn the_box_and_the_judge_agree_on_drivers() {
    let mut browser = Browser::start(1280);
    browser.save(TEAM.iter());
    browser.visit("index.html");
    let (mut random, mut seen) = (fastrand::Rng::with_seed(20), [0, 0]);
    for _ in 0..200 {
        let cuda = &random.choice(toolkits()).unwrap().cuda;
        let gpu = Arch::sm(random.choice([35, 60, 75, 86, 90, 120]).unwrap());
        let driver =
            random.choice(["418.226.00", "450.51", "475.14", "525.60.13", "550", "580.65.06", "595.45.04"]);
        let setup = Setup {
            gpu: Some(gpu),
            cuda: Some(cuda.clone()),
            driver: driver.unwrap().parse().ok(),
            ..Setup::default()
        };
        let is_refused = judge(&setup).cause().is_some();
        let said = ask(&mut browser, &format!("cuda {cuda} {gpu} driver {}", driver.unwrap()));
        assert_eq!(said.contains("does not work"), is_refused, "{said}");
        seen[usize::from(is_refused)] += 1;
    }
    assert!(seen.iter().all(|&count| count > 20), "{seen:?}");
}

#[test(needs = [CHROMIUM])]
fn the_keys_alone_lead_from_a_question_to_its_command() {
    let mut browser = Browser::start(1280);
    browser.save(TEAM.iter());
    browser.visit("index.html");
    for key in ["Tab", "Enter", "Tab"] {
        browser.press(key);
    }
    browser.call("Input.insertText", json!({"text": "P100"}));
    assert_eq!(browser.eval("location.hash"), "#q=P100");
    let focused =
        "getComputedStyle(document.activeElement).outlineStyle + ' ' + document.activeElement.innerText";
    let reached = (0..8).any(|_| {
        browser.press("Tab");
        browser.eval(focused) == "solid CUDA 12.9"
    });
    assert!(reached);
    browser.leave(|it| it.press("Enter"));
    assert_eq!(browser.texts(":target pre"), ["cusweep sweep --cuda 12.9 --arch sm_60"]);
    for key in ["Tab", "Tab", "Enter"] {
        browser.press(key);
    }
    assert_eq!(browser.texts(".answers [open] pre").len(), 2);
}

#[test(needs = [CHROMIUM])]
fn every_page_fits_a_phone_and_can_be_read_in_light_and_dark() {
    let mut browser = Browser::start(390);
    browser.save(TEAM.iter());
    let reports = [Run::troubled().html(), made_up_fleet::nights(2).html()];
    for scheme in ["light", "dark"] {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.call("Emulation.setEmulatedMedia", features);
        for page in PAGES {
            browser.visit(page);
            browser.eval(OPEN_ALL);
            assert_eq!(browser.eval(FAINT), "", "{page}, {scheme}");
            assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true, "{page}");
        }
        for (page, view) in reports.iter().zip(["matrix", "generations"]) {
            browser.open(page, view);
            browser.eval(OPEN_ALL);
            assert_eq!(browser.eval(FAINT), "", "{view}, {scheme}");
        }
    }
    assert_eq!(browser.complaints(), NONE);
    // The check itself.
    browser.eval("$('h1').style.color = '#444'");
    assert_eq!(browser.eval(FAINT), "H1.null");
}

#[test(needs = [CHROMIUM])]
fn hostile_text_adds_no_element() {
    let mut browser = Browser::start(390);
    browser.save(HOSTILE_SITE.iter());
    browser.visit("index.html#q=H100");
    assert_has(&browser.texts("#answer").concat(), &["<injected>"]);
    assert_eq!(browser.eval("document.querySelectorAll('injected').length"), 0);
    assert_eq!(browser.complaints(), NONE);
}
