//! The rule for modules against outcomes that are publicly known, on the snapshot's readings of the real packages.

use std::collections::BTreeSet;

use cusweep_compat::{published::Os, snapshot::shipped};
use cusweep_matrix::{Arch, Version};

use crate::common::{family, files::rows};

#[test]
fn the_rule_says_of_each_known_outcome_what_the_table_has() {
    let rows: Vec<(String, Version, Arch, String, String, String)> =
        rows(include_str!("../data/known-outcomes.csv"));
    let mut differing = Vec::new();
    for (name, version, gpu, _, says, _) in &rows {
        let code = match name.as_str() {
            "cublas" => &shipped().toolkit(version).unwrap().cublas,
            "cudnn" => &shipped().cudnn.iter().rfind(|it| version.covers(&it.version)).unwrap().code,
            _ => &shipped().wheel(family(name), version, Os::Linux).unwrap().code,
        };
        assert!(!code.files.is_empty(), "{name} {version}");
        let serving = code.serving(*gpu);
        let verdict = if serving.is_partial {
            "in part"
        } else if serving.route.is_ok() {
            "works"
        } else {
            "fails"
        };
        differing.extend((verdict != says).then(|| format!("{name} {version} {gpu}: {verdict}")));
    }
    assert_eq!(differing, [""; 0]);
    let packages = BTreeSet::from_iter(rows.iter().map(|row| (&row.0, &row.1)));
    let right = rows.iter().filter(|row| row.3 == row.4).count();
    let claim = format!("{} outcomes of {} packages", rows.len(), packages.len());
    crate::common::assert_holds(
        include_str!("../../../docs/reference/inspect.md"),
        &[&claim, &format!("agrees with {right}")],
    );
}
