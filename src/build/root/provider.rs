//! The trait that each kind of layer implements, and what several kinds share.

use std::path::{Path, PathBuf};

use crate::build::downloads::Downloads;
use crate::build::log::Log;
use crate::model::{Digest, Error, Progress, Result};
use crate::store::cache::{Cache, StatCache};
use crate::workspace::{Layer, Pin, PinnedPackage, Root};

/// The methods from `resolve` on matter only to a kind that is pinned: one that has a `Layer::request`.
pub trait LayerProvider {
    /// A few words for progress and errors.
    fn label(&self) -> String;

    /// A digest that changes whenever the content does. It must not use the network.
    fn id(&self, layer: &Layer, cache: &Cache, stat_cache: &StatCache<Digest>) -> Result<Digest>;

    /// Creates the folder `into` with the layer's files in it.
    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()>;

    /// Whether a bucket holds the layer as `unpack` made it. Others are unpacked from files that can be checked.
    fn is_shared_whole(&self) -> bool {
        false
    }

    /// A file or folder that the layer names and that is missing or of the wrong type.
    fn unusable_path(&self, _layer: &Layer) -> Option<(&Path, Error)> {
        None
    }

    /// What `doctor` looks for while the layer's root is not made.
    fn machine_needs(&self, _layer: &Layer, _root: &str, _is_unpacked: &dyn Fn() -> bool) -> Vec<MachineNeed> {
        Vec::new()
    }

    /// Chooses the exact packages or image. The caller fills in `Pin::request`.
    fn resolve(&self, _context: &LayerContext<'_>) -> Result<Pin> {
        Ok(Pin::default())
    }

    fn resolves_offline(&self) -> bool {
        false
    }

    /// If false, it is pinned only in a workspace that has a lock file.
    fn requires_pin(&self) -> bool {
        true
    }

    /// Where the request is resolved. The cache keeps a pin for each request and origin, and none without an origin.
    fn pin_origin(&self, _cache: &Cache) -> Option<String> {
        None
    }

    /// What provenance lists for the pin.
    fn materials(&self, _pin: &Pin) -> Vec<LayerMaterial> {
        Vec::new()
    }
}

/// A name, and where the thing was found or how to get it.
pub type MachineNeed = (String, Result<String>);

pub fn program_need(name: &str, found: Result<PathBuf>) -> MachineNeed {
    (name.into(), found.map(|path| path.display().to_string()))
}

pub struct LayerMaterial {
    pub kind: &'static str,
    pub name: String,
    pub uri: Option<String>,
    pub sha256: Digest,
}

impl LayerMaterial {
    pub fn of_packages(pin: &Pin, uri: impl Fn(&PinnedPackage) -> Option<String>) -> Vec<Self> {
        let material = |package: &PinnedPackage| Self {
            kind: "root-package",
            name: package.name.clone(),
            uri: uri(package),
            sha256: package.sha256,
        };
        pin.packages.iter().map(material).collect()
    }
}

pub struct LayerContext<'a> {
    pub root: &'a Root,
    pub cache: &'a Cache,
    pub downloads: Downloads<'a>,
    pub log: &'a Log,
    pub progress: &'a dyn Progress,
}

impl LayerContext<'_> {
    /// The error for a pinned package or image that is no longer available.
    pub fn gone(&self, pinned: impl std::fmt::Display, origin: &str) -> Error {
        let (root, name) = (self.root, &self.root.name);
        let cost = if root.base_of.is_some() { "changes the image" } else { "compiles its recipes again" };
        Error::job(format!("{root} is pinned to what {origin} no longer has: {pinned}")).help(format!(
            "`rockpkg lock --update {name}` takes today's versions, which {cost}\nto keep the old ones, use a cache or a mirror that still has them"
        ))
    }

    pub fn no_pin(&self) -> Error {
        Error::input("this layer has no pin").help(format!("run `rockpkg lock --update {}`", self.root.name))
    }
}

/// The id of a kind that is pinned. `hash` is given the pin's checksums.
pub fn pinned_id(layer: &Layer, hash: impl FnOnce((Option<Digest>, Vec<Digest>)) -> Digest) -> Digest {
    match &layer.pin {
        Some(Pin { request: _, sha256, packages }) => {
            hash((*sha256, packages.iter().map(|package| package.sha256).collect()))
        }
        // Only `plan` and `doctor` meet a layer that is not resolved, and they make nothing.
        None => Digest::of_value(&("unresolved", layer.request())),
    }
}

pub fn missing_path() -> Error {
    Error::input("missing").help("paths are relative to arch-matrix.toml")
}

pub fn short_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
}
