//! Takes user and host names out of paths and messages, so that they can go into a bug report.

use std::{cmp::Reverse, env, fs, path::Path};

/// Accounts that whole families of machines come with. They name nobody, and are words of ordinary paths.
const STOCK_NAMES: [&str; 9] =
    ["root", "user", "ubuntu", "debian", "nvidia", "cuda", "docker", "localhost", "python"];
/// A shorter name is hidden only as a word of its own, since it may be a part of any other.
const DISTINCT: usize = 5;
const SEPARATORS: [char; 2] = ['/', '\\'];

pub(super) struct Privacy {
    homes: Vec<String>,
    /// In lower case and longest first, each with what stands for it.
    names: Vec<(String, &'static str)>,
}

impl Privacy {
    #[cfg(windows)]
    pub(super) fn of_this_machine() -> Self {
        let values = |names: &[&str]| names.iter().flat_map(env::var).collect();
        Self::new(values(&["USERPROFILE"]), values(&["USERNAME"]), values(&["COMPUTERNAME", "USERDOMAIN"]))
    }

    #[cfg(unix)]
    pub(super) fn of_this_machine() -> Self {
        let uid = rustix::process::getuid().as_raw().to_string();
        let passwd = fs::read_to_string("/etc/passwd").unwrap_or_default();
        let account = passwd
            .lines()
            .map(|line| line.split(':').collect::<Vec<_>>())
            .find(|fields| fields.get(2) == Some(&&*uid));
        let field = |index: usize| Some(account.as_ref()?.get(index)?.to_string());
        let homes: Vec<_> = env::var("HOME").ok().into_iter().chain(field(5)).collect();
        let real =
            homes.iter().filter_map(|home| Some(Path::new(home).canonicalize().ok()?.to_str()?.to_owned()));
        let users = ["USER", "LOGNAME", "SUDO_USER"].into_iter().flat_map(env::var).chain(field(0));
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self::new(
            homes.iter().cloned().chain(real).collect(),
            users.collect(),
            env::var("HOSTNAME").into_iter().chain([host]).collect(),
        )
    }

    fn new(mut homes: Vec<String>, users: Vec<String>, hosts: Vec<String>) -> Self {
        homes.iter_mut().for_each(|home| home.truncate(home.trim_end_matches(SEPARATORS).len()));
        homes.retain(|home| Path::new(home).is_absolute());
        homes.sort_by_key(|home| Reverse(home.len()));
        let short = |name: &String| name.split(['.', '@']).next().map(str::to_owned);
        let with = |names: &[String], mark| {
            names
                .iter()
                .cloned()
                .chain(names.iter().filter_map(short))
                .map(|name| (name.to_ascii_lowercase(), mark))
                .collect::<Vec<_>>()
        };
        let mut names = [with(&users, "<user>"), with(&hosts, "<host>")].concat();
        names.retain(|(name, _)| name.contains(char::is_alphabetic) && !STOCK_NAMES.contains(&name.as_str()));
        names.sort_by_key(|(name, _)| Reverse(name.len()));
        Self { homes, names }
    }

    pub(super) fn path(&self, path: &Path) -> String {
        self.hide(&path.to_string_lossy())
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let lower = text.to_ascii_lowercase();
        let (mut shown, mut at) = (String::new(), 0);
        while let Some(next) = text[at..].chars().next() {
            let (length, mark) = self
                .private_at(text, &lower, at)
                .unwrap_or((next.len_utf8(), &text[at..at + next.len_utf8()]));
            shown += mark;
            at += length;
        }
        shown
    }

    /// The length of the private text that begins at `at`, and what stands for it.
    fn private_at(&self, text: &str, lower: &str, at: usize) -> Option<(usize, &'static str)> {
        let (before, rest) = lower.split_at(at);
        let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let is_home = |home: &&String| {
            text[at..].strip_prefix(home.as_str()).is_some_and(|after| !after.starts_with(is_in_name))
        };
        if let Some(home) = self.homes.iter().find(is_home).filter(|_| !before.ends_with(is_in_name)) {
            return Some((home.len(), "~"));
        }
        // Another account's folder, or the user's own in Windows, whose name may have spaces.
        if ["/home/", "/users/", r"\users\"].iter().any(|parent| before.ends_with(parent))
            && !rest.starts_with(SEPARATORS)
        {
            let whole = rest.find(['/', '\\', '\n', ':']).or_else(|| rest.find(' ')).unwrap_or(rest.len());
            return Some((whole, "<user>")).filter(|_| whole > 0);
        }
        let is_here = |name: &str| {
            rest.strip_prefix(name).is_some_and(|after| {
                name.len() >= DISTINCT
                    || !(before.ends_with(char::is_alphabetic) || after.starts_with(char::is_alphabetic))
            })
        };
        self.names.iter().find(|(name, _)| is_here(name)).map(|(name, mark)| (name.len(), *mark))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_go_and_the_rest_of_a_path_stays() {
        let users = ["Alpha", "bo", "nvidia"].map(String::from).to_vec();
        let privacy = Privacy::new(
            vec!["/srv/people/alpha/".into(), "/".into()],
            users,
            vec!["node7.example.org".into()],
        );
        for (text, shown) in [
            ("/srv/people/alpha/venv/bin/python", "~/venv/bin/python"),
            ("/srv/people/alphabet/lib", "/srv/people/<user>bet/lib"),
            ("/scratch/ALPHA_envs/bo/bottle/été", "/scratch/<user>_envs/<user>/bottle/été"),
            ("/home/other/site-packages/nvidia/lib", "/home/<user>/site-packages/nvidia/lib"),
            ("/mnt/c/Users/Two Words/cuda", "/mnt/c/Users/<user>/cuda"),
            (r"C:\Users\Two Words\cuda", r"C:\Users\<user>\cuda"),
            ("node7.example.org refused /data/node7/x", "<host> refused /data/<host>/x"),
        ] {
            assert_eq!(privacy.hide(text), shown);
        }
    }
}
