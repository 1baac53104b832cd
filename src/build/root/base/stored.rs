//! A base that is an image. Its layers are kept byte for byte, so that clients which have them fetch nothing.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use oci_client::manifest::OciDescriptor;

use super::contents::{Access, Base, BaseLayers, StoredLayer};
use crate::archive::{LAYER_TYPE, LAYER_TYPE_GZIP, LAYER_TYPE_ZSTD, for_each_tar_entry};
use crate::build::downloads::Downloads;
use crate::build::root::layers::{KeptImage, digest_of, keep_image};
use crate::build::root::roots::Roots;
use crate::model::{Digest, Error, Result, limits, path};
use crate::store::cache::Memo;
use crate::workspace::{Image, Layer, Root};

pub fn base(roots: Roots<'_>, root: &Root, layer: &Layer, image: &Image) -> Result<Base> {
    let KeptImage { digest, config, layers } = keep_image(image, layer, &roots.layer_context(root, &roots.log(root)?))?;
    let diff_ids =
        config["rootfs"]["diff_ids"].as_array().filter(|ids| ids.len() == layers.len()).ok_or_else(|| {
            Error::input("the image's configuration does not list its layers")
                .help("get the image from its maker again")
        })?;
    let stored = |((blob, file), diff_id): ((OciDescriptor, _), &serde_json::Value)| {
        Ok(StoredLayer {
            media_type: media_type(&blob.media_type)?,
            digest: digest_of(&blob.digest)?,
            size: blob.size.unsigned_abs(),
            diff_id: digest_of(diff_id.as_str().unwrap_or_default())?,
            file,
        })
    };
    let layers = layers.into_iter().zip(diff_ids).map(stored).collect::<Result<Vec<_>>>()?;
    let folder = roots.ready(root)?;
    let unusual_folders = unusual_folders(roots, digest, &layers)?;
    Ok(Base { name: image.name(), digest, layers: BaseLayers::Stored(layers), config, folder, unusual_folders })
}

/// Docker's types, and those of layers that were once not to be copied, name the same bytes as OCI's plain ones.
fn media_type(stated: &str) -> Result<&'static str> {
    match stated.rsplit_once(".tar").map(|(_, compression)| compression) {
        Some("") => Ok(LAYER_TYPE),
        Some("+gzip" | ".gzip") => Ok(LAYER_TYPE_GZIP),
        Some("+zstd" | ".zstd") => Ok(LAYER_TYPE_ZSTD),
        _ => Err(Error::input(format!("the image has a layer of the type {stated:?}"))
            .help("a base's layers must be tar archives: plain, gzip or zstd, and not encrypted")),
    }
}

/// Unpacking drops owners and modes, so they are read from the layers.
fn unusual_folders(roots: Roots<'_>, image: Digest, layers: &[StoredLayer]) -> Result<BTreeMap<String, Access>> {
    let memo = Memo::of(roots.cache, &("unusual folders", image));
    if let Some(known) = memo.read() {
        return Ok(known);
    }
    let mut folders = BTreeMap::new();
    for layer in layers {
        let file = roots.downloads().find(layer.digest).ok_or_else(|| Downloads::discard(roots.cache, layer.digest))?;
        add_folders(&file, &mut folders)?;
    }
    memo.write(&folders).map(|()| folders)
}

fn add_folders(layer: &Path, folders: &mut BTreeMap<String, Access>) -> Result<()> {
    for_each_tar_entry(BufReader::new(fs_err::File::open(layer)?), &limits::ARCHIVE_UNPACKED, |entry| {
        let (header, name) = (entry.header(), path::without_dots(&String::from_utf8_lossy(&entry.path_bytes())));
        if let Some((name, _)) = name.filter(|_| header.entry_type().is_dir()) {
            let owner = (header.uid().unwrap_or(0), header.gid().unwrap_or(0));
            match (Access { mode: header.mode()? & 0o7777, owner }) {
                Access::USUAL => folders.remove(&name),
                access => folders.insert(name, access),
            };
        }
        Ok(())
    })
}
