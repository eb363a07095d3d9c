//! `AXIS=VALUE`: choosing the records of one side.

use std::{collections::BTreeSet, fmt, str::FromStr};

use strum::{Display, EnumIter};
use wildmatch::WildMatch;

use super::Side;
use crate::input::{InputError, choose_variant, quoted};
use crate::text::listed;
use crate::{Arch, Record, Stack, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Axis {
    Cuda,
    Cudnn,
    Framework,
    Python,
    Driver,
    Stack,
    Arch,
    Gpu,
    Case,
    Host,
    Run,
}

/// One value of one axis, such as `cuda=12.4`.
#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    pub(super) axis: Axis,
    value: String,
}

impl FromStr for Selector {
    type Err = InputError;

    fn from_str(typed: &str) -> Result<Self, InputError> {
        let Some((axis, value)) = typed.split_once('=').filter(|(_, value)| !value.trim().is_empty()) else {
            return Err(InputError(format!(
                "{} is not AXIS=VALUE. Write one like cuda=12.4 or gpu=T4",
                quoted(typed)
            )));
        };
        let axis = choose_variant("axis", axis)?;
        let value = value.trim();
        let value = match axis {
            Axis::Stack | Axis::Host => value.to_owned(),
            _ if value.eq_ignore_ascii_case(NONE) => NONE.to_owned(),
            Axis::Cuda => Stack::parse_cuda(value)?.to_string(),
            Axis::Cudnn | Axis::Python | Axis::Driver => value.parse::<Version>()?.to_string(),
            Axis::Arch => value.parse::<Arch>()?.to_string(),
            _ => value.to_owned(),
        };
        Ok(Self { axis, value })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.axis, self.value)
    }
}

/// The value of an axis that a record does not have.
const NONE: &str = "none";
const MOST_NAMED: usize = 30;

impl Selector {
    fn matches(&self, found: &str) -> bool {
        let (wanted, found) = (self.value.to_lowercase(), found.to_lowercase());
        match self.axis {
            _ if wanted == found => true,
            Axis::Cuda | Axis::Cudnn | Axis::Python | Axis::Driver => {
                let versions = wanted.parse::<Version>().ok().zip(found.parse::<Version>().ok());
                // A record's CUDA has no third part to disagree with.
                let is_cuda = self.axis == Axis::Cuda;
                versions
                    .is_some_and(|(wanted, found)| wanted.covers(&found) || is_cuda && found.covers(&wanted))
            }
            Axis::Framework => {
                let ends_a_part = |rest: &str| rest.starts_with(['=', '.', '+', '[']);
                let version = found.split_once("==").map_or("", |(_, version)| version);
                version == wanted
                    || [&found, version]
                        .iter()
                        .any(|text| text.strip_prefix(&wanted).is_some_and(ends_a_part))
            }
            // By whole words, so that A10 is not A100.
            Axis::Gpu => words(&wanted).all(|word| words(&found).any(|known| known == word)),
            Axis::Case => WildMatch::new(&wanted).matches(&found),
            Axis::Run => found.starts_with(&wanted),
            Axis::Stack | Axis::Arch | Axis::Host => false,
        }
    }

    /// The records that have this value. `name` is the side's, for messages.
    pub(super) fn keep<'a>(
        &self,
        side: &Side<'a>,
        records: Vec<&'a Record>,
        name: &str,
    ) -> Result<Vec<&'a Record>, InputError> {
        let value = |record| side.value(self.axis, record).unwrap_or_else(|| NONE.to_owned());
        let known: BTreeSet<_> = records.iter().map(|record| value(record)).collect();
        let mut chosen: Vec<_> = known.iter().filter(|found| self.matches(found)).collect();
        if self.axis == Axis::Gpu && chosen.len() > 1 {
            let full_name =
                |found: &str| found.trim_start_matches("NVIDIA ").eq_ignore_ascii_case(&self.value);
            let is_exact = |found: &&String| found.eq_ignore_ascii_case(&self.value) || full_name(found);
            let Some(exact) = chosen.iter().copied().find(is_exact) else {
                return Err(InputError(format!(
                    "{} fits several models in {name}: {}. Add a word that tells them apart",
                    quoted(&self.to_string()),
                    listed(chosen, MOST_NAMED)
                )));
            };
            chosen = vec![exact];
        }
        if chosen.is_empty() {
            return Err(InputError(format!(
                "no record of {name} has {}. Its values of {} are: {}",
                quoted(&self.to_string()),
                self.axis,
                listed(&known, MOST_NAMED)
            )));
        }
        Ok(records.into_iter().filter(|record| chosen.binary_search(&&value(record)).is_ok()).collect())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
