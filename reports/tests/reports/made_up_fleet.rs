//! Made-up runs on several GPU models and nights. Every figure is invented.

use cusweep_matrix::{Arch, Gpu, PlannedStack, Route, Unit};

use crate::made_up::{Run, gpu, stack, whole_stack};

/// Each model, with how many times as fast as the first it is.
const MODELS: [(&str, u32, f64); 4] =
    [("Made-up A", 75, 1.0), ("Made-up B", 80, 4.0), ("Made-up C PCIe", 90, 6.0), ("Made-up C SXM", 90, 8.0)];

fn peak(case: &str, unit: Unit) -> f64 {
    match unit {
        Unit::GigabytesPerSecond => 400.0,
        _ if case.contains("fp64") || case.contains("dgemm") => 2000.0,
        _ if case.contains("16") || case.contains("mma") => 80_000.0,
        _ => 8000.0,
    }
}

fn night(stacks: Vec<PlannedStack>, day: usize) -> Run {
    let gpus = MODELS.map(|(name, sm, _)| Gpu { name: name.into(), arch: Arch::sm(sm), ..gpu() });
    let mut run = Run::of(stacks, gpus.into()).at("made-up-host", day);
    let mut random = fastrand::Rng::with_seed(day as u64);
    for record in &mut run.records {
        let outcome = std::sync::Arc::make_mut(&mut record.outcome);
        let Some((gpu, found)) = record.origin.gpu.as_ref().zip(outcome.measurement.as_mut()) else {
            continue;
        };
        let times = MODELS.iter().find(|model| model.0 == gpu.name).unwrap().2;
        let is_jit = outcome.route == Some(Route::Jit);
        let share = if record.case == "sgemm" { 0.4 } else { 0.8 } * if is_jit { 0.9 } else { 1.0 };
        let most = peak(&record.case, found.unit) * times;
        let value = if found.unit.lower_is_better() { 8.0 / times } else { most * share };
        found.throughput = value * (0.998 + 0.004 * random.f64());
        found.peak.iter_mut().for_each(|peak| peak.value = most);
        outcome.jit_wait_s = is_jit.then(|| (1.0 + random.f64()) * times);
    }
    run
}

pub(crate) fn nights(count: usize) -> Run {
    let stacks = || vec![stack("9.2", None), stack("13.0", Some("9.19")), whole_stack("13.1", Some("9.20"))];
    Run::merged((1..=count).map(|day| night(stacks(), day)).collect())
}

/// At least `records` records, from as many stacks as that takes.
pub(crate) fn sized(records: usize) -> Run {
    let stacks = |count: usize| {
        (0..count).map(|n| stack(&format!("13.{}", n % 30), Some(&format!("9.{}", 12 + n / 30)))).collect()
    };
    night(stacks(records.div_ceil(night(stacks(1), 1).records.len())), 1)
}

/// Merged runs, each with a stack and a card of its own.
pub(crate) fn unlike_hosts(count: usize) -> Run {
    let run = |n: usize| {
        let mut planned = stack(&format!("13.{n}"), None);
        planned.cases.retain(|case| case == "triad");
        let card = Gpu { name: format!("Made-up {n:04}"), uuid: format!("GPU-{n}"), ..gpu() };
        Run::of(vec![planned], vec![card]).at(&format!("made-up-{n}"), 1)
    };
    Run::merged((0..count).map(run).collect())
}
