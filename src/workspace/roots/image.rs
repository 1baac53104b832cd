//! The name of an OCI image, spelled as skopeo and podman spell it.

use std::path::{Path, PathBuf};

use oci_client::Reference;

use crate::model::{Error, Result};

#[derive(Clone, Debug)]
pub enum Image {
    Registry(Reference),
    /// An OCI layout, as a folder or as a tar archive of one.
    Layout {
        /// As the user wrote it, but with only the last part of an absolute path.
        name: String,
        path: PathBuf,
        is_archive: bool,
        tag: Option<String>,
    },
}

impl Image {
    /// Paths are relative to `folder`.
    pub(in crate::workspace) fn parse(text: &str, folder: &Path) -> Result<Self> {
        let refuse = |problem: &str| {
            Error::input(format!("`{text}` {problem}"))
                .help("write HOST/NAME:TAG, HOST/NAME@sha256:DIGEST, oci:DIR[:TAG] or oci-archive:FILE[:TAG]")
        };
        match text.split_once(':') {
            Some((transport @ ("oci" | "oci-archive"), rest)) => {
                let (path, tag) = rest.split_once(':').map_or((rest, None), |(path, tag)| (path, Some(tag)));
                let path = Path::new(path);
                let shown = path.file_name().filter(|_| path.is_absolute()).map_or(path, Path::new).display();
                let name = format!("{transport}:{shown}{}", tag.map(|tag| format!(":{tag}")).unwrap_or_default());
                let is_archive = transport == "oci-archive";
                Ok(Self::Layout { name, path: folder.join(path), is_archive, tag: tag.map(String::from) })
            }
            Some(("docker-archive" | "docker-daemon" | "containers-storage" | "dir", _)) => {
                Err(refuse("is a kind of image that `skopeo copy` must first turn into an OCI layout"))
            }
            _ => match text.strip_prefix("docker://").unwrap_or(text).parse() {
                Ok(reference) => Ok(Self::Registry(reference)),
                Err(_) => Err(refuse("is not the name of an image")),
            },
        }
    }

    /// Without the registry, which may be a mirror, and with no path of this machine.
    pub fn name(&self) -> String {
        match self {
            Self::Layout { name, .. } => name.clone(),
            Self::Registry(reference) => match reference.digest() {
                Some(digest) => format!("{}@{digest}", reference.repository()),
                None => format!("{}:{}", reference.repository(), reference.tag().unwrap_or("latest")),
            },
        }
    }
}
