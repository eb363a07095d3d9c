//! `cusweep advise`.

mod packages;

use std::path::PathBuf;

use anyhow::Result;
use cusweep_advice::stacks::{self, Answer, Card, Claim, Outlook, Question};
use cusweep_binaries::inspect;
use cusweep_compat::snapshot::WheelReading;
use cusweep_compat::{published, published::Os};
use cusweep_matrix::{Evidence, Framework, InputError, Stack, Version};
use cusweep_packages::Prefix;
use cusweep_reports::printable;

use crate::exit::{Code, refuse};
use crate::output::{note, print, print_json, styled};
use crate::run_folder;

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep advise --gpu rtx2070                                 the best stacks for a card
  cusweep advise --gpu P100 --framework tensorflow==2.2.0      its CUDA, cuDNN, drivers and Pythons
  cusweep advise --driver 535.104.05 --framework torch         the newest that this driver runs
  cusweep advise --gpu 755M --framework ./my-build.whl         judge a wheel by what it holds
  cusweep advise --gpu B200 --framework jax[cuda12] --framework cupy-cuda12x    any packages, together
  cusweep advise --gpu T4 --os windows --env requirements.txt  a whole environment, without installing it

Exit codes:
  0  answered, whether or not it can work; --json has the verdict
  2  bad input, such as a GPU's name that fits two chips";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A card's name, such as "RTX 2070" or 755M, or a compute capability such as 7.5
    #[arg(long, value_name = "NAME")]
    gpu: Option<Card>,
    /// The driver's version: 535.104.05, or Windows' 30.0.15.1252
    #[arg(long, value_name = "V", value_parser = published::parse_driver)]
    driver: Option<(Version, bool)>,
    /// The toolkit that is installed, as `nvcc -V` says. nvidia-smi shows only the driver's limit
    #[arg(long, value_name = "V", value_parser = Stack::parse_cuda)]
    cuda: Option<Version>,
    /// The cuDNN that is installed beside it, for packages that bring none
    #[arg(long, value_name = "V")]
    cudnn: Option<Version>,
    /// Any package, as a pip requirement or a wheel's path. Repeat it for more
    #[arg(long, value_name = "SPEC", value_parser = packages::parse_spec)]
    framework: Vec<String>,
    /// A Python environment: its folder, or a requirements.txt, pyproject.toml, uv.lock or environment.yml
    #[arg(long, value_name = "PATH", conflicts_with_all = ["framework", "run"])]
    env: Option<PathBuf>,
    /// Use only the snapshot and the cache
    #[arg(long)]
    offline: bool,
    /// A version such as 3.10
    #[arg(long, value_name = "V", value_parser = parse_python)]
    python: Option<Version>,
    /// linux, windows, wsl or macos [default: the wheel's or the driver number's, else this system]
    #[arg(long, value_name = "OS", value_parser = parse_os)]
    os: Option<(Os, bool)>,
    /// A run folder, whose results count beside the snapshot's. Repeat it for more
    #[arg(long, value_name = "DIR")]
    run: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Also tells whether it is WSL2.
fn parse_os(typed: &str) -> Result<(Os, bool), InputError> {
    let is_wsl = typed.to_lowercase().contains("wsl");
    Ok((if is_wsl { Os::Linux } else { typed.parse()? }, is_wsl))
}

fn parse_python(typed: &str) -> Result<Version, &'static str> {
    let version = typed.trim().to_lowercase().trim_start_matches("python").parse::<Version>().ok();
    let version = version.filter(|version| matches!(version.parts(), [2 | 3, _, ..]));
    Ok(version.ok_or("write Python's major and minor version, such as 3.10")?.truncated(2))
}

fn read_wheel(framework: &Framework) -> Result<Option<WheelReading>> {
    let Some((wheel, version)) = framework.wheel().zip(framework.named_version()) else { return Ok(None) };
    let os = wheel.platform.parse().unwrap_or(Os::Linux);
    note(&format!("Reading {}", wheel.path.display()));
    match inspect(&wheel.path) {
        Ok(found) => Ok(Some(found.into_reading(framework.name(), version, os))),
        Err(error) => refuse!("cannot read {}: {error}", wheel.path.display()),
    }
}

pub(crate) fn run(args: Args) -> Result<Code> {
    // The snapshot alone answers for one of the frameworks that it holds.
    let framework = match (&args.framework[..], &args.cudnn) {
        ([one], None) => one.parse::<Framework>().ok(),
        _ => None,
    };
    let is_of_packages = args.env.is_some() || (framework.is_none() && !args.framework.is_empty());
    if args.cudnn.is_some() && !is_of_packages {
        refuse!("--cudnn is what a package will meet. Add --framework or --env");
    }
    if is_of_packages && !args.run.is_empty() {
        refuse!("--run counts only beside one --framework, which is TensorFlow or PyTorch. Leave it out");
    }
    let build = framework.as_ref().map(read_wheel).transpose()?.flatten();
    let records = run_folder::read::records(&args.run)?;
    let (driver, is_windows_number) = args.driver.clone().unzip();
    let is_windows_number = is_windows_number == Some(true);
    let usual = if is_windows_number { Os::Windows } else { Os::HOST };
    let installed = args.env.as_deref().and_then(|path| Some(Prefix::open(path).ok()?.os));
    let os =
        args.os.map(|(os, _)| os).or(build.as_ref().map(|build| build.os)).or(installed).unwrap_or(usual);
    if let Some(build) = build.as_ref().filter(|build| build.os != os) {
        refuse!("the wheel is for {}, and --os says {os}. Name a wheel for that system", build.os);
    }
    let wsl = os == Os::Linux && (is_windows_number || args.os.is_some_and(|(_, is_wsl)| is_wsl));
    let (gpu, cuda, python) = (args.gpu.clone(), args.cuda.clone(), args.python.clone());
    let question = Question { gpu, driver, cuda, framework, build, python, os, wsl, records: &records };
    let (answer, packages) = match is_of_packages {
        true => packages::advise(&args, &question).map(|(answer, packages)| (answer, Some(packages)))?,
        false => (stacks::advise(&question), None),
    };
    if os == Os::Linux && cfg!(not(target_arch = "x86_64")) {
        note(
            "note: the snapshot and the tables are of x86-64 packages, and those for Arm may differ. \
             `cusweep sweep` tries this machine's own",
        );
    }
    if args.json {
        let mut value = serde_json::to_value(&answer)?;
        if let Some(packages) = packages {
            value["packages"] = serde_json::to_value(packages)?;
        }
        value["arch"] = serde_json::to_value(question.gpu.map(|gpu| gpu.arch))?;
        value["driver"] = serde_json::to_value(question.driver)?;
        print_json(&value)?;
    } else {
        print(&text(&answer))?;
    }
    Ok(Code::Done)
}

fn text(answer: &Answer) -> String {
    let paint = |text: &str, style| styled(style, &printable(text));
    let bold = || console::Style::new().bold();
    let claims = |claims: &[Claim], indent: &str| -> String {
        let line = |claim: &Claim| {
            let basis = paint(&format!("[{}]", claim.basis), console::Style::new().dim());
            format!("{indent}- {} {basis}\n", printable(&claim.text))
        };
        claims.iter().map(line).collect()
    };
    let style = match answer.verdict {
        Outlook::Works => bold().green(),
        Outlook::CannotWork => bold().red(),
        Outlook::Likely | Outlook::KnownDefect | Outlook::Unknown => bold().yellow(),
    };
    // The reasons follow, each with its basis.
    let head = if answer.verdict == Outlook::CannotWork && !answer.problems.is_empty() {
        "It cannot work."
    } else {
        &answer.summary
    };
    let mut parts =
        vec![paint(head, style) + "\n", claims(&answer.problems, "") + &claims(&answer.facts, "")];
    if !answer.changes.is_empty() {
        let lines = answer.changes.iter().map(|change| {
            let stack = change.stack.map(|index| format!(" See {} below.", index + 1)).unwrap_or_default();
            format!("- {}{stack}\n", printable(&change.text))
        });
        let heading = if answer.changes.len() > 1 {
            "Ways out, the smallest change first:"
        } else {
            "The smallest change:"
        };
        parts.push(format!("{}\n{}", paint(heading, bold()), lines.collect::<String>()));
    }
    for (index, stack) in answer.stacks.iter().enumerate() {
        let title = paint(&format!("{}. {}, on {}", index + 1, stack.title, stack.os), bold());
        let install: String =
            stack.install.iter().map(|line| format!("     {}\n", printable(line))).collect();
        parts.push(format!("{title}\n{}\n{install}", claims(&stack.claims, "   ")));
    }
    let mut all = answer.stacks.iter().flat_map(|stack| &stack.claims).chain(&answer.problems);
    let ran = if all.any(|claim| claim.evidence == Evidence::Ran) { "Only your runs" } else { "None of it" };
    parts.push(format!(
        "Measured means read from the real packages (snapshot of {}). {ran} used a GPU.\n",
        answer.snapshot
    ));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
