//! `[[stack]]`.

use std::path::Path;

use super::value::Entry;
use crate::{DriverSource, Framework, InputError, Stack, StackGroup};

/// `None` where the table names nothing to try.
pub(super) fn parse(
    entries: &[Entry<'_>],
    base: &Path,
    home: Option<&Path>,
) -> Result<Option<StackGroup>, InputError> {
    let get = |key: &str| entries.iter().find(|entry| entry.key == key);
    let mut sources = entries.iter().filter(|entry| matches!(entry.key, "cuda" | "image" | "dir"));
    let Some(source) = sources.next().or(get("framework")) else { return Ok(None) };
    if let Some(cudnn) = get("cudnn").filter(|_| source.key == "framework") {
        return Err(cudnn.error("`cudnn` needs `cuda` beside it. Add that, or leave both to the framework"));
    }
    if let Some(other) = sources.next().or(get("cudnn").filter(|_| source.key != "cuda")) {
        return Err(other.error(&format!(
                "`{}` cannot stand beside `{}`, since an image or a folder brings its own versions. Remove one, or give each a [[stack]] of its own",
                other.key, source.key
            )));
    }
    let mut group = match source.key {
        "cuda" => {
            let cudnn = get("cudnn").map(|entry| entry.list(str::parse)).transpose()?.unwrap_or_default();
            StackGroup::packages(&source.list(Stack::parse_cuda)?, &cudnn)
                .map_err(|error| source.error(&error.0))?
        }
        "image" => StackGroup::images(source.list(Stack::parse_image)?),
        "framework" => StackGroup::default(),
        _ => StackGroup::folders(&source.paths()?, base, home),
    };
    if let Some(entry) = get("framework") {
        if source.key == "image" {
            return Err(
                entry.error("a framework cannot go on an image. Put it beside `cuda` or `dir`, or alone")
            );
        }
        group.frameworks = entry.each(|text| Ok(text.parse::<Framework>()?.anchored(base, home)))?;
    }
    if let Some(entry) = get("python") {
        if group.frameworks.is_empty() {
            return Err(entry.error("`python` applies to a framework. Add `framework`, or remove the line"));
        }
        group.pythons = entry.list(Framework::parse_python)?;
    }
    if let Some(entry) = get("driver") {
        group.drivers = entry.list(|typed| DriverSource::parse(typed, base, home))?;
    }
    Ok(Some(group))
}
