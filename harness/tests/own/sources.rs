//! `--source` and `compiler = "nvcc"`: a file as it is.

use std::{fs, path::Path, process::Command};

use super::{KERNEL, NVCC, location, message, only, run_in, with_files};
use crate::common::image::{Image, add_system};
use crate::common::packages::installed;
use crate::common::{Ended, assert_holds, verdict};

const PROGRAM: &str = "\
#include <cstdio>
#include <thrust/device_vector.h>
#include \"factor.h\"
__global__ void scale(float* x) { x[threadIdx.x] *= FACTOR * GIVEN; }
int main() { scale<<<1, 32>>>(nullptr); std::puts(cudaGetErrorString(cudaDeviceSynchronize())); }
";

#[test(needs = [WHEELS, CONDA], each = PROCESS_AND_DOCKER)]
fn a_program_is_built_with_its_flags_and_headers(engine: &str) {
    let sweep = with_files(&[("src/my app.cu", PROGRAM), ("inc/factor.h", "#define FACTOR 2\n")]);
    let flags = format!(
        "--cuda 12.4.131,13.0.88 --host-compiler gcc-13 --arch sm_70,sm_90a --device none --engine {engine}"
    );
    let mut command = sweep.command(&flags);
    command.args(["--source", "src/my app.cu", "--nvcc-flags=-Iinc -DGIVEN=3 -std=c++17"]);
    Ended::of(&mut command).exits(0);
    let records = sweep.records();
    assert_eq!(records.len(), 4);
    assert_eq!(verdict(&only(&records, "my-app", "13.0 sm_70")), "fail assembled compiler-arch-unsupported");
    for cell in ["12.4 sm_70", "12.4 sm_90a", "13.0 sm_90a"] {
        let record = only(&records, "my-app", cell);
        assert_eq!(verdict(&record), "pass assembled native", "{}", message(&record));
        assert_eq!(record.host_compiler.clone().unwrap().to_string(), "gcc-13");
        let code = record.outcome.code.clone().unwrap();
        let scale = code.kernels.iter().find(|it| it.name.starts_with("scale")).unwrap();
        assert!(scale.registers > Some(0) && scale.spill_bytes == Some(0), "{scale:?}");
        assert!(scale.ptx_hash.is_some() && scale.code_hash.is_some());
    }
}

#[test(needs = [WHEELS, CONDA])]
fn a_failure_gives_its_first_error_and_the_users_line() {
    let sweep = with_files(&[
        ("typo.cu", "__global__ void k() {\n  int unused;\n  nothing = 1;\n  other = 2;\n}\n"),
        ("deep.cu", "#include \"deep.h\"\n"),
        ("deep.h", "\n#include \"absent.h\"\n"),
        ("unlinked.cu", "void elsewhere();\nint main() { elsewhere(); }\n"),
        ("library.cu", "void elsewhere();\nvoid f() { elsewhere(); }\n__global__ void k() {}\n"),
        ("late.cu", "__global__ void k() { asm(\"griddepcontrol.wait;\"); }\n"),
    ]);
    let sources = ["typo", "deep", "unlinked", "library", "late"].map(|it| format!("--source {it}.cu"));
    sweep.run(&format!("{} {NVCC} --arch sm_80", sources.join(" ")));
    let records = sweep.records();
    for (case, expected, said, place) in [
        ("typo", "fail assembled compile-error", "\"nothing\" is undefined", "typo.cu:3"),
        ("deep", "fail assembled compile-error", "absent.h: No such file", "deep.h:2"),
        ("unlinked", "fail assembled compile-error", "undefined reference to `elsewhere()'", ""),
        ("library", "pass assembled native", "", ""),
        ("late", "fail assembled feature-unsupported", "sm_90", ""),
    ] {
        let record = only(&records, case, "");
        assert_eq!((&*verdict(&record), &*location(&record)), (expected, place), "{}", message(&record));
        assert!(message(&record).lines().next().unwrap_or_default().contains(said), "{}", message(&record));
    }
}

#[test(needs = [WHEELS, CONDA])]
fn host_code_that_depends_on_the_target_is_built_for_each() {
    let listed = "#if !defined(__CUDA_ARCH__) && __CUDA_ARCH_LIST__ == 900\n#error host\n#endif\n";
    let sweep = with_files(&[("k.cu", &format!("{listed}{KERNEL}"))]);
    sweep.run(&format!("--source k.cu {NVCC} --arch sm_80,sm_90,sm_100 --jobs 1"));
    let verdicts = ["sm_80", "sm_90", "sm_100"].map(|arch| verdict(&only(&sweep.records(), "k", arch)));
    assert_eq!(verdicts, ["pass assembled native", "fail assembled compile-error", "pass assembled native"]);
}

#[test(needs = [WHEELS, CONDA])]
fn other_host_code_is_built_once_for_all_targets() {
    let sweep = with_files(&[("k.cu", &format!("#include <cub/block/block_reduce.cuh>\n{KERNEL}"))]);
    let flags = "--cuda 12.4.131,13.0.88 --host-compiler gcc-13 --device none --arch sm_80,sm_90 --jobs 1";
    sweep.run(&format!("--source k.cu {flags}")).exits(0);
    for cuda in ["12.4", "13.0"] {
        let record = only(&sweep.records(), "k", &format!("{cuda} sm_90"));
        assert_eq!(verdict(&record), "pass assembled native");
        assert_holds(
            &fs::read_to_string(sweep.out.join(record.log.clone().unwrap())).unwrap(),
            &["is not built again"],
        );
    }
}

#[test(needs = [WHEELS, CONDA])]
fn a_verdict_is_reused_until_a_header_changes() {
    let by_macro = "#define NAMED \"hidden.h\"\n#include NAMED\n";
    let sweep = with_files(&[
        ("k.cu", &format!("#include \"a.h\"\n{KERNEL}")),
        ("m.cu", &format!("{by_macro}{KERNEL}")),
        ("a.h", "#include \"b.h\"\n"),
        ("b.h", ""),
        ("hidden.h", ""),
    ]);
    let run = || {
        run_in(&sweep, &format!("sweep --source k.cu --source m.cu {NVCC} --arch sm_80 --out out --fresh"));
        ["k", "m"].map(|case| only(&sweep.records(), case, ""))
    };
    let (first, again) = (run(), run());
    assert_eq!(again.each_ref().map(|it| it.outcome.reused), [true, false]);
    assert_eq!(first[0].outcome.code, again[0].outcome.code);
    assert!(fs::read_dir(sweep.out.join("logs/code")).unwrap().count() >= 2);
    ["b.h", "hidden.h"].iter().for_each(|name| fs::write(sweep.path(name), "#error changed\n").unwrap());
    assert_eq!(run().each_ref().map(location), ["b.h:1", "m.cu:2"]);
}

#[test(needs = [WHEELS, CONDA])]
fn only_the_libraries_that_a_file_includes_are_fetched_and_linked() {
    let calls = "#include <cuda.h>\n#include <cublas_v2.h>\n\
        int main() { cublasHandle_t h; return cuInit(0) + cublasCreate(&h); }\n";
    let sweep = with_files(&[("k.cu", KERNEL), ("blas.cu", calls), ("dnn.cu", "#include <cudnn.h>\n")]);
    let packages = |source: &str, expected: &str| {
        sweep.run(&format!("--source {source}.cu {NVCC} --arch sm_80 --fresh"));
        let record = only(&sweep.records(), source, "");
        assert_eq!(verdict(&record), expected, "{}", message(&record));
        fs::read_to_string(sweep.out.join("run.json")).unwrap()
    };
    let plain = packages("k", "pass assembled native");
    assert!(
        plain.contains("nvidia-cuda-nvcc")
            && !plain.contains("cublas")
            && !plain.contains("nvidia-cuda-nvrtc")
    );
    assert_holds(&packages("blas", "pass assembled native"), &["nvidia-cublas"]);
    packages("dnn", "skipped");
}

/// Installed as a user would, and not by cusweep.
fn toolkit() -> std::path::PathBuf {
    let specs = "cuda-nvcc-impl=12.4.131 cuda-cudart-dev=12.4 cuda-cudart-static=12.4";
    installed("nvcc-12.4", &format!("micromamba create -qy {specs} --override-channels -c conda-forge -p"))
}

#[test(needs = [CONDA], each = PROCESS_AND_DOCKER)]
fn a_folders_own_nvcc_is_used(engine: &str) {
    let sweep = with_files(&[("k.cu", &format!("{KERNEL}int main() {{}}\n")), ("empty/file", "")]);
    let flags = format!("--source k.cu --host-compiler gcc-13 --arch sm_80 --device none --engine {engine}");
    sweep.run(&format!("{flags} --dir {}", toolkit().display())).exits(0);
    let record = only(&sweep.records(), "k", "");
    assert_eq!(verdict(&record), "pass assembled native", "{}", message(&record));
    assert_eq!(record.cuda.clone().unwrap().to_string(), "12.4");
    sweep.run(&format!("{flags} --dir empty --fresh")).exits(3);
    assert_holds(&message(&only(&sweep.records(), "k", "")), &["holds no nvcc"]);

    // Neither the source nor the host compiler is to blame for a toolkit that is not whole.
    let script = format!("cp -al {:?} part && find part -name fatbinary_section.h -delete", toolkit());
    Ended::of(Command::new("sh").args(["-ec", &script]).current_dir(&sweep.folder)).exits(0);
    sweep.run(&format!("{flags} --dir part --fresh")).exits(3);
    assert_holds(&message(&only(&sweep.records(), "k", "")), &["lacks a part", "fatbinary_section.h"]);
}

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn an_images_own_nvcc_is_used() {
    let sweep = with_files(&[("k.cu", KERNEL)]);
    let image = Image::import(&sweep, "nvcc", &[], |archive| {
        let programs = [Path::new("/bin/sh"), Path::new("/bin/rm")];
        add_system(archive, &programs);
        for program in programs {
            archive
                .append_path_with_name(program.canonicalize().unwrap(), program.strip_prefix("/").unwrap())
                .unwrap();
        }
        archive.append_dir_all("usr/local/cuda", toolkit()).unwrap();
    });
    sweep.run(&format!("--source k.cu --image {} --arch sm_80 --device none --engine docker", image.0));
    let record = only(&sweep.records(), "k", "");
    assert_eq!(verdict(&record), "pass assembled native", "{}", message(&record));
    assert_eq!(record.host_compiler.clone().unwrap().to_string(), "gcc-13");
}
