//! CUDA's DLLs, in the order in which Windows finds them for Python. The order is that of Microsoft's page
//! "Dynamic-link library search order", for a DLL that is opened by its name alone, as TensorFlow does.

use std::path::{Path, PathBuf};
use std::{env, fs::File, io::Read};

use cusweep_compat::registry::{LibraryName, LibraryRole};
use itertools::Itertools;

use super::probe;
use crate::commands::doctor::libraries::{Found, installed_toolkits};
use crate::files::{entries, folders};

pub(super) struct DllSearch {
    pub(super) folders: Vec<PathBuf>,
    /// Those that a 64-bit program can load. The first of a name wins.
    pub(super) found: Vec<Found>,
    pub(super) notes: Vec<String>,
}

impl DllSearch {
    /// `python` is the folder of the real python.exe. That of a virtual environment only starts it.
    pub(super) fn of(python: Option<&Path>) -> Self {
        let windows = folders("SystemRoot");
        let system =
            windows.iter().flat_map(|root| [root.join("System32"), root.join("System"), root.clone()]);
        let mut all = Vec::from_iter(python.map(Path::to_owned).into_iter().chain(system));
        let mut notes = Vec::new();
        if python.is_some_and(|folder| folder.iter().any(|part| part.eq_ignore_ascii_case("WindowsApps"))) {
            notes.push(
                "This Python is from the Microsoft Store, and Windows does not search PATH for its DLLs. \
                 Use one from python.org or conda."
                    .into(),
            );
        } else {
            all.extend(env::current_dir().into_iter().chain(folders("PATH")));
        }
        let key = |folder: &PathBuf| folder.canonicalize().ok();
        let folders = Vec::from_iter(all.into_iter().filter(|folder| folder.is_dir()).unique_by(key));
        let (found, foreign): (Vec<_>, Vec<_>) =
            folders.iter().flat_map(|folder| Found::all_in(folder)).partition(|file| is_64_bit(&file.path));
        notes.extend(
            foreign
                .iter()
                .map(|file| format!("{} is not a 64-bit DLL, so it cannot be used.", file.path.display())),
        );
        Self { folders, found, notes }
    }

    pub(super) fn first(&self, name: &str) -> Option<&Found> {
        self.found.iter().find(|file| file.name == name)
    }

    /// Asks each cuDNN that wins for its version. Gives the complaint of a cuDNN 8 that cannot load its parts.
    pub(super) fn try_cudnn(&mut self) -> Option<String> {
        let is_cudnn = |file: &&mut Found| {
            let name = LibraryName::of(&file.name);
            name.role() == LibraryRole::Cudnn && name.is_main()
        };
        let (mut complaint, mut tried) = (None, Vec::new());
        for file in self.found.iter_mut().filter(is_cudnn) {
            if tried.contains(&file.name) {
                continue;
            }
            tried.push(file.name.clone());
            file.version = probe::cudnn_version(&file.path, &self.folders);
            if file.name == "cudnn64_8.dll" {
                complaint = probe::cudnn_8_parts(&file.path, &self.folders).err();
            }
        }
        complaint
    }

    /// Those where NVIDIA's installers put them, in folders that are not searched.
    pub(super) fn out_of_reach(&self) -> Vec<Found> {
        let cudnns = folders("ProgramFiles").into_iter().flat_map(|it| entries(&it.join(r"NVIDIA\CUDNN")));
        let roots = folders("CUDA_PATH").into_iter().chain(installed_toolkits()).chain(cudnns);
        // CUDA 13 and cuDNN 9 have a further folder under `bin`.
        let bins =
            roots.map(|root| root.join("bin")).flat_map(|bin| [vec![bin.clone()], entries(&bin)].concat());
        let all = bins.unique().flat_map(|folder| Found::all_in(&folder));
        all.filter(|file| self.first(&file.name).is_none() && is_64_bit(&file.path)).collect()
    }
}

fn is_64_bit(path: &Path) -> bool {
    let mut head = Vec::new();
    File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head)).is_ok()
        && matches!(object::FileKind::parse(&*head), Ok(object::FileKind::Pe64))
}
