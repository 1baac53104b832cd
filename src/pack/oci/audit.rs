//! Hands a run's images to the audit.

use crate::model::{Progress, Result};
use crate::pack::artifact::Artifact;
use crate::plan::Plan;
use crate::split::{ImageContents, Splits, audit_images};
use crate::store::cache::Cache;

/// The image for all targets holds the same layers as the others, so those are enough.
pub fn audit(
    plan: &Plan<'_>,
    splits: &Splits<'_>,
    artifacts: &[Artifact],
    cache: &Cache,
    progress: &dyn Progress,
) -> Result<()> {
    let of_one_target = artifacts.iter().filter(|artifact| artifact.target.is_some());
    let images = of_one_target.filter_map(|artifact| artifact.package.image.as_deref()).map(|image| {
        Ok(ImageContents {
            wanted: &plan.matrix.images[&image.name],
            distro: &image.distro,
            base: image.base.as_ref().map(|base| base.folder.as_path()),
            files: image.files()?,
            packages: &image.packages,
            environment: &image.env,
        })
    });
    audit_images(plan, splits, images, cache, progress)
}
