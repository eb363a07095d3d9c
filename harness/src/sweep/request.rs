//! From a matrix file or a preset, and the flags that override it, to a plan.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cusweep_compat::published::Os;
use cusweep_matrix::axis::{Axis, CUDA, CUDNN, FRAMEWORK, HOST_COMPILER};
use cusweep_matrix::{
    Arch, CaseFilter, Component, Cudnn, Framework, InputError, MAX_MATRIX_BYTES, Matrix, Plan, Preset,
    Releases, Stack, StackGroup, Version, VersionRange,
};

use cusweep_advice::stacks::Card;
use cusweep_matrix::{NamedCard, absolute};
use cusweep_packages::requirements::EnvironmentSource;

use super::own_files::{self, Paths};
use super::ranges::{Expanded, Ranges};
use super::{SweepArgs, locking};
use crate::exit::refuse;
use crate::files::read_up_to;

/// The plan, and the matrix file's own cases that none of its shards has.
pub(crate) fn plan(args: &SweepArgs) -> Result<(Plan, Vec<String>)> {
    planned(&matrix(args, false)?.0, args)
}

pub(crate) fn planned(matrix: &Matrix, args: &SweepArgs) -> Result<(Plan, Vec<String>)> {
    let mut plan = cusweep_compat::plan(matrix)?;
    let names_compiler = matrix.groups.iter().any(|group| !group.varied.get(&HOST_COMPILER).is_empty());
    if names_compiler && !matrix.own.iter().any(|own| own.case.needs == Component::Nvcc) {
        refuse!(
            "only nvcc meets a host compiler. Add --source, a [[build]], or a [[kernel]] with compiler = \"nvcc\""
        );
    }
    if plan.arch.is_empty() {
        plan = plan.for_gpus()?;
    }
    let left_out = plan.left_out_of(matrix);
    if let Some(typed) = &args.shard {
        plan = plan.part(typed.parse()?);
    }
    Ok((plan, left_out))
}

/// The matrix as the flags leave it, and what each range came to. `wants_every` takes every release in one.
pub(crate) fn matrix(args: &SweepArgs, wants_every: bool) -> Result<(Matrix, Vec<Expanded>)> {
    let ranges = Ranges::new(args.offline, locking::strict_file(args), wants_every);
    let matrix = overridden(args, &ranges);
    match ranges.accident.take() {
        Some(error) => Err(error),
        None => Ok((matrix?, ranges.expanded.take())),
    }
}

/// The flags' versions, with their ranges spelt out.
struct Asked {
    cuda: Vec<Version>,
    cudnn: Vec<Cudnn>,
    frameworks: Vec<Framework>,
}

fn values<T>(
    axis: &'static Axis,
    typed: &[String],
    releases: Releases<'_>,
    parse: impl Fn(&str) -> Result<T, InputError>,
) -> Result<Vec<T>> {
    let each = typed
        .iter()
        .map(|typed| VersionRange::expand(axis, typed, releases))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(each.concat().iter().map(|one| parse(one)).collect::<Result<_, _>>()?)
}

fn overridden(args: &SweepArgs, ranges: &Ranges) -> Result<Matrix> {
    let (preset, releases) = (args.preset.unwrap_or(Preset::DEFAULT), &|range: &_| ranges.releases(range));
    ranges.is_for_nvcc.set(!args.source.is_empty());
    let mut matrix = match &args.matrix {
        Some(path) => {
            let bytes = bytes(path)?;
            // Its own cases say whose releases a range of CUDA means.
            let own = parse(&bytes, path, &VersionRange::ends)?.own;
            ranges.is_for_nvcc.update(|is| is || own.iter().any(|own| own.case.needs == Component::Nvcc));
            parse(&bytes, path, releases)?
        }
        None => preset.matrix(),
    };
    let asked = &Asked {
        cuda: values(&CUDA, &args.cuda, releases, Stack::parse_cuda)?,
        cudnn: values(&CUDNN, &args.cudnn, releases, str::parse)?,
        frameworks: values(&FRAMEWORK, &args.framework, releases, str::parse)?,
    };
    if !args.cudnn.is_empty() && args.cuda.is_empty() && (!args.image.is_empty() || !args.dir.is_empty()) {
        refuse!("--cudnn needs --cuda here, since an image or a folder brings its own cuDNN");
    }
    let named = named_stacks(args, asked)?;
    if !named.is_empty() {
        matrix.groups = named;
    } else if !args.env.is_empty() {
        if !args.cudnn.is_empty() {
            refuse!("--cudnn needs --cuda beside --env. Add that, or leave both to the environment");
        }
        matrix.groups = vec![StackGroup::default()];
    } else if !args.framework.is_empty() && args.matrix.is_none() && args.preset.is_none() {
        if !args.cudnn.is_empty() {
            refuse!("--cudnn needs --cuda beside --framework. Add that, or leave both to the framework");
        }
        matrix.groups = vec![StackGroup::default()];
    } else if !args.cudnn.is_empty() {
        // The default preset leaves the libraries out of most stacks only to keep its download small.
        let is_default = args.matrix.is_none() && preset.name == Preset::DEFAULT.name;
        if is_default && asked.cudnn.iter().any(|cudnn| cudnn.0.is_some()) {
            matrix.groups.iter_mut().for_each(|group| group.cases.clear());
        }
        replace_cudnn(&mut matrix, &asked.cudnn)?;
    }
    if matrix.groups.is_empty() {
        refuse!("the matrix names no stack. Add a [[stack]] line with cuda = \"12\" under it, or use --cuda");
    }
    replace_frameworks(&mut matrix, &asked.frameworks)?;
    replace_envs(&mut matrix, args)?;
    vary(&mut matrix, args, releases)?;
    if !args.arch.is_empty() || !args.gpu.is_empty() {
        matrix.arch = (!args.arch.is_empty()).then(|| targets(&args.arch)).transpose()?;
        matrix.gpu.clone_from(&args.gpu);
    }
    matrix.cards = matrix.gpu.iter().map(|typed| card(typed)).collect::<Result<_>>()?;
    let cases = [add_sources(&mut matrix, args)?, args.case.clone()].concat();
    if !cases.is_empty() {
        matrix.cases =
            cases.into_iter().map(|filter| filter.checked(&matrix.own)).collect::<Result<_, _>>()?;
    }
    own_files::verify(&mut matrix.own, &Paths::of(args.matrix.as_deref())?)?;
    Ok(matrix)
}

/// The patterns that name them.
fn add_sources(matrix: &mut Matrix, args: &SweepArgs) -> Result<Vec<CaseFilter>> {
    if !args.source.is_empty() && !args.framework.is_empty() {
        refuse!("nvcc builds on a stack with no framework. Remove --framework or --source");
    }
    // A plan's relative paths start from the matrix file.
    let from = if args.matrix.is_some() { env::current_dir()? } else { PathBuf::new() };
    let names = args.source.iter().map(|source| matrix.add_source(source, &args.nvcc_flags, &from)?.parse());
    let names: Vec<CaseFilter> = names.collect::<Result<_, _>>()?;
    for group in matrix.groups.iter_mut().filter(|group| group.cases.iter().any(|filter| !filter.excludes()))
    {
        group.cases.extend(names.clone());
    }
    Ok(names)
}

fn card(typed: &str) -> Result<NamedCard> {
    let card: Card = typed.parse()?;
    Ok(NamedCard { name: typed.trim().to_owned(), arch: card.arch })
}

/// Also refuses a path that is no environment, before any work is done.
fn replace_envs(matrix: &mut Matrix, args: &SweepArgs) -> Result<()> {
    let (paths, here) = (Paths::of(args.matrix.as_deref())?, env::current_dir()?);
    // A plan's relative paths start from the matrix file.
    let anchored = |typed: &String| match paths.base == here {
        true => typed.clone(),
        false => absolute(typed, &here, env::home_dir().as_deref()).to_string_lossy().into_owned(),
    };
    for group in &mut matrix.groups {
        if !args.env.is_empty() {
            group.envs = args.env.iter().map(anchored).collect();
        }
        if !group.envs.is_empty() && !group.frameworks.is_empty() {
            refuse!("an environment has its own packages. Leave --framework out");
        }
        for typed in &group.envs {
            if matches!(EnvironmentSource::of(&paths.whole(typed))?, EnvironmentSource::Prefix(it) if it.os != Os::HOST)
            {
                refuse!(
                    "{typed} is an environment for Windows, which no sweep can run. Use `cusweep advise --env`"
                );
            }
        }
    }
    Ok(())
}

fn targets(typed: &[String]) -> Result<Vec<Arch>> {
    let is_none = |word: &String| word.trim().eq_ignore_ascii_case("none");
    if typed.iter().all(is_none) {
        return Ok(Vec::new());
    }
    if typed.iter().any(is_none) {
        refuse!("--arch none cannot stand beside a target. Remove one of them");
    }
    typed.iter().map(|word| Arch::from_user(word).context("--arch")).collect()
}

/// For what a matrix file says besides its stacks.
pub(crate) fn read(path: &Path) -> Result<Matrix> {
    parse(&bytes(path)?, path, &VersionRange::ends)
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_up_to(path, MAX_MATRIX_BYTES as u64 + 1).map_err(|error| {
        let hint = match path.to_string_lossy().parse::<Preset>() {
            Ok(preset) => format!("Did you mean --preset {}?", preset.name),
            Err(_) if path.is_dir() => {
                "Name a run folder with --out, and an installed stack with --dir".into()
            }
            Err(_) => "Check the path".into(),
        };
        InputError(format!("cannot read the matrix file {}: {error}. {hint}", path.display()))
    })?;
    Ok(bytes)
}

fn parse(bytes: &[u8], path: &Path, releases: Releases<'_>) -> Result<Matrix> {
    if path.extension().is_some_and(|ending| ending == "cu") {
        refuse!("{0} is not a matrix file. Did you mean --source {0}?", path.display());
    }
    let Paths { base, home, .. } = Paths::of(Some(path))?;
    Matrix::parse(bytes, &base, home.as_deref(), releases).with_context(|| path.display().to_string())
}

fn named_stacks(args: &SweepArgs, asked: &Asked) -> Result<Vec<StackGroup>> {
    let mut groups =
        vec![StackGroup::packages(&asked.cuda, &asked.cudnn)?, StackGroup::images(args.image.clone())];
    for typed in &args.dir {
        let is_one = Path::new(typed).is_dir();
        let folders: Vec<_> = if is_one {
            vec![typed.clone()]
        } else {
            typed.split(',').map(|part| part.trim().to_owned()).collect()
        };
        if folders.iter().any(String::is_empty) {
            refuse!("--dir has an empty path. Name a folder such as /usr/local/cuda");
        }
        groups.push(StackGroup::folders(&folders, &env::current_dir()?, env::home_dir().as_deref()));
    }
    groups.retain(|group| !group.stacks.is_empty());
    Ok(groups)
}

fn replace_cudnn(matrix: &mut Matrix, cudnn: &[Cudnn]) -> Result<()> {
    let mut replaced = false;
    for group in &mut matrix.groups {
        let mut cuda: Vec<_> =
            group.stacks.iter().filter_map(|stack| Some(stack.versions()?.0.clone())).collect();
        cuda.dedup();
        if !cuda.is_empty() {
            group.stacks = StackGroup::packages(&cuda, cudnn)?.stacks;
            replaced = true;
        }
    }
    if !replaced {
        refuse!("--cudnn applies to stacks with a CUDA version, and the matrix has none. Add --cuda");
    }
    Ok(())
}

fn replace_frameworks(matrix: &mut Matrix, frameworks: &[Framework]) -> Result<()> {
    for group in matrix.groups.iter_mut().filter(|_| !frameworks.is_empty()) {
        if group.stacks.iter().any(|stack| matches!(stack, Stack::Image { .. })) {
            refuse!("a framework cannot go on an image. Use --framework with --cuda or --dir, or alone");
        }
        let (base, home) = (env::current_dir()?, env::home_dir());
        let anchored = frameworks.iter().map(|typed| typed.clone().anchored(&base, home.as_deref()));
        group.frameworks = anchored.collect();
    }
    Ok(())
}

/// Each flag's values replace the matrix's, in every group that its axis applies to.
fn vary(matrix: &mut Matrix, args: &SweepArgs, releases: Releases<'_>) -> Result<()> {
    for (axis, typed) in args.varied() {
        let Some(varied) = axis.varied.filter(|_| !typed.is_empty()) else { continue };
        let (base, home) = (env::current_dir()?, env::home_dir());
        let values = values(axis, typed, releases, |typed| (varied.parse)(typed, &base, home.as_deref()))?;
        let applies = |group: &StackGroup| !varied.needs_framework || group.has_python();
        if !matrix.groups.iter().any(applies) {
            refuse!("{} applies to a framework or an environment. Add --framework or --env", axis.flag());
        }
        for group in matrix.groups.iter_mut().filter(|group| applies(group)) {
            group.varied.set(axis, values.clone());
        }
    }
    Ok(())
}
