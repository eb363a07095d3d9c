//! Joining manifests. A merged one keeps each run's own, and the rest of it is derived from those.
//! So the result depends neither on the order nor on how often a run was given.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::digest;
use crate::{Case, Hardware, Host, Manifest, Package, Plan, PlannedStack};

impl Manifest {
    pub fn is_merged(&self) -> bool {
        !self.plan.merged.is_empty()
    }

    /// The sweeps that went in, oldest first: this one alone, unless it is merged.
    pub fn runs(&self) -> &[Self] {
        if self.is_merged() { &self.plan.merged } else { std::slice::from_ref(self) }
    }

    /// Tells sweeps apart, and stays the same when one is resumed. A scheduler may start several
    /// on one host in one second.
    pub fn run_id(&self) -> String {
        let gpus: Vec<_> = self.host.hardware.gpus.iter().map(|gpu| &gpu.uuid).collect();
        digest(&(&self.started, &self.host.label, gpus, &self.plan))
    }

    /// The union of `manifests`, if there are any.
    pub fn merge<'a>(manifests: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut runs: Vec<_> = manifests.into_iter().flat_map(Self::runs).collect();
        // Of two copies of one run, the one that got further comes first and stays.
        runs.sort_by_cached_key(|run| {
            let progress = (&run.finished, run.packages.values().map(Vec::len).sum::<usize>(), digest(run));
            let part = run.plan.shard.as_ref().map(|split| split.part);
            (&run.started, &run.host.label, part, run.run_id(), std::cmp::Reverse(progress))
        });
        runs.dedup_by_key(|run| run.run_id());

        let mut merged = Self::begin(runs.first()?.started.clone(), host(&runs), plan(&runs));
        let mut packages = BTreeMap::<&String, BTreeSet<&Package>>::new();
        for (stack, chosen) in runs.iter().flat_map(|run| &run.packages) {
            packages.entry(stack).or_default().extend(chosen);
        }
        merged.packages =
            packages.into_iter().map(|(id, all)| (id.clone(), all.into_iter().cloned().collect())).collect();
        // The latest run's word stands.
        merged.environments = runs.iter().flat_map(|run| run.environments.clone()).collect();
        let mut left_out = BTreeSet::from_iter(runs.iter().flat_map(|run| &run.left_out));
        for id in merged.plan.stacks.iter().flat_map(|stack| stack.cases.iter().chain([&stack.id])) {
            left_out.remove(id);
        }
        merged.left_out = left_out.into_iter().cloned().collect();
        if runs.iter().all(|run| run.finished.is_some()) && merged.missing_shards().is_empty() {
            merged.finished = runs.iter().filter_map(|run| run.finished.clone()).max();
        }
        Some(merged)
    }
}

fn plan(runs: &[&Manifest]) -> Plan {
    let mut by_id = BTreeMap::<&str, PlannedStack>::new();
    for stack in runs.iter().flat_map(|run| &run.plan.stacks) {
        let known = by_id.entry(&stack.id).or_insert_with(|| stack.clone());
        if known.cases != stack.cases {
            known.cases.extend_from_slice(&stack.cases);
            known.cases.sort_by(|a, b| Case::rank(a).cmp(&Case::rank(b)));
            known.cases.dedup();
            let new: Vec<_> =
                stack.own.iter().filter(|own| known.case(&own.case.id).is_none()).cloned().collect();
            known.own.extend(new);
        }
    }
    let mut stacks: Vec<_> = by_id.into_values().collect();
    stacks.sort_by(|a, b| (&a.stack, &a.driver).cmp(&(&b.stack, &b.driver)));
    let mut plan =
        Plan::of(runs.iter().flat_map(|run| run.plan.arch.clone()).sorted().dedup().collect(), stacks);
    plan.cards =
        runs.iter().flat_map(|run| run.plan.cards.clone()).unique_by(|card| card.name.clone()).collect();
    let lists = runs.iter().map(|run| &run.plan.require).dedup();
    plan.require = lists.flatten().unique_by(digest).cloned().collect();
    plan.merged = runs.iter().map(|&run| run.clone()).collect();
    plan
}

/// All the hosts as one, with every GPU, and with a driver only where they have the same.
fn host(runs: &[&Manifest]) -> Host {
    let hosts = || runs.iter().map(|run| &run.host);
    let all = |text: fn(&Host) -> &str| hosts().map(text).sorted().dedup().join(", ");
    let gpus: BTreeMap<_, _> =
        hosts().flat_map(|host| &host.hardware.gpus).map(|gpu| ((&gpu.name, &gpu.uuid), gpu)).collect();
    let mut drivers = hosts().filter_map(|host| host.hardware.driver.as_ref());
    let mut merged = runs[0].host.clone();
    merged.label = all(|host| &host.label);
    merged.system = all(|host| &host.system);
    merged.hardware = Hardware {
        driver: drivers.next().filter(|first| drivers.all(|other| other == *first)).cloned(),
        problem: merged.hardware.problem.clone().filter(|_| gpus.is_empty()),
        gpus: gpus.into_values().cloned().collect(),
    };
    merged
}
