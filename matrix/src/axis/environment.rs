//! A Python environment, and the packages in it.

use super::framework::starts_name_or_version;
use super::{Axis, AxisPart, AxisValue, Parse, RequiredAxis};
use crate::{Dependency, Stack};

const PARSE_ENV: Parse = |typed| Stack::parse_env(typed).map(AxisValue::Text);
const PARSE_PACKAGE: Parse = |typed| {
    let (name, rest) = typed.trim().split_at(typed.trim().find('=').unwrap_or(typed.trim().len()));
    Ok(AxisValue::Text(Dependency::normal_name(name) + rest))
};

pub static ENV: Axis = Axis {
    of_plan: |planned| Some(AxisValue::Text(planned.stack.env()?.to_owned())),
    parse: PARSE_ENV,
    required: Some(RequiredAxis::new(PARSE_ENV)),
    ..Axis::new("env", "Environment", AxisPart::Stack)
};

pub static PACKAGE: Axis = Axis {
    of_record: Some(|record| record.package.clone().map(AxisValue::Text)),
    parse: PARSE_PACKAGE,
    selects: starts_name_or_version,
    required: Some(RequiredAxis {
        accepts: |wanted, found| {
            wanted == found || starts_name_or_version(&wanted.to_string(), &found.to_string())
        },
        is_by_prefix: false,
        ..RequiredAxis::new(PARSE_PACKAGE)
    }),
    ..Axis::new("package", "Package", AxisPart::Origin)
};
