//! Runs one mirror, and leaves the stamp from which `serve` reports on it.

use crate::mirror::{Copied, MirrorOptions};
use crate::model::{Digest, Result};
use crate::ops::context::GlobalContext;
use crate::ops::mirror::mirror;
use crate::repo::{Publication, Stamp};

/// `name` is the upstream's in a file of upstreams.
pub fn update(context: &GlobalContext<'_>, options: &MirrorOptions, name: Option<&str>) -> Result<Copied> {
    let (copied, storage) = (mirror(context, options), context.storage()?);
    // Only a folder can be served.
    let Some(folder) = storage.local_path("").filter(|_| !options.dry_run) else { return copied };
    match (&copied, name) {
        (Ok(copied), _) => {
            let (_lock, unnamed) = (storage.lock(context.progress)?, default_name(options, &copied.from));
            Stamp::write(&*storage, name.unwrap_or(&unnamed), copied.index_date)?;
            // That of an earlier run without the file would grow old, and raise an alert.
            if name.is_some_and(|name| name != unnamed) {
                storage.remove(&[Stamp::path(&unnamed)])?;
            }
        }
        // An upstream that has never worked needs an alert too. Others' folders are left alone, and the run's own
        // error is the one to report.
        (Err(_), Some(name)) if !folder.exists() || folder.join(".lock").exists() => {
            let _ = storage.lock(context.progress).and_then(|_lock| Stamp::write_if_absent(&*storage, name));
        }
        (Err(_), _) => {}
    }
    copied
}

/// Tells apart the runs that may share a folder. Metrics are public and an address may hold a token, so a part is
/// known by a digest of it.
fn default_name(options: &MirrorOptions, from: &str) -> String {
    let part = options.subset.as_ref().map(|_| format!("part-{}", Digest::of(from.as_bytes()).short()));
    let words = [part, options.section.suite.clone(), options.channel.map(|channel| channel.to_string())];
    let name = Vec::from_iter(words.into_iter().flatten()).join("-").replace('/', "-");
    Publication::checked_name(name.trim_matches(['.', '-'])).unwrap_or_else(|_| "default".into())
}
