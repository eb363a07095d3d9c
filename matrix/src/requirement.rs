//! Requirements: what must hold for a run to pass. Silence never meets one.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::axis::{ARCH, AXES, Axis, AxisPart, AxisValue, CUDA, CUDNN, FRAMEWORK, GPU, PACKAGE};
use crate::{AxisLists, CaseFilter, Evidence, Package, PlannedStack, Record, Route, Status, limits};

/// The lists that `run.json` holds even when they are empty. Any other would change a stored run's id.
static ALWAYS_STORED: [&Axis; 5] = [&CUDA, &CUDNN, &FRAMEWORK, &ARCH, &GPU];

/// One `[[require]]`. Its lists multiply, and every combination must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    #[serde(flatten, serialize_with = "store", deserialize_with = "read_back")]
    pub axes: AxisLists,
    pub cases: Vec<CaseFilter>,
    /// The weakest that will do.
    pub evidence: Option<Evidence>,
    /// The worst that will do.
    pub route: Option<Route>,
    /// How many different cards must pass each case.
    pub gpus: Option<usize>,
    pub min_throughput: Option<f64>,
}

fn store<S: Serializer>(axes: &AxisLists, to: S) -> Result<S::Ok, S::Error> {
    let stored = AXES.iter().filter(|axis| ALWAYS_STORED.contains(axis) || !axes.get(axis).is_empty());
    to.collect_map(stored.map(|axis| (axis.name, axes.get(axis))))
}

fn read_back<'de, D: Deserializer<'de>>(from: D) -> Result<AxisLists, D::Error> {
    let (stored, mut axes) = (serde_json::Map::deserialize(from)?, AxisLists::default());
    for (axis, required) in AXES.iter().filter_map(|&axis| Some((axis, axis.required?))) {
        let texts: Vec<Option<&str>> = match stored.get(axis.name) {
            Some(list) => Vec::deserialize(list).map_err(Error::custom)?,
            None if ALWAYS_STORED.contains(&axis) => return Err(Error::missing_field(axis.name)),
            None => continue,
        };
        let values = texts.into_iter().map(|text| (required.read_back)(text.unwrap_or("none")));
        axes.set(axis, values.try_collect().map_err(Error::custom)?);
    }
    Ok(axes)
}

impl Requirement {
    /// How many combinations its lists make, at most.
    pub(crate) fn count(&self) -> usize {
        self.axes.count().saturating_mul(self.cases.len().max(1))
    }

    /// The most bytes that one combination takes.
    pub(crate) fn bytes_of_each(&self) -> usize {
        let left_out = self.cases.iter().filter(|filter| filter.excludes());
        let longest = [self.axes.bytes_of_each(), limits::longest(&self.cases)];
        limits::total(left_out.map(|filter| size_of::<CaseFilter>() + limits::bytes(filter)).chain(longest))
    }

    /// Each combination as a requirement of its own, with at most one value in each list. The
    /// patterns that leave cases out stay in all of them.
    pub(crate) fn combinations(&self) -> impl Iterator<Item = Self> {
        let (left_out, named): (Vec<_>, Vec<_>) = self.cases.iter().cloned().partition(CaseFilter::excludes);
        let all = self.axes.combinations().cartesian_product(0..named.len().max(1));
        all.map(move |(axes, at)| Self {
            axes,
            cases: named.get(at).into_iter().chain(&left_out).cloned().collect(),
            ..*self
        })
    }

    pub(crate) fn names(&self, axis: &Axis) -> bool {
        !self.axes.get(axis).is_empty()
    }

    /// Whether only a record from a GPU can meet it.
    pub(crate) fn wants_gpu(&self) -> bool {
        self.evidence == Some(Evidence::Ran) || self.names(&GPU) || self.gpus.is_some()
    }

    /// Whether it speaks of this stack: as `record` has it, or else as planned.
    pub(crate) fn covers_stack(
        &self,
        stack: &PlannedStack,
        packages: &[Package],
        record: Option<&Record>,
    ) -> bool {
        self.axes.values().filter(|(axis, _)| axis.part != AxisPart::Target).all(|(axis, wanted)| {
            let found = record.map_or_else(|| (axis.of_plan)(stack), |it| axis.value(it, Some(stack)));
            let is_shortened =
                found.as_ref().is_some_and(|found| found.version().is_some() && found.covers(wanted));
            // An environment that fails as a whole fails each of its packages.
            let is_of_all = |it: &Record| {
                it.is_of_an_environment() && it.package.is_none() && it.outcome.status() != Status::Pass
            };
            (axis == &PACKAGE && record.is_some_and(is_of_all))
                || accepts(axis, wanted, found)
                || (is_shortened && full_versions(axis, stack, packages).any(|full| wanted.covers(&full)))
        })
    }

    pub(crate) fn covers_target(&self, record: &Record) -> bool {
        let mut wanted = self.axes.values().filter(|(axis, _)| axis.part == AxisPart::Target);
        wanted.all(|(axis, wanted)| accepts(axis, wanted, axis.value(record, None)))
            && (record.gpu.is_some() || !self.wants_gpu())
    }
}

fn accepts(axis: &Axis, wanted: &AxisValue, found: Option<AxisValue>) -> bool {
    axis.required.is_some_and(|required| (required.accepts)(wanted, &found.unwrap_or(AxisValue::None)))
}

/// The versions that were asked for and fetched, of which records keep only the start.
pub(crate) fn full_versions(
    axis: &Axis,
    stack: &PlannedStack,
    packages: &[Package],
) -> impl Iterator<Item = AxisValue> {
    let words = axis.required.map_or(&[][..], |required| required.packages);
    let fetched = packages.iter().filter(|package| words.iter().any(|word| package.name.contains(word)));
    fetched.map(|package| AxisValue::Version(package.version.clone())).chain((axis.of_plan)(stack))
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = AXES.iter().map(|axis| (axis.name, self.axes.get(axis).iter().join(",")));
        let others = [
            ("cases", self.cases.iter().join(",")),
            ("evidence", self.evidence.iter().join("")),
            ("route", self.route.iter().join("")),
            ("gpus", self.gpus.iter().join("")),
            ("min_throughput", self.min_throughput.iter().join("")),
        ];
        let named = axes.chain(others).filter(|(_, values)| !values.is_empty());
        f.write_str(&named.map(|(key, values)| format!("{key}={values}")).join(" "))
    }
}
