//! Where in a registry the images go.

use std::fmt;
use std::path::Path;

use crate::model::{Error, Result, is_image_path, path};
use crate::repo::Publication;

pub struct Destination {
    pub host: String,
    /// It may be empty.
    path: String,
}

impl Destination {
    /// `None` if the text names something other than a registry.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let rest = match text.split_once("://") {
            Some(("docker", rest)) => rest,
            Some((scheme @ ("http" | "https" | "oci" | "oras"), _)) => {
                return Err(Error::input(format!("cannot publish to an address that starts with {scheme}://"))
                    .help("name a folder, s3://bucket/prefix, or a registry as docker://HOST/PATH"));
            }
            _ => return Ok(None),
        };
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, path) = (host.to_ascii_lowercase(), path.trim_end_matches('/'));
        let (name, port) = host.split_once(':').map_or((&*host, None), |(name, port)| (name, Some(port)));
        let refuse = |problem: String| {
            Err(Error::input(problem).help("write docker://HOST/PATH; an image goes to HOST/PATH/CHANNEL/IMAGE:TAG"))
        };
        if rest.contains('@') {
            // What stands before it may be a password, so the text is not shown.
            Err(Error::input("the destination may have no user, password or digest")
                .help("write docker://HOST/PATH, and log in with `podman login HOST` or `docker login HOST`"))
        } else if !is_image_path(name) || port.is_some_and(|port| port.parse::<u16>().is_err()) {
            refuse(format!("`{}` is not a host", host.escape_debug()))
        } else if !(name.contains('.') || name == "localhost" || port.is_some()) {
            refuse(format!("`{host}` needs its domain or its port, or clients take it for a user of Docker Hub"))
        } else if !path.is_empty() && !is_image_path(path) {
            refuse(format!("`{}` must be lower-case words between slashes, with no tag", path.escape_debug()))
        } else {
            Ok(Some(Self { path: path.into(), host }))
        }
    }

    /// Refuses a folder that does not exist and is spelled as podman spells a registry.
    pub fn refuse_without_scheme(folder: &str) -> Result<()> {
        let first = folder.split('/').next().unwrap_or_default();
        match Self::parse(&format!("docker://{folder}")) {
            Ok(Some(registry)) if !Path::new(first).exists() => {
                Err(Error::input(format!("`{folder}` may be a registry or a new folder"))
                    .help(format!("write {registry} or ./{folder}")))
            }
            _ => Ok(()),
        }
    }

    /// What follows the host in the name of an image.
    pub fn repository(&self, publication: &Publication, image: &str) -> String {
        path::join(&self.path, &publication.path(image))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("docker://{}/{}", self.host, self.path).trim_end_matches('/'))
    }
}
