//! The flags that several commands share.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use jiff::Timestamp;

use super::values;
use super::values::checked;
use crate::model::{Channel, Error, ProductVersion, Progress, Result};
use crate::ops::GlobalContext;
use crate::plan::{BuildRequest, Release, Request};
use crate::repo::{Query, Section, base_url};
use crate::sign::Access;
use crate::store::{Retry, WebOptions};
use crate::sys::env;
use crate::workspace;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The workspace [default: the nearest folder upward that has arch-matrix.toml]
    #[arg(short = 'C', long, global = true, env = "ROCKPKG_WORKSPACE", value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The repository: a folder, or s3://bucket/prefix [default: repo-out in the workspace]
    #[arg(long, global = true, env = "ROCKPKG_OUT", value_name = "DIR")]
    out: Option<String>,
    /// The build cache: a folder, or s3://bucket/prefix to share it between machines [default: .rockpkg/cache in the workspace]
    #[arg(long, global = true, env = "ROCKPKG_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The signing key: a file, or a key's 16 or 40 hex digits [default: one in .rockpkg/keys]
    #[arg(long, global = true, env = "ROCKPKG_KEY", hide_env_values = true, value_name = "FILE", value_parser = checked(values::key))]
    key: Option<PathBuf>,
    /// A file whose first line is the key's passphrase
    #[arg(long, global = true, env = "ROCKPKG_PASSPHRASE_FILE", value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
    /// A shell command that prints a detached signature of its input, to sign instead of rockpkg
    #[arg(long, global = true, env = "ROCKPKG_SIGN_COMMAND", hide_env_values = true, value_name = "COMMAND")]
    sign_command: Option<String>,
    /// Where clients will find the repository; it is remembered [default: its file:// URL]
    #[arg(long, global = true, env = "ROCKPKG_BASE_URL", value_name = "URL", value_parser = checked(base_url))]
    base_url: Option<String>,
    /// How many cores to use [default: all]
    #[arg(short, long, global = true, env = "ROCKPKG_JOBS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// Fetch no source and make no root; use what is in the cache
    #[arg(long, global = true, env = "ROCKPKG_OFFLINE", value_parser = FalseyValueParser::new())]
    offline: bool,
    /// Compile without ccache, even where it is installed
    #[arg(long, global = true, env = "ROCKPKG_NO_CCACHE", value_parser = FalseyValueParser::new())]
    no_ccache: bool,
    /// How long to wait for a web server that fails; 0 tries once [default: 2m, or 15s if it has never answered]
    #[arg(long, global = true, env = "ROCKPKG_RETRY_FOR", value_name = "TIME", value_parser = checked(values::duration))]
    retry_for: Option<std::time::Duration>,
    /// Fail unless rockpkg.lock pins every root that is used, and never change it
    #[arg(long, global = true, env = "ROCKPKG_LOCKED", value_parser = FalseyValueParser::new())]
    locked: bool,
    /// Let a development key sign what goes to a bucket
    #[arg(long, global = true, env = "ROCKPKG_ALLOW_DEV_KEY", value_parser = FalseyValueParser::new())]
    allow_dev_key: bool,
    /// Show what builds print, while they run
    #[arg(short, long, global = true, env = "ROCKPKG_VERBOSE", value_parser = FalseyValueParser::new())]
    pub verbose: bool,
    /// Print the result as one JSON object
    #[arg(long, global = true, env = "ROCKPKG_JSON", value_parser = FalseyValueParser::new())]
    pub json: bool,
}

impl Global {
    pub fn context(self, searches_upward: bool, progress: &'static dyn Progress) -> Result<GlobalContext<'static>> {
        let here = std::env::current_dir()?;
        let folder = match self.workspace {
            Some(folder) if searches_upward && !folder.is_dir() => {
                return Err(Error::input(format!("{} is not a folder", folder.display()))
                    .help("`-C` names the folder that holds arch-matrix.toml; `rockpkg init DIR` makes one"));
            }
            Some(folder) => folder,
            None => workspace::find(&here).filter(|_| searches_upward).unwrap_or(here),
        };
        let cache_bucket = match self.cache.as_ref().and_then(|location| location.to_str()?.split_once("://")) {
            None => None,
            Some(("s3", rest)) => Some(format!("s3://{rest}")),
            Some((scheme, _)) => {
                return Err(Error::input(format!("a cache cannot be reached by `{scheme}://`"))
                    .help("name a folder, or s3://bucket/prefix"));
            }
        };
        Ok(GlobalContext {
            folder,
            out: self.out,
            cache: self.cache.filter(|_| cache_bucket.is_none()),
            cache_bucket,
            key: self.key,
            access: Access { passphrase_file: self.passphrase_file, sign_command: self.sign_command },
            base_url: self.base_url,
            jobs: self.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from),
            offline: self.offline,
            ccache: (!self.no_ccache).then(Default::default),
            retry: Retry { time: self.retry_for, progress },
            locked: self.locked,
            allow_dev_key: self.allow_dev_key,
            progress,
        })
    }
}

#[derive(clap::Args)]
pub struct Cells {
    /// GPU targets, such as gfx942; with commas or repeated [default: all]
    #[arg(long, value_name = "LIST")]
    gfx: Vec<String>,
    /// Distros, by id (rhel9) or family (rhel) [default: all]
    #[arg(long, value_name = "LIST")]
    distro: Vec<String>,
    /// GPU products, such as mi300x: their targets, on the distros that support them
    #[arg(long, value_name = "LIST")]
    gpu: Vec<String>,
}

impl Cells {
    pub fn query(&self, names: &[String], version: Option<String>) -> Result<Query> {
        Query::new(&self.gfx, &self.gpu, &self.distro, names, version)
    }
}

#[derive(clap::Args)]
pub struct InChannel {
    /// dev, nightly, rc, staging or stable
    #[arg(long, value_name = "C", default_value = "stable", value_parser = checked(str::parse::<Channel>))]
    pub channel: Channel,
}

#[derive(clap::Args)]
pub struct DryRun {
    /// Only show what would change
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(clap::Args)]
pub struct Grace {
    /// How long files stay after the last index that listed them, for clients in mid-update
    #[arg(long, value_name = "TIME", default_value = "6h", value_parser = checked(values::duration))]
    pub grace: std::time::Duration,
}

#[derive(clap::Args)]
pub struct Connection {
    /// Users and passwords by server, as in .netrc or apt's auth.conf
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Certificates of authorities to trust beside the system's, as PEM
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// A certificate to show to the server, as PEM
    #[arg(long, value_name = "FILE", value_parser = checked(values::key), allow_hyphen_values = true)]
    client_cert: Option<PathBuf>,
    /// Its key [default: the one in the certificate's file]
    #[arg(long, value_name = "FILE", requires = "client_cert", value_parser = checked(values::key), allow_hyphen_values = true)]
    client_key: Option<PathBuf>,
    /// The most bytes a second for all downloads together, such as 500K or 20M
    #[arg(long, value_name = "RATE", value_parser = checked(values::size))]
    limit_rate: Option<u64>,
}

impl Connection {
    pub fn options(self, retry: Retry) -> WebOptions {
        let Self { credentials, ca_cert, client_cert, client_key, limit_rate } = self;
        WebOptions { retry, limit_rate, client_cert, client_key, ca_cert, credentials, relies_on_tls: false }
    }
}

#[derive(clap::Args)]
pub struct AptSection {
    /// For another tool's apt repository: its suite, or the folder of a flat one with a `/` at the end
    #[arg(long, value_name = "S")]
    suite: Option<String>,
    /// Its components [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    component: Vec<String>,
    /// Its CPU architectures, of which `source` is one [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    arch: Vec<String>,
}

impl From<AptSection> for Section {
    fn from(flags: AptSection) -> Self {
        Self { suite: flags.suite, components: flags.component, architectures: flags.arch }
    }
}

#[derive(clap::Args)]
pub struct Selection {
    #[command(flatten)]
    cells: Cells,
    /// The folder of recipes [default: the workspace's]
    #[arg(long, value_name = "DIR")]
    recipes: Option<PathBuf>,
    /// The product's version [default: the workspace's]
    #[arg(long, value_name = "V", value_parser = checked(str::parse::<ProductVersion>))]
    version: Option<ProductVersion>,
    /// The release: a number, or `next` for one more than was ever published
    #[arg(long, value_name = "N|next", value_parser = checked(values::release))]
    release: Option<Release>,
    /// dev, nightly, rc, staging or stable [default: stable, or rc with --rc]
    #[arg(long, value_name = "C", value_parser = checked(str::parse::<Channel>))]
    channel: Option<Channel>,
    /// The number of the release candidate
    #[arg(long, value_name = "N")]
    rc: Option<u32>,
    /// A day or an RFC 3339 time, for nightly and dev versions [default: SOURCE_DATE_EPOCH, else now]
    #[arg(long, value_parser = checked(values::date))]
    date: Option<Timestamp>,
    /// Set a variable for recipes
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = checked(values::variable))]
    vars: Vec<(String, String)>,
}

/// The flags of `Selection` that decide what is compiled.
#[derive(clap::Args)]
pub struct TaskSelection {
    #[command(flatten)]
    cells: Cells,
    /// The folder of recipes [default: the workspace's]
    #[arg(long, value_name = "DIR")]
    recipes: Option<PathBuf>,
    /// The product's version [default: the workspace's]
    #[arg(long, value_name = "V", value_parser = checked(str::parse::<ProductVersion>))]
    version: Option<ProductVersion>,
    /// Set a variable for recipes
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = checked(values::variable))]
    vars: Vec<(String, String)>,
}

impl TaskSelection {
    pub fn request(self) -> Result<BuildRequest> {
        let Self { cells, recipes, version, vars } = self;
        Selection { cells, recipes, version, release: None, channel: None, rc: None, date: None, vars }.request()
    }
}

impl Selection {
    pub const FLAGS: [&str; 10] =
        ["gfx", "distro", "gpu", "recipes", "version", "release", "channel", "rc", "date", "vars"];

    pub fn request(self) -> Result<BuildRequest> {
        let source_date = env::var("SOURCE_DATE_EPOCH");
        let source_date = source_date.as_deref().map(values::source_date).transpose()?;
        let from_source_date = || Timestamp::from_second(source_date?.into()).ok();
        let request = Request {
            gfx: self.cells.gfx,
            gpus: self.cells.gpu,
            distros: self.cells.distro,
            version: self.version,
            release: self.release,
            channel: self.channel.unwrap_or(if self.rc.is_some() { Channel::Rc } else { Channel::Stable }),
            rc: self.rc,
            date: self.date.or_else(from_source_date).unwrap_or_else(Timestamp::now),
            source_date,
            vars: self.vars,
            only: Vec::new(),
        };
        Ok(BuildRequest { recipes: self.recipes, request })
    }
}
