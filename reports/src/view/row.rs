//! One stack's line of the grid.

use cusweep_matrix::{DriverSource, PlannedStack, Record, Stack, Version};

use super::Cell;
use crate::text::without_home;

/// One stack, with a cell for each of the view's targets.
pub(crate) struct Row<'a> {
    pub(crate) id: &'a str,
    pub(crate) planned: Option<&'a PlannedStack>,
    pub(crate) cells: Vec<Cell<'a>>,
}

fn spoken(stack: &Stack) -> Option<String> {
    match stack {
        Stack::Packages { cuda, cudnn: Some(cudnn) } => Some(format!("CUDA {cuda} + cuDNN {cudnn}")),
        Stack::Packages { cuda, cudnn: None } => Some(format!("CUDA {cuda}")),
        Stack::Framework { framework, python, on } => {
            let python = python.as_ref().map(|python| format!("Python {python}"));
            let on = on.as_deref().map(|on| spoken(on).unwrap_or_else(|| on.id()));
            let framework = match framework.wheel() {
                Some(wheel) => format!("{} {} (wheel)", framework.name(), wheel.version),
                None => framework.to_string().replacen("==", " ", 1),
            };
            Some([Some(framework), python, on].into_iter().flatten().collect::<Vec<_>>().join(" + "))
        }
        _ => None,
    }
}

impl<'a> Row<'a> {
    pub(super) fn skipped(&self) -> Option<&'a str> {
        self.planned?.skipped.as_deref()
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.cells.iter().flat_map(|cell| cell.records.iter().copied())
    }

    /// The CUDA version that was loaded, or else the one that was planned.
    pub(crate) fn cuda(&self) -> Option<&'a Version> {
        self.records().find_map(|record| record.cuda.as_ref())
    }

    /// The stack as people say it: `CUDA 13.0 + cuDNN 9.19`. An image or a folder keeps its id.
    pub(crate) fn name(&self) -> String {
        without_home(&self.full_name()).into_owned()
    }

    fn full_name(&self) -> String {
        let Some(name) = self.planned.and_then(|planned| spoken(&planned.stack)) else {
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

    pub(crate) fn driver(&self) -> Option<&'a DriverSource> {
        self.planned?.driver.as_ref()
    }

    /// The full version of the stack's unpacked driver.
    pub(crate) fn driver_version(&self) -> Option<&'a Version> {
        self.driver().and_then(|_| self.records().find_map(|record| record.driver.as_ref()?.version.as_ref()))
    }

    /// The versions in the records, where the name does not already say their major and minor parts.
    pub(crate) fn found_versions(&self) -> Option<String> {
        let asked = match self.planned.and_then(|planned| planned.stack.base()) {
            Some(Stack::Packages { cuda, cudnn }) => [Some(cuda), cudnn.as_ref()],
            _ => [None, None],
        };
        let found = [
            ("CUDA", self.records().find_map(|record| record.cuda.as_ref())),
            ("cuDNN", self.records().find_map(|record| record.cudnn.as_ref())),
        ];
        let news = found.into_iter().zip(asked).filter_map(|((name, found), asked)| {
            let found =
                found.filter(|found| asked.is_none_or(|asked| asked.truncated(2) != found.truncated(2)))?;
            Some(format!("{name} {found}"))
        });
        let driver = self.driver_version().map(|version| match self.driver() {
            // The name has the whole version already.
            Some(DriverSource::Path(_)) if self.planned.is_some_and(|it| spoken(&it.stack).is_some()) => {
                "unpacked driver".to_owned()
            }
            _ => format!("unpacked driver {version}"),
        });
        let news = news.chain(driver);
        Some(news.collect::<Vec<_>>().join(" + ")).filter(|news| !news.is_empty())
    }
}
