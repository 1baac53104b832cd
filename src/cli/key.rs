//! `rockpkg key`

use std::path::PathBuf;
use std::time::Duration;

use super::output::{Output, table};
use super::values::{self, checked};
use crate::model::Result;
use crate::ops::keys::{Keys, Wanted};
use crate::ops::{self, Setup};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an RSA key, protected if --passphrase-file is given
    Generate {
        /// Whose key it is: "Release Team <release@example.org>" [default: the workspace's maintainer]
        #[arg(long)]
        name: Option<String>,
        #[arg(long, default_value = "3072", value_parser = clap::value_parser!(u32).range(2048..=4096))]
        /// The key's size
        bits: u32,
        /// When it expires, such as 3y [default: never]
        #[arg(long, value_name = "TIME", value_parser = checked(values::duration))]
        expires: Option<Duration>,
        /// Write it to this new file instead of .rockpkg/keys
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Store the keys of a gpg export; with a public key alone, gpg or --sign-command signs
    Import {
        /// From `gpg --export-secret-keys` or `gpg --export`, armored or not
        file: PathBuf,
    },
    /// List the stored keys
    List,
    /// Print the public half of the signing key
    Export {
        /// Include the secret half, as protected as it is stored
        #[arg(long)]
        secret: bool,
        /// Write it to this file instead
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, setup: &Setup<'_>) -> Result<Output> {
        match self {
            Self::Generate { name, bits, expires, output } => {
                let keys = ops::keys::generate(setup, Wanted { user: name, bits, lifetime: expires, output })?;
                Output::new(keys, |keys| {
                    format!("{}\nIt is in {}. Keep a copy in a safe place.\n", text(keys), keys.keys[0].path.display())
                })
            }
            Self::Import { file } => Output::new(ops::keys::import(setup, &file)?, text),
            Self::List => Output::new(ops::keys::list(setup)?, text),
            Self::Export { secret, output } => {
                Output::new(ops::keys::export(setup, secret, output.as_deref())?, |key| {
                    key.armored.clone().unwrap_or_default()
                })
            }
        }
    }
}

fn text(keys: &Keys) -> String {
    let rows = keys.keys.iter().map(|key| {
        let notes = [(key.signs_repository, "signs the repository"), (!key.has_secret, "public half only")];
        let notes: Vec<&str> = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
        let expires = key.info.expires.map_or("never".into(), |time| time.strftime("%F").to_string());
        [key.info.fingerprint.clone(), key.info.algorithm.clone(), expires, key.info.user.clone(), notes.join(", ")]
    });
    table(["fingerprint", "kind", "expires", "name", ""], rows)
}
