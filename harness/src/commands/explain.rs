//! `cusweep explain`.

use std::io::{self, ErrorKind, IsTerminal};
use std::{fs::File, path::Path, path::PathBuf};

use anyhow::Result;
use cusweep_advice::diagnosis::{Diagnosis, Fact, Log};

use crate::exit::{Code, refuse};
use crate::output::{Page, note, print_json};
use crate::run_folder;

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep explain train.log
  python train.py 2>&1 | cusweep explain
  (cat train.log; nvidia-smi; nvcc -V) | cusweep explain     more facts, a surer answer
  cusweep explain train.log --run runs/nightly --json

Exits 1 if the log shows a problem, and 0 if it shows none.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Output of TensorFlow, PyTorch, JAX, CuPy, ONNX Runtime, llama.cpp, nvcc, pip, Docker or
    /// nvidia-smi. Standard input if it is `-` or left out
    #[arg(value_name = "LOG")]
    log: Option<PathBuf>,
    /// A run folder whose measurements the answer may cite. Repeat it for more
    #[arg(long = "run", value_name = "DIR")]
    runs: Vec<PathBuf>,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Args { log, runs, json }: Args) -> Result<Code> {
    // Before the log, which may be a pipe that can be read only once.
    let records = run_folder::read::records(&runs)?;
    let diagnosis = read(log.as_deref().filter(|path| *path != Path::new("-")))?.diagnose(&records);
    if json { print_json(&diagnosis) } else { page(&diagnosis).print() }?;
    Ok(if diagnosis.is_problem { Code::Defect } else { Code::Done })
}

fn read(path: Option<&Path>) -> Result<Log> {
    if path.is_none() && io::stdin().is_terminal() {
        let key = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
        note(&format!("Paste the output, then press {key} on an empty line."));
    }
    let name = path.map_or("standard input".into(), |path| format!("`{}`", path.display()));
    let log = match path {
        Some(path) => File::open(path).and_then(Log::read),
        None => Log::read(io::stdin().lock()),
    };
    match log {
        Ok(log) if log.is_blank() => {
            refuse!("{name} is empty. Errors go to standard error, so catch them with `2>&1`")
        }
        Ok(log) => Ok(log),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            refuse!("there is no file {name}. Name a log file, or pipe the text into `cusweep explain`")
        }
        Err(error) if error.kind() == ErrorKind::IsADirectory => {
            refuse!("{name} is a folder. Name a log file, and give a run folder with --run")
        }
        Err(error) => refuse!("cannot read {name}: {error}"),
    }
}

fn page(diagnosis: &Diagnosis) -> Page {
    let mut page = Page::default();
    page.finding("Cause", &diagnosis.main);
    diagnosis.also.iter().for_each(|finding| page.finding("Also", finding));
    page.section("Harmless", &diagnosis.harmless, |page, line| {
        page.quote(&line.quote);
        page.paragraph("         ", &line.why);
    });
    let seen = diagnosis.facts.iter().filter(|(fact, _)| diagnosis.assumed.get(*fact).is_none());
    let row = |page: &mut Page, (fact, value): (Fact, &str)| page.row(&fact.to_string(), value);
    page.section("Facts", seen, row);
    page.section("Assumed", diagnosis.assumed.iter(), row);
    page
}
