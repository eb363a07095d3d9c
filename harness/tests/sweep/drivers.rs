//! Unpacked drivers: real ones, from Debian's packages and from conda-forge.

use std::{collections::HashMap, fs, os::unix::fs::symlink, path::Path, process::Command};

use cusweep_matrix::{DriverKind, Record};

use crate::common::files::rows;
use crate::common::{
    Ended, Sweep, compile_library,
    debian::{DRIVER_418, debian_driver},
    verdict,
};

const DRIVER_470: [&str; 2] = ["bookworm", "libnvidia-tesla-470-cuda1"];
const CELLS: &str = "--cuda 11.8.89 --arch sm_70 --device none";

fn message(record: &Record) -> &str {
    record.outcome.message.as_deref().unwrap_or_default()
}

/// The verdicts of the one stack whose id ends with `driver`: `runtime-init`, then `ptx-jit`.
fn verdicts(records: &[Record], driver: &str) -> Vec<String> {
    let mut own: Vec<_> = records.iter().filter(|record| record.stack.ends_with(driver)).collect();
    own.sort_by_key(|record| record.arch);
    own.into_iter().map(verdict).collect()
}

#[test(needs = [WHEELS, CONDA, DEBIAN, LARGE])]
fn drivers_from_390_to_575_answer_as_they_were_measured() {
    let rows: Vec<HashMap<String, String>> = rows(include_str!("../data/drivers.csv"));
    let source = |row: &HashMap<String, String>| match row["debian"].as_str() {
        "" => row["driver"].clone(),
        release => debian_driver([release, &row["package"]]).display().to_string(),
    };
    let drivers = Vec::from_iter(rows.iter().map(source));
    let sweep = Sweep::new();
    let args =
        "--cuda 10.0,11.2,11.8,12.9,13.0 --arch 70,75 --device none --engine process --fail-on surprise";
    Ended::of(sweep.command(args).args(["--driver", &drivers.join(",")])).exits(0);
    let records = sweep.records();
    assert_eq!(records.len(), rows.len() * 5 * 3);
    for (row, source) in rows.iter().zip(&drivers) {
        let mut told_its_limit = false;
        for record in records.iter().filter(|record| record.stack.ends_with(source)) {
            let (driver, cuda) = (record.driver.as_ref().unwrap(), record.cuda.as_ref().unwrap().to_string());
            // Debian's point releases move on within a branch.
            let branch = driver.version.as_ref().unwrap().major();
            assert!(row["driver"].starts_with(&format!("{branch}.")), "{record:?}");
            assert_eq!(
                (driver.kind, driver.cuda.to_string()),
                (DriverKind::Unpacked, row["driver_cuda"].clone())
            );
            let isa = record.outcome.code.as_ref().and_then(|code| code.ptx_isa.clone());
            let expected = match (record.arch.map(|arch| arch.number()), cuda.as_str()) {
                (None, _) => {
                    let status = row[&format!("cudart_{cuda}")].as_str();
                    let said = format!("({status}), cuInit: {}.", row["cuInit"]);
                    assert!(message(record).contains(&said), "{record:?}");
                    match status {
                        "35" => "fail loaded driver-too-old",
                        _ if cuda == "11.2" => "skipped",
                        _ => "pass loaded",
                    }
                }
                (Some(70), "13.0") => "fail assembled compiler-arch-unsupported",
                (Some(75), _) if branch == 390 => "fail assembled driver-too-old",
                _ if isa.unwrap() > row["highest_ptx"].parse().unwrap() => {
                    let limit = format!("current version is '{}'", row["highest_ptx"]);
                    assert!(message(record).contains(&limit), "{record:?}");
                    told_its_limit = true;
                    "fail assembled ptx-too-new"
                }
                _ => "pass assembled jit",
            };
            assert_eq!(verdict(record), expected, "{record:?}");
        }
        assert!(told_its_limit, "{source}");
    }
    let csv = fs::read_to_string(sweep.out.join("results.csv")).unwrap();
    assert_eq!(csv.matches(",575.57.08,unpacked,").count(), 5 * 3);
}

#[test(needs = [WHEELS, CONDA, DEBIAN, DOCKER])]
fn in_docker_a_deb_a_folder_and_a_version_stand_beside_the_usual_sweep() {
    let deb = debian_driver(DRIVER_470);
    let sweep = Sweep::new();
    for file in fs::read_dir(deb.parent().unwrap()).unwrap() {
        Ended::of(Command::new("dpkg-deb").arg("-x").arg(file.unwrap().path()).arg(sweep.path("470")))
            .exits(0);
    }
    symlink(&deb, sweep.path("alone.deb")).unwrap();
    let matrix =
        format!("[[stack]]\ncuda = '11.8.89'\ndriver = ['host', 575, './470', 'alone.deb', {deb:?}]");
    fs::write(sweep.path("matrix.toml"), matrix).unwrap();
    let args = "matrix.toml --case ptx-*,runtime-*,tria* --arch sm_70 --device none --engine docker";
    let summary = sweep.run(args).exits(0).stdout;
    let records = sweep.records();
    assert!(records.iter().all(|record| record.engine.as_deref() == Some("docker")));
    assert_eq!(verdicts(&records, "cuda-11.8.89"), ["pass assembled jit", "pass assembled native"]);
    assert_eq!(verdicts(&records, "+driver-575"), ["pass loaded", "pass assembled jit"]);
    for driver in ["/470", deb.to_str().unwrap()] {
        assert_eq!(verdicts(&records, driver), ["pass loaded", "fail assembled ptx-too-new"]);
    }
    assert_eq!(verdicts(&records, "/alone.deb"), ["pass loaded", "skipped"]);
    assert!(records.iter().all(|record| record.driver.is_some() == record.stack.contains("+driver")));
    for report in [summary, fs::read_to_string(sweep.out.join("report.html")).unwrap()] {
        for words in ["CUDA 11.8.89 + driver 470.", "unpacked driver 575.57.08", "only checks versions"] {
            assert!(report.contains(words), "no `{words}` in:\n{report}");
        }
    }
}

#[test(needs = [WHEELS, CONDA, DEBIAN])]
fn a_driver_that_cannot_be_had_or_loaded_is_an_error_with_the_next_step() {
    let deb = debian_driver(DRIVER_418);
    let sweep = Sweep::new();
    let bytes = fs::read(&deb).unwrap();
    fs::write(sweep.path("alone.deb"), &bytes).unwrap();
    fs::write(sweep.path("cut.deb"), &bytes[..bytes.len() / 2]).unwrap();
    fs::create_dir(sweep.path("empty")).unwrap();
    fs::create_dir(sweep.path("two")).unwrap();
    for file in ["text.deb", "setup.run", "two/libcuda.so.470.1", "two/libcuda.so.535.1"] {
        fs::write(sweep.path(file), "not what its name says").unwrap();
    }
    let drivers = [
        ("alone.deb", "libnvidia-fatbinaryloader.so.418"),
        ("cut.deb", "a whole .deb"),
        ("text.deb", "a whole .deb"),
        ("setup.run", "neither a .deb nor a folder"),
        ("absent", "Name a version such as 575"),
        ("empty", "no libcuda.so.VERSION"),
        ("two", "several drivers (470.1, 535.1)"),
        ("12.4", "575.57.08"),
    ];
    let list = drivers.map(|(driver, _)| driver).join(",");
    sweep.run(&format!("{CELLS} --engine process --driver {list}")).exits(3);
    let records = sweep.records();
    for (driver, words) in drivers {
        assert_eq!(verdicts(&records, driver), ["error stack-unavailable"; 2], "{driver}");
        let record = records.iter().find(|record| record.stack.ends_with(driver)).unwrap();
        assert!(message(record).contains(words), "{record:?}");
    }
}

#[test(needs = [DEBIAN])]
fn each_compression_of_a_deb_is_read() {
    let deb = debian_driver(DRIVER_470);
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let unpacked = |deb: &Path| {
        let into = tempfile::tempdir().unwrap();
        cusweep_packages::unpack_driver(deb, into.path()).unwrap();
        fs::read(&cusweep_kernels::find_driver(into.path()).unwrap().layout["libcuda.so.1"]).unwrap()
    };
    Ended::of(Command::new("dpkg-deb").arg("-R").arg(&deb).arg(path("tree"))).exits(0);
    let original = unpacked(&deb);
    for compression in ["-Znone", "-Zgzip", "-Zzstd"] {
        let mut pack = Command::new("dpkg-deb");
        Ended::of(pack.args(["-z1", compression, "-b"]).arg(path("tree")).arg(path("again.deb"))).exits(0);
        assert!(unpacked(&path("again.deb")) == original, "{compression}");
    }
}

/// A library that tells what it may do as it is loaded, which no real driver does.
const WITNESS: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void tell(void) {
    FILE* file = fopen("/proc/self/status", "r");
    for (int c; (c = fgetc(file)) != EOF;) putchar(c);
    char network[64] = {0};
    readlink("/proc/self/ns/net", network, 63);
    printf("%s devices=[%s]\n", network, getenv("CUDA_VISIBLE_DEVICES"));
    fflush(stdout);
}
int cuDriverGetVersion(int* version) { *version = 12020; return 0; }
"#;

#[test(needs = [WHEELS], each = PROCESS_AND_DOCKER)]
fn a_driver_is_loaded_without_privileges_and_a_compiler_without_the_export_is_skipped(engine: &str) {
    let sweep = Sweep::new().env("CUDA_VISIBLE_DEVICES", "0");
    compile_library(WITNESS, &sweep.path("witness/libcuda.so.535.1"));
    compile_library("", &sweep.path("witness/libnvidia-ptxjitcompiler.so.535.1"));
    // Nothing could be tried.
    sweep.run(&format!("{CELLS} --case ptx-jit --driver witness --engine {engine}")).exits(3);
    let record = sweep.records().remove(0);
    assert_eq!(verdict(&record), "skipped");
    assert!(message(&record).contains("nvPTXCompilerCreate"), "{record:?}");
    let log = fs::read_to_string(sweep.out.join(record.log.clone().unwrap())).unwrap();
    for words in ["CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "devices=[]", "net:["] {
        assert!(log.contains(words), "no `{words}` in:\n{log}");
    }
    if engine == "docker" || crate::common::succeeds("unshare --user --net true") {
        let own = fs::read_link("/proc/self/ns/net").unwrap();
        assert!(!log.contains(own.to_str().unwrap()), "{log}");
    }
}

#[test]
fn the_plan_gives_each_stack_the_cases_that_fit_its_driver() {
    let sweep = Sweep::new();
    let plan = |args: &str| sweep.run(&format!("{args} --dry-run")).exits(0).stdout;
    assert!(!plan("").contains("runtime-init"));
    let text = plan("--cuda 12.4 --cudnn 8,9 --driver 575 --arch sm_80");
    assert!(
        text.contains("\nwheel:cuda-12.4+driver-575\n  2 cases: ptx-jit, runtime-init\n\n")
            && text.contains("\n1 stack,"),
        "{text}"
    );
    let text = plan("--cuda 12.4 --driver host,575 --case runtime-init,triad");
    assert!(text.contains("skipped: runtime-init: the stack has no unpacked driver"), "{text}");
    assert!(text.contains("skipped: triad: an unpacked driver answers only"), "{text}");
    sweep.run("--driver 575,").exits(2).says("the driver is empty");
}
