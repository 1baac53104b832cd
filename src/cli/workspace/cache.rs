//! `rockpkg cache`

use std::time::Duration;

use crate::build::CacheEntry;
use crate::cli::flags::DryRun;
use crate::cli::output::{Output, minute, table};
use crate::cli::values;
use crate::cli::values::checked;
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List what the cache holds (the default)
    List,
    /// Remove what was used longest ago
    #[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
    Prune {
        /// Shrink the cache to this size, such as 20G
        #[arg(long, group = "limit", value_name = "SIZE", value_parser = checked(values::size))]
        max_size: Option<u64>,
        /// Remove what was not used for this long, such as 30d
        #[arg(long, group = "limit", value_name = "TIME", value_parser = checked(values::duration))]
        older_than: Option<Duration>,
        #[command(flatten)]
        dry: DryRun,
    },
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        match self.command.unwrap_or(Command::List) {
            Command::List => Output::new(ops::cache::list(context)?, |report| {
                format!("{}{} in {}\n", entries(&report.entries), wording::size(report.size), report.cache.display())
            }),
            Command::Prune { max_size, older_than, dry: DryRun { dry_run } } => {
                Output::new(ops::cache::prune(context, max_size, older_than, dry_run)?, |pruned| {
                    let [freed, left] = [pruned.freed, pruned.size].map(wording::size);
                    let verb = if dry_run { "Would free" } else { "Freed" };
                    format!("{}{verb} {freed}, leaving {left}.\n", entries(&pruned.removed))
                })
            }
        }
    }
}

/// Logs, stat caches and pins are many and small, and only `--json` lists them.
fn entries(items: &[CacheEntry]) -> String {
    let shown: Vec<&CacheEntry> = items.iter().filter(|item| !["log", "memo", "pin"].contains(&item.kind)).collect();
    let row = |item: &&CacheEntry| {
        [item.kind.into(), format!("{:.48}", item.name), wording::size(item.size), minute(item.last_used)]
    };
    if shown.is_empty() {
        String::new()
    } else {
        table(["kind", "name", "size", "last used (UTC)"], shown.iter().map(row)) + "\n"
    }
}
