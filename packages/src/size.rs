//! How large a package is, told before it is fetched.

use std::sync::LazyLock;

use cusweep_matrix::{Version, table};
use serde::Deserialize;

/// In megabytes.
#[derive(Debug, Clone, Copy)]
pub struct PackageSize {
    pub download: u64,
    /// On disk, where that was measured.
    pub unpacked: Option<u64>,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    from: Version,
    download: u64,
    unpacked: Option<u64>,
}

impl PackageSize {
    /// Of the newest release under `version`, or else of the nearest one that is known.
    pub fn of(name: &str, version: &Version) -> Option<Self> {
        static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| table(include_str!("../data/sizes.csv")));
        let mut rows = ROWS.iter().filter(|row| row.name == name);
        let nearest = rows.clone().rfind(|row| row.from <= *version || version.covers(&row.from));
        nearest.or(rows.next()).map(|row| Self { download: row.download, unpacked: row.unpacked })
    }

    /// Where it was not measured, three times the download, which no measured wheel of 50 MB or more comes to.
    pub fn on_disk(self) -> u64 {
        self.unpacked.unwrap_or(3 * self.download)
    }
}
