//! Small pieces of wording that every message shares.

/// `a, b, c`.
pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `a, b, c and 4 more`.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = joined(items.by_ref().take(most));
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `1 stack`, `2 stacks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One argument of a POSIX shell's command. Requirements and lists stay as people type them.
pub fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+/:,@=".contains(c);
    // zsh expands a word that starts with `=`.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        return word.to_owned();
    }
    let quoted = shlex::Quoter::new().allow_nul(true).quote(word);
    quoted.expect("only a NUL is ever refused").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_counts_the_rest() {
        assert_eq!(listed(1..=3, 3), "1, 2, 3");
        assert_eq!(listed(1..=5, 2), "1, 2 and 3 more");
    }

    #[test]
    fn a_shell_reads_a_word_back_as_it_was() {
        assert_eq!(shell_word("torch==2.5.1+cu124"), "torch==2.5.1+cu124");
        for word in ["", "=ls", "a b", "it's $HOME; `id`", "numpy<2", "~/x", "a\nb"] {
            assert_ne!(shell_word(word), word);
            assert_eq!(shlex::split(&shell_word(word)).unwrap(), [word]);
        }
    }
}
