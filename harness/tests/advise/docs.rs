//! The docs' tables are written from the data. `CUSWEEP_WRITE_DOCS=1` writes them anew.

use crate::common::family;

use cusweep_compat::published::{ListedBuild, Os};
use cusweep_compat::snapshot::{WheelReading, shipped};
use cusweep_matrix::{Arch, Version};

fn table(heading: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = "|---".repeat(heading.split(" | ").count());
    format!(
        "| {heading} |\n{rule}|\n{}",
        rows.map(|row| format!("| {} |\n", row.join(" | "))).collect::<String>()
    )
}

fn shown(version: &Option<Version>) -> String {
    version.as_ref().map(Version::to_string).unwrap_or_default()
}

fn targets(targets: &[Arch]) -> String {
    targets.iter().map(|target| target.to_string().replace("sm_", "")).collect::<Vec<_>>().join(" ")
}

/// `2.7, 3.3-3.6`.
fn ranges(versions: &[Version]) -> String {
    let runs = versions.chunk_by(|a, b| a.major() == b.major() && a.parts()[1] + 1 == b.parts()[1]);
    let range = |run: &[Version]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    runs.map(range).collect::<Vec<_>>().join(", ")
}

fn python_differences(build: &WheelReading, listed: &[Version]) -> Vec<String> {
    let offered = &build.releases[&build.version];
    let only = |one: &[Version], other: &[Version], words: &str| {
        let only: Vec<_> = one.iter().filter(|python| !other.contains(python)).cloned().collect();
        (!only.is_empty() && !listed.is_empty()).then(|| format!("Python {} {words}", ranges(&only)))
    };
    only(offered, listed, "is not listed").into_iter().chain(only(listed, offered, "has no wheel")).collect()
}

/// The cuDNN that the wheel's metadata asks for, or else the one that its files name.
fn cudnn(build: &WheelReading) -> Option<Version> {
    build.required_cudnn().or(build.cudnn.clone())
}

fn cuda(build: &WheelReading) -> String {
    match &build.cuda {
        None if build.code.is_empty() => "CPU only".into(),
        None => "Not named".into(),
        Some(cuda) if cuda.is_before(&[9, 2]) => format!("{cuda}, never executed"),
        Some(cuda) => cuda.to_string(),
    }
}

fn measured(build: &WheelReading) -> Vec<String> {
    let (python, code) = (ranges(&build.releases[&build.version]), &build.code);
    vec![
        build.version.to_string(),
        python,
        cuda(build),
        shown(&cudnn(build)),
        targets(&code.sass),
        targets(&code.ptx),
    ]
}

fn tensorflow(os: Os) -> String {
    let row = |build: &WheelReading| {
        let Some(row) = ListedBuild::only(family("tensorflow"), &build.version, os) else {
            return [measured(build), vec![String::new(), String::new(), "Not listed".into()]].concat();
        };
        let mut differences = python_differences(build, &row.pythons());
        if row.version != build.version {
            differences.insert(0, format!("Listed as {}", row.version));
        }
        if row.toolkit() != build.cuda {
            differences.push(format!("Listed with CUDA {}", shown(&row.toolkit())));
        }
        let agree = |a: &Version, b: &Version| a.covers(b) || b.covers(a);
        if row.cudnn.as_ref().is_some_and(|listed| !cudnn(build).is_some_and(|own| agree(&own, listed))) {
            differences.push(format!("Listed with cuDNN {}", shown(&row.cudnn)));
        }
        let mut cells = measured(build);
        if row
            .cudnn
            .as_ref()
            .zip(cudnn(build))
            .is_some_and(|(listed, own)| own.covers(listed) && own != *listed)
        {
            cells[3] += &format!(" ({})", shown(&row.cudnn));
        }
        [cells, vec![row.compiler.clone(), row.build_tool.clone(), differences.join(". ")]].concat()
    };
    let heading = "Release | Python | CUDA | cuDNN | Machine code | PTX | Compiler, as published | Build tool, as published | Differences";
    table(heading, shipped().wheels(family("tensorflow"), os).rev().map(row))
}

fn macos() -> String {
    let rows = ListedBuild::of_package(family("tensorflow"), Os::Macos).map(|row| {
        let ListedBuild { version, python, compiler, build_tool, cuda, cudnn, .. } = row;
        vec![
            version.to_string(),
            python.clone(),
            shown(cuda),
            shown(cudnn),
            compiler.clone(),
            build_tool.clone(),
        ]
    });
    table("Release | Python | CUDA | cuDNN | Compiler | Build tool", rows)
}

fn pytorch() -> String {
    let row = |build: &WheelReading| {
        let listed =
            ListedBuild::of(family("torch"), &build.version, Os::Linux).find(|row| row.cuda == build.cuda);
        let mut differences =
            listed.map_or(vec!["Not listed".into()], |row| python_differences(build, &row.pythons()));
        if let Some(code) = listed
            .map(ListedBuild::coverage)
            .filter(|code| !code.is_empty() && (&code.sass, &code.ptx) != (&build.code.sass, &build.code.ptx))
        {
            let ptx =
                if code.ptx.is_empty() { "no PTX".into() } else { format!("PTX {}", targets(&code.ptx)) };
            differences.push(format!("Listed with {} and {ptx}", targets(&code.sass)));
        }
        [measured(build), vec![differences.join(". ")]].concat()
    };
    let heading = "Release | Python | CUDA | cuDNN | Machine code | PTX | Differences";
    table(heading, shipped().wheels(family("torch"), Os::Linux).rev().map(row))
}

fn toolkits() -> String {
    let rows = shipped().toolkits.iter().rev().map(|toolkit| {
        let lowest = |pick: fn(
            &cusweep_compat::snapshot::DriverReading,
        ) -> &std::collections::BTreeMap<Version, bool>| {
            let found =
                shipped().drivers.iter().find(|driver| pick(driver).get(&toolkit.cuda) == Some(&true));
            found.map(|driver| driver.version.major().to_string()).unwrap_or_default()
        };
        vec![
            toolkit.cuda.to_string(),
            shown(&toolkit.ptx_isa),
            targets(&toolkit.targets),
            targets(&toolkit.cublas.sass),
            lowest(|driver| &driver.runtime),
            lowest(|driver| &driver.ptx),
        ]
    });
    table(
        "CUDA | PTX | NVRTC's targets | cuBLAS's machine code | Runtime from driver | PTX from driver",
        rows,
    )
}

fn cudnns() -> String {
    let rows = shipped().cudnn.iter().rev().map(|cudnn| {
        vec![
            cudnn.version.to_string(),
            cudnn.cuda.to_string(),
            targets(&cudnn.code.sass),
            targets(&cudnn.code.ptx),
        ]
    });
    table("cuDNN | Chosen for CUDA | Machine code | PTX", rows)
}

fn about() -> String {
    let snapshot = shipped();
    let drivers: Vec<_> = snapshot.drivers.iter().map(|driver| driver.version.to_string()).collect();
    let missing: Vec<_> =
        snapshot.missing.iter().map(|(what, why)| format!("- `{what}`: {why}.\n")).collect();
    format!(
        "The snapshot of {} holds {} toolkits, {} cuDNN builds, {} framework wheels, and the drivers {}. It lacks:\n\n{}",
        snapshot.date,
        snapshot.toolkits.len(),
        snapshot.cudnn.len(),
        snapshot.frameworks.len(),
        drivers.join(", "),
        missing.concat()
    )
}

#[test]
fn the_docs_show_the_shipped_data() {
    for (page, name, text) in [
        ("tensorflow.md", "linux", tensorflow(Os::Linux)),
        ("tensorflow.md", "windows", tensorflow(Os::Windows)),
        ("tensorflow.md", "macos", macos()),
        ("snapshot.md", "about", about()),
        ("snapshot.md", "toolkits", toolkits()),
        ("snapshot.md", "cudnn", cudnns()),
        ("snapshot.md", "pytorch", pytorch()),
    ] {
        crate::docs::expect_block(page, name, &text);
    }
}
