//! OCI images: choosing the manifest for x86-64, and applying its layers.

mod credentials;
mod layout;
mod registry;
mod source;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use oci_client::manifest::{ImageIndexEntry, OciDescriptor, OciImageIndex, OciImageManifest, OciManifest};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::source::{Source, digest_of};
use super::job::Job;
use crate::archive::apply_layer;
use crate::build::sandbox::Sandbox;
use crate::model::{Context, Digest, Error, Result, limits, wording};
use crate::sys::read_limited;
use crate::workspace::Image;

const ARCHITECTURE: &str = "amd64";
/// A layout's own index may list an index, which lists the manifests.
const MOST_NESTED_INDEXES: usize = 4;

#[derive(Deserialize)]
struct Configuration {
    architecture: String,
    os: String,
    config: Option<Defaults>,
}

#[derive(Deserialize)]
struct Defaults {
    #[serde(rename = "Env")]
    env: Option<Vec<String>>,
}

fn open<'a>(image: &Image, job: &'a Job<'a>) -> Result<Box<dyn Source + 'a>> {
    Ok(match image {
        Image::Registry(reference) => Box::new(registry::Registry::connect(reference, job)?),
        Image::Layout { path, is_archive, tag, .. } => {
            Box::new(layout::Layout::open(path, *is_archive, tag.clone(), job.cache)?)
        }
    })
}

fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        Error::input(format!("the image's {what} cannot be read: {error}"))
            .help("it must be an OCI or Docker v2 image; `skopeo copy --format oci` converts older ones")
    })
}

/// The digest of its manifest for x86-64 Linux.
pub fn resolve(image: &Image, job: &Job<'_>) -> Result<Digest> {
    let source = open(image, job)?;
    let mut bytes = source.named_manifest()?;
    for _ in 0..MOST_NESTED_INDEXES {
        let digest = match parse(&bytes, "manifest")? {
            OciManifest::Image(manifest) => return environment(&*source, &manifest).map(|_| Digest::of(&bytes)),
            OciManifest::ImageIndex(index) => digest_of(&for_this_platform(&index)?.digest)?,
        };
        bytes = source.manifest(digest)?.ok_or_else(|| Error::job(format!("the image lacks its manifest {digest}")))?;
    }
    Err(Error::input("the image's indexes list only further indexes"))
}

fn for_this_platform(index: &OciImageIndex) -> Result<&ImageIndexEntry> {
    let platform = |entry: &ImageIndexEntry| entry.platform.as_ref().map(|of| format!("{}/{}", of.os, of.architecture));
    let fitting = index
        .manifests
        .iter()
        .filter(|entry| platform(entry).is_none_or(|name| name == format!("linux/{ARCHITECTURE}")));
    // The plainest variant runs on every x86-64 processor.
    let variant = |entry: &&ImageIndexEntry| entry.platform.as_ref().and_then(|of| of.variant.clone());
    fitting.min_by_key(variant).ok_or_else(|| other_platform(index.manifests.iter().filter_map(platform)))
}

fn other_platform(platforms: impl IntoIterator<Item = String>) -> Error {
    Error::input(format!("the image is for {}", wording::some_of(platforms, 6)))
        .help(format!("name an image for linux/{ARCHITECTURE}"))
}

/// The variables that the image sets. It also checks the platform.
fn environment(source: &dyn Source, manifest: &OciImageManifest) -> Result<BTreeMap<String, String>> {
    limits::IMAGE_MANIFEST.check(manifest.config.size.unsigned_abs())?;
    let bytes = read_limited(fs_err::File::open(source.blob(&manifest.config)?)?, &limits::IMAGE_MANIFEST)?;
    let Configuration { architecture, os, config } = parse(&bytes, "configuration")?;
    if architecture != ARCHITECTURE || os != "linux" {
        return Err(other_platform([format!("{os}/{architecture}")]));
    }
    let settings = config.and_then(|defaults| defaults.env).unwrap_or_default();
    let pairs = settings.iter().filter_map(|setting| setting.split_once('=')).filter(|(name, _)| !name.is_empty());
    Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}

pub fn unpack(image: &Image, pinned: Digest, job: &Job<'_>, into: &Path) -> Result<()> {
    let source = open(image, job)?;
    let gone = || job.gone(format!("sha256:{pinned}"), &format!("`{}`", image.name()));
    let manifest: OciImageManifest = parse(&source.manifest(pinned)?.ok_or_else(gone)?, "manifest")?;
    let environment = environment(&*source, &manifest)?;
    fs_err::create_dir_all(into)?;
    for (index, layer) in manifest.layers.iter().enumerate() {
        let (which, OciDescriptor { size, .. }) = (format!("layer {} of {}", index + 1, manifest.layers.len()), layer);
        job.progress.note(&format!("{}: {which}, {}", image.name(), wording::size(size.unsigned_abs())));
        apply_layer(BufReader::new(fs_err::File::open(source.blob(layer)?)?), into).context(|| which)?;
    }
    Sandbox(into).set_own_environment(&environment)
}
