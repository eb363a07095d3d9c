//! The sentences with which a report says what it covers and what it does not.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use cusweep_matrix::{Case, Evidence, Gate, Status};

use super::{Target, View};
use crate::text::{counted, day, listed, moment, shortened};

const MOST_REASONS: usize = 6;
const MOST_SHARDS: usize = 5;

impl View<'_> {
    /// `4 stacks on 12 architectures and 1 GPU`.
    pub(crate) fn extent(&self) -> String {
        let archs = self.targets.iter().filter(|target| matches!(target, Target::Arch(_))).count();
        let targets = [(archs, "architecture"), (self.gpus().len(), "GPU")];
        let targets: Vec<_> =
            targets.into_iter().filter(|&(count, _)| count > 0).map(|(n, noun)| counted(n, noun)).collect();
        let stacks = counted(self.tried().count(), "stack");
        if targets.is_empty() { stacks } else { format!("{stacks} on {}", targets.join(" and ")) }
    }

    pub(crate) fn gpus(&self) -> Vec<&Target<'_>> {
        self.targets.iter().filter(|target| target.is_gpu()).collect()
    }

    /// How much of the run a GPU stands behind.
    pub(crate) fn gpu_share(&self) -> String {
        match (self.tally.ran, self.tally.verdicts()) {
            (_, 0) => "Nothing ran on a GPU, and no case has a verdict.".to_owned(),
            (0, _) if self.records().any(|record| record.outcome.evidence() == Some(Evidence::Command)) => {
                "Nothing of cusweep's own ran on a GPU. A command's verdict is its own.".to_owned()
            }
            (0, _) => "Nothing ran on a GPU: every verdict comes from building code, or from loading or reading a library."
                .to_owned(),
            (ran, verdicts) => {
                let used = self.rows.iter().flat_map(|row| row.placed()).filter(|(_, cell)| cell.tally.ran > 0);
                let used = BTreeSet::from_iter(used.map(|(column, _)| column));
                let used = listed(used.into_iter().map(|column| self.targets[column]), 4);
                format!("{ran} of {} came from running on {used}.", counted(verdicts, "verdict"))
            }
        }
    }

    pub(crate) fn reuse(&self) -> Option<String> {
        let reused = self.records().filter(|record| record.outcome.reused).count();
        (reused > 0).then(|| format!("{} reused from earlier compiles.", counted(reused, "result")))
    }

    /// For each reason to skip cases of the stacks in the grid, how many and a line about them.
    /// The commonest comes first.
    pub(crate) fn skip_reasons(&self) -> Vec<(usize, String)> {
        let mut by_reason = BTreeMap::<_, (usize, BTreeSet<_>)>::new();
        let records = self.tried().flat_map(|row| row.records());
        for record in records.filter(|record| record.outcome.status() == Status::Skipped) {
            let reason = record.outcome.message.as_deref().unwrap_or("no reason given");
            let (count, cases) = by_reason.entry(reason).or_default();
            *count += 1;
            cases.insert(Case::rank(&record.case));
        }
        let lines = by_reason.into_iter().map(|(reason, (count, cases))| {
            let cases: Vec<_> = cases.into_iter().map(|(_, id)| id).collect();
            (count, format!("{} ({count} skipped): {}", listed(&cases, 3), shortened(reason, 900)))
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|&(count, _)| Reverse(count));
        lines
    }

    /// How to read the rows of unpacked drivers, if there are any.
    pub(crate) fn driver_note(&self) -> Option<&'static str> {
        self.tried().any(|row| row.driver().is_some() && row.env().is_none()).then_some(
            "An unpacked driver only checks versions, and never meets a GPU. The libraries' column says \
             whether it accepts the CUDA runtime, and a target's whether it compiles the toolkit's PTX.",
        )
    }

    /// `Run on a, with driver 550.54, 2025-01-31 09:30 UTC.`, or the hosts and days of a merged run.
    pub(crate) fn origin(&self) -> String {
        let runs = self.manifest.runs();
        let hosts = BTreeSet::from_iter(runs.iter().map(|run| &run.host.label));
        let drivers = runs.iter().filter_map(|run| run.host.hardware.driver.as_ref()?.version.as_ref());
        let drivers = match &Vec::from_iter(BTreeSet::from_iter(drivers))[..] {
            [] => String::new(),
            drivers => format!(", with driver {}", listed(drivers, 4)),
        };
        let (hosts, starts) = (listed(&hosts, 6), || runs.iter().map(|run| run.started.as_str()));
        let [first, last] = [starts().min(), starts().max()].map(Option::unwrap_or_default);
        match runs.len() {
            1 => format!("Run on {hosts}{drivers}, {}.", moment(first)),
            count if day(first) == day(last) => format!("{count} runs on {hosts}{drivers}, {}.", day(first)),
            count => format!("{count} runs on {hosts}{drivers}, from {} to {}.", day(first), day(last)),
        }
    }

    /// How the requirements stand, if there are any.
    pub(crate) fn requirements(&self) -> Option<String> {
        let Gate { judged, deferred, unmet } = &self.gate;
        let judged = match (*judged, unmet.len()) {
            (0, _) => None,
            (1, 0) => Some("The requirement is met.".to_owned()),
            (all, 0) => Some(format!("All {all} requirements are met.")),
            (all, 1) => Some(format!("1 of {} is not met.", counted(all, "requirement"))),
            (all, some) => Some(format!("{some} of {all} requirements are not met.")),
        };
        let deferred = (*deferred > 0)
            .then(|| format!("This shard leaves {} to the merge.", counted(*deferred, "requirement")));
        let left_out = self.manifest.plan.left_out_note(&self.manifest.left_out);
        let left_out = left_out.filter(|_| judged.is_some() || deferred.is_some());
        [judged, deferred, left_out].into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }

    /// Each unmet requirement, with its first reasons.
    pub(crate) fn unmet(&self) -> Vec<(&str, Vec<String>)> {
        let unmet = self.gate.unmet.iter().map(|unmet| {
            let shown = unmet.reasons.iter().take(MOST_REASONS).map(|reason| shortened(reason, 900));
            let more = unmet.reasons.len() - shown.len() + unmet.more;
            let more = (more > 0).then(|| format!("and {more} more"));
            (unmet.requirement.as_str(), shown.chain(more).collect())
        });
        unmet.collect()
    }

    /// Why the run is less than was asked for.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let shards = self.manifest.missing_shards();
        let more = shards.len().checked_sub(MOST_SHARDS).filter(|&more| more > 0);
        let shards =
            shards.iter().take(MOST_SHARDS).map(|shard| format!("The merged run is incomplete: {shard}."));
        let shards = shards.chain(more.map(|more| format!("It lacks {} too.", counted(more, "other shard"))));
        let missing = (self.tally.missing > 0).then(|| counted(self.tally.missing, "planned case"));
        shards.chain(missing.map(|cases| format!("The run is unfinished: no result for {cases}."))).collect()
    }

    /// What no record speaks of, beside the cases that were skipped.
    pub(crate) fn blind_spot(&self) -> Option<&'static str> {
        let has_archs = self.targets.iter().any(|target| matches!(target, Target::Arch(_)));
        match (self.tally.ran, self.driver_note()) {
            (0, Some(_)) => Some("Whether any GPU code runs or gives right results."),
            (0, None) => Some("Whether any GPU code runs, gives right results, or is accepted by a driver."),
            _ => has_archs.then_some("Running on the other architectures: for those, code was only built."),
        }
    }
}
