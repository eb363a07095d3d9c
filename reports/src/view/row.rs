//! One stack's line of the grid.

use std::sync::LazyLock;

use cusweep_matrix::axis::{Axis, AxisPart, AxisValue, CUDA, CUDNN};
use cusweep_matrix::{DriverKind, DriverSource, PlannedStack, Record, Stack, Version};
use itertools::Itertools;

use super::GridCell;
use crate::text::without_home;

/// One stack, with its cells.
pub(crate) struct Row<'a> {
    pub(crate) id: &'a str,
    pub(crate) planned: Option<&'a PlannedStack>,
    pub(crate) cells: Vec<GridCell<'a>>,
    /// For each cell, the place of its target among the view's, in rising order. In a fleet, most have none.
    pub(super) columns: Vec<usize>,
}

/// A framework and what belongs to it come first. An image or a folder alone has no name but its id.
fn spoken(planned: &PlannedStack) -> Option<String> {
    let base = planned.stack.base().filter(|base| !matches!(base, Stack::Packages { .. })).map(Stack::id);
    let parts = Axis::of_part(AxisPart::Stack).filter_map(|axis| match (axis.of_plan)(planned)? {
        AxisValue::None => None,
        AxisValue::Framework(framework) => Some(match framework.wheel() {
            Some(wheel) => (0, format!("{} {} (wheel)", framework.name(), wheel.version)),
            None => (0, framework.to_string().replacen("==", " ", 1)),
        }),
        AxisValue::Text(env) => Some((0, env)),
        AxisValue::HostCompiler(compiler) => Some((2, compiler.to_string())),
        value => Some((
            usize::from(axis.varied.is_none_or(|it| !it.needs_framework)),
            format!("{} {value}", axis.label),
        )),
    });
    let has_name = base.is_none() || planned.stack.framework().is_some() || planned.stack.env().is_some();
    let parts = base.map(|id| (1, id)).into_iter().chain(parts).sorted_by_key(|(rank, _)| *rank);
    has_name.then(|| parts.map(|(_, part)| part).join(" + "))
}

impl<'a> Row<'a> {
    pub(super) fn skipped(&self) -> Option<&'a str> {
        self.planned?.skipped.as_deref()
    }

    /// A blank one, where the stack has none for that target.
    pub(crate) fn cell(&self, column: usize) -> &GridCell<'a> {
        static BLANK: LazyLock<GridCell<'static>> = LazyLock::new(|| GridCell::new(Vec::new(), 0));
        self.columns.binary_search(&column).map_or(&BLANK, |at| &self.cells[at])
    }

    /// Each cell, with the place of its target.
    pub(crate) fn placed(&self) -> impl Iterator<Item = (usize, &GridCell<'a>)> {
        self.columns.iter().copied().zip(&self.cells)
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.cells.iter().flat_map(|cell| cell.records.iter().copied())
    }

    /// The CUDA version that was loaded, or else the one that was planned.
    pub(crate) fn cuda(&self) -> Option<&'a Version> {
        self.records().find_map(|record| record.cuda.as_ref())
    }

    /// The first value that its records have.
    pub(crate) fn value(&self, axis: &Axis) -> Option<AxisValue> {
        self.records().find_map(|record| axis.value(record, self.planned))
    }

    /// The stack as people say it: `CUDA 13.0 + cuDNN 9.19`. An image or a folder keeps its id.
    pub(crate) fn name(&self) -> String {
        without_home(&self.full_name()).into_owned()
    }

    fn full_name(&self) -> String {
        let Some(name) = self.planned.and_then(spoken) else {
            return self.id.to_owned();
        };
        match self.driver() {
            Some(DriverSource::Version(version)) => format!("{name} + driver {version}"),
            Some(DriverSource::Path(path)) => match self.driver_version() {
                Some(version) => format!("{name} + driver {version}"),
                None => format!("{name} + driver {}", path.rsplit('/').next().unwrap_or(path)),
            },
            None => name,
        }
    }

    pub(crate) fn env(&self) -> Option<&'a str> {
        self.planned?.stack.env()
    }

    pub(crate) fn driver(&self) -> Option<&'a DriverSource> {
        self.planned?.driver.as_ref()
    }

    /// The full version of the stack's unpacked driver.
    pub(crate) fn driver_version(&self) -> Option<&'a Version> {
        self.driver().and_then(|_| self.records().find_map(|record| record.driver.as_ref()?.version.as_ref()))
    }

    /// The versions in the records, where the name does not already say their major and minor parts.
    pub(crate) fn found_versions(&self) -> Option<String> {
        let news = [&CUDA, &CUDNN].into_iter().filter_map(|axis| {
            let (found, asked) = (self.value(axis)?, self.planned.and_then(axis.of_plan));
            (asked.map(|asked| asked.minor()) != Some(found.minor()))
                .then(|| format!("{} {found}", axis.label))
        });
        let driver = self.driver_version().map(|version| match self.driver() {
            _ if self
                .records()
                .any(|it| it.driver.as_ref().is_some_and(|it| it.kind == DriverKind::Published)) =>
            {
                "driver from the tables".to_owned()
            }
            // The name has the whole version already.
            Some(DriverSource::Path(_)) if self.planned.and_then(spoken).is_some() => {
                "unpacked driver".to_owned()
            }
            _ => format!("unpacked driver {version}"),
        });
        Some(news.chain(driver).join(" + ")).filter(|news| !news.is_empty())
    }
}
