//! `rockpkg key`

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::output::{Output, table};
use crate::cli::values;
use crate::cli::values::checked;
use crate::model::Result;
use crate::ops;
use crate::ops::GlobalContext;
use crate::repo::keys::rotation::{Rotation, Successor};
use crate::repo::keys::{KeyList, KeyRequest};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an RSA key, protected if --passphrase-file is given
    Generate {
        /// Whose key it is: "Release Team <release@example.org>" [default: the workspace's maintainer]
        #[arg(long)]
        name: Option<String>,
        /// The key's size
        #[arg(long, default_value = "3072", value_parser = clap::value_parser!(u32).range(2048..=4096))]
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
    /// Give clients a new key while the old one still signs; with --finish, let the new one sign
    Rotate {
        /// The new key: a file or an id [default: the announced one, or else a new one is made]
        new: Option<PathBuf>,
        /// End the overlap, once clients have the new key
        #[arg(long)]
        finish: bool,
        /// The new key's passphrase [default: --passphrase-file]
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        match self {
            Self::Generate { name, bits, expires, output } => {
                let keys = ops::keys::generate(context, KeyRequest { user: name, bits, lifetime: expires, output })?;
                Output::new(keys, |keys| {
                    format!("{}\nIt is in {}. Keep a copy in a safe place.\n", text(keys), keys.keys[0].path.display())
                })
            }
            Self::Import { file } => Output::new(ops::keys::import(context, &file)?, text),
            Self::Rotate { new, finish, new_passphrase_file } => {
                let successor = Successor { key: new.as_deref(), passphrase_file: new_passphrase_file };
                let step = if finish { ops::keys::finish_rotation } else { ops::keys::start_rotation };
                Output::new(step(context, &successor)?, rotation_text)
            }
            Self::List => Output::new(ops::keys::list(context)?, text),
            Self::Export { secret, output } => {
                Output::new(ops::keys::export(context, secret, output.as_deref())?, |key| {
                    key.armored.clone().unwrap_or_default()
                })
            }
        }
    }
}

fn text(keys: &KeyList) -> String {
    let rows = keys.keys.iter().map(|key| {
        let notes = [(key.signs_repository, "signs the repository"), (!key.has_secret, "public half only")];
        let notes: Vec<&str> = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
        let expires = key.info.expires.map_or("never".into(), |time| time.strftime("%F").to_string());
        [key.info.fingerprint.clone(), key.info.algorithm.clone(), expires, key.info.user.clone(), notes.join(", ")]
    });
    table(["fingerprint", "kind", "expires", "name", ""], rows)
}

fn rotation_text(rotation: &Rotation) -> String {
    let (key, package) = (&rotation.new_key.fingerprint, &rotation.keyring_package);
    match rotation.finished {
        true => format!("The repository is now signed by {key}.\n"),
        false => format!(
            "The new key {key} is announced, and the old one still signs.\n\
             Clients take it by installing or upgrading {package}. Once they have, run:\n\n    rockpkg key rotate --finish\n"
        ),
    }
}
