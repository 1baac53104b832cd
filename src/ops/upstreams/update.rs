//! Runs one mirror, and leaves the stamp from which `serve` reports on it.

use crate::mirror::{Copied, MirrorOptions};
use crate::model::{Digest, Result};
use crate::ops::context::GlobalContext;
use crate::ops::mirror::mirror;
use crate::repo::{MIRROR_STATE, Publication, SETTINGS_PATH, Stamp};
use crate::store::WritableStorage;

/// `name` is the upstream's in a file of upstreams.
pub fn update(context: &GlobalContext<'_>, options: &MirrorOptions, name: Option<&str>) -> Result<Copied> {
    let copied = mirror(context, options)?;
    if let Some(storage) = folder_to_stamp(context, options)? {
        let (_lock, unnamed) = (storage.lock(context.progress)?, default_name(options, &copied.from));
        Stamp::write(&*storage, name.unwrap_or(&unnamed), copied.index_date)?;
        // That of an earlier run without the file would grow old, and raise an alert.
        if name.is_some_and(|name| name != unnamed) {
            storage.remove(&[Stamp::path(&unnamed)])?;
        }
    }
    Ok(copied)
}

/// An upstream that has never worked needs an alert too. A stamp lets `serve` give out its folder, so one that holds
/// others' files gets none.
pub(super) fn record_failure(context: &GlobalContext<'_>, options: &MirrorOptions, name: &str) -> Result<()> {
    let Some(storage) = folder_to_stamp(context, options)? else { return Ok(()) };
    let is_ours = storage.open(MIRROR_STATE)?.is_some() || storage.open(SETTINGS_PATH)?.is_some();
    if is_ours || storage.list("")?.iter().all(|(path, _)| path.starts_with('.')) {
        let _lock = storage.lock(context.progress)?;
        Stamp::write_if_absent(&*storage, name)?;
    }
    Ok(())
}

/// A bucket cannot be served, so it gets no stamp.
fn folder_to_stamp(context: &GlobalContext<'_>, options: &MirrorOptions) -> Result<Option<Box<dyn WritableStorage>>> {
    Ok(Some(context.storage()?).filter(|storage| !options.dry_run && storage.local_path("").is_some()))
}

/// Tells apart the runs that may share a folder. Metrics are public and an address may hold a token, so a part is
/// known by a digest of it.
fn default_name(options: &MirrorOptions, from: &str) -> String {
    let part = options.subset.as_ref().map(|_| format!("part-{}", Digest::of(from.as_bytes()).short()));
    let words = [part, options.section.suite.clone(), options.channel.map(|channel| channel.to_string())];
    let name = Vec::from_iter(words.into_iter().flatten()).join("-").replace('/', "-");
    Publication::checked_name(name.trim_matches(['.', '-'])).unwrap_or_else(|_| "default".into())
}
