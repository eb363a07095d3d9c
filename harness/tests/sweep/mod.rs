//! The command, end to end, on real packages and real containers. No test here needs a GPU.

mod bound;
mod cache;
mod clients;
mod dockerfile;
mod drivers;
mod engines;
mod faults;
mod formats;
mod images;
mod input;
mod kills;
mod layouts;
mod limits;
mod locks;
mod logs;
mod manual;
mod published;
mod pulls;
mod reuse;
mod run_folder;
mod stacks;

use std::path::PathBuf;

use crate::common::{Sweep, cached};

/// The least work that needs a real compiler. The version is exact, so a warm cache needs no network.
const SMALL: &str = "--cuda 13.0.88 --arch sm_80 --case triad --device none --engine process";

/// The folders of the packages that `args` come to, by the packages' names.
fn packages(args: &str) -> Vec<(String, PathBuf)> {
    let sweep = Sweep::new();
    sweep.run(&format!("{args} --arch sm_80 --device none --engine process")).exits(0);
    let packages = sweep.manifest().packages.into_values().flatten();
    packages.map(|package| (package.name.clone(), cached(&package))).collect()
}

/// The folder of one NVRTC's library files.
fn nvrtc_folder(cuda: &str) -> PathBuf {
    let (_, root) = packages(&format!("--cuda {cuda} --case native-code")).remove(0);
    let layout = cusweep_kernels::find_libraries(&[root]);
    layout.values().next().unwrap().parent().unwrap().to_owned()
}
