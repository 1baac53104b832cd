//! `rockpkg repo`

use std::path::PathBuf;

use crate::cli::changes;
use crate::cli::changes::by_package;
use crate::cli::flags::{Cells, DryRun, Grace, InChannel};
use crate::cli::output::{Output, minute, table};
use crate::cli::values::checked;
use crate::mirror::registry::{Destination, PushRequest};
use crate::model::{Channel, Error, Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::repo::edit::named::Deleted;
use crate::repo::edit::prune::Retention;
use crate::repo::edit::{history, list};
use crate::repo::{Publication, Query};

#[derive(clap::Args)]
pub struct Packages {
    /// Only these packages, in whose names `*` stands for any text
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only this version, with or without its release
    #[arg(long, value_name = "V")]
    version: Option<String>,
    #[command(flatten)]
    cells: Cells,
}

impl Packages {
    fn query(self) -> Result<Query> {
        self.cells.query(&self.names, self.version)
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add debs and rpms that another tool made; rpms get our signature
    Add {
        /// Packages, or folders that hold some
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Distros, by id or family; each file goes to those that take its format
        #[arg(long, required = true, value_name = "LIST")]
        distro: Vec<String>,
        #[command(flatten)]
        channel: InChannel,
    },
    /// Take packages, a version or a target out of a channel
    #[command(group = clap::ArgGroup::new("what").required(true).multiple(true).args(["names", "version", "gfx", "gpu"]))]
    Remove {
        #[command(flatten)]
        packages: Packages,
        #[command(flatten)]
        channel: InChannel,
        /// Also remove what could not be installed without them
        #[arg(long)]
        with_dependents: bool,
        #[command(flatten)]
        dry: DryRun,
    },
    /// List packages
    List {
        #[command(flatten)]
        packages: Packages,
        /// A channel, or snapshots/NAME [default: every channel]
        #[arg(long, value_name = "C", value_parser = checked(str::parse::<Publication>))]
        channel: Option<Publication>,
    },
    /// List the snapshots that each change has made, newest first
    History {
        /// A channel, or snapshots/NAME [default: all]
        #[arg(long, value_name = "C", value_parser = checked(str::parse::<Publication>))]
        channel: Option<Publication>,
        /// At most this many for each channel [default: all]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show the packages that differ between two states
    Diff {
        /// A snapshot's id, a channel, CHANNEL@ID or snapshots/NAME [default: the state before TO]
        from: Option<String>,
        /// Likewise [default: --channel as it is now]
        to: Option<String>,
        #[command(flatten)]
        channel: InChannel,
    },
    /// Give a channel the very bytes of one version of another
    Promote {
        /// A channel, or snapshots/NAME
        #[arg(value_parser = checked(str::parse::<Publication>))]
        from: Publication,
        /// The channel that gets them
        #[arg(value_parser = checked(str::parse::<Channel>))]
        to: Channel,
        /// The version; without a release, its highest
        #[arg(long, value_name = "V")]
        version: String,
        /// Only these distros, by id or family [default: all]
        #[arg(long, value_name = "LIST")]
        distro: Vec<String>,
        #[command(flatten)]
        dry: DryRun,
    },
    /// Return a channel to an earlier snapshot
    Rollback {
        /// The snapshot's id, from `repo history` [default: the one before the last change]
        #[arg(long, value_name = "ID")]
        to: Option<u64>,
        #[command(flatten)]
        channel: InChannel,
        #[command(flatten)]
        dry: DryRun,
    },
    /// Publish a channel as it is now, at a URL that never changes
    Snapshot {
        /// It appears under snapshots/NAME
        name: String,
        #[command(flatten)]
        channel: InChannel,
        /// Delete that snapshot instead; its name is never given again
        #[arg(long, conflicts_with = "channel")]
        delete: bool,
        /// Only show what --delete would delete
        #[arg(long, requires = "delete")]
        dry_run: bool,
    },
    /// Retire old versions, and delete the files that nothing needs
    Prune {
        /// The channel
        #[arg(long, value_name = "C", value_parser = checked(str::parse::<Channel>))]
        channel: Channel,
        /// Keep this many versions of each series and target
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        keep: Option<u32>,
        /// Keep the versions of this many days, and always the newest
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=36_500))]
        keep_days: Option<u32>,
        #[command(flatten)]
        grace: Grace,
        #[command(flatten)]
        dry: DryRun,
    },
    /// Upload what changed to a bucket, or the images to a registry
    Push {
        /// s3://bucket/prefix, or docker://HOST/PATH
        destination: String,
        /// Only this channel [default: every channel and named snapshot]
        #[arg(long, value_name = "C", value_parser = checked(str::parse::<Channel>))]
        channel: Option<Channel>,
        /// Write the images' signatures to this folder or bucket, since a registry cannot hold them
        #[arg(long, value_name = "DIR")]
        lookaside: Option<String>,
        /// Speak to the registry without TLS
        #[arg(long)]
        plain_http: bool,
        #[command(flatten)]
        grace: Grace,
        #[command(flatten)]
        dry: DryRun,
    },
}

impl Command {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let change = match self {
            Self::Add { files, distro, channel } => ops::repo::add(context, &files, &distro, channel.channel),
            Self::Remove { packages, channel, with_dependents, dry } => {
                ops::repo::remove(context, channel.channel, &packages.query()?, with_dependents, dry.dry_run)
            }
            Self::Promote { from, to, version, distro, dry } => {
                ops::repo::promote(context, &from, to, &Query::new(&[], &[], &distro, &[], Some(version))?, dry.dry_run)
            }
            Self::Rollback { to, channel, dry } => ops::repo::rollback(context, channel.channel, to, dry.dry_run),
            Self::Prune { channel, keep, keep_days, grace, dry } => {
                let retention = Retention { keep: keep.map(|keep| keep as usize), keep_days, grace: grace.grace };
                ops::repo::prune(context, channel, &retention, dry.dry_run)
            }
            Self::List { packages, channel } => {
                let listing = ops::repo::list(context, channel, &packages.query()?)?;
                listing.unindexed.iter().for_each(|unindexed| context.progress.warn(&unindexed.to_string()));
                return Output::new(listing, list_text);
            }
            Self::History { channel, limit } => {
                return Output::new(ops::repo::history(context, channel, limit.unwrap_or(usize::MAX))?, history_text);
            }
            Self::Diff { from, to, channel } => {
                return Output::new(
                    ops::repo::diff(context, channel.channel, from.as_deref(), to.as_deref())?,
                    diff_text,
                );
            }
            Self::Snapshot { name, delete: true, dry_run, .. } => {
                return Output::new(ops::repo::delete_snapshot(context, &name, dry_run)?, deleted_text);
            }
            Self::Snapshot { name, channel, .. } => {
                return Output::new(ops::repo::snapshot(context, &name, channel.channel)?, |named| {
                    format!("The snapshot is at {}\n", named.url)
                });
            }
            Self::Push { destination, channel, lookaside, plain_http, grace, dry } => {
                if let Some(destination) = Destination::parse(&destination)? {
                    let request = PushRequest { destination, channel, lookaside, plain_http, dry_run: dry.dry_run };
                    return changes::pushed(ops::repo::push_images(context, &request)?);
                } else if lookaside.is_some() || plain_http {
                    return Err(Error::input("`--lookaside` and `--plain-http` are for a registry")
                        .help("name one as docker://HOST/PATH, or leave them out"));
                }
                return changes::copied(
                    context,
                    ops::repo::push(context, &destination, channel, grace.grace, dry.dry_run)?,
                );
            }
        };
        changes::change(context, change?)
    }
}

fn list_text(listing: &list::ListReport) -> String {
    let rows = by_package(&listing.packages).into_iter().map(|(entry, distros)| {
        let version = format!("{}{}", entry.version, if entry.indexed { "" } else { " (not indexed)" });
        let size = wording::size(entry.image.as_ref().map_or(entry.size, |image| image.size));
        let tag = entry.image.as_ref().map(|image| format!(", as {}:{}", image.name, image.tag));
        let distros = distros + &tag.unwrap_or_default();
        [entry.channel.clone(), entry.name.clone(), version, entry.arch.clone(), size, distros]
    });
    table(["channel", "package", "version", "arch", "size", "distros"], rows)
}

fn history_text(history: &history::History) -> String {
    let rows = history.snapshots.iter().map(|step| {
        [
            step.channel.clone(),
            step.id.to_string(),
            minute(step.time),
            format!("{}{}", step.action, if step.expired { " (expired)" } else { "" }),
        ]
    });
    table(["channel", "id", "time (UTC)", "action"], rows)
}

fn deleted_text(deleted: &Deleted) -> String {
    let outcome = if deleted.dry_run { "nothing was changed" } else { "deleted, and its name is never given again" };
    format!("snapshots/{}: {outcome}\n{}", deleted.name, changes::garbage_text(&deleted.garbage, deleted.dry_run))
}

fn diff_text(diff: &history::SnapshotDiff) -> String {
    let rows =
        changes::difference(&diff.added, &diff.removed, usize::MAX) + &changes::metadata_text(&diff.changed_metadata);
    format!("{rows}From {} to {}: {} added, {} removed\n", diff.from, diff.to, diff.added.len(), diff.removed.len())
}
