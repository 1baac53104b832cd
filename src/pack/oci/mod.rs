//! OCI images: one for each target, and one for all. An artifact's own file is its manifest.
//!
//! | layer | holds |
//! |---|---|
//! | the base's | its own bytes, or a root's files |
//! | shared | the packages that every target's image holds |
//! | shared by some | packages with no target that only some images hold; there is seldom one |
//! | a target's | its packages, with each alternative as a plain link |
//!
//! The image for all targets has the same layers, and a last one with the script that chooses among them.

mod assemble;
mod audit;
mod config;
mod image;
mod layer;
mod notes;
mod placing;
mod write;

use std::path::Path;

pub use self::audit::audit;
pub use self::image::Image;
pub use self::layer::Chunks;
pub use self::write::{Blob, BlobStore, WrittenImage, WrittenImages, write_images};
use super::artifact::{Artifact, BuildOutput};
use super::format::{PackageFile, PackageFormat};
use super::package::Package;
use crate::archive::ChunkCache;
use crate::inspect::Contents;
use crate::model::{Error, Result, Target, Version};
use crate::sign::Signer;
use crate::workspace::Matrix;

pub struct ImageFormat;

impl PackageFormat for ImageFormat {
    fn artifacts(&self, output: &BuildOutput<'_>) -> Result<Vec<Artifact>> {
        let each = output.plan.images.iter().map(|planned| assemble::artifacts(output, planned));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn path(&self, artifact: &Artifact, _: &Matrix) -> String {
        let (package, suffix) = (&artifact.package, Target::name_or_all(artifact.target));
        let name = package.image.as_ref().map_or(&package.name, |image| &image.name);
        format!("{name}/manifests/{}-{suffix}", self.version(package.version))
    }

    fn version(&self, version: Version) -> String {
        version.portable()
    }

    fn write(&self, _: &mut PackageFile, _: &Package, _: &ChunkCache<'_>, _: Option<&Signer>) -> Result<()> {
        Err(Error::job("an image is several files, which `write_images` writes"))
    }

    fn contents(&self, file: &Path) -> Result<Contents> {
        Contents::of_image_manifest(file)
    }
}
