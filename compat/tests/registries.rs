//! What a registry's rows must hold beyond the keys and types that their structs enforce.

use std::collections::BTreeSet;

use cusweep_compat::published::{ListedBuild, Os, ToolkitUpdate, toolkits};
use cusweep_compat::registry::{Defect, LibraryName, NvidiaLibrary};
use cusweep_compat::{Finding, Setup, judge, snapshot::shipped};
use cusweep_matrix::{Arch, Case, Component, Framework, PythonPackage, Version};

#[track_caller]
fn assert_distinct<'a>(names: impl IntoIterator<Item = &'a str>) {
    let mut seen = BTreeSet::new();
    names.into_iter().for_each(|name| assert!(seen.insert(name), "{name} stands twice"));
}

#[test]
fn each_library_is_found_by_its_own_files_and_no_row_hides_another() {
    assert_distinct(NvidiaLibrary::all().iter().map(|row| row.stem.as_str()));
    for row in NvidiaLibrary::all() {
        assert_eq!(row.stem, row.stem.to_lowercase());
        assert_eq!(row.wheel.is_some(), row.component.is_some(), "{}: a stack needs both", row.stem);
        assert!(!row.required || row.component.is_some(), "{}", row.stem);
        let in_toolkit = |cuda| [Os::Linux, Os::Windows].map(|os| Vec::from_iter(row.files_in(cuda, os)));
        let numbered = toolkits().iter().flat_map(|toolkit| in_toolkit(&toolkit.cuda)).flatten();
        for file in numbered.chain([format!("lib{}.so", row.stem)]) {
            assert_eq!(LibraryName::of(&file).library.map(|it| &it.stem), Some(&row.stem), "{file}");
        }
    }
}

/// The snapshot was read from real wheels, apart from the table of names.
#[test]
fn the_names_of_files_are_those_that_real_wheels_ask_for() {
    let mut compared = 0;
    for (wheel, cuda) in shipped().frameworks.iter().filter_map(|it| Some((it, it.cuda.as_ref()?))) {
        for file in &wheel.needs {
            let row = LibraryName::of(file).library.unwrap_or_else(|| panic!("{file} has no row"));
            let names = Vec::from_iter(row.files_in(cuda, wheel.os));
            if LibraryName::of(file).is_main() && !names.is_empty() {
                assert_eq!(*file, names[0], "{} {}", wheel.package, wheel.version);
                compared += 1;
            }
        }
    }
    assert!(compared > 100, "{compared}");
}

#[test]
fn each_package_is_found_by_its_names_and_is_swept_only_with_an_exercise() {
    assert_distinct(PythonPackage::all().iter().flat_map(PythonPackage::names));
    for row in PythonPackage::all() {
        assert!(!row.folders.is_empty(), "{}", row.name);
        for name in row.names() {
            assert_eq!(PythonPackage::named(name), Some(row));
            assert_eq!(name.parse::<Framework>().is_ok(), row.exercise.is_some(), "{name}");
        }
        let is_library = |stem: &String| NvidiaLibrary::all().iter().any(|library| library.stem == *stem);
        assert!(row.optional_libraries.iter().all(is_library), "{}", row.name);
    }
    assert_eq!(PythonPackage::named("torchvision"), None);
}

#[test]
fn each_defect_has_a_source_and_reaches_the_judge_within_its_range_only() {
    assert_distinct(Defect::all().iter().map(|row| row.id.as_str()));
    for row in Defect::all() {
        assert!(!row.source.is_empty() && !row.says.ends_with('.'), "{}", row.id);
        assert!(row.shown_by.iter().all(|id| Case::find(id).is_some()), "{}", row.id);
        assert!(
            row.first_good.iter().all(|good| row.last.as_ref().is_some_and(|last| last < good)),
            "{}",
            row.id
        );
        let is_listed =
            include_str!("../../docs/reference/defects.md").contains(&format!("| `{}` |", row.id));
        assert_eq!(is_listed, row.cause.is_none(), "{}", row.id);
        let is_told = |release: &Version, gpu| {
            let own = |part| (row.of == part).then(|| release.clone());
            let (cuda, cublas, cudnn) =
                (own(Component::Nvrtc), own(Component::Cublas), own(Component::Cudnn));
            let found = judge(&Setup { gpu: Some(gpu), cuda, cublas, cudnn, ..Setup::default() });
            let warns = |it: &Finding| it.defect.is_some_and(|told| told.id == row.id);
            found.all.iter().any(|it| warns(it) || it.text.starts_with(&row.says))
        };
        let named = row.targets.iter().flatten().copied().next();
        let gpu = named.or(row.first_target).or(row.last_target).unwrap_or(Arch::sm(75));
        assert!([&row.first].into_iter().chain(&row.last).all(|bad| is_told(bad, gpu)), "{}", row.id);
        let earlier = Version::new(&[row.first.major() - 1, 0]);
        assert!(
            row.except.iter().chain(&row.first_good).chain([&earlier]).all(|it| !is_told(it, gpu)),
            "{}",
            row.id
        );
        let outside = [
            named.or(row.first_target).map(|it| it.number() - 10),
            row.last_target.map(|it| it.number() + 10),
        ];
        assert!(outside.into_iter().flatten().all(|sm| !is_told(&row.first, Arch::sm(sm))), "{}", row.id);
    }
}

#[test]
fn a_toolkit_has_the_defects_of_its_own_compiler_and_cublas_by_any_of_its_numbers() {
    assert!(ToolkitUpdate::all().is_sorted_by_key(|row| &row.release));
    for (cuda, gpu, defects) in [
        ("13.2.1", 120, "byte-mask nested-divergence"),
        ("13.2.78", 120, "byte-mask nested-divergence"),
        ("13.2.1", 100, "byte-mask negated-max nested-divergence nvfp4-scale split-k"),
        ("13.2.0", 100, "byte-mask negated-max nested-divergence split-k"),
        ("13.2.1", 89, "nested-divergence"),
        ("13.2.2", 120, ""),
        ("13.2.86", 120, ""),
        ("13.2.3", 120, ""),
        ("13.2", 120, ""),
        ("13.3", 86, "short-abs"),
        ("13.3", 61, ""),
        ("13", 120, ""),
        ("12.4.1", 90, "clamp"),
        ("12.4.1", 120, ""),
    ] {
        let found = judge(&Setup { gpu: Some(Arch::sm(gpu)), cuda: cuda.parse().ok(), ..Setup::default() });
        let ids = Vec::from_iter(found.all.iter().filter_map(|it| Some(it.defect?.id.as_str())));
        assert_eq!(ids.join(" "), defects, "{cuda} on sm_{gpu}");
    }
}

#[test]
fn a_listed_build_is_read_as_its_page_means_it() {
    for row in ListedBuild::all() {
        assert!(PythonPackage::named(&row.package).is_some(), "{row:?}");
        assert_eq!(row.pythons().is_empty(), row.python.is_empty(), "{row:?}");
    }
    let last = |name, version: &str| {
        let version = version.parse().unwrap();
        ListedBuild::of(PythonPackage::named(name).unwrap(), &version, Os::Linux).last().unwrap()
    };
    let early = last("tensorflow", "1.12.3");
    assert_eq!((early.toolkit(), early.pythons().len()), ("9.0".parse().ok(), 5));
    assert_eq!(last("torch", "2.9.1").coverage().ptx, [Arch::sm(120)]);
}

#[test]
fn a_case_that_is_like_another_names_one() {
    assert_distinct(Case::all().iter().map(|case| case.id.as_str()));
    for case in Case::all() {
        assert!(case.like.as_deref().is_none_or(|id| Case::find(id).is_some()), "{}", case.id);
        assert_eq!(case.removed_from.is_some(), case.removed_in.is_some(), "{}", case.id);
    }
}
