//! Building a kernel for a target, by the best route that the toolkit has.

mod interpreter;
mod machine_code;
mod miscompile;
mod nvrtc;
pub(crate) mod own;
mod ptxas;
pub(crate) mod reuse;
pub(crate) mod store;
mod together;

use std::collections::HashMap;

use cusweep_matrix::{
    Arch, Case, CaseMark, Cause, Code, Evidence, Outcome, Route, Stage, Status, Version, protocol::Assembler,
};
use itertools::Itertools;
use sha2::{Digest, Sha256};

pub use self::ptxas::assemblers_wanted;
use self::{machine_code::MachineCode, nvrtc::Compiled};
use crate::cases::{BYTE_BITS, KernelSource, NATIVE_CODE, PTX_JIT, recipe};
use crate::fault::{Fault, Result};
use crate::listing;

/// The compiler's complaint, without the lines that an unrolled loop repeats.
fn refusal(cause: Cause, log: &str) -> Fault {
    let lines =
        log.lines().filter(|line| !line.contains("ptxas info") && !line.contains(" bytes stack frame"));
    Fault::new(cause, lines.unique_by(|line| line.rsplit(';').next()).take(12).join("\n"))
}

/// A verdict on a kernel, with the code that a GPU would load.
pub(crate) struct Build {
    pub(crate) outcome: Outcome,
    pub(crate) ptx: Option<String>,
    /// The stack's own machine code for the target. Without it, a GPU takes the PTX.
    pub(crate) cubin: Option<Vec<u8>>,
    /// What its assembler printed.
    pub(crate) log: String,
}

impl Build {
    /// The driver gets to judge what no assembler could, but a refusal stands.
    pub(crate) fn is_refused(&self) -> bool {
        matches!(self.outcome.status(), Status::Fail | Status::Error)
    }
}

impl From<Outcome> for Build {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, ptx: None, cubin: None, log: String::new() }
    }
}

/// What the compiler is given, besides a target.
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) options: Vec<String>,
}

impl From<KernelSource> for Input {
    fn from(source: KernelSource) -> Self {
        Self { name: format!("{}.cu", source.name), text: source.text(), options: Vec::new() }
    }
}

impl Input {
    fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.text))
    }

    /// A user's kernel of the same name does not count.
    fn needs_suffix(&self) -> bool {
        let sources = Case::all().iter().filter(|case| case.is_marked(CaseMark::Suffix));
        sources.filter_map(|case| recipe(&case.id)?.source).any(|it| self.is(it) && self.text == it.text())
    }

    fn is(&self, source: KernelSource) -> bool {
        self.name.strip_suffix(".cu") == Some(source.name)
    }
}

pub(crate) struct Compiler {
    cuda: Version,
    assemblers: Vec<Assembler>,
    /// Several targets fall back to the same build.
    compiled: HashMap<(String, Vec<String>, Arch), Result<Compiled>>,
}

impl Compiler {
    pub(crate) fn new(cuda: Version, mut assemblers: Vec<Assembler>) -> Self {
        assemblers.sort_by(|a, b| a.version.cmp(&b.version));
        Self { cuda, assemblers, compiled: HashMap::new() }
    }

    /// `is_feature` marks a kernel that only an assembler can judge.
    pub(crate) fn build(&mut self, source: &Input, is_feature: bool, target: Arch) -> Build {
        let made = self.make(source, target).map(|made| made.verdict(source, is_feature, target));
        let mut build = made.unwrap_or_else(|mut fault| {
            let by_assembler = fault.message.contains("ptxas");
            if is_feature && by_assembler && fault.cause == Cause::CompileError {
                fault.cause = Cause::FeatureUnsupported;
            }
            let outcome = match fault.cause {
                Cause::MissingLibrary => fault.outcome(Evidence::Loaded, Stage::Load),
                _ => fault.outcome(
                    Evidence::Assembled,
                    if by_assembler { Stage::Assemble } else { Stage::Compile },
                ),
            };
            outcome.into()
        });
        build.outcome.source_hash = Some(source.hash());
        build
    }

    fn compile(&mut self, source: &Input, arch: Arch) -> Result<Compiled> {
        let key = (source.name.clone(), source.options.clone(), arch);
        self.compiled.entry(key).or_insert_with(|| nvrtc::compile(&self.cuda, source, arch)).clone()
    }

    /// The compiler's refusal of `arch`, if it has one.
    fn try_target(&mut self, arch: Arch) -> Result {
        let is_known = self.compiled.iter().any(|((.., other), result)| *other == arch && result.is_ok());
        if is_known { Ok(()) } else { self.compile(&NATIVE_CODE.into(), arch).map(drop) }
    }

    /// The target to build for, and the route from there. The compiler is asked, not a table.
    fn route(&mut self, target: Arch, may_fall_back: bool) -> Result<(Arch, Route)> {
        let is_refused =
            |tried: &Result| tried.as_ref().is_err_and(|it| it.cause == Cause::CompilerArchUnsupported);
        let native = self.try_target(target);
        if may_fall_back && is_refused(&native) {
            let rows = cusweep_matrix::architectures().iter().rev();
            for row in rows.filter(|row| row.arch < target && (!row.tegra || row.arch == target.plain())) {
                let tried = self.try_target(row.arch);
                if !is_refused(&tried) {
                    let route = if row.arch.runs_on(target) { Route::Compatible } else { Route::Jit };
                    return tried.map(|()| (row.arch, route));
                }
            }
        }
        native.map(|()| (target, Route::Native))
    }

    /// The form of `arch` with the most features that takes `route`: `a` for the GPU itself, and `f`
    /// for a later one of its family. Where the compiler has neither, the assembler gets to refuse.
    fn suffixed(&mut self, arch: Arch, route: Route) -> Arch {
        let suffix = match route {
            Route::Native if arch.suffix().is_none() => 'a',
            Route::Compatible => 'f',
            _ => return arch,
        };
        Some(arch.with_suffix(suffix)).filter(|&form| self.try_target(form).is_ok()).unwrap_or(arch)
    }

    fn make(&mut self, source: &Input, target: Arch) -> Result<Made> {
        let (mut built_for, route) = self.route(target, !source.is(NATIVE_CODE))?;
        if source.needs_suffix() {
            built_for = self.suffixed(built_for, route);
        }
        let Compiled { ptx, machine_code } =
            self.compile(source, built_for).map_err(|fault| match fault.cause {
                // The target is known by now, so it is another option that was refused.
                Cause::CompilerArchUnsupported => Fault { cause: Cause::CompileError, ..fault },
                _ => fault,
            })?;
        let own = machine_code.filter(|_| route != Route::Jit);
        let is_own = own.is_some();
        let judged_for = if route == Route::Jit { target.plain() } else { built_for };
        let judged = if is_own { own } else { ptxas::assemble(&self.assemblers, &ptx, judged_for)? };
        Ok(Made { built_for, route, ptx, judged, is_own, only: String::new() })
    }
}

/// What the compiler and an assembler have accepted.
#[derive(Clone)]
struct Made {
    built_for: Arch,
    route: Route,
    ptx: String,
    judged: Option<MachineCode>,
    /// Whether that machine code is the stack's own.
    is_own: bool,
    /// A part of the name of the one kernel that the verdict is on.
    only: String,
}

impl Made {
    fn verdict(self, source: &Input, is_feature: bool, target: Arch) -> Build {
        let Self { built_for, route, ptx, judged, is_own, only } = self;
        let route = if source.is(PTX_JIT) { Route::Jit } else { route };
        let mut outcome = match judged {
            Some(_) => Outcome { route: Some(route), ..Outcome::pass(Evidence::Assembled, Stage::Assemble) },
            None if is_feature => Outcome::skipped(
                Stage::Assemble,
                format!(
                    "only PTX was built, which proves nothing for this instruction, and no assembler at hand knows {target}"
                ),
            ),
            None => Outcome { route: Some(route), ..Outcome::pass(Evidence::Ptx, Stage::Compile) },
        };
        let compiled = listing::Compiled {
            ptx: vec![&ptx],
            // A borrowed assembler's machine code is not the stack's.
            cubins: judged.iter().filter(|_| is_own).map(|code| &code.cubin[..]).collect(),
            log: "",
            only: &only,
        };
        outcome.code = Some(Code {
            registers: judged.as_ref().and_then(MachineCode::registers),
            spill_bytes: judged.as_ref().and_then(MachineCode::spill_bytes),
            code_bytes: judged.as_ref().and_then(MachineCode::code_bytes),
            assembler: judged.as_ref().map(|code| code.assembler.clone()),
            ..compiled.describe(built_for, None).unwrap_or(Code::new(built_for))
        });
        if source.is(BYTE_BITS) {
            outcome = miscompile::examine(outcome, &ptx, judged.as_ref().filter(|_| is_own));
        }
        Build {
            outcome,
            ptx: Some(ptx),
            log: judged.as_ref().map(|code| code.log.clone()).unwrap_or_default(),
            cubin: judged.filter(|_| is_own && route != Route::Jit).map(|code| code.cubin),
        }
    }
}
