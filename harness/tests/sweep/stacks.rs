//! Real toolkits give the verdicts that were measured on them.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink};

use cusweep_matrix::{Cause, Record, Route, Status};

use super::{nvrtc_folder, packages};
use crate::common::files::rows;
use crate::common::{Sweep, verdict};

fn find<'a>(records: &'a [Record], cuda: &str, case: &str, arch: &str) -> &'a Record {
    let named = |record: &&Record| {
        record.cuda == cuda.parse().ok() && record.case == case && record.arch == arch.parse().ok()
    };
    records.iter().find(named).unwrap_or_else(|| panic!("no record of {case} for {arch} on CUDA {cuda}"))
}

#[test(needs = [WHEELS, CONDA, LARGE, DOCKER])]
fn native_code_agrees_with_the_measured_table() {
    let rows: Vec<(String, String, String, String)> = rows(include_str!("../data/nvrtc-targets.csv"));
    let versions: Vec<_> = rows.iter().map(|row| row.0.as_str()).collect();
    let targets = Vec::from_iter(rows.iter().flat_map(|row| row.3.split(' ')).collect::<BTreeSet<_>>());

    let sweep = Sweep::new();
    let (cuda, arch) = (versions.join(","), targets.join(","));
    sweep
        .run(&format!("--cuda {cuda} --arch {arch} --case native-code --engine docker --device none"))
        .exits(0);
    let records = sweep.records();
    assert_eq!(records.len(), versions.len() * targets.len());
    for (cuda, ptx_isa, _, accepted) in &rows {
        for &target in &targets {
            let outcome = &find(&records, cuda, "native-code", target).outcome;
            if accepted.split(' ').any(|name| name == target) {
                assert_eq!(outcome.status(), Status::Pass, "{cuda} {target}: {outcome:?}");
                assert_eq!(outcome.code.as_ref().unwrap().ptx_isa, ptx_isa.parse().ok(), "{cuda} {target}");
            } else {
                assert_eq!(
                    outcome.cause(),
                    Some(Cause::CompilerArchUnsupported),
                    "{cuda} {target}: {outcome:?}"
                );
            }
        }
    }
    assert_eq!(sweep.containers(), [""; 0]);
}

#[test(needs = [WHEELS, CONDA, LARGE, DOCKER])]
fn old_toolkits_are_judged_by_an_assembler_and_reach_new_gpus_through_ptx() {
    let sweep = Sweep::new();
    let cells = "--arch sm_50,sm_61,sm_90 --case dp4a,triad,native-code,cublas-load";
    sweep.run(&format!("--cuda 9.2,10.2 {cells} --engine docker --device none")).exits(0);
    let mut records = sweep.records();
    sweep.run("--cuda 12.6 --arch sm_50,sm_61 --case dp4a --engine docker --device none --fresh").exits(0);
    records.extend(sweep.records());
    for cuda in ["9.2", "10.2", "12.6"] {
        assert_eq!(
            verdict(find(&records, cuda, "dp4a", "sm_50")),
            "fail assembled feature-unsupported",
            "{cuda}"
        );
        assert_eq!(find(&records, cuda, "dp4a", "sm_61").outcome.status(), Status::Pass, "{cuda}");
    }
    let triad = &find(&records, "10.2", "triad", "sm_90").outcome;
    assert_eq!((triad.status(), triad.route), (Status::Pass, Some(Route::Jit)));
    assert_eq!(find(&records, "10.2", "native-code", "sm_90").outcome.status(), Status::Fail);
    assert_eq!(verdict(find(&records, "9.2", "cublas-load", "")), "pass loaded");
}

#[test(needs = [WHEELS, DOCKER])]
fn both_engines_give_the_same_verdicts_despite_another_toolkit_on_the_library_path() {
    let foreign = nvrtc_folder("12.6");
    let [in_docker, in_process] = ["docker", "process"].map(|engine| {
        let sweep = Sweep::new().env("LD_LIBRARY_PATH", &foreign);
        let cells = "--arch sm_70,sm_80,sm_120 --case native-code,mma-bf16,*-load";
        sweep.run(&format!("{cells} --engine {engine} --device none")).exits(0);
        let records = sweep.records();
        for record in &records {
            assert_eq!(record.engine.as_deref(), Some(engine));
            assert_eq!(record.image_id.is_some(), engine == "docker");
            for library in record.outcome.libraries.iter().filter(|library| library.name == "nvrtc") {
                assert_eq!(library.version.as_ref().map(|version| version.truncated(2)), record.cuda);
            }
        }
        // 12.6, whose file has the same name, does not know this target.
        assert_eq!(verdict(find(&records, "12.9", "native-code", "sm_120")), "pass assembled native");
        assert_eq!(find(&records, "13.0", "native-code", "sm_70").outcome.status(), Status::Fail);
        assert_eq!(verdict(find(&records, "13.0", "cudnn-load", "")), "pass loaded");
        records
            .iter()
            .map(|record| (record.stack.clone(), record.cell(), verdict(record)))
            .collect::<BTreeSet<_>>()
    });
    assert_eq!(in_docker, in_process);
}

#[test(needs = [WHEELS])]
fn a_folder_is_labelled_by_what_it_loads_and_a_cudnn_less_one_part_is_a_missing_library() {
    let roots: Vec<_> =
        packages("--cuda 13.0 --cudnn 9.19 --case cudnn-load").into_iter().map(|(_, root)| root).collect();
    let sweep = Sweep::new();
    // A colon would split the path if it ever reached LD_LIBRARY_PATH.
    for folder in ["who:le", "broken"].map(|name| sweep.path(name)) {
        fs::create_dir(&folder).unwrap();
        for (name, file) in cusweep_kernels::find_libraries(&roots) {
            // A link would lead the loader back to the folder that still has the part.
            if !name.contains("cudnn") {
                symlink(&file, folder.join(&name)).unwrap();
            } else if !(folder.ends_with("broken") && name.contains("cudnn_ops")) {
                let copy = folder.join(&name);
                fs::hard_link(&file, &copy).or_else(|_| fs::copy(&file, &copy).map(drop)).unwrap();
            }
        }
    }
    sweep.run("--dir who:le --dir broken --case *-load --device none").exits(0);
    for record in sweep.records() {
        let is_broken = record.stack.ends_with("broken") && record.case == "cudnn-load";
        assert_eq!(verdict(&record), if is_broken { "fail loaded missing-library" } else { "pass loaded" });
        assert_eq!(record.cuda, "13.0".parse().ok());
        assert!(!is_broken || record.outcome.message.clone().unwrap().contains("libcudnn_ops"));
    }
}

#[test(needs = [WHEELS])]
fn what_cannot_be_had_costs_only_its_own_cells() {
    let sweep = Sweep::new();
    let matrix = "arch = 80\ncases = ['triad', 'cudnn-load']\n\
                  [[stack]]\ncuda = '13.0.88'\ncudnn = [9.998, 7.6]\n\
                  [[stack]]\ncuda = 12.7\n[[stack]]\ndir = 'absent'\n[[stack]]\nimage = 'some/image'\n";
    fs::write(sweep.path("matrix.toml"), matrix).unwrap();
    sweep.run("matrix.toml --engine process --device none").exits(3);
    let records = sweep.records();
    for (stack, case, expected, words) in [
        ("cudnn-9.998", "triad", "pass assembled native", ""),
        ("cudnn-9.998", "cudnn-load", "error stack-unavailable", "9.19."),
        ("cudnn-7.6", "triad", "skipped", "never built"),
        ("cuda-12.7", "triad", "error stack-unavailable", "12.6.85, 12.8.61"),
        ("cuda-12.7", "cudnn-load", "skipped", "no cuDNN"),
        ("absent", "triad", "error stack-unavailable", "Check the path"),
        ("some/image", "triad", "error stack-unavailable", "leave --engine at auto"),
    ] {
        let record =
            records.iter().find(|record| record.stack.ends_with(stack) && record.case == case).unwrap();
        assert_eq!(verdict(record), expected, "{stack} {case}");
        assert!(record.outcome.message.as_deref().unwrap_or("").contains(words), "{record:?}");
    }
}

#[test(needs = [WHEELS])]
fn a_toolkit_release_number_means_its_own_nvrtc_and_cublas() {
    let store = cusweep_packages::Store::open(false);
    for (cuda, nvrtc, cublas) in [
        ("12.4.1", "12.4.127", "12.4.5.8"),
        ("13.0.2", "13.0.88", "13.1.0.3"),
        ("11.7", "11.7.99", "11.10.3.66"),
    ] {
        let cuda = cuda.parse().unwrap();
        let chosen = store.cuda(&cuda).unwrap();
        assert_eq!(chosen.version.to_string(), nvrtc);
        assert_eq!(store.cublas(&cuda, &chosen).unwrap().version.to_string(), cublas);
    }
}

#[test(needs = [CONDA])]
fn a_conda_cudnn_is_the_build_for_its_toolkit() {
    let store = cusweep_packages::Store::open(false);
    let build = |cuda: &str| {
        store.cudnn(&cuda.parse().unwrap(), &"7.6".parse().unwrap()).map(|package| package.build)
    };
    assert_ne!(build("10.0.130").unwrap(), build("10.2.89").unwrap());
    assert!(build("8.0").unwrap_err().to_string().contains("not on offer"));
}
