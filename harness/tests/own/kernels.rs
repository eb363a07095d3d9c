//! `[[kernel]]`.

use super::{message, only, with_files};
use crate::common::verdict;

const TILES: &str = "\u{feff}#include <mma.h>\r\n#include \"side.h\"\r\nusing namespace nvcuda::wmma;\r\n\
    __global__ void tile(const half* a, float* c) {\r\n\
    fragment<matrix_a, SIDE, SIDE, SIDE, half, row_major> x; fragment<matrix_b, SIDE, SIDE, SIDE, half, row_major> y;\r\n\
    fragment<accumulator, SIDE, SIDE, SIDE, float> z; fill_fragment(z, START); load_matrix_sync(x, a, SIDE);\r\n\
    load_matrix_sync(y, a, SIDE); mma_sync(z, x, y, z); store_matrix_sync(c, z, SIDE, mem_row_major); }\r\n";
/// The first kernel spills under a low limit on registers, and the last does not.
const CROWDED: &str = "__global__ void crowded(float* p) { float v[64];\n\
    _Pragma(\"unroll\") for (int i = 0; i < 64; ++i) v[i] = ((volatile float*)p)[i];\n\
    _Pragma(\"unroll\") for (int i = 0; i < 64; ++i) ((volatile float*)p)[i] = v[63 - i]; }\n\
    __global__ void small(float* p) { *p = 1; }";

fn kernel(name: &str, more: &str) -> String {
    format!("[[kernel]]\nname = '{name}'\nsource = 'my src/{name}.cu'\n{more}\n")
}

#[test(needs = [WHEELS, CONDA, DOCKER])]
fn a_kernel_gets_the_stacks_headers_and_its_own() {
    let matrix = "cases = 'tiles'\narch = 'sm_80'\n[[stack]]\ncuda = ['10.2', '11.8', '12.4', '13.0']\n"
        .to_owned()
        + &kernel("tiles", "include = 'inc'\noptions = '-DSTART=0 -DUNUSED=1'");
    let sweep = with_files(&[
        ("m/matrix.toml", &matrix),
        ("m/my src/tiles.cu", TILES),
        ("m/inc/side.h", "#define SIDE 16\n"),
    ]);
    sweep.run("m/matrix.toml --engine docker --device none").exits(0);
    let records = sweep.records();
    for cuda in ["11.8", "12.4", "13.0"] {
        let record = only(&records, "tiles", cuda);
        assert_eq!(verdict(&record), "pass assembled native", "{cuda}: {}", message(&record));
    }
    let old = only(&records, "tiles", "10.2");
    assert!(verdict(&old) == "skipped" && message(&old).contains("mma.h"), "{old:?}");
}

#[test(needs = [WHEELS])]
fn each_way_to_fail_has_its_own_verdict_and_an_empty_file_is_no_pass() {
    let names = ["crowded", "typo", "dot", "template", "option", "absent"];
    let more = ["options = '--maxrregcount=24'", "", "", "", "options = '--no-such-option'", ""];
    let kernels: String = names.iter().zip(more).map(|(name, more)| kernel(name, more)).collect();
    let sweep = with_files(&[
        (
            "matrix.toml",
            &format!("cases = {names:?}\narch = [50, 89, 120]\n[[stack]]\ncuda = '12.4'\n{kernels}"),
        ),
        ("my src/crowded.cu", CROWDED),
        ("my src/typo.cu", "\n__global__ void k(int* p) { *p = undeclared; }"),
        ("my src/dot.cu", r#"__global__ void k(int* p) { asm("dp4a.s32.s32 %0, %0, %0, %0;" : "+r"(*p)); }"#),
        ("my src/template.cu", "template <class T> __global__ void k(T* p) { *p = 1; }"),
        ("my src/option.cu", "__global__ void k() {}"),
        ("my src/absent.cu", "#include \"mine.h\"\n"),
    ]);
    sweep.run("matrix.toml --engine process --device none").exits(0);
    let records = sweep.records();
    for (case, arch, expected, said) in [
        ("dot", "sm_50", "fail assembled feature-unsupported", "dp4a"),
        ("dot", "sm_89", "pass assembled native", ""),
        ("dot", "sm_120", "pass assembled jit", ""),
        ("typo", "sm_89", "fail assembled compile-error", "typo.cu(2)"),
        ("template", "sm_89", "skipped", "no kernel"),
        ("option", "sm_89", "fail assembled compile-error", "no-such-option"),
        ("absent", "sm_89", "fail assembled compile-error", "mine.h"),
    ] {
        let record = only(&records, case, arch);
        assert_eq!(verdict(&record), expected, "{record:?}");
        assert!(message(&record).contains(said), "{record:?}");
    }
    let code = only(&records, "crowded", "sm_89").outcome.code.clone().unwrap();
    assert!(code.registers == Some(24) && code.spill_bytes > Some(0), "{code:?}");

    std::fs::remove_file(sweep.out.join("report.html")).unwrap();
    std::fs::write(sweep.path("my src/typo.cu"), "__global__ void k() {}").unwrap();
    sweep.run("matrix.toml --engine process --device none").exits(2).says("another plan");
}

#[test(needs = [WHEELS, CONDA])]
fn what_only_the_assembler_refuses_is_the_kernels_fault_and_has_its_message() {
    let matrix = "cases = '@own'\narch = 'sm_75'\n[[stack]]\ncuda = ['10.2', '12.4']\n".to_owned();
    let source =
        "__global__ void k(float* p) { __shared__ volatile float s[100000]; s[int(*p)] = 1; *p = s[7]; }";
    let sweep = with_files(&[("matrix.toml", &(matrix + &kernel("large", ""))), ("my src/large.cu", source)]);
    sweep.run("matrix.toml --engine process --device none").exits(0);
    for cuda in ["10.2", "12.4"] {
        let record = only(&sweep.records(), "large", cuda);
        assert_eq!(verdict(&record), "fail assembled compile-error");
        assert!(message(&record).contains("too much shared data"), "{record:?}");
    }
}
