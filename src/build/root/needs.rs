//! What this machine must have to make a root.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{conda, mmdebstrap};
use crate::build::apt;
use crate::model::{Error, Result};
use crate::store::{http, process};
use crate::workspace::{Image, LayerKind, Root};

/// A thing's name, and where it was found or how to get it.
pub type MachineNeed = (String, Result<String>);

pub fn needs_of(root: &Root) -> Vec<MachineNeed> {
    let shown = |path: PathBuf| path.display().to_string();
    let apt_get = || {
        process::find("apt-get").map(shown).ok_or_else(|| {
            Error::job("debs are fetched with apt, which is not installed").help("install the package `apt`")
        })
    };
    let mut needs = BTreeMap::new();
    let mut need = |name: &str, found: Result<String>| drop(needs.insert(name.to_owned(), found));
    for layer in root.layers() {
        match &layer.kind {
            LayerKind::Conda { .. } => need("micromamba", conda::micromamba().map(shown)),
            LayerKind::Debian(wanted) | LayerKind::Debs(wanted) => {
                let is_bootstrapped = matches!(layer.kind, LayerKind::Debian(_));
                need("apt-get", apt_get());
                if is_bootstrapped {
                    need("mmdebstrap", mmdebstrap::mmdebstrap().map(shown));
                }
                let has_default_mirror = is_bootstrapped && layer.pin.is_none() && wanted.repositories.is_empty();
                if wanted.suite.is_some() && !has_default_mirror {
                    need("Debian mirror", apt::debian_mirror().map(|url| http::shown(&url)));
                }
                if wanted.suite.is_some() && layer.pin.is_none() {
                    need("Debian keyring", apt::debian_keyring().map(String::from));
                }
            }
            LayerKind::Image(Image::Layout { name, path, .. }) => {
                let missing = || Error::input("missing").help("`skopeo copy` writes an image to a folder or archive");
                need(name, path.exists().then(|| shown(path.clone())).ok_or_else(missing));
            }
            _ => {}
        }
    }
    needs.into_iter().collect()
}
