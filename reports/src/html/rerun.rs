//! The flags with which `cusweep sweep` tries one cell again.

use cusweep_matrix::{Stack, text::shell_word};

use crate::text::without_home;
use crate::view::{Cell, Row, Target};

/// One word of a shell command.
pub(super) fn quoted(word: &str) -> String {
    shell_word(&without_home(word))
}

fn flag(name: &str, value: impl ToString) -> String {
    let value = quoted(&value.to_string());
    format!(" --{name}{}{value}", if value.starts_with('-') { '=' } else { ' ' })
}

fn flags(stack: &Stack) -> String {
    match stack {
        Stack::Packages { cuda, cudnn: Some(cudnn) } => flag("cuda", cuda) + &flag("cudnn", cudnn),
        Stack::Packages { cuda, cudnn: None } => flag("cuda", cuda) + &flag("cudnn", "none"),
        Stack::Image { image } => flag("image", image),
        Stack::Dir { dirs } => {
            flag("dir", dirs.iter().map(|dir| without_home(dir)).collect::<Vec<_>>().join(","))
        }
        Stack::Framework { framework, python, on } => {
            let python = python.as_ref().map(|python| flag("python", python)).unwrap_or_default();
            on.as_deref().map(flags).unwrap_or_default() + &flag("framework", framework) + &python
        }
    }
}

/// Nothing for a stack that the plan does not hold.
pub(super) fn stack_flags(row: &Row) -> Option<String> {
    let driver = row.driver().map(|driver| flag("driver", driver)).unwrap_or_default();
    Some(flags(&row.planned?.stack) + &driver)
}

pub(super) fn target_flags(target: &Target, cell: &Cell) -> String {
    match (target, cell.records.iter().find_map(|record| record.gpu.as_ref())) {
        (Target::Arch(arch), _) => flag("arch", arch) + &flag("device", "none"),
        (Target::Gpu { .. }, Some(gpu)) => flag("arch", "none") + &flag("device", &gpu.uuid),
        (Target::Gpu { .. }, None) => flag("arch", "none"),
        (Target::Libraries, _) => flag("device", "none"),
    }
}
