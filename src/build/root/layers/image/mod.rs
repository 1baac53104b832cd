//! `image`: an OCI image, from a registry or from a layout on this machine.

mod kept;
mod layout;
mod registry;
mod store;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use oci_client::manifest::{ImageIndexEntry, OciDescriptor, OciImageIndex, OciImageManifest, OciManifest};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::kept::Kept;
use self::store::ImageStore;
pub use self::store::digest_of;
use crate::archive::apply_layer;
use crate::build::root::provider::{LayerContext, LayerMaterial, LayerProvider, MachineNeed, pinned_id};
use crate::build::root::sandbox::Sandbox;
use crate::build::scan::{file_digest, file_stat_cache};
use crate::model::{Context, CpuArch, Digest, Error, Result, limits, wording};
use crate::store::cache::{Cache, StatCache};
use crate::sys::read_limited;
use crate::workspace::{Image, Layer, Pin};

const ARCHITECTURE: &str = CpuArch::NATIVE.oci;
/// A layout's own index may list an index, which lists the manifests.
const MOST_NESTED_INDEXES: usize = 4;

pub struct ImageLayer<'a>(pub &'a Image);

impl LayerProvider for ImageLayer<'_> {
    fn label(&self) -> String {
        format!("image {}", self.0.name())
    }

    fn id(&self, layer: &Layer, _: &Cache, _: &StatCache<Digest>) -> Result<Digest> {
        Ok(pinned_id(layer, |checksums| Digest::of_value(&("image", checksums))))
    }

    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()> {
        unpack_image(self.0, pinned_manifest(layer).ok_or_else(|| context.no_pin())?, context, into)
    }

    fn machine_needs(&self, layer: &Layer, root: &str, is_unpacked: &dyn Fn() -> bool) -> Vec<MachineNeed> {
        match self.0 {
            Image::Layout { name, path, .. } if !is_unpacked() => {
                let checked = layout::check_layout(path, pinned_manifest(layer), root);
                vec![(name.clone(), checked.map(|()| path.display().to_string()))]
            }
            _ => Vec::new(),
        }
    }

    fn resolve(&self, context: &LayerContext<'_>) -> Result<Pin> {
        Ok(Pin { sha256: Some(manifest_digest(self.0, context)?), ..Pin::default() })
    }

    fn resolves_offline(&self) -> bool {
        matches!(self.0, Image::Layout { .. })
    }

    fn pin_origin(&self, cache: &Cache) -> Option<String> {
        match self.0 {
            Image::Registry(reference) => Some(reference.whole()),
            Image::Layout { path, is_archive, .. } => {
                let (file, stat_cache) =
                    (if *is_archive { path.clone() } else { path.join("index.json") }, file_stat_cache(cache));
                let digest = file_digest(&file, &stat_cache).ok()?;
                stat_cache.save().ok().map(|()| digest.to_string())
            }
        }
    }

    fn materials(&self, pin: &Pin) -> Vec<LayerMaterial> {
        Vec::from_iter(pin.sha256.map(|sha256| LayerMaterial {
            kind: "root-image",
            name: self.0.name(),
            uri: None,
            sha256,
        }))
    }
}

fn pinned_manifest(layer: &Layer) -> Option<Digest> {
    layer.pin.as_ref()?.sha256
}

#[derive(Deserialize)]
struct ImageConfig {
    architecture: String,
    os: String,
    config: Option<ContainerConfig>,
}

#[derive(Deserialize)]
struct ContainerConfig {
    #[serde(rename = "Env")]
    env: Option<Vec<String>>,
}

fn open<'a>(image: &Image, context: &'a LayerContext<'a>) -> Result<Box<dyn ImageStore + 'a>> {
    Ok(match image {
        Image::Registry(reference) => Box::new(registry::Registry::connect(reference, context)?),
        Image::Layout { path, is_archive, tag, .. } => {
            Box::new(layout::Layout::open(path, *is_archive, tag.clone(), context.cache)?)
        }
    })
}

fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        Error::input(format!("the image's {what} cannot be read: {error}"))
            .help("it must be an OCI or Docker v2 image; `skopeo copy --format oci` converts older ones")
    })
}

/// The digest of the image's manifest for Linux on our architecture.
fn manifest_digest(image: &Image, context: &LayerContext<'_>) -> Result<Digest> {
    let store = open(image, context)?;
    let mut bytes = store.named_manifest()?;
    for _ in 0..MOST_NESTED_INDEXES {
        let digest = match parse(&bytes, "manifest")? {
            OciManifest::Image(manifest) => return environment(&*store, &manifest).map(|_| Digest::of(&bytes)),
            OciManifest::ImageIndex(index) => digest_of(&for_this_platform(&index)?.digest)?,
        };
        bytes = store.manifest(digest)?.ok_or_else(|| Error::job(format!("the image lacks its manifest {digest}")))?;
    }
    Err(Error::input("the image's indexes list only further indexes"))
}

fn for_this_platform(index: &OciImageIndex) -> Result<&ImageIndexEntry> {
    let platform = |entry: &ImageIndexEntry| entry.platform.as_ref().map(|of| format!("{}/{}", of.os, of.architecture));
    let fitting = index
        .manifests
        .iter()
        .filter(|entry| platform(entry).is_none_or(|name| name == format!("linux/{ARCHITECTURE}")));
    // The lowest variant runs on every processor of the architecture.
    let variant = |entry: &&ImageIndexEntry| entry.platform.as_ref().and_then(|of| of.variant.clone());
    fitting.min_by_key(variant).ok_or_else(|| other_platform(index.manifests.iter().filter_map(platform)))
}

fn other_platform(platforms: impl IntoIterator<Item = String>) -> Error {
    Error::input(format!("the image is for {}", wording::some_of(platforms, 6)))
        .help(format!("name an image for linux/{ARCHITECTURE}"))
}

fn config_bytes(store: &dyn ImageStore, manifest: &OciImageManifest) -> Result<Vec<u8>> {
    limits::IMAGE_MANIFEST.check(manifest.config.size.unsigned_abs())?;
    read_limited(fs_err::File::open(store.blob(&manifest.config)?)?, &limits::IMAGE_MANIFEST)
}

/// The variables that the image sets. It also checks the platform.
fn environment(store: &dyn ImageStore, manifest: &OciImageManifest) -> Result<BTreeMap<String, String>> {
    let ImageConfig { architecture, os, config } = parse(&config_bytes(store, manifest)?, "configuration")?;
    if architecture != ARCHITECTURE || os != "linux" {
        return Err(other_platform([format!("{os}/{architecture}")]));
    }
    let settings = config.and_then(|defaults| defaults.env).unwrap_or_default();
    let pairs = settings.iter().filter_map(|setting| setting.split_once('=')).filter(|(name, _)| !name.is_empty());
    Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}

/// Where the pinned image is read from, and the bytes of its manifest.
fn open_pinned<'a>(
    image: &Image,
    pinned: Digest,
    context: &'a LayerContext<'a>,
) -> Result<(Box<dyn ImageStore + 'a>, Vec<u8>)> {
    let kept = Kept(context.downloads);
    let is_shared = matches!(image, Image::Registry(_)) && context.cache.bucket.is_some();
    let is_kept = kept.has(pinned) || is_shared && kept.receive(pinned);
    let store = if is_kept { Box::new(Kept(context.downloads)) } else { open(image, context)? };
    let gone = || context.gone(format!("sha256:{pinned}"), &format!("`{}`", image.name()));
    let bytes = store.manifest(pinned)?.ok_or_else(gone)?;
    if is_shared && !is_kept {
        kept.add(&*store, &parse(&bytes, "manifest")?, &bytes)?;
        kept.share(pinned);
    }
    Ok((store, bytes))
}

pub struct KeptImage {
    pub digest: Digest,
    pub config: serde_json::Value,
    /// Each with its file, which is not checked yet.
    pub layers: Vec<(OciDescriptor, PathBuf)>,
}

/// Puts all of a pinned image among the cache's downloads.
pub fn keep_image(image: &Image, layer: &Layer, context: &LayerContext<'_>) -> Result<KeptImage> {
    let (digest, kept) = (pinned_manifest(layer).ok_or_else(|| context.no_pin())?, Kept(context.downloads));
    if !kept.has(digest) {
        context.progress.note(&format!("fetching the base {}", image.name()));
    }
    let (store, bytes) = open_pinned(image, digest, context)?;
    let manifest: OciImageManifest = parse(&bytes, "manifest")?;
    let config = parse(&config_bytes(&*store, &manifest)?, "configuration")?;
    let files = kept.add(&*store, &manifest, &bytes)?;
    Ok(KeptImage { digest, config, layers: manifest.layers.into_iter().zip(files).collect() })
}

fn unpack_image(image: &Image, pinned: Digest, context: &LayerContext<'_>, into: &Path) -> Result<()> {
    let (store, bytes) = open_pinned(image, pinned, context)?;
    let manifest: OciImageManifest = parse(&bytes, "manifest")?;
    let environment = environment(&*store, &manifest)?;
    fs_err::create_dir_all(into)?;
    for (index, layer) in manifest.layers.iter().enumerate() {
        let (which, OciDescriptor { size, .. }) = (format!("layer {} of {}", index + 1, manifest.layers.len()), layer);
        context.progress.note(&format!("{}: {which}, {}", image.name(), wording::size(size.unsigned_abs())));
        context.log.write_line(&format!("[{index}/{}] unpacking {which}", manifest.layers.len()))?;
        apply_layer(BufReader::new(fs_err::File::open(store.blob(layer)?)?), into).context(|| which)?;
    }
    Sandbox(into).set_own_environment(&environment)
}
