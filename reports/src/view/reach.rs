//! What works, in a line for each kind of stack.

use cusweep_matrix::{Arch, Evidence, Route, Verdict};
use indexmap::IndexMap;

use super::{GridCell, Row, Target, View};
use crate::text::listed;

/// Stacks that reach the same targets in the same way.
pub(crate) struct Reach {
    /// `CUDA 12.8, 12.9`.
    pub(crate) who: String,
    /// `Maxwell to Hopper; Blackwell by JIT (assembled)`.
    pub(crate) what: String,
}

/// The stretches of `all` that are `chosen`, each as its first and last item.
pub(crate) fn spans<T: Copy>(all: &[T], chosen: impl Fn(&T) -> bool) -> Vec<(T, T)> {
    let stretches = all.split(|item| !chosen(item));
    stretches.filter_map(|stretch| Some((*stretch.first()?, *stretch.last()?))).collect()
}

impl View<'_> {
    pub(crate) fn reach(&self) -> Vec<Reach> {
        let mut kinds = IndexMap::<_, Vec<_>>::new();
        for row in self.tried().filter(|row| row.driver().is_none() && row.env().is_none()) {
            let Some(what) = self.reach_of(row) else { continue };
            let framework = row.records().find_map(|record| record.framework.as_ref());
            let who = match row.cuda() {
                Some(cuda) if framework.is_none() && row.name() != row.id => format!("CUDA {cuda}"),
                _ => row.name(),
            };
            // Without one in the plan, nvcc was given the newest that it takes.
            let compiler = row.records().find_map(|record| record.host_compiler.as_ref());
            let compiler =
                compiler.or(row.planned.and_then(|it| it.host_compiler.as_ref())).map(|it| format!("{it}"));
            let who = match compiler.filter(|it| !who.contains(it)) {
                Some(compiler) => format!("{who} + {compiler}"),
                None => who,
            };
            kinds.entry(what).or_default().push(who);
        }
        let line = |(what, mut names): (String, Vec<String>)| {
            names.dedup();
            Reach { who: listed(&names, 4).replace(", CUDA ", ", "), what }
        };
        kinds.into_iter().map(line).collect()
    }

    fn reach_of(&self, row: &Row) -> Option<String> {
        let cells = || self.cells_of(row).filter(|(target, _)| target.arch().is_some());
        let ran = cells().filter(|(_, cell)| cell.proof() == Some(Evidence::Ran));
        let ran: Vec<_> = ran.map(|(target, _)| target.short_name()).collect();
        let ran = (!ran.is_empty()).then(|| format!("ran on {}", listed(&ran, 4)));

        // Those that it was not tried on count too, since they break a span.
        let archs = self.targets.iter().enumerate().skip(self.targets.partition_point(Target::is_gpu));
        let mut archs: Vec<_> =
            archs.filter_map(|(at, target)| Some((target.arch()?, row.cell(at)))).collect();
        archs.sort_by_key(|&(arch, _)| arch);
        let parts = WAYS.into_iter().filter_map(|way| {
            let spans = spans(&archs, |(_, cell)| way_of(cell) == Some(way));
            let spans: Vec<_> =
                spans.into_iter().map(|(first, last)| span(first.0, last.0, &archs)).collect();
            (!spans.is_empty()).then(|| spans.join(", ") + way)
        });
        let built = archs.iter().filter_map(|(_, cell)| cell.proof()).min().map(|weakest| {
            let word = if weakest == Evidence::Ptx { "some only as PTX".into() } else { weakest.to_string() };
            format!("{} ({word})", parts.collect::<Vec<_>>().join("; "))
        });
        let has_failed = cells().any(|(_, cell)| matches!(cell.verdict, Verdict::Fail(..)));
        match (ran, built) {
            (Some(ran), Some(built)) => Some(format!("{ran}; also {built}")),
            (None, None) => has_failed.then(|| "none of the targets".to_owned()),
            (ran, built) => ran.or(built),
        }
    }
}

const WAYS: [&str; 3] = ["", " by JIT", " in part"];

fn way_of(cell: &GridCell) -> Option<&'static str> {
    let is_partial = cell.route.is_none() && cell.tally.fail > 0;
    cell.proof().map(|_| if is_partial { WAYS[2] } else { WAYS[usize::from(cell.route == Some(Route::Jit))] })
}

/// `Maxwell to Hopper`. A family of which only a part is meant gets its target too.
fn span(first: Arch, last: Arch, all: &[(Arch, &GridCell)]) -> String {
    let family = |arch: Arch| arch.facts().map(|facts| facts.family.as_str());
    let name = |arch: Arch| {
        let mut kin = all.iter().map(|&(other, _)| other).filter(|&other| family(other) == family(arch));
        match family(arch) {
            Some(family) if kin.all(|other| (first..=last).contains(&other)) => family.to_owned(),
            Some(family) => format!("{family} {arch}"),
            None => arch.to_string(),
        }
    };
    if name(first) == name(last) { name(first) } else { format!("{} to {}", name(first), name(last)) }
}
