//! A framework, and the Python that it is installed for.

use super::value::covers_release;
use super::{Axis, AxisPart, AxisValue, RequiredAxis, VariedAxis};
use crate::{Framework, Stack};

pub static FRAMEWORK: Axis = Axis {
    of_plan: |planned| planned.stack.framework().cloned().map(AxisValue::Framework),
    of_record: Some(|record| record.framework.clone().map(AxisValue::Text)),
    selects: starts_name_or_version,
    required: Some(RequiredAxis {
        has_commas: true,
        accepts: is_installed_as,
        is_by_prefix: false,
        ..RequiredAxis::new(|typed| typed.parse().map(AxisValue::Framework))
    }),
    ..Axis::new("framework", "Framework", AxisPart::Stack)
};

pub static PYTHON: Axis = Axis {
    of_plan: |planned| match &planned.stack {
        Stack::Framework { python, .. } | Stack::Env { python, .. } => python.clone().map(AxisValue::Version),
        _ => None,
    },
    parse: AxisValue::parse_version,
    selects: covers_release,
    varied: Some(VariedAxis {
        needs_framework: true,
        parse: |typed, _, _| Framework::parse_python(typed).map(AxisValue::Version),
        apply: |planned, value| {
            if let Stack::Framework { python, .. } | Stack::Env { python, .. } = &mut planned.stack {
                *python = value.version().cloned();
            }
        },
    }),
    ..Axis::new("python", "Python", AxisPart::Stack)
};

/// `torch`, `torch==2.5` and `2.5.1` all take `torch==2.5.1+cu124`.
pub(super) fn starts_name_or_version(wanted: &str, found: &str) -> bool {
    let ends_a_part = |rest: &str| rest.starts_with(['=', '.', '+', '[']);
    let version = found.split_once("==").map_or("", |(_, version)| version);
    version == wanted
        || [found, version].iter().any(|text| text.strip_prefix(wanted).is_some_and(ends_a_part))
}

fn is_installed_as(wanted: &AxisValue, found: &AxisValue) -> bool {
    let (AxisValue::Framework(wanted), label) = (wanted, found.to_string()) else { return false };
    match label.split_once("==").and_then(|(name, version)| Some((name, version.parse().ok()?))) {
        Some((name, version)) => {
            name.split('[').next() == Some(wanted.name())
                && wanted.allows(&version)
                && wanted.wheel().is_none_or(|wheel| wheel.version == version)
        }
        // It could not be installed, so its records must get the chance to spoil the requirement.
        None => label.parse::<Framework>().is_ok_and(|asked| asked.name() == wanted.name()),
    }
}
