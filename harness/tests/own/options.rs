//! nvcc's options as real projects write them. Each verdict is the one that nvcc gives by hand.

use std::{fs, os::unix::fs::symlink};

use super::{KERNEL, NVCC, location, message, only, run_in, with_files};
use crate::common::verdict;

const BUILT: &str = "pass assembled native";
const REFUSED: &str = "fail assembled compile-error";

#[test(needs = [WHEELS, CONDA])]
fn every_file_that_the_options_name_is_built_and_recorded() {
    let rows = [
        ("shared", "k.cu", "-shared -Xcompiler -fPIC bad.cu", REFUSED, "bad.cu:1"),
        ("objects", "k.cu", "-dc bad.cu", REFUSED, "bad.cu:1"),
        ("two", "k.cu", "main.cu", BUILT, ""),
        ("forced", "k.cu", "-include main.cu", BUILT, ""),
        ("late", "main.cu", "-dlto", BUILT, ""),
        ("relocatable", "main.cu", "-rdc=true", BUILT, ""),
        ("linked", "link/k.cu", "", REFUSED, "link/own.h:1"),
        ("listed", "listed.cu", "-isystem third", REFUSED, "third/listed.h:2"),
        ("hidden", "hidden.cu", "-isystem third", REFUSED, "hidden.cu:2"),
    ];
    let kernel = |(name, source, options, ..): (&str, &str, &str, &str, &str)| {
        let options = if options.is_empty() { String::new() } else { format!("options = '{options}'") };
        format!("[[kernel]]\nname = '{name}'\nsource = '{source}'\ncompiler = 'nvcc'\n{options}\n")
    };
    let by_target = "#if !defined(__CUDA_ARCH__) && __CUDA_ARCH_LIST__ >= 900\n#error host\n#endif\n";
    let sweep = with_files(&[
        ("matrix.toml", &format!("cases = '@own'\n{}", rows.map(kernel).concat())),
        ("k.cu", KERNEL),
        ("bad.cu", "not C++\n"),
        ("main.cu", "static __global__ void other(int* x) { *x = 1; }\nint main() { other<<<1, 1>>>(0); }\n"),
        ("real/k.cu", "#include \"own.h\"\n"),
        ("real/own.h", ""),
        ("link/own.h", "#error beside the link\n"),
        ("listed.cu", "#include <listed.h>\n"),
        ("hidden.cu", "#define NAMED <listed.h>\n#include NAMED\n"),
        ("third/listed.h", by_target),
    ]);
    symlink("../real/k.cu", sweep.path("link/k.cu")).unwrap();
    sweep.run(&format!("matrix.toml {NVCC} --arch sm_80,sm_90"));
    let records = sweep.records();
    for (case, _, _, expected, place) in rows {
        let record = only(&records, case, "sm_90");
        assert_eq!(
            (&*verdict(&record), &*location(&record)),
            (expected, place),
            "{case}: {}",
            message(&record)
        );
    }
    let names = |case| {
        Vec::from_iter(
            only(&records, case, "sm_90").outcome.code.clone().unwrap().kernels.into_iter().map(|it| it.name),
        )
    };
    assert_eq!(names("two"), ["other(int*)", "twice(float*)"]);
    assert_eq!(names("relocatable"), ["other(int*)"]);
}

#[test(needs = [WHEELS, CONDA])]
fn a_new_header_that_hides_the_toolkits_ends_reuse() {
    let sweep = with_files(&[("k.cu", KERNEL)]);
    let run = || {
        run_in(
            &sweep,
            &format!("sweep --source k.cu --nvcc-flags=-I. {NVCC} --arch sm_80 --out out --fresh"),
        );
        only(&sweep.records(), "k", "")
    };
    assert_eq!([run().outcome.reused, run().outcome.reused], [false, true]);
    fs::write(sweep.path("limits.h"), "#error hidden\n").unwrap();
    assert_eq!(verdict(&run()), REFUSED);
}
