//! What `bisect --by speed` makes of a history. No GPU is at hand, so the figures are made up.

use cusweep_matrix::axis::CUDA;
use cusweep_matrix::compare::{Aspect, History};
use cusweep_matrix::{Cause, Outcome, Stage};

use crate::made_up::{Run, gpu, stack};

/// The edges, and the releases in doubt, where 13.0 and on have these throughputs. 0 is a failed download.
fn history(made_up: &[f64]) -> (Vec<String>, Vec<String>) {
    let stacks = (0..made_up.len()).map(|minor| stack(&format!("13.{minor}"), None));
    let mut run = Run::of(stacks.collect(), vec![gpu()]);
    run.records.retain(|record| record.gpu.is_some() && record.case == "sgemm");
    for (record, &throughput) in run.records.iter_mut().zip(made_up) {
        record.outcome_mut().measurement.as_mut().unwrap().throughput = throughput;
        if throughput == 0.0 {
            *record.outcome_mut() = Outcome::error(Stage::Fetch, Cause::StackUnavailable, "made-up failure");
        }
    }
    let found = History::new(&run.manifest, &run.records, &CUDA, Aspect::Speed);
    let edges =
        found.edges.iter().map(|it| format!("{} {:?} {}", it.from.release, it.between, it.to.release));
    let doubts = found.gaps.iter().filter(|gap| gap.is_doubt).map(|gap| gap.point.release.clone());
    (edges.collect(), doubts.collect())
}

#[test]
fn each_step_of_speed_is_an_edge_and_a_slow_drift_is_a_doubt() {
    let rows: [(&[f64], &[&str], &[&str]); 4] = [
        (&[100.0, 101.0, 100.0], &[], &[]),
        (&[100.0, 70.0, 70.0, 100.0], &["13.0 [] 13.1", "13.2 [] 13.3"], &[]),
        (&[100.0, 0.0, 70.0], &["13.0 [\"13.1\"] 13.2"], &["13.1"]),
        (&[100.0, 96.0, 92.5, 89.0, 85.5], &[], &["13.4"]),
    ];
    for (made_up, edges, doubts) in rows {
        let found = history(made_up);
        assert!(found.0 == edges && found.1 == doubts, "{made_up:?}: {found:?}");
    }
}
