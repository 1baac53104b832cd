//! One layer of a root, and the request that the lock file pins it under.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::image::Image;
use super::lock_file::Pin;
use crate::model::{Digest, Glibc, Result, Span, wording};

#[derive(Clone, Debug)]
pub struct Layer {
    pub kind: LayerKind,
    /// The folder that it is unpacked into, without a leading `/`.
    pub into: String,
    /// What its request was resolved to, once that is known.
    pub pin: Option<Pin>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum LayerKind {
    Debian(AptPackages),
    Debs(AptPackages),
    /// `glibc` is the oldest among the distros that build in the root.
    Conda {
        specs: BTreeSet<String>,
        glibc: Option<Glibc>,
    },
    Image(Image),
    Path(PathBuf),
    Tarball(PathBuf),
    Download {
        url: String,
        /// A missing or malformed one is reported once the right one is known.
        sha256: Result<Digest>,
    },
}

#[derive(Clone, Debug)]
pub struct AptPackages {
    /// A suite of Debian's own archive.
    pub suite: Option<String>,
    pub packages: BTreeSet<String>,
    pub repositories: Vec<AptSource>,
}

#[derive(Clone, Debug)]
pub struct AptSource {
    /// What follows `deb` and its options in a sources list.
    pub line: String,
    pub key: PathBuf,
}

impl Layer {
    /// The key of its pin in the lock file. `None` for a layer that needs no pin.
    pub fn request(&self) -> Option<String> {
        let of_apt = |key: &str, wanted: &AptPackages| {
            // Without its host, since a mirror serves the same packages.
            let repository = |source: &AptSource| {
                let rest = source.line.split_once("://").map_or(&*source.line, |(_, rest)| rest);
                format!("repository-{}", Digest::of(&rest[rest.find(['/', ' ']).unwrap_or(0)..]).short())
            };
            let origins = wanted.suite.iter().cloned().chain(wanted.repositories.iter().map(repository));
            format!("{key} {}: {}", wording::list(origins, " "), wording::list(&wanted.packages, " "))
        };
        match &self.kind {
            LayerKind::Debian(wanted) => Some(of_apt("debian", wanted)),
            LayerKind::Debs(wanted) => Some(of_apt("debs", wanted)),
            LayerKind::Conda { specs, glibc } => {
                let glibc = glibc.map(|glibc| format!(" for glibc {glibc}")).unwrap_or_default();
                Some(format!("conda{glibc}: {}", wording::list(specs, " ")))
            }
            LayerKind::Image(image) => Some(format!("image: {}", image.name())),
            LayerKind::Path(_) | LayerKind::Tarball(_) | LayerKind::Download { .. } => None,
        }
    }
}
