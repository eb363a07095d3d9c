//! Python environments as `sweep` and `advise` share them: reading one, and looking for better pins.

pub(crate) mod fix;
pub(crate) mod read;

use cusweep_compat::environment::{Environment, JudgedEnvironment, PackageOutcome, Place};

/// `package-code` for each of the `places`, from the files alone.
pub(crate) fn by_files(environment: &Environment, places: &[Place]) -> Vec<Vec<PackageOutcome>> {
    let judged = JudgedEnvironment::new(environment, &[]);
    places.iter().map(|place| judged.code(place, &|_, _, outcome| outcome)).collect()
}
