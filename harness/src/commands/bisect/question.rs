//! Which axis is bisected, and what is held still meanwhile.

use anyhow::Result;
use cusweep_compat::published::{knows_target, toolkit};
use cusweep_matrix::axis::{AXES, Axis, AxisValue, CUDA, HOST_COMPILER};
use cusweep_matrix::compare::Aspect;
use cusweep_matrix::{
    Case, CaseFilter, Component, Definition, HostCompiler, Matrix, Plan, Stack, Version, architectures,
};
use itertools::Itertools;

use crate::exit::refuse;
use crate::output::note;
use crate::sweep::{SweepArgs, request};

pub(super) struct Question {
    pub(super) axis: &'static Axis,
    pub(super) aspect: Aspect,
    pub(super) plan: Plan,
    /// The releases in the range that no index has.
    pub(super) not_on_offer: Vec<Version>,
    /// Whether that leaves an end of the range with none.
    pub(super) lacks_an_end: bool,
}

impl Question {
    pub(super) fn new(args: &mut SweepArgs, aspect: Aspect) -> Result<Self> {
        if args.shard.is_some() || args.fail_on.is_some() {
            refuse!("--shard and --fail-on are for `sweep` alone. Remove them");
        }
        let (mut matrix, ranges) = request::matrix(args, true)?;
        matrix.require.clear();
        let whole = request::planned(&matrix, args)?.0;
        let has_several =
            |axis: &&Axis| whole.stacks.iter().filter_map(axis.of_plan).dedup().nth(1).is_some();
        let ranged = AXES.iter().copied().find(|axis| ranges.iter().any(|it| it.range.axis == *axis));
        let is_asked = args.matrix.is_some() || args.preset.is_some() || args.has_versions();
        let Some(axis) = ranged.or_else(|| AXES.iter().copied().find(has_several)).filter(|_| is_asked)
        else {
            refuse!("there is no range to look through. Add one, such as --cuda 12.0..13.2");
        };
        let ranges = Vec::from_iter(ranges.into_iter().filter(|it| it.range.axis == axis));
        let cudas = whole
            .stacks
            .iter()
            .filter_map(|it| Some(it.stack.versions()?.0.clone()))
            .sorted()
            .dedup()
            .collect_vec();

        if args.case.is_empty() && matrix.cases.is_empty() {
            matrix.cases = usual_cases(&matrix, axis, aspect)?;
        }
        let has_check = matrix.own.iter().any(|own| matches!(own.definition, Definition::Check(_)));
        let is_timed = aspect == Aspect::Speed && !has_check;
        args.require_gpu |= is_timed;
        if args.arch.is_empty() && matrix.gpu.is_empty() && (matrix.arch.is_none() || args.matrix.is_none()) {
            let known_to_all = |arch: &_| cudas.iter().all(|cuda| knows_target(cuda, *arch) != Some(false));
            let oldest =
                architectures().iter().filter(|row| row.default).map(|row| row.arch).find(known_to_all);
            // The suite is about targets, so it keeps them all.
            if is_timed {
                matrix.arch = Some(Vec::new());
            } else if let Some(arch) = oldest.filter(|_| !matrix.own.is_empty()) {
                note(&format!(
                    "Building for {arch}, which every release knows. Name other targets with --arch"
                ));
                matrix.arch = Some(vec![arch]);
            }
        }
        if axis == &CUDA {
            hold_host_compiler(&mut matrix, &cudas);
        }
        let mut plan = request::planned(&matrix, args)?.0;
        plan.stacks.retain(|stack| (axis.of_plan)(stack).is_some_and(|value| value != AxisValue::None));

        let lacks = |end: &Version, tried: &[Version]| !tried.iter().any(|it| end.truncated(2).covers(it));
        let lacks_an_end = ranges.iter().any(|it| {
            [&it.range.first, &it.range.last]
                .iter()
                .any(|end| lacks(end, &it.versions) && !lacks(end, &it.not_on_offer))
        });
        let not_on_offer = ranges.into_iter().flat_map(|it| it.not_on_offer).sorted().dedup().collect();
        Ok(Self { axis, aspect, plan, not_on_offer, lacks_an_end })
    }
}

/// The user's own. Else, where only CUDA is named, those that need no library: cuBLAS is five times NVRTC's size.
fn usual_cases(matrix: &Matrix, axis: &Axis, aspect: Aspect) -> Result<Vec<CaseFilter>> {
    if !matrix.own.is_empty() {
        return Ok(vec![CaseFilter::OWN.parse()?]);
    }
    let is_bare = matrix.groups.iter().all(|group| {
        let has_cudnn = |stack: &Stack| stack.versions().is_some_and(|(_, cudnn)| cudnn.is_some());
        group.frameworks.is_empty()
            && group.varied == Default::default()
            && !group.stacks.iter().any(has_cudnn)
    });
    if aspect != Aspect::Code && !(axis == &CUDA && is_bare) {
        return Ok(Vec::new());
    }
    note("Trying the suite's kernels, and no library. Name other cases with --case");
    let kernels = Case::all().iter().filter(|case| case.needs == Component::Nvrtc);
    Ok(kernels.map(|case| case.id.parse()).try_collect()?)
}

/// Each nvcc would get the newest gcc that it accepts, and a change of that would be blamed on the toolkit.
fn hold_host_compiler(matrix: &mut Matrix, cudas: &[Version]) {
    let is_by_nvcc = matrix.own.iter().any(|own| own.case.needs == Component::Nvcc);
    let oldest = cudas.iter().filter(|cuda| !cuda.is_before(&[12])).find_map(toolkit).filter(|_| is_by_nvcc);
    let Some(gcc) = oldest.map(|row| HostCompiler::Gcc(Version::new(&[row.max_gcc]))) else { return };
    for group in matrix.groups.iter_mut().filter(|group| group.varied.get(&HOST_COMPILER).is_empty()) {
        group.varied.set(&HOST_COMPILER, vec![AxisValue::HostCompiler(gcc.clone())]);
    }
}
