//! A machine with uv and no pip. uv cannot list or download wheels, so it fetches a pip that can.

use std::{env, fs, process::Command};

use anyhow::{Context, Result};

use cusweep_containers::child;

/// They are meant for the user's own packages, and would keep uv from fetching pip.
const RESTRICTIONS: [&str; 5] =
    ["UV_CONSTRAINT", "UV_BUILD_CONSTRAINT", "UV_OVERRIDE", "UV_REQUIRE_HASHES", "UV_NO_BINARY"];
/// Variables that uv reads, with pip's names for them.
const CONNECTION: [(&str, &str); 4] = [
    ("SSL_CERT_FILE", "cert"),
    ("SSL_CLIENT_CERT", "client-cert"),
    ("UV_INSECURE_HOST", "trusted-host"),
    ("UV_KEYRING_PROVIDER", "keyring-provider"),
];

fn uv(words: &[&str]) -> Command {
    let mut command = Command::new("uv");
    // A wrapped line would break an address in two.
    command.args(["--quiet", "--color=never"]).args(words).env("UV_NO_WRAP", "1");
    for name in RESTRICTIONS {
        command.env_remove(name);
    }
    command
}

pub(crate) fn is_installed() -> bool {
    which::which("uv").is_ok()
}

pub(crate) fn pip() -> Command {
    uv(&["tool", "run", "--from", "pip", "pip"])
}

/// uv says what failed, and then its causes from the broadest to the first.
pub(crate) fn reason(_stdout: &str, stderr: &str) -> Option<String> {
    let mut lines =
        stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
    let what = lines.find(|line| line.starts_with('×') || line.starts_with("error:"))?;
    Some(format!("{what}\n{}", lines.next_back().unwrap_or_default()))
}

/// Where uv gets packages from, by pip's names. uv tells that at the top of a compiled list.
pub(crate) fn sources() -> Result<Vec<(&'static str, String)>> {
    let private = &mut tempfile::Builder::new();
    // Windows gives each user a temporary folder of their own.
    #[cfg(unix)]
    private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let private = private.tempdir()?;
    let mut command = uv(&["pip", "compile", "-", "--offline", "--emit-index-url", "--emit-find-links"]);
    // As for uv's tools, a project's settings do not count. A setting may also name a list to write over.
    command.args(["--output-file", "list.txt"]).current_dir(&private);
    let file = env::var_os("UV_CONFIG_FILE").and_then(|file| std::path::absolute(file).ok());
    child::output(command.envs(file.map(|file| ("UV_CONFIG_FILE", file))))
        .context("cannot read uv's settings. uv said")?;
    let mut sources = parse(&fs::read_to_string(private.path().join("list.txt"))?);
    sources.extend(CONNECTION.iter().filter_map(|&(variable, name)| Some((name, env::var(variable).ok()?))));
    Ok(sources)
}

fn parse(list: &str) -> Vec<(&'static str, String)> {
    let values = |option| list.lines().filter_map(move |line| line.strip_prefix(option));
    // Where uv has no default index, pip must not fall back on its own.
    let mut indexes = values("--index-url ").chain(values("--extra-index-url "));
    let first = indexes.next().map_or(("no-index", "1".into()), |index| ("index-url", index.into()));
    let links = Vec::from_iter(values("--find-links "));
    vec![first, ("extra-index-url", Vec::from_iter(indexes).join(" ")), ("find-links", links.join(" "))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_gets_no_index_that_uv_lacks() {
        let shown = |list| Vec::from_iter(parse(list).iter().map(|(name, value)| format!("{name}={value}")));
        let all = "# a\n--index-url a\n--extra-index-url b\n--extra-index-url c\n--find-links d\n";
        assert_eq!(shown(all), ["index-url=a", "extra-index-url=b c", "find-links=d"]);
        assert_eq!(shown("--extra-index-url b\n")[0], "index-url=b");
        assert_eq!(shown("--find-links d\n")[0], "no-index=1");
    }
}
