//! Reading a matrix file. An error in a key or a value names its line.

mod options;
mod own;
mod require;
mod runners;
mod stack;
mod text;
mod value;

use std::path::Path;

use toml::de::DeTable;

use self::value::Document;
use crate::{
    Arch, CaseFilter, Compiler, InputError, NamedCard, OwnCase, Releases, Requirement, StackGroup, limits,
};

/// The largest matrix file that is read.
pub const MAX_MATRIX_BYTES: usize = 4 << 20;

const TOP_KEYS: [&str; 10] =
    ["arch", "gpu", "cases", "stack", "kernel", "build", "check", "require", "runner", "pipeline"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Matrix {
    /// `None` stands for the default targets.
    pub arch: Option<Vec<Arch>>,
    /// Cards' names as they were typed, and what the table of cards made of them.
    pub gpu: Vec<String>,
    pub cards: Vec<NamedCard>,
    pub cases: Vec<CaseFilter>,
    pub groups: Vec<StackGroup>,
    pub own: Vec<OwnCase>,
    pub require: Vec<Requirement>,
    pub pipeline: crate::fleet::Pipeline,
}

impl Matrix {
    /// Reads a matrix file. Relative folders start from `base`, and `~` stands for `home`.
    pub fn parse(
        bytes: &[u8],
        base: &Path,
        home: Option<&Path>,
        releases: Releases<'_>,
    ) -> Result<Self, InputError> {
        let text = Self::decode(bytes)?;
        let document = Document { text: &text, releases };
        let table = DeTable::parse(&text).map_err(|error| text::syntax_error(&document, &error))?;
        let mut matrix = Self::default();
        let stack_keys = stack::keys();
        let entries = document.entries(table.get_ref(), &TOP_KEYS, &stack_keys, "under a [[stack]] line")?;
        // These come first, since any pattern may name them.
        // Builds are the very first, since a check may name one.
        let under = |keys: &'static [&str]| entries.iter().filter(|entry| keys.contains(&entry.key));
        for entry in under(&["build"]).chain(under(&["kernel", "check"])) {
            own::parse(entry, &mut matrix.own)?;
        }
        for entry in entries {
            match entry.key {
                "arch" => matrix.arch = Some(entry.list(Arch::from_user)?),
                "gpu" => matrix.gpu = entry.list(|typed| Ok(typed.to_owned()))?,
                "cases" => matrix.cases = entry.list(|typed| CaseFilter::parse(typed, &matrix.own))?,
                "require" => require::parse(&entry, &matrix.own, &mut matrix.require)?,
                "kernel" | "build" | "check" => {}
                "runner" => matrix.pipeline.read_runners(&entry)?,
                "pipeline" => matrix.pipeline.read_settings(&entry)?,
                _ => {
                    for table in entry.tables(&stack_keys)? {
                        let group = stack::parse(&table, base, home)?;
                        let cases = table.list("cases", |typed| CaseFilter::parse(typed, &matrix.own))?;
                        matrix.groups.push(StackGroup { cases, ..group });
                        limits::STACKS.check(matrix.groups.iter().map(|group| group.stacks.len()).sum())?;
                    }
                }
            }
        }
        Ok(matrix)
    }

    /// Adds the `[[kernel]]` that `--source` stands for, and gives its name. `flags` are lines of nvcc's options,
    /// and relative paths start at `from`.
    pub fn add_source(&mut self, source: &str, flags: &[String], from: &Path) -> Result<String, InputError> {
        limits::OWN_CASES.check(self.own.len() + 1)?;
        let name =
            own::free_name(&Path::new(source).file_stem().unwrap_or_default().to_string_lossy(), &self.own);
        let mut options = options::Options::default();
        flags.iter().try_for_each(|line| options::for_nvcc(line).map(|more| options.add(more)))?;
        let anchored = |typed: &str| from.join(typed).to_string_lossy().into_owned();
        options.include.iter_mut().for_each(|folder| *folder = anchored(folder));
        self.own.push(options.of_kernel(name.clone(), anchored(source), Compiler::Nvcc).into());
        Ok(name)
    }
}
