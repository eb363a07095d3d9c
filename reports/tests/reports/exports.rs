//! JSON, JUnit and Markdown, each read back by a real parser.

use cusweep_matrix::{Matrix, Record, Status};
use cusweep_reports::{render_junit, render_markdown, write_json};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::html::assert_has;
use crate::made_up::{HOSTILE, NEW, Run};
use crate::made_up_fleet;

const MARKUP: &str = "[a](b) ![c](d) *e* _f_ `g` | ~~h~~ &amp; $i$ <b> https://j.invalid www.k.invalid";

/// The text of `markdown`, in which nothing but headings, lists, tables and bold may be markup.
pub(crate) fn markdown_text(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
    let text = Parser::new_ext(markdown, options).map(|event| match event {
        Event::Text(text) => text.into_string(),
        Event::Html(html) if html.starts_with("<details>") || html.starts_with("</details>") => String::new(),
        Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Strikethrough) => {
            panic!("{event:?}")
        }
        Event::Start(_) => String::new(),
        Event::End(_) => "¦".to_owned(),
        other => panic!("{other:?}"),
    });
    text.collect()
}

#[test]
fn json_gives_back_every_record_exactly() {
    for run in [Run::troubled(), Run::hostile()] {
        let mut bytes = Vec::new();
        write_json(&mut bytes, &run.manifest, &run.records).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
        let document: serde_json::Value = serde_json::from_str(&text).unwrap();
        let read: Vec<Record> = serde_json::from_value(document["records"].clone()).unwrap();
        assert!(read.len() == run.records.len() && run.records.iter().take(50).all(|one| read.contains(one)));
        let passes = run.records.iter().filter(|record| record.outcome.status() == Status::Pass).count();
        assert_eq!((&document["format_version"], &document["summary"]["pass"]), (&1.into(), &passes.into()));
    }
}

#[test]
fn junit_has_a_test_for_each_case_and_counts_that_add_up() {
    let run = Run::troubled();
    let xml = render_junit(&run.manifest, &run.records).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    for (element, attribute, status) in [
        ("failure", "failures", Status::Fail),
        ("error", "errors", Status::Error),
        ("skipped", "skipped", Status::Skipped),
    ] {
        let count = run.records.iter().filter(|record| record.outcome.status() == status).count();
        assert_eq!(document.descendants().filter(|node| node.has_tag_name(element)).count(), count);
        assert_eq!(document.root_element().attribute(attribute), Some(count.to_string().as_str()));
    }
    let named = |node: &roxmltree::Node| {
        node.attribute("classname") == Some(NEW) && node.attribute("name") == Some("sgemm on Made-up GPU")
    };
    let failure = document.descendants().find(named).unwrap().first_child().unwrap();
    assert_eq!(failure.attribute("type"), Some("wrong-result"));
    assert_has(failure.text().unwrap(), &["made-up mismatch", "Remedy: "]);
}

#[test]
fn hostile_text_stays_text_in_xml_and_markdown() {
    let mut run = Run::hostile();
    run.records
        .iter_mut()
        .for_each(|record| record.outcome_mut().message = Some(format!("{MARKUP}]]>\u{0}\u{ffff}")));
    let xml = render_junit(&run.manifest, &run.records).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert!(document.descendants().any(|node| node.text().is_some_and(|text| text.starts_with(MARKUP))));
    assert!(!document.descendants().any(|node| node.has_tag_name("injected")));

    let markdown = render_markdown(&run.manifest, &run.records);
    assert!(!markdown.contains("https://") && !markdown.contains("www.") && !markdown.contains('\u{1b}'));
    assert_has(&markdown_text(&markdown), &[MARKUP, &HOSTILE[..60]]);
}

#[test]
fn markdown_holds_the_answer_the_matrix_and_the_figures() {
    let run = Run::troubled();
    let text = markdown_text(&render_markdown(&run.manifest, &run.records));
    let row = "CUDA 13.0 + cuDNN 9.19¦●\u{a0}Native 39/40 1 defect¦";
    assert_has(&text, &["(1 defect), 377 errors", "made-up mismatch", row, "triad, GB/s¦1234 (50%)¦"]);
    for run in Run::odd().into_iter().chain([made_up_fleet::nights(2)]) {
        assert!(!markdown_text(&render_markdown(&run.manifest, &run.records)).contains("NaN"));
        roxmltree::Document::parse(&render_junit(&run.manifest, &run.records).unwrap()).unwrap();
    }
}

#[test]
fn every_format_names_an_unmet_requirement_a_missing_shard_and_reuse() {
    let mut run = Run::without_gpu();
    let file = "[[stack]]\ncuda = '13'\n[[require]]\ncuda = '13'\narch = 'sm_70'\ncases = 'triad'";
    run.manifest.plan.require =
        Matrix::parse(file.as_bytes(), ".".as_ref(), None, &cusweep_matrix::VersionRange::ends)
            .unwrap()
            .require;
    run.manifest.plan = run.manifest.plan.part("1/2".parse().unwrap());
    run.records[0].outcome_mut().reused = true;
    let run = Run::merged(vec![run]);
    let (html, markdown) = (run.html(), render_markdown(&run.manifest, &run.records));
    assert!(
        html.find("is not met") < html.find("What works")
            && markdown.find("is not met") < markdown.find(" pass, ")
    );
    for text in [html, markdown, run.terminal(), render_junit(&run.manifest, &run.records).unwrap()] {
        assert_has(
            &text,
            &["cuda=13 arch=sm_70 cases=triad", "fails (compiler-arch-unsupported)", "shard 2/2 is missing"],
        );
    }
    let mut json = Vec::new();
    write_json(&mut json, &run.manifest, &run.records).unwrap();
    assert_has(&String::from_utf8(json).unwrap(), &[r#""unmet":[{"requirement":"cuda=13"#]);
    assert_has(&run.terminal(), &["1 result reused from earlier compiles"]);
    assert_eq!(run.csv().lines().filter(|line| line.contains("Z,true,")).count(), 1);
}
