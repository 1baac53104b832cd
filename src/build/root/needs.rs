//! What this machine must have to make a root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Roots, conda, layer, mmdebstrap};
use crate::archive::for_each_tar_entry;
use crate::build::apt;
use crate::model::{Digest, Error, Result, limits};
use crate::store::http;
use crate::sys::process;
use crate::workspace::{Image, LayerKind, Root};

/// A thing's name, and where it was found or how to get it.
pub type MachineNeed = (String, Result<String>);

pub fn needs_of(root: &Root, roots: Roots<'_>) -> Vec<MachineNeed> {
    let shown = |path: PathBuf| path.display().to_string();
    let apt_get = || {
        process::find("apt-get").map(shown).ok_or_else(|| {
            Error::job("debs are fetched with apt, which is not installed").help("install the package `apt`")
        })
    };
    let mut needs = BTreeMap::new();
    let mut need = |name: &str, found: Result<String>| drop(needs.insert(name.to_owned(), found));
    for layer in root.layers() {
        if let Some((path, error)) = layer::unusable_path(layer) {
            need(&shown(path.into()), Err(error));
        }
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
            LayerKind::Image(Image::Layout { name, path, .. }) if !roots.is_unpacked(layer) => {
                let pinned = layer.pin.as_ref().and_then(|pin| pin.sha256);
                need(name, check_layout(path, pinned, &root.name).map(|()| shown(path.clone())));
            }
            _ => {}
        }
    }
    needs.into_iter().collect()
}

/// It unpacks no archive, since there may be no cache to do that in.
fn check_layout(path: &Path, pinned: Option<Digest>, root: &str) -> Result<()> {
    let not_there = |what: &str| Error::input(what).help("`skopeo copy` writes an image to a folder or archive");
    if !path.exists() {
        return Err(not_there("missing"));
    }
    if path.is_dir() && !path.join("index.json").is_file() {
        return Err(not_there("not an OCI layout"));
    }
    let Some(manifest) = pinned else { return Ok(()) };
    let blob = format!("blobs/sha256/{manifest}");
    let mut is_there = path.join(&blob).is_file();
    if path.is_file() {
        for_each_tar_entry(fs_err::File::open(path)?, &limits::ARCHIVE_UNPACKED, |entry| {
            is_there |= entry.path()?.ends_with(&blob);
            Ok(())
        })?;
    }
    is_there.then_some(()).ok_or_else(|| {
        Error::input(format!("it lacks the pinned manifest sha256:{manifest}"))
            .help(format!("copy that image there again, or pin this one with `rockpkg lock --update {root}`"))
    })
}
