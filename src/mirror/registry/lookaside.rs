//! The images' signatures in the layout of a lookaside store (containers-registries.d(5)), for a registry's clients.

use super::target::Target;
use crate::model::{Progress, Result, limits};
use crate::repo::Repository;
use crate::repo::index::ImageSignatures;
use crate::store::WritableStorage;
use crate::sys::parallel::map_concurrently;

/// Returns how many signatures were missing or different.
pub fn write(
    source: &Repository<'_>,
    targets: &[Target<'_>],
    storage: &dyn WritableStorage,
    dry_run: bool,
    progress: &dyn Progress,
) -> Result<usize> {
    let images =
        Vec::from_iter(targets.iter().flat_map(|target| target.images.iter().map(move |image| (target, image))));
    let changed = map_concurrently(&images, |(target, image)| {
        let signatures = ImageSignatures::of(source, target.publication, image).read()?;
        let mut changed = Vec::new();
        for (number, bytes) in (1..).zip(signatures) {
            let path = format!("{}@sha256={}/signature-{number}", target.repository, image.record.sha256);
            if storage.read(&path, &limits::RELEASE_FILE)?.as_ref() != Some(&bytes) {
                changed.push((path, bytes));
            }
        }
        Ok(changed)
    });
    let changed = changed.into_iter().collect::<Result<Vec<_>>>()?.concat();
    if !dry_run && !changed.is_empty() {
        let _lock = storage.lock(progress)?;
        map_concurrently(&changed, |(path, bytes)| storage.replace(path, bytes)).into_iter().collect::<Result<()>>()?;
    }
    Ok(changed.len())
}
