//! `cusweep cache`.

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use cusweep_containers::Cache;
use cusweep_reports::one_line;

use crate::exit::{Code, refuse};
use crate::output::{counted, print, table};

pub(crate) const EXAMPLES: &str = "\
Examples:
  cusweep cache
  cusweep cache clean
  cusweep cache clean --keep 5GiB           remove what has gone unused for longest
  CUSWEEP_CACHE_MAX=2GiB cusweep sweep      never hold more, downloads in progress included";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(default_value = "show")]
    action: Action,
    /// With `clean`, keep the most recently used up to this size, and whatever a sweep is using
    #[arg(long, value_name = "SIZE", value_parser = Cache::parse_size)]
    keep: Option<u64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// List the packages and their sizes
    Show,
    /// Remove them all
    Clean,
}

pub(crate) fn run(Args { action, keep }: Args) -> Result<Code> {
    let cache = Cache::locate()?;
    let root = one_line(&cache.root().to_string_lossy());
    let size = |bytes| ByteSize(bytes).display().si().to_string();
    match (action, keep) {
        (Action::Show, Some(_)) => {
            refuse!("--keep says how much to leave. Write `cusweep cache clean --keep SIZE`")
        }
        (Action::Clean, Some(keep)) => {
            let (freed, left) = cache.trim(keep);
            print(&format!("Freed {} in {root}, and kept {}\n", size(freed), size(left)))?;
            ensure!(
                left <= keep,
                "the rest is in use by a sweep, or is another user's. Try again when it has ended"
            );
        }
        (Action::Show, None) => {
            let entries = cache.entries();
            let rows = entries.iter().map(|cached| {
                let package = &cached.release.package;
                [package.source.to_string(), package.to_string(), size(cached.bytes)]
            });
            if !entries.is_empty() {
                print(&table(["SOURCE", "PACKAGE", "SIZE"], rows))?;
            }
            print(&format!("{}, {} in {root}\n", counted(entries.len(), "package"), size(cache.bytes())))?;
        }
        (Action::Clean, None) => {
            let freed =
                cache.clean()?.context("a sweep is using the cache. Clean it when the sweep has ended")?;
            print(&format!("Freed {} in {root}\n", size(freed)))?;
        }
    }
    Ok(Code::Done)
}
