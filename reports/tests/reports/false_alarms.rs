//! `compare` on seeded synthetic samples: how often it cries wolf, and how often it sees one.
//! `cargo test --workspace --test reports false_alarms -- --nocapture` prints the rates.

use cusweep_matrix::{Timing, compare::median};
use fastrand::Rng;

use crate::compare::news;
use crate::made_up::{NEW, Run};

const NOISE: f64 = 0.02;
const RUNS: usize = 500;

#[derive(Debug, Clone, Copy)]
struct Machine {
    samples: usize,
    /// How much a whole night's median moves, beside the samples' noise.
    drift: f64,
    /// In the baseline.
    nights: usize,
}

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// Draws every figure of `run` afresh, and sums its samples up as the probe does.
fn measure(run: &mut Run, machine: Machine, random: &mut Rng) {
    for found in run.records.iter_mut().filter_map(|record| record.outcome_mut().measurement.as_mut()) {
        let level = 1.0 + machine.drift * normal(random);
        let mut times: Vec<_> =
            (0..machine.samples).map(|_| level * (1.0 + NOISE * normal(random))).collect();
        times.sort_by(f64::total_cmp);
        let quartile = |which: usize| {
            let at = (times.len() - 1) as f64 * which as f64 / 4.0;
            times[at as usize] + (times[at.ceil() as usize] - times[at as usize]) * at.fract()
        };
        let median_s = median(times.iter().copied()).unwrap();
        let noise = Some((quartile(3) - quartile(1)) / 1.349 / median_s);
        found.timing = Timing { samples: times.len(), median_s, noise, ..found.timing };
        found.throughput = found.unit.figure(1e9, median_s);
    }
}

/// The share of runs with a false alarm, and of those in which one case's 10% slow-down is found.
fn rates(machine: Machine) -> (f64, f64) {
    let night = |day| {
        let mut run = Run::with_gpu().at("made-up-host", day);
        run.records.retain(|record| record.stack == NEW && record.outcome.measurement.is_some());
        run
    };
    let (mut base, mut new) = (Run::merged((1..=machine.nights).map(night).collect()), night(30));
    let mut random = Rng::with_seed(2024);
    let (mut alarms, mut found) = (0, 0);
    for _ in 0..RUNS {
        measure(&mut base, machine, &mut random);
        measure(&mut new, machine, &mut random);
        alarms += usize::from(news(&base, &new).iter().any(|line| line.starts_with("Slower")));
        new.on_gpu("triad").outcome_mut().measurement.as_mut().unwrap().throughput *= 0.9;
        found += usize::from(news(&base, &new).contains(&"Slower triad".to_owned()));
    }
    println!(
        "{machine:?}, {} figures: {alarms} false alarms and {found} found in {RUNS} runs",
        new.records.len()
    );
    (alarms as f64 / RUNS as f64, found as f64 / RUNS as f64)
}

#[test]
fn noisy_samples_raise_under_one_alarm_in_a_hundred_runs() {
    for (samples, least_found) in [(20, 0.99), (3, 0.5)] {
        let (alarms, found) = rates(Machine { samples, drift: 0.0, nights: 1 });
        assert!(alarms < 0.01 && found >= least_found, "{samples}: {alarms} {found}");
    }
}

#[test]
fn so_does_drift_between_nights() {
    for (nights, least_found) in [(1, 0.3), (7, 0.5)] {
        let (alarms, found) = rates(Machine { samples: 20, drift: NOISE, nights });
        assert!(alarms < 0.01 && found >= least_found, "{nights}: {alarms} {found}");
    }
}
