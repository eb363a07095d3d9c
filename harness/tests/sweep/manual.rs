//! Help, completions and the manual page.

use std::process::Command;

use crate::common::{Ended, cusweep};

fn printed(words: &[&str]) -> String {
    Ended::of(cusweep().args(words)).exits(0).stdout
}

#[test]
fn every_command_has_examples_a_section_of_the_manual_and_a_row_in_the_docs() {
    let (names, page) = (crate::docs::commands(), printed(&["man"]));
    assert!(names.contains(&"sweep".into()) && names.contains(&"man".into()), "{names:?}");
    for name in &names {
        let own = printed(&[name, "--help"]);
        assert!(own.split_once("\nExamples").is_some_and(|(_, rest)| rest.contains("cusweep ")), "{own}");
        assert!(page.contains(&format!(".SH \"CUSWEEP {}\"", name.to_uppercase())), "{name}");
        assert!(
            include_str!("../../../docs/reference/commands.md").contains(&format!("`cusweep {name}")),
            "{name}"
        );
    }
    assert!(!page.contains("PROBE"));
}

#[test(needs = [BASH])]
fn bash_completes_commands_and_flags() {
    let script = printed(&["completions", "bash"]);
    for (words, last, completed) in [("cusweep sw", "1", "sweep"), ("cusweep sweep --dry", "2", "--dry-run")]
    {
        let ask = r#"COMP_WORDS=($1) COMP_CWORD=$2; _cusweep cusweep "${COMP_WORDS[$2]}" "${COMP_WORDS[$2-1]}"; echo "${COMPREPLY[@]}""#;
        let ended =
            Ended::of(Command::new("bash").args(["-c", &format!("{script}\n{ask}"), "-", words, last]));
        assert_eq!(ended.exits(0).stdout.trim(), completed);
    }
    assert!(!script.contains("__probe"));
}
