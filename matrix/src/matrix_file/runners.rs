//! The `[[runner]]` and `[pipeline]` tables.

use super::value::{Entry, Table};
use crate::fleet::{Pipeline, Runner};
use crate::input::{is_plain, parse_time, quoted};
use crate::{InputError, Stack, choose};

const PIPELINE_KEYS: [&str; 8] =
    ["setup", "image", "baseline", "schedule", "threshold", "fail_on", "site", "prices"];
const RUNNER_KEYS: [&str; 12] = [
    "name",
    "gpu",
    "engine",
    "shards",
    "timeout",
    "labels",
    "partition",
    "sbatch",
    "flags",
    "setup",
    "cache",
    "canary",
];
const MAX_RUNNERS: usize = 100;
/// GitLab's limit on the copies of one job. GitHub's and Slurm's are higher.
const MAX_SHARDS: usize = 200;
const MAX_NAME: usize = 40;
/// GitLab refuses a month.
const MAX_DAYS: u64 = 28;

impl Pipeline {
    pub(super) fn read_settings(&mut self, entry: &Entry<'_>) -> Result<(), InputError> {
        if !entry.value.get_ref().is_table() {
            return Err(entry.error("`pipeline` is one table. Begin it with a [pipeline] line"));
        }
        for table in entry.tables(&PIPELINE_KEYS)? {
            self.setup = table.get("setup").map(script).transpose()?;
            self.image = table.optional("image", Stack::parse_image)?;
            self.baseline = table.optional("baseline", line)?;
            self.schedule = table.optional("schedule", cron)?;
            self.threshold = table.optional("threshold", line)?;
            self.fail_on = table.list("fail_on", line)?;
            self.site = table.flag("site")?;
            self.prices = table.optional("prices", line)?;
        }
        Ok(())
    }

    pub(super) fn read_runners(&mut self, entry: &Entry<'_>) -> Result<(), InputError> {
        let tables = entry.tables(&RUNNER_KEYS)?;
        if tables.len() > MAX_RUNNERS {
            return Err(entry.error(&format!("the limit is {MAX_RUNNERS} runners. Split the matrix")));
        }
        self.runners = tables.iter().map(runner).collect::<Result<_, _>>()?;
        for (at, table) in tables.iter().enumerate() {
            self.check(at).map_err(|error| table.error(&error.0))?;
        }
        Ok(())
    }

    fn check(&self, at: usize) -> Result<(), InputError> {
        let (runner, earlier) = (&self.runners[at], &self.runners[..at]);
        let refuse = |message: &str| Err(InputError(message.into()));
        if !runner.gpu && earlier.iter().any(|other| !other.gpu) {
            return refuse("only one runner does the work that needs no GPU. Add `gpu = true` to the others");
        }
        if earlier.iter().any(|other| other.name == runner.name) || (runner.gpu && runner.name == "cpu") {
            return refuse(&format!("the name `{}` is taken. Give this runner another `name`", runner.name));
        }
        if runner.gpu && runner.engine.as_deref().is_none_or(|engine| engine == "auto") {
            return refuse(&format!(
                "a GPU runner names its engine, so that a broken one is noticed. Set `engine` to one of: {}",
                Runner::ENGINES[1..].join(", ")
            ));
        }
        if let Some(twin) = &runner.canary {
            let usual = self.runners.iter().filter(|other| other.gpu && other.canary.is_none());
            let names: Vec<_> = usual.map(|other| other.name.as_str()).collect();
            if !runner.gpu || names.is_empty() {
                return refuse(
                    "a canary is a GPU runner that is compared with another. Give both `gpu = true`",
                );
            }
            choose("GPU runner", twin, &names)?;
        }
        Ok(())
    }
}

fn runner(table: &Table<'_>) -> Result<Runner, InputError> {
    let gpu = table.flag("gpu")?;
    let labels = table.list("labels", line)?;
    let partition = Some(table.list("partition", line)?.join(",")).filter(|names| !names.is_empty());
    let telling = labels.last().or(partition.as_ref()).filter(|_| gpu);
    let derived =
        telling.and_then(|word| name(&word.replace(|c: char| !c.is_ascii_alphanumeric(), "-")).ok());
    let plain = || if gpu { "gpu".into() } else { Runner::default().name };
    Ok(Runner {
        name: table.optional("name", name)?.or(derived).unwrap_or_else(plain),
        line: table.line(),
        gpu,
        engine: table
            .optional("engine", |typed| choose("engine", typed, &Runner::ENGINES))?
            .map(String::from),
        shards: table.optional("shards", shards)?.unwrap_or(1),
        timeout_minutes: table.optional("timeout", minutes)?,
        labels,
        partition,
        sbatch: table.all("sbatch", line)?,
        flags: table.all("flags", line)?,
        setup: table.get("setup").map(script).transpose()?,
        cache: table.optional("cache", line)?,
        canary: table.optional("canary", name)?,
    })
}

/// YAML takes some of these for the end of a line, and refuses the rest.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffd}'..='\u{ffff}')
}

fn line(typed: &str) -> Result<String, InputError> {
    match typed.trim() {
        "" => Err(InputError("the value is empty. Fill it in, or remove it".into())),
        text if text.contains(is_unprintable) => {
            Err(InputError(format!("{} is not one line of plain text. Type it again", quoted(typed))))
        }
        text => Ok(text.into()),
    }
}

/// A text of any number of lines, or a list of them.
fn script(entry: &Entry<'_>) -> Result<String, InputError> {
    let lines =
        entry.each(|typed| match typed.chars().find(|&c| is_unprintable(c) && c != '\n' && c != '\t') {
            Some(c) => {
                Err(InputError(format!("`setup` holds the character U+{:04X}. Remove it", u32::from(c))))
            }
            None => Ok(typed.trim().to_owned()),
        })?;
    Ok(lines.join("\n"))
}

fn name(typed: &str) -> Result<String, InputError> {
    let name = typed.trim().to_ascii_lowercase();
    if is_plain(&name, "-") && name.len() <= MAX_NAME {
        return Ok(name);
    }
    Err(InputError(format!(
        "{} is not a runner's name. Use up to {MAX_NAME} letters, digits and hyphens, as in `a100-new`",
        quoted(typed)
    )))
}

fn shards(typed: &str) -> Result<usize, InputError> {
    let count = typed.trim().parse().ok().filter(|count| (1..=MAX_SHARDS).contains(count));
    count.ok_or_else(|| InputError(format!("`shards` is a whole number from 1 to {MAX_SHARDS}")))
}

/// A bare number is refused, since the schedulers would read minutes and the other keys seconds.
fn minutes(typed: &str) -> Result<u64, InputError> {
    let time = parse_time(&typed.to_lowercase()).ok().filter(|_| typed.trim().ends_with(char::is_alphabetic));
    let seconds =
        time.map(|time| time.as_secs()).filter(|seconds| (60..=MAX_DAYS * 86_400).contains(seconds));
    seconds.map(|seconds| seconds.div_ceil(60)).ok_or_else(|| {
        InputError(format!(
            "{} is not a job's time limit. Write one from a minute to {MAX_DAYS} days with its unit, such as \"90m\" or \"6h\"",
            quoted(typed)
        ))
    })
}

fn cron(typed: &str) -> Result<String, InputError> {
    let fields: Vec<_> = typed.split_whitespace().collect();
    let is_field = |field: &&str| field.chars().all(|c| c.is_ascii_alphanumeric() || "*,-/".contains(c));
    if fields.len() == 5 && fields.iter().all(is_field) {
        return Ok(fields.join(" "));
    }
    Err(InputError(format!(
        "{} is not a schedule. Write cron's five fields, such as \"30 2 * * *\" for 02:30 UTC",
        quoted(typed)
    )))
}
