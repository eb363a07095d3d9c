//! Files that are not what they should be.

use std::{fs, os::unix::fs::symlink, path::Path};

use super::{inspect, json, library, wheel, words};
use crate::common::{Ended, cusweep};

#[test]
fn a_cut_off_or_foreign_file_is_refused_with_the_cause() {
    let temp = tempfile::tempdir().unwrap();
    let at = |name: &str| temp.path().join(name);
    let whole = fs::read(library(at("lib.so"), &[80], 1)).unwrap();
    let zipped = fs::read(wheel(at("a.whl"), &[("lib.so", &whole)])).unwrap();
    let cut_member = fs::read(wheel(at("b.whl"), &[("lib.so", &whole[..5000])])).unwrap();
    let directory = zipped.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    let mut wrong_sum = zipped.clone();
    wrong_sum[directory + 16] ^= 1;
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "it is cut off"),
        (&whole[..10], "it is cut off"),
        (&zipped[..zipped.len() / 2], "the archive is cut off"),
        (&cut_member, "its member lib.so: it is cut off"),
        (&wrong_sum, "checksum is wrong. Download or copy it again"),
        (b"MZ is how this text starts", "not an ELF, PE or zip file. Name a shared library"),
        (b"", "it is empty"),
    ] {
        fs::write(at("file"), bytes).unwrap();
        assert_eq!(inspect(&at("file")).exits(2).says(cause).stdout, "");
    }
    inspect(&at("absent")).exits(2).says("Check the path");
    inspect(Path::new("/dev/null")).exits(2).says("not a regular file");
    fs::create_dir(at("empty")).unwrap();
    inspect(&at("empty")).exits(2).says("holds no ELF or PE file");
}

#[test]
fn a_folder_counts_each_file_once_and_a_damaged_one_makes_it_incomplete() {
    let temp = tempfile::tempdir().unwrap();
    let real = library(temp.path().join("libz.so.1.2"), &[80], 1);
    symlink(&real, temp.path().join("liba.so")).unwrap();
    symlink(".", temp.path().join("loop")).unwrap();
    let found = json(temp.path());
    assert_eq!(found["files"].as_array().unwrap().len(), 1);
    assert_eq!(found["main_file"], "libz.so.1.2");

    fs::write(temp.path().join("cut.so"), &fs::read(real).unwrap()[..999]).unwrap();
    assert!(inspect(temp.path()).exits(3).says("left out cut.so").stdout.contains("sm_80"));
}

#[test]
fn a_program_without_device_code_gets_no_verdict_on_gpus() {
    // It holds the signature that it searches for.
    let program = Path::new(env!("CARGO_BIN_EXE_cusweep"));
    let found = json(program);
    assert_eq!([&found["sass"], &found["ptx"], &found["gpus"]].map(words), ["", "", ""]);
    assert!(inspect(program).exits(0).stdout.contains("No device code"));
}

#[test]
fn names_from_a_wheel_stay_text() {
    let temp = tempfile::tempdir().unwrap();
    let code = fs::read(library(temp.path().join("lib.so"), &[80], 1)).unwrap();
    let name = "a\u{1b}[2J\u{9b}\u{202e}.so";
    let path = wheel(temp.path().join("a.whl"), &[(name, &code), ("b.so", &code)]);
    for flags in [&[][..], &["--json"]] {
        let text = Ended::of(cusweep().arg("inspect").arg(&path).args(flags)).exits(0).stdout;
        assert!(text.contains("[2J") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text}");
    }
    assert_eq!(json(&path)["main_file"], name);
}

#[test]
fn a_required_target_needs_machine_code_that_runs_there() {
    let folder = tempfile::tempdir().unwrap();
    let require = |file: &std::path::Path, targets| {
        super::Ended::of(super::cusweep().arg("inspect").arg(file).args(["--require", targets]))
    };
    let file = library(folder.path().join("libmade-up.so"), &[75, 80, 90], 1);
    require(&file, "sm_75,8.6,90").exits(0);
    let lacking =
        require(&file, "sm_70,sm_90,sm_90a,sm_120").exits(1).says("sm_70").says("sm_90a").says("sm_120");
    assert_eq!(lacking.stderr.lines().count(), 3);
    require(&file, "sm_9").exits(2);
    super::compile_library("int plain;", &file);
    require(&file, "sm_75").exits(1);
}
