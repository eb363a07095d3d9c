//! The manual's generated parts, its links, and the matrix file of a guide.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Ended, Sweep, cusweep};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Holds what stands between `<!-- name -->` and `<!-- end -->` in a reference page to `text`.
pub(crate) fn expect_block(page: &str, name: &str, text: &str) {
    let path = root().join("docs/reference").join(page);
    let (old, start) = (fs::read_to_string(&path).unwrap(), format!("<!-- {name} -->\n"));
    let (before, rest) = old.split_once(&start).unwrap();
    let new = format!("{before}{start}\n{text}\n{}", &rest[rest.find("<!-- end -->").unwrap()..]);
    if std::env::var_os("CUSWEEP_WRITE_DOCS").is_some() {
        fs::write(path, new).unwrap();
    } else {
        assert!(old == new, "`{name}` in {page} is out of date. Run this test with CUSWEEP_WRITE_DOCS=1");
    }
}

fn help(words: &[&str]) -> String {
    Ended::of(cusweep().args(words).arg("-h").env_remove("COLUMNS")).exits(0).stdout
}

pub(crate) fn commands() -> Vec<String> {
    let overview = help(&[]);
    let listed = overview.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap().lines();
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(String::from).collect()
}

#[test]
fn the_page_of_flags_is_the_programs_own_help() {
    let section = |name: &String| {
        let mut help = help(&[name]);
        if name == "bisect" {
            // Its other flags are those of `sweep`.
            help.replace_range(help.find("What to try:").unwrap()..help.find("Examples").unwrap(), "");
        }
        format!("## {name}\n\n```text\n{help}```\n")
    };
    expect_block("flags.md", "help", &Vec::from_iter(commands().iter().map(section)).join("\n"));
}

#[test]
fn the_guides_matrix_file_plans_its_example() {
    let (guide, sweep) =
        (fs::read_to_string(root().join("docs/guides/library-ci.md")).unwrap(), Sweep::new());
    Ended::of(Command::new("cp").arg("-r").arg(root().join("examples/cmake/.")).arg(&*sweep.path("")))
        .exits(0);
    let blocks = guide.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    fs::write(sweep.path("matrix.toml"), String::from_iter(blocks)).unwrap();
    let mut plan = cusweep();
    plan.args(["plan", "matrix.toml", "--format", "github"]).current_dir(&sweep.folder);
    assert!(Ended::of(&mut plan).exits(0).stdout.contains("pipx install"));
}

/// As GitHub makes them of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings =
        text.lines().filter_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    headings.map(|it| it.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    let pages =
        walkdir::WalkDir::new(root().join("docs")).into_iter().flatten().map(|entry| entry.into_path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md"));
    let pages = Vec::from_iter(pages.map(|page| page.canonicalize().unwrap()));
    let (link, mut broken, mut reached) =
        (regex::Regex::new(r"\]\(([^):\s]+)\)").unwrap(), Vec::new(), Vec::new());
    for page in pages.iter().chain([&root().join("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(page).unwrap()) {
            let (file, anchor) = found[1].split_once('#').unwrap_or((&found[1], ""));
            match if file.is_empty() { page.clone() } else { page.with_file_name(file) }.canonicalize() {
                Ok(target) if anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor) => {
                    reached.extend(Some(target).filter(|target| target != page))
                }
                _ => broken.push(format!("{}: {}", page.display(), &found[1])),
            }
        }
    }
    broken.extend(
        pages.iter().filter(|page| !reached.contains(page)).map(|it| format!("no link to {}", it.display())),
    );
    assert_eq!(broken, [""; 0]);
}
