//! The flags of one run of `mirror`. Each is also a key of the file of upstreams.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::cli::flags::{AptSection, Cells, Connection, DryRun, Grace};
use crate::cli::values::checked;
use crate::mirror::{MirrorOptions, PartOptions};
use crate::model::{Channel, Result};
use crate::ops::GlobalContext;
use crate::store::WebOptions;

/// With no names, --gfx, --gpu, --distro or --latest, the copy is exact and keeps upstream's signatures. With
/// any of them it is a subset with its dependencies, signed with your key.
#[derive(clap::Args)]
pub struct Flags {
    /// The repository to copy: an address or a folder
    url: String,
    /// Only these packages, in whose names `*` stands for any text
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The public keys that sign it
    #[arg(long, required_unless_present = "unsigned", value_name = "KEYFILE")]
    trust: Vec<PathBuf>,
    /// Take an index that has no signature; checksums are still checked, and with --trust so are rpms' own signatures
    #[arg(long)]
    unsigned: bool,
    #[command(flatten)]
    cells: Cells,
    /// Keep only the newest N versions of each selected name, and what they need
    #[arg(long, value_name = "N")]
    latest: Option<NonZeroUsize>,
    /// In a subset, also take what packages recommend
    #[arg(long)]
    recommends: bool,
    /// Only this channel; for a subset of another tool's repository, the channel to put it in
    #[arg(long, value_name = "C", value_parser = checked(str::parse::<Channel>))]
    channel: Option<Channel>,
    #[command(flatten)]
    section: AptSection,
    /// Take an index that is older than the one mirrored before
    #[arg(long)]
    allow_older: bool,
    /// Take an apt index whose Valid-Until has passed
    #[arg(long)]
    allow_expired: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    grace: Grace,
    #[command(flatten)]
    dry: DryRun,
}

impl Flags {
    pub fn options(self, context: &GlobalContext<'_>) -> Result<MirrorOptions> {
        let query = self.cells.query(&self.names, None)?;
        let is_subset = !query.names.is_empty() || query.names_cells() || self.latest.is_some();
        Ok(MirrorOptions {
            url: self.url,
            web: WebOptions { relies_on_tls: self.unsigned, ..self.connection.options(context.retry) },
            trust: self.trust,
            section: self.section.into(),
            channel: self.channel,
            subset: is_subset.then_some(query),
            part: PartOptions { latest: self.latest, recommends: self.recommends },
            allow_older: self.allow_older,
            allow_expired: self.allow_expired,
            unsigned: self.unsigned,
            grace: self.grace.grace,
            dry_run: self.dry.dry_run,
        })
    }
}
