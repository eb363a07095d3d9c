//! The kernels against real compilers, old and new.

use cusweep_matrix::{Arch, Case, CaseKind, Status, Version};

use crate::common::files::rows;
use crate::common::{Sweep, verdict};

/// A case, its lowest and highest targets, and its first toolkit.
type Row = (String, Arch, Option<Arch>, Version);

fn features() -> Vec<Row> {
    rows(include_str!("../data/nvrtc-features.csv"))
}

#[test(needs = [WHEELS, CONDA, LARGE])]
fn each_feature_assembles_exactly_where_it_is_known_to() {
    let rows = features();
    assert_eq!(rows.len(), Case::all().iter().filter(|case| case.kind == CaseKind::Feature).count());
    let toolkits = "9.2,10.0,10.1,10.2,11.0,11.2,11.8,12.0,12.4,12.8,13.0";
    assert_eq!(hold(&rows, toolkits, "35,52,53,60,61,70,75,80,89,90,100,120"), 11 * 12 * rows.len());
}

#[test(needs = [WHEELS, LARGE])]
fn the_features_since_ampere_do_so_on_every_toolkit_from_11_8() {
    let mut rows = features();
    rows.retain(|row| row.1 >= Arch::sm(89) || row.0 == "mma-fp64");
    let targets = "75,80,86,89,90,100,103,107,110,120,121";
    assert_eq!(hold(&rows, "11.8,12.0..13.5", targets), 16 * 11 * rows.len());
}

/// Sweeps the rows' cases, holds each record against its row, and counts the records.
fn hold(rows: &[Row], toolkits: &str, targets: &str) -> usize {
    let cases = Vec::from_iter(rows.iter().map(|row| row.0.as_str())).join(",");
    let sweep = Sweep::new();
    let matrix = format!("--cuda {toolkits} --arch {targets} --case {cases}");
    sweep.run(&format!("{matrix} --engine process --device none --fail-on surprise")).exits(0);
    let records = sweep.records();
    let mut differences = Vec::new();
    for record in &records {
        let (_, lowest, highest, first_cuda) = rows.iter().find(|row| row.0 == record.case).unwrap();
        let (cuda, arch) = (record.cuda.as_ref().unwrap(), record.arch.unwrap());
        // The shuffle without .sync was only deprecated until PTX 6.4, of CUDA 10.1.
        let is_removed = highest.is_some_and(|highest| arch > highest) && !cuda.is_before(&[10, 1]);
        let has_it = cuda >= first_cuda && arch >= *lowest && !is_removed;
        // The toolkit's own reach is tested elsewhere. Beyond it, only a false pass counts.
        let facts = arch.facts().unwrap();
        if facts.last_cuda.as_ref().is_some_and(|last| last < cuda)
            || *cuda < facts.first_cuda
            || (facts.tegra && cuda.is_before(&[11, 8]))
        {
            assert!(has_it || record.outcome.status() != Status::Pass, "{record:?}");
            continue;
        }
        if verdict(record)
            != if has_it { "pass assembled native" } else { "fail assembled feature-unsupported" }
        {
            differences.push(format!(
                "{} on {cuda} for {arch}: {} {:?}",
                record.case,
                verdict(record),
                record.outcome.message
            ));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
    records.len()
}

#[test(needs = [WHEELS, CONDA, LARGE])]
fn plain_kernels_build_from_the_oldest_toolkit_on_with_their_figures_and_no_spills() {
    let plain: Vec<_> = Case::all()
        .iter()
        .filter(|case| case.kind == CaseKind::Kernel)
        .map(|case| case.id.as_str())
        .collect();
    let sweep = Sweep::new();
    sweep
        .run(&format!(
            "--cuda 9.2,11.2,12.9 --arch 50,70 --case {} --engine process --device none",
            plain.join(",")
        ))
        .exits(0);
    let records = sweep.records();
    assert_eq!(records.len(), 3 * 2 * plain.len());
    for record in records {
        assert_eq!(record.outcome.status(), Status::Pass, "{record:?}");
        let code = record.outcome.code.clone().unwrap();
        // NVRTC keeps the assembler's log only from 11.8.
        let spills = (record.cuda.clone().unwrap().major() != 11).then_some(0);
        assert!(
            code.registers.unwrap() > 2 && code.code_bytes.unwrap() > 32 && code.spill_bytes == spills,
            "{code:?}"
        );
    }
}
