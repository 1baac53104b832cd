//! Gets each blob into the repositories that need it, and sends it at most once if the registry can mount it.

use std::collections::{BTreeMap, BTreeSet};

use super::target::{NewTag, Target};
use crate::mirror::transfer::Transferred;
use crate::model::{Digest, Progress, Result};
use crate::repo::ImageBlob;
use crate::store::Storage;
use crate::sys::parallel::try_with_threads;
use crate::workspace::IMAGE_SUBREPO;

const UPLOADS_AT_ONCE: usize = 4;

pub struct BlobSender<'a> {
    pub storage: &'a dyn Storage,
    /// For each blob, the repositories that an earlier push may have put it in.
    pub users: BTreeMap<Digest, BTreeSet<String>>,
    pub dry_run: bool,
    pub progress: &'a dyn Progress,
}

impl BlobSender<'_> {
    /// Returns what was sent, and how many blobs were mounted.
    pub fn send_for(&self, tags: &[NewTag<'_>]) -> Result<(Transferred, usize)> {
        let mut needed = BTreeMap::<ImageBlob, BTreeMap<&str, &Target<'_>>>::new();
        for NewTag { target, image, .. } in tags {
            for blob in &image.entry.blobs {
                needed.entry(*blob).or_default().insert(&target.repository, target);
            }
        }
        let needed = Vec::from_iter(needed);
        self.progress.phase("push", needed.len());
        let counts = try_with_threads(UPLOADS_AT_ONCE, &needed, |(blob, targets)| {
            self.send(*blob, targets.values().copied()).inspect(|_| self.progress.tick())
        })?;
        let (mut all_sent, mut all_mounted) = (Transferred::default(), 0);
        for ((blob, _), (sent, mounted)) in needed.iter().zip(counts) {
            (0..sent).for_each(|_| all_sent.count(Some(blob.size)));
            all_mounted += mounted;
        }
        Ok((all_sent, all_mounted))
    }

    /// Returns how many times it was sent, and how many times mounted.
    fn send<'t>(&self, blob: ImageBlob, targets: impl Iterator<Item = &'t Target<'t>>) -> Result<(usize, usize)> {
        let (digest, mut holder, mut sent, mut mounted) = (blob.sha256, None, 0, 0);
        for Target { repository, writer, publication, .. } in targets {
            if !writer.has_blob(repository, digest)? {
                let holds = |other: &&String| *other != repository && writer.has_blob(other, digest).unwrap_or(false);
                let from = holder.or_else(|| self.users.get(&digest)?.iter().find(holds));
                if from.is_some_and(|from| self.dry_run || writer.mount_blob(from, digest)) {
                    mounted += 1;
                } else {
                    sent += 1;
                    if !self.dry_run {
                        writer.put_blob(self.storage, &blob.file_ref(&publication.path(IMAGE_SUBREPO)), digest)?;
                    }
                }
            }
            holder = Some(repository);
        }
        Ok((sent, mounted))
    }
}
