//! The axes along which records differ. Matrix files, `[[require]]`, `compare` and the reports take
//! all that they know of one from here.

mod cuda;
mod driver;
mod environment;
mod framework;
mod host_compiler;
mod origin;
mod target;
mod value;

use std::path::Path;

use crate::{InputError, PlannedStack, Record, Stack, choose};
pub use cuda::{CUDA, CUDNN};
pub use driver::DRIVER;
pub use environment::{ENV, PACKAGE};
pub use framework::{FRAMEWORK, PYTHON};
pub use host_compiler::HOST_COMPILER;
pub use origin::{CASE, HOST, RUN, STACK};
pub use target::{ARCH, GPU};
pub use value::AxisValue;

/// In the order in which messages, commands and `run.json` list them.
pub static AXES: &[&Axis] = &[
    &CUDA,
    &CUDNN,
    &FRAMEWORK,
    &ENV,
    &PYTHON,
    &HOST_COMPILER,
    &DRIVER,
    &STACK,
    &ARCH,
    &GPU,
    &CASE,
    &PACKAGE,
    &HOST,
    &RUN,
];

type Parse = fn(&str) -> Result<AxisValue, InputError>;

#[derive(Debug)]
pub struct Axis {
    /// Its key in a matrix file, its column, and its name in `compare` and in a page's address.
    pub name: &'static str,
    /// As people write it: `cuDNN`.
    pub label: &'static str,
    pub part: AxisPart,
    /// The value that a stack was planned with, which its flag of `sweep` takes back.
    pub of_plan: fn(&PlannedStack) -> Option<AxisValue>,
    /// Where records do not keep the axis, the plan speaks for them.
    of_record: Option<fn(&Record) -> Option<AxisValue>>,
    /// Reads the value of `AXIS=VALUE`.
    pub(crate) parse: Parse,
    /// Whether that value takes a found one that is spelt otherwise. Both are in lower case.
    pub(crate) selects: fn(&str, &str) -> bool,
    pub(crate) required: Option<RequiredAxis>,
    pub varied: Option<VariedAxis>,
}

/// What an axis is an axis of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AxisPart {
    /// Each is a key of `[[stack]]` and a filter of the report.
    Stack,
    /// It is planned with a stack, but the host's driver is no part of one.
    Driver,
    Target,
    /// Which record it is, and where that came from.
    Origin,
}

/// How `[[require]]` takes an axis.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RequiredAxis {
    pub(crate) parse: Parse,
    /// Reads a value of `run.json`, which may name hardware that this release would take for a slip.
    pub(crate) read_back: Parse,
    /// Whether a value has commas of its own, so that they do not make a list.
    pub(crate) has_commas: bool,
    /// Whether a found value meets a wanted one.
    pub(crate) accepts: fn(&AxisValue, &AxisValue) -> bool,
    /// Whether that is so only where they read the same, or the found one is a release under the wanted one.
    pub(crate) is_by_prefix: bool,
    /// Words in the names of the packages that tell its full version, of which records keep the start.
    pub(crate) packages: &'static [&'static str],
}

/// How a list of values multiplies stacks that exist without the axis.
#[derive(Debug, Clone, Copy)]
pub struct VariedAxis {
    pub needs_framework: bool,
    /// A path starts from the first folder, and `~` stands for the second.
    pub parse: fn(&str, &Path, Option<&Path>) -> Result<AxisValue, InputError>,
    pub(crate) apply: fn(&mut PlannedStack, &AxisValue),
}

impl Axis {
    /// An axis of plain text, which only `compare` takes.
    const fn new(name: &'static str, label: &'static str, part: AxisPart) -> Self {
        Self {
            name,
            label,
            part,
            of_plan: |_| None,
            of_record: None,
            parse: |typed| Ok(AxisValue::Text(typed.to_owned())),
            selects: |_, _| false,
            required: None,
            varied: None,
        }
    }

    pub fn named(typed: &str) -> Result<&'static Self, InputError> {
        let name =
            choose("axis", &typed.replace('-', "_"), &Vec::from_iter(AXES.iter().map(|axis| axis.name)))?;
        Ok(Self::with_name(name).expect("it is one of the names"))
    }

    pub(crate) fn with_name(name: &str) -> Option<&'static Self> {
        AXES.iter().copied().find(|axis| axis.name == name)
    }

    pub fn of_part(part: AxisPart) -> impl Iterator<Item = &'static Self> {
        AXES.iter().copied().filter(move |axis| axis.part == part)
    }

    /// Its flag of `sweep`: `--cuda`.
    pub fn flag(&self) -> String {
        format!("--{}", self.name.replace('_', "-"))
    }

    /// The value that `record` has. `planned` is its stack, if the plan holds that.
    pub fn value(&self, record: &Record, planned: Option<&PlannedStack>) -> Option<AxisValue> {
        self.of_record.map_or_else(|| (self.of_plan)(planned?), |read| read(record))
    }
}

impl PartialEq for Axis {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl RequiredAxis {
    const fn new(parse: Parse) -> Self {
        Self {
            parse,
            read_back: parse,
            has_commas: false,
            accepts: AxisValue::covers,
            is_by_prefix: true,
            packages: &[],
        }
    }
}

impl PlannedStack {
    /// The flags of `sweep` that ask for this stack, each with its value.
    pub fn flags(&self) -> Vec<(String, String)> {
        let place = match self.stack.base() {
            Some(Stack::Image { image }) => Some(("--image".into(), image.clone())),
            Some(Stack::Dir { dirs }) => Some(("--dir".into(), dirs.join(","))),
            _ => None,
        };
        let values = AXES.iter().filter_map(|axis| Some((axis.flag(), (axis.of_plan)(self)?.to_string())));
        place.into_iter().chain(values).collect()
    }
}
