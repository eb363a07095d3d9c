//! A table of verdicts. The page holds it as HTML, and tells the script which records are behind each cell.

use std::collections::{BTreeMap, BTreeSet};

use askama::filters::Safe;
use cusweep_matrix::{Record, Route};

use super::link;
use crate::badge::{self, Badge};
use crate::view::{GridCell, Target, View};

pub(super) struct Grid {
    /// The first part of its addresses.
    pub(super) id: &'static str,
    pub(super) tab: &'static str,
    pub(super) title: &'static str,
    pub(super) about: String,
    pub(super) corner: &'static str,
    pub(super) columns: Vec<Heading>,
    /// Each with its faces by column.
    pub(super) rows: Vec<(Heading, BTreeMap<usize, Face>)>,
}

#[derive(Default)]
pub(super) struct Heading {
    pub(super) key: String,
    pub(super) name: String,
    pub(super) detail: String,
    pub(super) small: String,
    pub(super) is_gpu: bool,
}

pub(super) struct Face {
    pub(super) badge: Badge,
    pub(super) is_jit: bool,
    pub(super) headline: &'static str,
    pub(super) line: String,
    pub(super) flags: Vec<(&'static str, String)>,
    /// The numbers of its records, as starts and lengths in turn.
    pub(super) records: Vec<usize>,
}

/// Every record of the stacks in the grid, in the order that numbers them.
pub(super) fn numbered<'a>(view: &View<'a>) -> impl Iterator<Item = (usize, &'a Record)> {
    view.tried().flat_map(|row| &row.cells).flat_map(|cell| cell.all.iter().copied()).enumerate()
}

impl Heading {
    pub(super) fn named(key: &str, name: String) -> Self {
        Self { key: link::key(key), name, ..Self::default() }
    }

    pub(super) fn of_target(view: &View, target: &Target) -> Self {
        let (name, small) = match target {
            Target::Libraries => (target.name(), "no target"),
            Target::Arch(_) => (view.cards(target).unwrap_or_else(|| target.name()), target.examples()),
            Target::Gpu { .. } => (target.short_name(), "a real GPU"),
        };
        Self {
            key: link::target_key(target),
            name,
            detail: target.arch().map(|arch| arch.to_string()).unwrap_or_default(),
            small: small.to_owned(),
            is_gpu: target.is_gpu(),
        }
    }
}

impl Face {
    fn of_cell(cell: &GridCell, start: usize) -> Self {
        Self {
            badge: Badge::of_cell(cell),
            is_jit: cell.route == Some(Route::Jit),
            headline: badge::headline(cell).0,
            line: cell.tally.passes().map(|passes| passes + " pass").unwrap_or_default(),
            flags: badge::flags(cell),
            records: vec![start, cell.all.len()],
        }
    }
}

impl Grid {
    pub(super) fn of_stacks(view: &View) -> Self {
        let mut start = 0;
        let mut face = |cell: &GridCell| {
            start += cell.all.len();
            (!cell.is_blank()).then(|| Face::of_cell(cell, start - cell.all.len()))
        };
        let rows = view.tried().map(|row| {
            let small = row.found_versions().unwrap_or_default();
            (
                Heading { small, ..Heading::named(row.id, row.name()) },
                row.placed().filter_map(|(column, cell)| Some((column, face(cell)?))).collect(),
            )
        });
        Self {
            id: "stack",
            tab: "Matrix",
            title: "Stacks against GPU generations",
            about: format!(
                "A cell gives the route and the evidence of its plain kernels, then the passes among all its \
                 cases. Few pass every case, since features come and go with generations. {}",
                view.driver_note().unwrap_or_default()
            ),
            corner: "Stack",
            columns: view.targets.iter().map(|target| Heading::of_target(view, target)).collect(),
            rows: rows.collect(),
        }
    }

    /// A row's faces, each after the blank cells before it, and last the blank cells after them all.
    /// The script splits a long stretch of blanks, so that a fleet's page does not grow with its square.
    pub(super) fn slots<'g>(
        &self,
        faces: &'g BTreeMap<usize, Face>,
    ) -> Vec<(Safe<String>, Option<&'g Face>)> {
        let mut next = 0;
        let placed =
            faces.iter().map(|(&column, face)| (column, Some(face))).chain([(self.columns.len(), None)]);
        let slot = |(column, face)| {
            let blanks: usize = column - std::mem::replace(&mut next, column + 1);
            // A browser takes no wider cell.
            let spans =
                (0..blanks).step_by(1000).map(|done| format!("<td colspan={}>", (blanks - done).min(1000)));
            (Safe(if blanks < 16 { "<td>".repeat(blanks) } else { spans.collect() }), face)
        };
        placed.map(slot).collect()
    }

    /// Its own address.
    pub(super) fn view_id(&self) -> &'static str {
        if self.id == "stack" { "matrix" } else { self.id }
    }

    /// The badges that it uses, and in the matrix always `Ran`, so that its absence shows.
    pub(super) fn legend(&self) -> BTreeSet<Badge> {
        let faces = self.rows.iter().flat_map(|(_, faces)| faces.values());
        faces.map(|face| face.badge).chain((self.id == "stack").then_some(Badge::Ran)).collect()
    }
}
