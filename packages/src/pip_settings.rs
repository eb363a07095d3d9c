//! The settings that a pip call gets from the user: those that say where packages come from.
//!
//! The rest are about the user's own installs, and many would break a download, as `require-virtualenv`,
//! `require-hashes` and `constraint` do. Values travel in the environment, since they may hold a login.

use std::{collections::BTreeMap, env, path::Path, process::Command};

use anyhow::{Context, Result};

use cusweep_containers::child;

const SOURCES: [&str; 13] = [
    "index-url",
    "extra-index-url",
    "no-index",
    "find-links",
    "trusted-host",
    "proxy",
    "no-proxy-env",
    "cert",
    "client-cert",
    "timeout",
    "retries",
    "resume-retries",
    "keyring-provider",
];
/// Another release of pip may refuse their values, so only the user's own gets them.
const FOR_THE_USERS_PIP: [&str; 3] = ["use-feature", "use-deprecated", "uploaded-prior-to"];
const ALIASES: [(&str, &str); 2] = [("default-timeout", "timeout"), ("pypi-url", "index-url")];
const PATHS: [&str; 5] = ["index-url", "extra-index-url", "find-links", "cert", "client-cert"];
/// The kinds of configuration file. A later one wins.
const FILES: [&str; 4] = ["global", "user", "site", "env"];
/// Sections that no file has: what stands below pip's own settings, and the `PIP_*` variables.
const FALLBACK: &str = ":fallback:";
const VARIABLES: &str = ":env:";

/// Values by their section and their name.
#[derive(Clone, Default)]
pub(crate) struct PipSettings(BTreeMap<(String, String), String>);

impl PipSettings {
    /// The user's variables, and the files that `pip` finds.
    pub(crate) fn read(mut pip: Command) -> Result<Self> {
        without_settings(&mut pip);
        match env::var_os("PIP_CONFIG_FILE") {
            Some(file) => pip.env("PIP_CONFIG_FILE", file),
            None => pip.env_remove("PIP_CONFIG_FILE"),
        };
        // In a file, each of these would hide some of the answer.
        pip.envs(["PIP_QUIET", "PIP_ISOLATED", "PIP_USER", "PIP_GLOBAL", "PIP_SITE"].map(|name| (name, "0")));
        // Newer releases' `config list` does not show which file wins.
        let answer = child::output(pip.args(["config", "debug"]));
        let mut settings = Self::parse(&answer.context("cannot read pip's settings. pip said")?);
        for (name, value) in env::vars_os() {
            if let Some((name, value)) =
                name.to_str().and_then(|it| it.strip_prefix("PIP_")).zip(value.to_str())
            {
                settings.set(VARIABLES, &name.to_lowercase().replace('_', "-"), value);
            }
        }
        Ok(settings)
    }

    /// Under each kind of file stand lines such as `    global.index-url: VALUE`. A list goes on below its name.
    fn parse(answer: &str) -> Self {
        let (mut kind, mut entries) = (None, Vec::<(usize, &str, &str, String)>::new());
        for line in answer.lines() {
            if !line.is_empty() && !line.starts_with(' ') {
                kind = FILES.iter().position(|name| line.strip_suffix(':') == Some(name));
            }
            let Some((kind, text)) = kind.zip(line.strip_prefix("    ")) else { continue };
            let (first, value) = text.split_once(' ').unwrap_or((text, ""));
            match (first.strip_suffix(':').and_then(|key| key.split_once('.')), entries.last_mut()) {
                (Some((section, name)), _) => entries.push((kind, section, name, value.into())),
                (None, Some((.., value))) => *value += &format!(" {text}"),
                (None, None) => {}
            }
        }
        entries.sort_by_key(|&(kind, ..)| kind);
        let mut settings = Self::default();
        entries.iter().for_each(|(_, section, name, value)| settings.set(section, name, value));
        settings
    }

    fn set(&mut self, section: &str, name: &str, value: &str) {
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name);
        self.0.insert((section.into(), name.into()), value.trim().into());
    }

    /// For where pip's own settings are silent.
    pub(crate) fn set_fallback(&mut self, name: &str, value: &str) {
        self.set(FALLBACK, name, value);
    }

    /// Those that any release of pip takes.
    pub(crate) fn portable(mut self) -> Self {
        self.0.retain(|(_, name), _| SOURCES.contains(&name.as_str()));
        self
    }

    /// Gives `pip` these settings for its command `action`, and no others.
    pub(crate) fn apply(&self, pip: &mut Command, action: &str) {
        without_settings(pip).envs(self.variables(action));
    }

    /// As in pip, a later section wins, and an empty value counts for nothing.
    pub(crate) fn variables(&self, action: &str) -> Vec<(String, String)> {
        let variable = |name: &str| {
            let values =
                [FALLBACK, "global", action, VARIABLES].map(|it| self.0.get(&(it.into(), name.into())));
            let value = values.into_iter().flatten().rfind(|value| !value.is_empty())?;
            let value = if PATHS.contains(&name) { anchored(name, value) } else { value.clone() };
            Some((format!("PIP_{}", name.to_uppercase().replace('-', "_")), value))
        };
        SOURCES.into_iter().chain(FOR_THE_USERS_PIP).filter_map(variable).collect()
    }
}

pub(crate) fn without_settings(pip: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PIP_")) {
        pip.env_remove(name);
    }
    // Only the system's own empty file keeps pip from its other files of settings.
    pip.env("PIP_CONFIG_FILE", if cfg!(windows) { "nul" } else { "/dev/null" });
    // pip wraps some errors at the terminal's width, and would break an address in two.
    pip.env("COLUMNS", "100000")
}

/// Some calls run in a scratch folder, where a relative path would lead nowhere.
fn anchored(name: &str, value: &str) -> String {
    let absolute = |path: &str| {
        let path = Some(Path::new(path)).filter(|path| path.is_relative() && path.exists())?;
        std::path::absolute(path).ok()?.into_os_string().into_string().ok()
    };
    if name.ends_with("cert") {
        return absolute(value).unwrap_or_else(|| value.into());
    }
    // pip splits a list at spaces.
    let address = |path: String| {
        let path = path.replace(std::path::MAIN_SEPARATOR, "/").replace('%', "%25").replace(' ', "%20");
        format!("file:///{}", path.trim_start_matches('/'))
    };
    let anchor = |word| absolute(word).map_or_else(|| word.to_owned(), address);
    value.split(' ').map(anchor).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sources_are_passed_on_each_from_where_pip_would_take_it() {
        let mut settings = PipSettings::parse(
            "env_var:\n  PIP_QUIET='0'\nenv:\n  /a, exists: True\n    global.index-url: http://named\n\
             global:\n  /etc/pip.conf, exists: True\n    global.index-url: http://system\n    global.proxy: p\n    \
             global.require-hashes: true\n    global.find-links: \n    /x\n    http://y.org:80\n\
             user:\n  /b, exists: True\n    global.proxy: \n    global.timeout: 1\n    install.no-index: 1\n    \
             download.use-feature: truststore\n",
        );
        settings.set(VARIABLES, "default-timeout", "2");
        settings.set(VARIABLES, "find-links", "");
        settings.set_fallback("index-url", "http://uv");
        settings.set_fallback("retries", "3");
        let shown = |settings: &PipSettings| {
            Vec::from_iter(
                settings.variables("download").iter().map(|(name, value)| format!("{name}={value}")),
            )
        };
        let expected = [
            "PIP_INDEX_URL=http://named",
            "PIP_FIND_LINKS=/x http://y.org:80",
            "PIP_TIMEOUT=2",
            "PIP_RETRIES=3",
            "PIP_USE_FEATURE=truststore",
        ];
        assert_eq!(shown(&settings), expected);
        assert_eq!(shown(&settings.portable()), expected[..4]);
    }
}
