//! Finds the stacks that a requirement may speak of, without asking each.

use std::collections::HashMap;

use itertools::Itertools;

use crate::axis::{AXES, AxisPart, AxisValue};
use crate::requirement::full_versions;
use crate::{Manifest, PlannedStack, Record, Requirement, Version};

pub(super) struct StackIndex<'a> {
    all: Vec<&'a PlannedStack>,
    /// By an axis's name, and then by each text that would take one of a stack's values.
    by_value: HashMap<&'static str, HashMap<String, Vec<&'a PlannedStack>>>,
}

impl<'a> StackIndex<'a> {
    pub(super) fn new<R: Iterator<Item = &'a Record>>(
        manifest: &'a Manifest,
        records: impl Fn(&str) -> R,
    ) -> Self {
        let (plan, mut by_value) = (&manifest.plan, HashMap::new());
        for axis in AXES.iter().filter(|axis| axis.part != AxisPart::Target) {
            if !axis.required.is_some_and(|it| it.is_by_prefix)
                || !plan.require.iter().any(|it| it.names(axis))
            {
                continue;
            }
            let stacks: &mut HashMap<_, Vec<_>> = by_value.entry(axis.name).or_default();
            for stack in &plan.stacks {
                let packages = manifest.packages.get(&stack.id).map_or(&[][..], Vec::as_slice);
                let found = records(&stack.id).map(|record| axis.value(record, Some(stack))).dedup();
                let found =
                    found.chain([(axis.of_plan)(stack)]).map(|value| value.unwrap_or(AxisValue::None));
                for key in found.chain(full_versions(axis, stack, packages)).flat_map(keys).unique() {
                    stacks.entry(key).or_default().push(stack);
                }
            }
        }
        Self { all: plan.stacks.iter().collect(), by_value }
    }

    /// All that one combination covers, and perhaps more, in the plan's order.
    pub(super) fn candidates(&self, wanted: &Requirement) -> &[&'a PlannedStack] {
        let narrowed = wanted.axes.values().filter_map(|(axis, value)| {
            let whole = keys(value.clone()).pop()?;
            Some(self.by_value.get(axis.name)?.get(&whole).map_or(&[][..], Vec::as_slice))
        });
        narrowed.min_by_key(|stacks| stacks.len()).unwrap_or(&self.all)
    }
}

/// `12`, `12.4` and `12.4.127`, or else the value's own text. Numbers are spelt without leading zeros.
fn keys(value: AxisValue) -> Vec<String> {
    let text = value.to_string();
    match text.parse::<Version>() {
        Ok(version) => {
            (1..=version.parts().len()).map(|count| version.parts()[..count].iter().join(".")).collect()
        }
        Err(_) => vec![text],
    }
}
