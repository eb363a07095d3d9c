//! `cusweep sweep --dry-run`.

use std::collections::HashSet;

use anyhow::Result;
use cusweep_matrix::{Case, Definition, OwnBuild, Plan, PlannedStack};
use cusweep_reports::one_line;

use super::{SweepArgs, footprint, own_files::Paths, waves};
use crate::exit::Code;
use crate::output::{counted, joined, print};

pub(crate) fn dry_run(plan: &Plan, args: &SweepArgs) -> Result<Code> {
    let mut text = match &plan.arch[..] {
        [] => "Targets: the GPUs that are present\n".to_owned(),
        arch => format!("Targets: {}, and the GPUs that are present\n", joined(arch)),
    };
    if let Some(split) = &plan.shard {
        let whole = counted(split.stacks.len(), "stack");
        text += &format!("Shard {}: {} of {whole}\n", split.part, plan.stacks.len());
    }
    let mut cells = 0;
    for stack in &plan.stacks {
        text += &format!("\n{}\n", one_line(&stack.id));
        text += &describe(stack);
        let tried = stack.cases().filter(|case| stack.reason_to_skip(case).is_none());
        let tried = HashSet::<_>::from_iter(tried.map(|case| &case.id));
        cells += plan.cells(stack, &[]).iter().filter(|cell| tried.contains(&cell.case)).count();
    }
    text += &own_work(plan);
    text += &footprint::describe(plan, &Paths::of(args.matrix.as_deref())?)?;
    let (stacks, cells) = (counted(plan.stacks.len(), "stack"), counted(cells, "cell"));
    print(&format!("{text}\n{stacks}, {cells} to try before GPUs are counted\n"))?;
    waves::check(plan, args).map(|()| Code::Done)
}

fn describe(stack: &PlannedStack) -> String {
    if let Some(reason) = &stack.skipped {
        return format!("  skipped: {reason}\n");
    }
    let (tried, skipped): (Vec<_>, Vec<_>) =
        stack.cases().partition(|case| stack.reason_to_skip(case).is_none());
    let ids = |cases: &[&Case]| joined(cases.iter().map(|case| &case.id));
    let mut text = String::new();
    if !tried.is_empty() {
        text += &format!("  {}: {}\n", counted(tried.len(), "case"), ids(&tried));
    }
    if let Some(reason) = skipped.first().and_then(|case| stack.reason_to_skip(case)) {
        text += &format!("  skipped: {}: {reason}\n", ids(&skipped));
    }
    text
}

/// What the matrix file has cusweep compile, run and require, word for word.
fn own_work(plan: &Plan) -> String {
    let (mut seen, mut lines) = (HashSet::new(), Vec::new());
    for own in plan.stacks.iter().flat_map(|stack| &stack.own).filter(|own| seen.insert(&own.case.id)) {
        let mut detail = |title: &str, words: &[String]| {
            lines.extend((!words.is_empty()).then(|| format!("{title} {words:?}")));
        };
        match &own.definition {
            Definition::Kernel(kernel) => {
                let with = kernel.compiler.map(|compiler| format!(", with {compiler},")).unwrap_or_default();
                detail(&format!("Kernel {}{with} builds", kernel.name), std::slice::from_ref(&kernel.source));
                detail("  options:", &kernel.options);
                detail("  include:", &kernel.include);
            }
            Definition::Check(check) | Definition::Build(OwnBuild { run: check, .. }) => {
                let build = if let Definition::Build(build) = &own.definition { Some(build) } else { None };
                let mounts = |writable| {
                    check.mounts.iter().filter(move |it| it.writable == writable).map(|it| it.path.clone())
                };
                detail(
                    &format!("{} {} runs", build.map_or("Check", |_| "Build"), check.name),
                    &check.command,
                );
                detail("  in a copy of:", build.map_or(&[], |build| &build.sources));
                detail("  to make:", build.map_or(&[], |build| &build.artifacts));
                detail("  in the folder of the build:", check.build.as_slice());
                detail("  in the image:", check.image.as_slice());
                detail("  after pip installs:", &check.wheels);
                detail(
                    "  with:",
                    &Vec::from_iter(check.env.iter().map(|(name, value)| format!("{name}={value}"))),
                );
                detail("  reads:", &Vec::from_iter(mounts(false)));
                detail("  writes:", &Vec::from_iter(mounts(true)));
            }
        }
    }
    lines.extend(plan.require.iter().map(|requirement| format!("Requires {requirement}")));
    let text: String = lines.iter().map(|line| one_line(line) + "\n").collect();
    if text.is_empty() { text } else { format!("\n{text}") }
}
