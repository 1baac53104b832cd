//! An image that is ready to be written. Nothing here holds the version, so `--release next` can still change that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::layer::Layer;
use crate::archive::Compression;
use crate::build::Base;
use crate::model::{Digest, Distro, FileList, PackageName, Result, Target};

pub struct Image {
    /// As in `[images.NAME]`.
    pub name: String,
    /// One, or all of them in the image for all.
    pub targets: BTreeSet<Target>,
    /// The distro whose build it holds.
    pub distro: Distro,
    /// `None` for "scratch".
    pub base: Option<Arc<Base>>,
    /// The files of a base that is a root.
    pub base_layer: Option<Arc<Layer>>,
    /// Our own, from the lowest up.
    pub layers: Vec<Arc<Layer>>,
    pub packages: BTreeSet<PackageName>,
    /// The base's variables, with the module's.
    pub env: BTreeMap<String, String>,
    /// The script that runs before the base's own entry point.
    pub entrypoint: Option<String>,
    pub source: Option<String>,
    pub compression: Compression,
}

impl Image {
    /// The layers that rockpkg writes, from the lowest up.
    pub fn written_layers(&self) -> impl Iterator<Item = &Arc<Layer>> + Clone {
        self.base_layer.iter().chain(&self.layers)
    }

    /// What our layers add to the base, relative to `/`.
    pub fn files(&self) -> Result<FileList> {
        let entries = self.layers.iter().flat_map(|layer| layer.files.iter());
        let uppermost: BTreeMap<_, _> = entries.map(|entry| (&entry.path, entry)).collect();
        FileList::new(uppermost.into_values().cloned())
    }

    /// Its part of the package's fingerprint.
    pub fn digest(&self) -> Digest {
        let (base, layers) = (self.base.as_ref().map(|base| base.digest), self.layers.iter().map(|layer| layer.key));
        let described = (&self.name, &self.targets, &self.distro.id, &self.source);
        Digest::of_value(&(described, base, Vec::from_iter(layers), &self.env, &self.entrypoint))
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.digest())
    }
}
