//! Which targets a binary's embedded code really covers, and by which route a GPU runs it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::joined;
use crate::{Arch, Cause, Route};

/// A target counts if it has at least one entry for this many of the best-served target's.
/// Libraries carry a few stray kernels for hardware that the rest was never built for.
const SHARE: u64 = 40;
/// How many times as many entries a rival needs to outnumber a target.
const RIVAL: u64 = 3;

/// How many pieces of machine code and of PTX are embedded for each target.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Entries {
    pub sass: BTreeMap<Arch, u64>,
    pub ptx: BTreeMap<Arch, u64>,
}

impl Entries {
    pub fn total(&self) -> u64 {
        self.sass.values().chain(self.ptx.values()).sum()
    }

    pub fn add(&mut self, other: &Entries) {
        for (sum, more) in [(&mut self.sass, &other.sass), (&mut self.ptx, &other.ptx)] {
            more.iter().for_each(|(&target, count)| *sum.entry(target).or_default() += count);
        }
    }

    pub fn coverage(&self) -> Coverage {
        let most = self.sass.values().chain(self.ptx.values()).copied().max().unwrap_or(0);
        let covered = |counts: &BTreeMap<Arch, u64>| -> Vec<_> {
            let enough = counts.iter().filter(|(_, count)| **count >= most.div_ceil(SHARE));
            enough.map(|(&target, _)| target).collect()
        };
        let mut sass = covered(&self.sass);
        sass.retain(|&target| !self.is_outnumbered(target));
        Coverage { sass, ptx: covered(&self.ptx) }
    }

    /// A later minor version needs code only on top of an earlier one's. So if it has far more, most
    /// kernels lack the earlier one, which came with a library that was linked in. Likewise, a
    /// little `a` or `f` code beside much plain code is a few special kernels.
    fn is_outnumbered(&self, target: Arch) -> bool {
        let is_rival = |plain: Arch| {
            let is_later = plain.major() == target.major() && plain.number() > target.number();
            is_later || (target != target.plain() && plain.runs_on(target))
        };
        let least = self.sass[&target].saturating_mul(RIVAL);
        self.sass.iter().any(|(&other, &count)| other == other.plain() && count > least && is_rival(other))
    }
}

/// The targets that are really covered, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub sass: Vec<Arch>,
    pub ptx: Vec<Arch>,
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.sass.is_empty() && self.ptx.is_empty()
    }

    /// The best route to `gpu` with the target whose code takes it, or why there is none.
    pub fn route(&self, gpu: Arch) -> Result<(Route, Arch), Cause> {
        let compiles_for =
            |ptx: Arch| if ptx == ptx.plain() { ptx.number() <= gpu.number() } else { ptx.runs_on(gpu) };
        if let Some(&code) = self.sass.iter().rfind(|code| code.runs_on(gpu)) {
            Ok((if code.number() == gpu.number() { Route::Native } else { Route::Compatible }, code))
        } else if let Some(&code) = self.ptx.iter().rfind(|&&code| compiles_for(code)) {
            Ok((Route::Jit, code))
        } else if self.sass.iter().chain(&self.ptx).any(|code| code.number() < gpu.number()) {
            Err(Cause::ArchTooNew)
        } else {
            Err(Cause::ArchTooOld)
        }
    }
}

/// `machine code for sm_70, sm_80 and PTX for sm_80`.
impl std::fmt::Display for Coverage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let part = |kind: &str, targets: &[Arch]| match targets {
            [] => format!("no {kind}"),
            _ => format!("{kind} for {}", joined(targets)),
        };
        write!(f, "{} and {}", part("machine code", &self.sass), part("PTX", &self.ptx))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coverage(sass: &str, ptx: &str) -> Coverage {
        let counts = |text: &str| {
            let pairs = text.split_whitespace().map(|pair| pair.split_once(':').unwrap());
            pairs.map(|(target, count)| (target.parse().unwrap(), count.parse().unwrap())).collect()
        };
        Entries { sass: counts(sass), ptx: counts(ptx) }.coverage()
    }

    fn route(coverage: &Coverage, gpu: u32) -> String {
        match coverage.route(Arch::sm(gpu)) {
            Ok((route, code)) => format!("{route} {code}"),
            Err(cause) => cause.to_string(),
        }
    }

    #[test]
    fn stray_entries_are_no_support_and_a_thin_layer_on_top_is() {
        let cudnn = coverage("70:2 75:473 80:662 100:1037", "121:93");
        assert_eq!(route(&cudnn, 70), "arch-too-old");
        assert_eq!(route(&cudnn, 75), "native sm_75");
        let cublas = coverage("75:166 80:482 86:105 120:1596", "75:1 120:287");
        assert_eq!(route(&cublas, 86), "native sm_86");
        assert_eq!(cublas.ptx, [Arch::sm(120)]);
        assert_eq!(coverage("80:1", "").sass, [Arch::sm(80)]);
    }

    #[test]
    fn linked_in_libraries_and_special_kernels_add_no_target() {
        let names = |sass| coverage(sass, "").sass.iter().map(Arch::to_string).collect::<Vec<_>>();
        assert_eq!(names("35:50 37:221 50:271"), ["sm_37", "sm_50"]);
        assert_eq!(names("100:477 100a:63 103f:59"), ["sm_100"]);
        assert_eq!(names("90:221 90a:1376 100f:326"), ["sm_90", "sm_90a", "sm_100f"]);
    }

    #[test]
    fn machine_code_comes_before_ptx_and_ptx_only_goes_upwards() {
        let code = coverage("35:9 70:9", "35:9 70:9");
        let routes = [30, 37, 50, 72, 75, 80].map(|gpu| route(&code, gpu));
        assert_eq!(
            routes,
            ["arch-too-old", "compatible sm_35", "jit sm_35", "jit sm_70", "compatible sm_70", "jit sm_70"]
        );
        assert_eq!(route(&coverage("70:9", ""), 80), "arch-too-new");
    }

    #[test]
    fn suffixed_code_stays_on_its_own_hardware_or_family() {
        let code = coverage("90a:9", "90a:9 100f:9");
        assert_eq!(
            [90, 103, 120].map(|gpu| route(&code, gpu)),
            ["native sm_90a", "jit sm_100f", "arch-too-new"]
        );
    }
}
