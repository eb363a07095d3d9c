//! Users' own kernels, checks and requirements beside a GPU.

use std::fs;

use crate::common::packages::NVRTC_13;
use crate::common::scenario::{DRIVER_580, Scenario};
use crate::common::verdict;

#[test(needs = [WHEELS, GXX])]
fn a_kernel_is_given_to_the_driver_and_a_check_to_each_gpu() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "gpu=90"]);
    fs::write(scenario.sweep.path("k.cu"), "extern \"C\" __global__ void mine(unsigned* out) { *out = 1; }")
        .unwrap();
    let own = "[[kernel]]\nname = 'mine'\nsource = 'k.cu'\n\
        [[check]]\nname = 'job'\nneeds_gpu = true\n\
        command = ['sh', '-c', 'test -e ${LD_LIBRARY_PATH%%:*}/libcuda.so.1 && echo $CUSWEEP_ARCH $CUDA_VISIBLE_DEVICES']\n\
        [[require]]\ncases = ['mine', 'job']\ngpus = 2\n[[require]]\ncases = 'native-code'\nevidence = 'ran'\n";
    let run = |flags| {
        fs::write(scenario.sweep.path("own.toml"), format!("[[stack]]\ndir = {:?}\n{own}", scenario.stack))
            .unwrap();
        scenario.sweep.run(&format!(
            "own.toml --arch sm_80 --case mine,job,native-code --engine process --fresh {flags}"
        ))
    };
    run("").exits(0);
    for (case, expected) in [("mine", "pass assembled native"), ("job", "pass command")] {
        let records = scenario.records().into_iter().filter(|record| record.case == case);
        assert_eq!(Vec::from_iter(records.map(|record| verdict(&record))), [expected; 2]);
    }
    for record in scenario.records().into_iter().filter(|record| record.case == "job") {
        let (gpu, log) = (record.gpu.clone().unwrap(), scenario.sweep.out.join(record.log.clone().unwrap()));
        assert!(fs::read_to_string(log).unwrap().contains(&format!("{} {}\n", gpu.arch, gpu.uuid)));
    }
    run("--device 0").exits(1);
}

#[test(needs = [WHEELS, GXX, DOCKER])]
fn a_check_beside_a_gpu_that_cannot_be_handed_over_has_one_record() {
    // No container runtime knows the stand-in's UUID.
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80"]);
    let matrix =
        format!("[[stack]]\ndir = {:?}\n[[check]]\nname = 'job'\ncommand = ['true']\n", scenario.stack);
    fs::write(scenario.sweep.path("own.toml"), matrix).unwrap();
    scenario.sweep.run("own.toml --arch none --case job,native-code --engine docker").exits(3);
    scenario.expect("error container-gpu-unavailable", &[]);
    assert_eq!(
        Vec::from_iter(scenario.records().into_iter().map(|record| record.case)),
        ["native-code", "job"]
    );
}

/// The stand-in cannot serve CUDA's runtime, so the programs only look at what they were given.
#[test(needs = [WHEELS, CONDA, GXX])]
fn what_nvcc_built_for_a_gpu_is_run_beside_it() {
    let scenario = Scenario::new(DRIVER_580, NVRTC_13, &["gpu=80", "gpu=90"]);
    let program = "#include <cstdlib>\n#include <cstring>\n__global__ void k() {}\n\
        int main() { return std::strcmp(std::getenv(\"CUSWEEP_ARCH\"), \"sm_80\") != 0; }\n";
    let matrix = "cases = '@own'\n[[stack]]\ncuda = '13.0.88'\nhost_compiler = 'gcc-13'\n\
        [[kernel]]\nname = 'program'\nsource = 'main.cu'\ncompiler = 'nvcc'\n\
        [[kernel]]\nname = 'library'\nsource = 'k.cu'\ncompiler = 'nvcc'\n\
        [[build]]\nname = 'made'\ncommand = 'nvcc -arch=sm_$CUDAARCHS main.cu'\nsources = 'main.cu'\nartifacts = 'a.out'\n\
        [[check]]\nname = 'tested'\nbuild = 'made'\ncommand = './a.out'\n";
    for (name, text) in [("main.cu", program), ("k.cu", "__global__ void k() {}"), ("own.toml", matrix)] {
        fs::write(scenario.sweep.path(name), text).unwrap();
    }
    scenario.sweep.run("own.toml --arch none --engine process --require-gpu").exits(1);
    let verdicts = |case: &str| {
        let mut records = Vec::from_iter(scenario.records().into_iter().filter(|it| it.case == case));
        records.sort_by_key(|it| it.arch);
        Vec::from_iter(records.iter().map(verdict))
    };
    for case in ["program", "tested"] {
        assert_eq!(verdicts(case), ["pass command native", "fail command unknown"], "{case}");
    }
    for case in ["library", "made"] {
        assert_eq!(verdicts(case), ["pass assembled native"; 2], "{case}");
    }
}
