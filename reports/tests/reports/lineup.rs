//! The table of GPU models, with and without prices.

use cusweep_matrix::{Case, Energy, Gpu, Record};
use cusweep_reports::{Logs, Prices, Report};

use crate::chromium::Browser;
use crate::html::assert_has;
use crate::made_up::{Run, gpu, stack};
use crate::made_up_fleet;

/// C SXM is the fastest, and B does the most for the money.
pub(crate) const PRICES: &str =
    "model,price\nMade-up A,$1\nMade-up B,$2\nMade-up C PCIe,$4\nMade-up C SXM,$8\n";

fn markdown(run: &Run, prices: Option<&[u8]>) -> String {
    let prices = prices.map(|bytes| Prices::read(bytes).unwrap());
    Report::new(&run.manifest, &run.records, prices.as_ref()).markdown().replace('\\', "")
}

/// The entries of the table's first line of this title.
fn line(markdown: &str, title: &str) -> Vec<String> {
    let line = markdown.lines().find_map(|line| line.strip_prefix(&format!("| {title} |")));
    line.expect(markdown).split('|').map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

/// Without the nights' scatter, so that each figure is known.
fn exact() -> Run {
    let mut run = made_up_fleet::nights(1);
    for found in run.records.iter_mut().filter_map(|record| record.outcome_mut().measurement.as_mut()) {
        found.throughput = found.peak.as_ref().map_or(1.0, |peak| peak.value / 2.0);
        found.energy = Some(Energy { watts: 100.0, work_per_joule: found.throughput / 100.0, seconds: 1.0 });
    }
    let is_too_new = |it: &Record| Case::find(&it.case).unwrap().lowest > it.arch;
    run.records.iter_mut().filter(|it| is_too_new(it)).for_each(|it| it.outcome_mut().measurement = None);
    run
}

#[test]
fn each_model_has_a_column_with_ratios_and_what_it_lacks() {
    let text = markdown(&exact(), None);
    assert_has(
        &text,
        &["| Made-up C SXM | Made-up C PCIe | Made-up B | Made-up A |", "Ratios are to Made-up C PCIe"],
    );
    assert_eq!(
        line(&text, "bf16"),
        ["320 TFLOP/s (1.33×)", "240 TFLOP/s", "160 TFLOP/s (0.67×)", "No bf16 on this card"]
    );
    assert_eq!(line(&text, "fp8")[2..], ["No fp8 on this card"; 2]);
    assert_eq!(
        line(&text, "attention")[..3],
        ["32.0 TFLOP/s (1.33×)", "24.0 TFLOP/s", "16.0 TFLOP/s (0.67×)"]
    );
    assert_eq!(line(&text, "bf16 per joule")[2..], ["1600 GFLOP/J (0.67×)", "No bf16 on this card"]);
    assert_eq!(line(&text, "fp32 per joule")[3], "40.0 GFLOP/J (0.17×)");
    assert_eq!(line(&text, "CUDA\u{a0}§")[3], "10.0 and later");
    assert_has(&text, &["Made-up C SXM gives the most bf16: 320 TFLOP/s, 1.33× the next, Made-up C PCIe."]);
}

#[test]
fn prices_rank_the_models_and_a_model_without_one_is_named() {
    let text = markdown(&exact(), Some(PRICES.as_bytes()));
    assert_has(&text, &["Made-up B gives the most bf16 for the money: 80.0 TFLOP/s per $/h, 1.33× the next"]);
    let text = markdown(&exact(), Some(b"Made-up C PCIe,4\nMade-up C SXM,8\nMade-up Z,1\n"));
    assert_has(&text, &["Not ranked: Made-up B (no price).", "These prices fit no model here: Made-up Z."]);
}

#[test]
fn prices_read_as_spreadsheets_save_them() {
    let run = exact();
    let wide = "\u{feff}GPU\tPrice\r\nMade-up B\t2.5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "Made-up B,2.5",
        "\u{feff}Model,Price per hour\r\n MADE-UP  b , 2.50 \r\n\r\n,\r\n",
        "sep=;\nOur prices;\nPreis/hour;Karte\n2,50;NVIDIA Made-up B\n",
        "vendor,gpu,monthly price,hourly price\nx,\"Made-up B\",1800,\"2,5\"\n",
    ];
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([wide]) {
        assert_eq!(line(&markdown(&run, Some(&bytes)), "price for an hour")[2], "2.50", "{bytes:?}");
    }
    for (bytes, said) in [
        (&b""[..], "holds no price"),
        (b"T4,0,35", "line 1: the row has a column too many"),
        (b"model,price\nT4,2,50 EUR", "line 2: the row has a column too many"),
        (b"model,price\nT4,free", "line 2: `free` is not a price"),
        (b"T4,0", "not a price above zero"),
        (b"T4,\"1,250\"", "may be 1250 or 1.250"),
        (b"T4,1\nTesla T4,2", "has another price above"),
        (b"T4,1 USD\nL4,2 EUR", "Use one"),
        (b"T4;0,35 \x80", "CSV UTF-8"),
    ] {
        assert_has(&Prices::read(bytes).unwrap_err().to_string(), &[said]);
    }
}

#[test]
fn a_price_is_not_taken_for_a_card_of_a_like_name() {
    let gpus = ["Made-up RTX 1", "Made-up RTX 1 Ti"].map(|name| Gpu { name: name.into(), ..gpu() });
    let run = Run::of(vec![stack("13.0", None)], gpus.into());
    assert_eq!(line(&markdown(&run, Some(b"made-up rtx1,3")), "price for an hour"), ["No price", "3.00"]);
}

#[test]
fn a_slow_card_is_named_with_its_host() {
    let host = |name: &str, share: f64| {
        let mut run =
            Run::of(vec![stack("13.0", None)], vec![Gpu { uuid: name.into(), ..gpu() }]).at(name, 1);
        let triad = run.records.iter_mut().filter(|it: &&mut Record| it.case == "triad");
        triad.filter_map(|it| it.outcome_mut().measurement.as_mut()).for_each(|it| it.throughput *= share);
        run
    };
    let fleet =
        |share| Run::merged(vec![host("made-up-a", 1.0), host("made-up-b", share), host("made-up-c", 1.0)]);
    for text in [fleet(0.5).terminal(), fleet(0.5).html(), markdown(&fleet(0.5), None)] {
        assert_has(&text, &["Made-up GPU on made-up-b (card 1) is slower", "50%"]);
        assert_eq!(text.matches("on made-up-a (card").count(), 0);
    }
    assert!(!fleet(0.95).html().contains("is slower"));
}

#[test]
fn with_no_gpu_the_table_is_the_datasheets() {
    let text = markdown(&Run::without_gpu(), Some(b"H100 PCIe,2\nA100 80GB,1\n"));
    assert_has(&text, &["GPU models, as published", "Published, not measured"]);
    assert_has(&text, &["By the datasheets, H100 PCIe gives the most bf16 for the money: 378 TFLOP/s"]);
    assert_eq!(line(&text, "bf16").last().unwrap(), "No bf16 on this card");
}

#[test(needs = [CHROMIUM])]
fn any_model_can_be_the_base_and_keeps_its_colour() {
    let (run, mut browser) = (exact(), Browser::start(1280));
    let page = Report::new(&run.manifest, &run.records, None).page(Logs::Named, &|_| None).unwrap();
    browser.open(&page, "generations");
    browser.choose("#base", "Made-up B");
    let ratios =
        "$$('.lineup tr').find((it) => it.cells[0].innerText === 'bf16').innerText.match(/[\\d.]+×/g).join()";
    assert_eq!(browser.eval(ratios), "2.00×,1.50×");
    let colours = browser.eval(
        "document.querySelectorAll('details').forEach((it) => (it.open = true));
         const paint = (it) => getComputedStyle(it).getPropertyValue('--paint');
         const heads = $$('.lineup thead th').map(paint);
         const chart = $$('[id=\"generations/throughput\"] figure').find((it) => it.innerText.startsWith('triad'));
         const bars = [...chart.querySelectorAll('rect.model')].map(paint);
         [new Set(heads).size, heads.join() === bars.join()]",
    );
    assert_eq!(colours, serde_json::json!([4, true]));
    assert_has(&browser.texts("[id='generations/throughput']").concat(), &["No fp8 on this card"]);
}
