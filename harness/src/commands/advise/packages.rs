//! `advise` for any packages, or an environment. Their wheels are read, and nothing of them is installed or run.

use std::path::Path;

use anyhow::Result;
use cusweep_advice::packages::{self, PackageAnswer};
use cusweep_advice::stacks::{Answer, Question};
use cusweep_compat::environment::{Distribution, Environment, Place, Surroundings};
use cusweep_compat::{Release, published};
use cusweep_containers::interrupt;
use cusweep_matrix::{
    Dependency, Framework, InputError, Outcome, PinFix, PythonPackage, Stage, WheelName, input::quoted,
};
use cusweep_packages::requirements::{EnvironmentSource, Pin, Resolver, Unresolved};
use cusweep_packages::{Prefix, Store};

use super::Args;
use crate::environments::{by_files, fix::Search, read};
use crate::exit::refuse;
use crate::output::{counted, note};
use crate::signals;

/// A wheel's path, or one requirement on an index.
pub(super) fn parse_spec(typed: &str) -> Result<String, InputError> {
    let text = typed.trim();
    let asked = Dependency::parse(text).filter(|_| !text.contains([';', '@', '\n']));
    let is_wheel = WheelName::of(text).is_some() && !text.contains("://");
    // conda's name for a framework is a stranger's on pip's index.
    let is_slip = asked.as_ref().is_some_and(|it| {
        PythonPackage::named(&it.name).is_none()
            && PythonPackage::holding(&it.name).is_some_and(|row| row.exercise.is_some())
    });
    match text.parse::<Framework>() {
        Err(error) if is_slip || (text.ends_with(".whl") && !is_wheel) => Err(error),
        Err(_) if asked.is_none() && !is_wheel => Err(InputError(format!(
            "{} is not a package. Write one requirement, such as torch==2.5.1 or jax[cuda12]>=0.6, or the path of a .whl file",
            quoted(typed)
        ))),
        _ => Ok(text.to_owned()),
    }
}

struct Asked<'a> {
    args: &'a Args,
    question: &'a Question<'a>,
    place: Place,
}

pub(super) fn advise(args: &Args, question: &Question<'_>) -> Result<(Answer, Vec<PackageAnswer>)> {
    signals::catch()?;
    let Question { os, wsl, .. } = *question;
    let gpu = question.gpu.as_ref().map(|card| card.arch);
    let asked = Asked {
        args,
        question,
        place: Place { os, wsl, gpu, driver: question.driver.clone(), ..Place::default() },
    };
    let source = args
        .env
        .as_ref()
        .map(|path| Ok::<_, anyhow::Error>(EnvironmentSource::of(&std::path::absolute(path)?)?))
        .transpose()?;
    let own = match &source {
        Some(EnvironmentSource::Prefix(prefix)) => prefix.os,
        Some(EnvironmentSource::Conda(_)) => published::Os::HOST,
        _ => os,
    };
    if own != os {
        refuse!(
            "that environment is for {own}, and the question is about {os}. Name a requirements.txt, pyproject.toml or uv.lock"
        );
    }
    if let Some(spec) = args.framework.iter().find(|it| it.ends_with(".whl") && !Path::new(it).is_file()) {
        refuse!("there is no file {spec}. Check the path");
    }
    let store = Store::open(args.offline);
    let resolver = || store.resolver(os, false);
    let answer = match &source {
        Some(EnvironmentSource::Prefix(prefix)) => asked.of_installed(prefix, resolver),
        Some(EnvironmentSource::Conda(file)) => resolver().and_then(|resolver| {
            note(&format!("Installing {}, since a conda package cannot be read in part", file.display()));
            let newest =
                question.driver.as_ref().and_then(published::newest_cuda).or(published::toolkits().last());
            match resolver.install_conda(file, newest.map(|row| &row.cuda))? {
                Ok(prefix) => asked.of_installed(&prefix, || anyhow::bail!("it is a conda prefix")),
                Err(why) => Ok(asked.of_whole(why.outcome())),
            }
        }),
        Some(EnvironmentSource::Python(file)) => {
            resolver().and_then(|it| asked.of_requirements(&it, Some(file)))
        }
        None => resolver().and_then(|it| asked.of_requirements(&it, None)),
    };
    interrupt::check()?;
    answer.or_else(|error| {
        if error.is::<InputError>() { Err(error) } else { Ok(asked.of_snapshot(&format!("{error:#}"))) }
    })
}

impl Asked<'_> {
    fn environment(&self, distributions: Vec<Distribution>) -> Environment {
        let surroundings =
            Surroundings::Installed { cuda: self.question.cuda.clone(), cudnn: self.args.cudnn.clone() };
        Environment { os: self.place.os, distributions, surroundings }
    }

    fn of_whole(&self, outcome: Outcome) -> (Answer, Vec<PackageAnswer>) {
        packages::answer(self.question, &[(None, outcome)], None)
    }

    fn judged(
        &self,
        environment: &Environment,
        search: impl FnOnce(&[Place], crate::environments::fix::Answers) -> Result<Option<PinFix>>,
    ) -> (Answer, Vec<PackageAnswer>) {
        let places = std::slice::from_ref(&self.place);
        let answers = by_files(environment, places);
        let breaks = answers[0].iter().any(|(package, it)| package.is_some() && it.cause().is_some());
        let ended = |error| {
            Some(PinFix { changes: Vec::new(), result: format!("The search ended early: {error:#}") })
        };
        let fix = if breaks && !self.args.offline {
            note("It cannot work. Looking for other pins");
            search(places, answers.clone()).unwrap_or_else(ended)
        } else {
            None
        };
        packages::answer(self.question, &answers[0], fix.as_ref())
    }

    fn of_installed<'s>(
        &self,
        prefix: &Prefix,
        resolver: impl FnOnce() -> Result<Resolver<'s>>,
    ) -> Result<(Answer, Vec<PackageAnswer>)> {
        let environment = &self.environment(read::installed(prefix, None).distributions);
        Ok(self.judged(environment, |places, answers| {
            if prefix.is_condas() {
                return Ok(None);
            }
            let (resolver, site, python) = (&resolver()?, &prefix.sites[0], &prefix.python);
            Search {
                resolver,
                environment,
                site,
                resolution: None,
                python,
                places,
                in_full: None,
                note: &note,
            }
            .run(answers)
        }))
    }

    fn of_requirements(
        &self,
        resolver: &Resolver<'_>,
        file: Option<&Path>,
    ) -> Result<(Answer, Vec<PackageAnswer>)> {
        let os = self.place.os;
        let (lines, python) = (&self.args.framework, self.question.python.as_ref());
        let found = match file {
            Some(file) => {
                let asked = resolver.requirements_in(file, &std::env::current_dir()?)?;
                asked.note().iter().for_each(|line| note(line));
                resolver.resolve(&asked, python)?
            }
            None => read::resolve(resolver, lines, (None, &[]), python, os)?,
        };
        let resolution = match found {
            Ok(resolution) => resolution,
            Err(Unresolved::Refused(_, why))
                if file.is_none() && why.contains("not found in the package registry") =>
            {
                refuse!("{why} Check the name")
            }
            // The user may have it from elsewhere, so this says nothing of whether it works.
            Err(Unresolved::Refused(_, why)) if file.is_none() && why.contains("there is no version of") => {
                let why = format!(
                    "your index lacks that release. Name its wheel's path, or a file of requirements with an index that has it: {why}"
                );
                return Ok(self.of_whole(Outcome::skipped(Stage::Fetch, why)));
            }
            Err(why) => return Ok(self.of_whole(why.outcome())),
        };
        note(&format!(
            "Reading {} for Python {}",
            counted(resolution.pins.len(), "package"),
            resolution.python
        ));
        let environment = &self.environment(read::resolved(resolver, &resolution, os, None)?);
        Ok(self.judged(environment, |places, answers| {
            let (site, python, resolution) = (Path::new(read::SITE), &resolution.python, Some(&resolution));
            Search { resolver, environment, site, resolution, python, places, in_full: None, note: &note }
                .run(answers)
        }))
    }

    /// With no index to ask, only exact releases that the snapshot holds can be judged.
    fn of_snapshot(&self, why: &str) -> (Answer, Vec<PackageAnswer>) {
        let of_spec = |spec: &String| {
            let pin = Pin::exact(spec)
                .unwrap_or_else(|| Pin::of(&Dependency::parse(spec).map_or(spec.clone(), |it| it.name), ""));
            match Release::installed_as(&pin.name, &pin.version, self.place.os) {
                Some(release) => read::known(&pin, release, &[]),
                None => read::unread(&pin, "is not in the snapshot, and its wheel cannot be had"),
            }
        };
        let environment = self.environment(self.args.framework.iter().map(of_spec).collect());
        let mut outcomes = by_files(&environment, std::slice::from_ref(&self.place)).concat();
        outcomes.retain(|(package, outcome)| package.is_some() || outcome.cause().is_some());
        outcomes.push((
            None,
            Outcome::skipped(
                Stage::Fetch,
                format!("whether the packages install together is not known: {why}"),
            ),
        ));
        packages::answer(self.question, &outcomes, None)
    }
}
