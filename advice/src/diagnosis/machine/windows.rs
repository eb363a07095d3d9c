//! The faults that only Windows has.

use cusweep_compat::registry::{LibraryName, LibraryRole};
use cusweep_matrix::Cause;

use super::{Checkup, Machine};
use crate::diagnosis::{Explanation, Fact};

/// cuDNN opens it late, from 8.3 on, and does not bring it. 8.9.4 still names it, and loads without it.
pub const ZLIB: &str = "zlibwapi.dll";
const CUDNN_8: &str = "cudnn64_8.dll";

impl Machine {
    pub(super) fn windows_driver_problem(&self) -> Option<Explanation> {
        let (cause, summary, fix) = match (&self.driver.path, &self.system.cuda_visible_devices) {
            _ if !self.gpus.is_empty() => return None,
            (None, _) => (
                Cause::NoDriver,
                "Windows has no nvcuda.dll, which NVIDIA's driver installs.",
                "If Device Manager shows an NVIDIA GPU, install its driver from https://www.nvidia.com/drivers.",
            ),
            (Some(_), Some(_)) => (
                Cause::NoDevice,
                "The driver offers no GPU, and CUDA_VISIBLE_DEVICES is set.",
                "Unset it. `nvidia-smi -L` lists the choices.",
            ),
            (Some(_), None) => (
                Cause::NoDevice,
                "The driver is installed, and offers no GPU.",
                "Check in Device Manager that the GPU is enabled. If it is, install the driver again, and restart.",
            ),
        };
        Some(Explanation::new(cause, &self.facts(None)).saying(summary).fixed_by(fix))
    }

    pub(super) fn check_cudnn_parts(&self, checkup: &mut Checkup) {
        let found = |name: &str| self.libraries.iter().find(|file| file.name == name && file.wins);
        let Some((error, cudnn)) = self.cudnn_error.as_ref().zip(found(CUDNN_8)) else { return };
        let all = self.python.iter().flat_map(|python| &python.frameworks);
        let users =
            Vec::from_iter(all.filter(|it| it.needs.iter().any(|name| name.eq_ignore_ascii_case(CUDNN_8))));
        let is_cudnns = |name: &String| LibraryName::of(name).role() == LibraryRole::Cudnn;
        // A part that is missing has a finding of its own.
        if users.iter().any(|framework| framework.missing.iter().any(is_cudnns)) {
            return;
        }
        let mut facts = self.facts(None);
        let lacks_zlib =
            found(ZLIB).is_none() && cudnn.version.as_ref().is_none_or(|it| !it.is_before(&[8, 3]));
        facts.set(Fact::Library, if lacks_zlib { ZLIB } else { CUDNN_8 });
        let summary = match lacks_zlib {
            true => format!("{} cannot load its parts, and will not find {ZLIB}.", cudnn.path),
            false => format!("{} cannot load its parts. {error}", cudnn.path).trim_end().to_owned(),
        };
        if users.is_empty() {
            checkup.notes.push(summary);
        } else {
            checkup.problems.push(Explanation::new(Cause::MissingLibrary, &facts).saying(summary));
        }
    }
}
