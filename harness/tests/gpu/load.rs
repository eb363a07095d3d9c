//! Energy, and a minute under load.

use std::fs;

use crate::common::assert_holds;
use crate::common::packages::NVRTC_13;
use crate::common::scenario::{DRIVER_580, Scenario};

#[test(needs = [WHEELS, GXX])]
fn the_main_cases_get_the_energy_of_a_card_that_is_all_theirs() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "gpu=86 slice", "watts=300"]);
    scenario.run("--case fma-fp32,copy").exits(0);
    for record in scenario.records() {
        let energy = record.outcome.measurement.clone().unwrap().energy;
        assert_eq!(
            energy.is_some(),
            record.case == "fma-fp32" && !record.gpu.clone().unwrap().is_mig_slice()
        );
        // The counter's steps are 30 J each.
        let steps = energy.map_or(1.0, |energy| energy.watts * energy.seconds / 30.0);
        assert!(steps >= 1.0 && (steps - steps.round()).abs() < 1e-6, "{energy:?}");
        assert!(energy.is_none_or(|energy| energy.seconds >= 0.8 && energy.work_per_joule > 0.0));
    }
    let table = fs::read_to_string(scenario.sweep.out.join("results.csv")).unwrap();
    let mut rows = csv::Reader::from_reader(table.as_bytes());
    let column = rows.headers().unwrap().iter().position(|name| name == "watts").unwrap();
    assert_eq!(rows.records().flatten().filter(|row| !row[column].is_empty()).count(), 1);
}

fn under_load(of_driver: &[&str], of_cublas: &[&str]) -> Scenario {
    let lines = [&["gpu=90", "event_pace=200"], of_driver].concat();
    Scenario::new(DRIVER_580, NVRTC_13, &lines).with_libraries(13_000, 91_900, of_cublas)
}

#[test(needs = [WHEELS, GXX])]
fn a_minute_under_load_tells_the_burst_the_heat_and_the_throttling_of_each_card() {
    let scenario = under_load(&["gpu=90", "throttle=32"], &[]);
    scenario.run("--case sustained-*").exits(0);
    scenario.expect("pass ran", &[]);
    let mut temperatures = Vec::new();
    for record in scenario.records() {
        assert_eq!(record.outcome.warnings.iter().filter(|it| it.contains("throttled")).count(), 1);
        let measured = record.outcome.measurement.clone().unwrap();
        let held = measured.sustained.unwrap();
        assert!(held.seconds >= 60.0 && held.burst > 0.0 && held.products >= 2, "{held:?}");
        assert_eq!(measured.throughput, 4.0 * 128f64.powi(3) / measured.timing.median_s / 1e9);
        assert_eq!(measured.conditions.throttled_samples, Some(measured.timing.samples));
        temperatures.extend(held.highest_temperature_c);
    }
    temperatures.sort_unstable();
    assert_eq!(temperatures, [61, 62]);
}

#[test(needs = [WHEELS, GXX])]
fn one_wrong_value_in_one_of_many_products_is_found() {
    // The first three calls are the search's, and the fourth gives the first result.
    for (glitch, words) in
        [("glitch=4", ["the sum of a row", "output 77"]), ("glitch=9", ["under load", "output 77"])]
    {
        let scenario = under_load(&[], &[glitch]);
        scenario.run("--case sustained-bf16").exits(1);
        scenario.expect("fail ran wrong-result", &[]);
        assert_holds(&scenario.record("sustained-bf16").outcome.message.clone().unwrap(), &words);
    }
}
