//! Judging PTX with a later toolkit's assembler. Its machine code is only a check, and is never launched.

use std::{fs, process::Command};

use cusweep_binaries::ASSEMBLERS;
use cusweep_compat::published::knows_target;
use cusweep_matrix::{Arch, Architecture, Cause, Version, architectures, protocol::Assembler};
use itertools::Itertools;

use super::{machine_code::MachineCode, nvrtc::emits_machine_code};
use crate::fault::{Fault, Result};

/// The toolkits whose `ptxas` is needed to judge the PTX of `cuda` for `targets`.
pub fn assemblers_wanted(cuda: &Version, targets: &[Arch]) -> Vec<Version> {
    let helper = |target: &Arch| {
        let facts = target.facts()?;
        let builds_for_it =
            |row: &Architecture| knows_target(cuda, row.arch) == Some(true) && row.arch.runs_on(*target);
        let assembles_itself = emits_machine_code(cuda) && architectures().iter().any(builds_for_it);
        let later = ASSEMBLERS.iter().filter(|parts| cuda.is_before(*parts)).map(|parts| Version::new(parts));
        later.filter(|_| !assembles_itself).find(|later| facts.is_known_to(later))
    };
    targets.iter().filter_map(helper).sorted().dedup().collect()
}

/// Assembles with the first assembler that knows `arch`, if any does.
pub(super) fn assemble(assemblers: &[Assembler], ptx: &str, arch: Arch) -> Result<Option<MachineCode>> {
    for assembler in assemblers {
        fs::write("kernel.ptx", ptx)?;
        let name = format!("ptxas {}", assembler.version);
        let output = Command::new(&assembler.path)
            .args(["-v", "--gpu-name", &arch.to_string(), "kernel.ptx", "-o", "kernel.cubin"])
            .output()
            .map_err(|error| Fault::new(Cause::EngineFailed, format!("{name} does not start: {error}")))?;
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() {
            let cubin = fs::read("kernel.cubin")?;
            return Ok(Some(MachineCode { cubin, log, assembler: name, only: String::new() }));
        }
        if !log.contains("gpu-name") {
            // Anything but a complaint about the PTX is the borrowed tool's trouble, not the stack's.
            let signs = ["kernel.ptx, line", "uses too much", "Unresolved extern"];
            let cause = if signs.iter().any(|it| log.contains(it)) {
                Cause::CompileError
            } else {
                Cause::EngineFailed
            };
            let fault = super::refusal(cause, &log);
            return Err(Fault { message: format!("{name}: {}", fault.message), ..fault });
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted(cuda: &str, targets: &[u32]) -> Vec<String> {
        let targets: Vec<_> = targets.iter().map(|&number| Arch::sm(number)).collect();
        assemblers_wanted(&cuda.parse().unwrap(), &targets).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn an_assembler_is_wanted_only_where_nvrtc_cannot_assemble() {
        assert_eq!(wanted("10.2.89", &[30, 50, 120]), ["11.8", "12.9"]);
        assert_eq!(wanted("11.2", &[90]), ["11.8"]);
        assert_eq!(wanted("12.4", &[35, 90, 100]), ["12.9"]);
        assert!(wanted("11.2", &[70, 89]).is_empty());
        assert!(wanted("13.0", &[50, 120]).is_empty());
    }
}
