//! Writes blobs and manifests to one repository of a registry.

use std::io::{self, Read};
use std::time::Duration;

use futures_util::future::{Either, select};
use oci_client::errors::OciDistributionError as OciError;
use oci_client::manifest::OCI_IMAGE_MEDIA_TYPE;
use oci_client::{Reference, RegistryOperation};
use reqwest::header::HeaderValue;
use tokio::sync::mpsc;

use super::connection::{Connection, STALL, retrying, within};
use super::failure;
use crate::model::{Digest, Hashing, Result};
use crate::store::file_ref::FileRef;
use crate::store::storage::Storage;

const CHUNK_SIZE: u64 = 1 << 18;
/// How long a registry may take to hash and store a blob after its last byte.
const COMMIT: Duration = Duration::from_secs(30 * 60);

pub struct RegistryWriter(Connection);

impl RegistryWriter {
    pub fn open(host: &str, repository: &str, is_plain_http: bool) -> Result<Self> {
        let reference = Reference::with_tag(host.into(), repository.into(), "latest".into());
        Connection::open(&reference, RegistryOperation::Push, is_plain_http).map(Self)
    }

    fn tagged(&self, tag: &str) -> Reference {
        Reference::with_tag(self.0.reference.registry().into(), self.0.reference.repository().into(), tag.into())
    }

    /// Some registries that give tokens refuse to speak of a repository until the first push has made it.
    fn look_up<T>(&self, attempt: impl AsyncFn() -> Result<T, OciError>) -> Result<Option<T>> {
        let found = self.0.request(async || match within(STALL, attempt()).await {
            Err(error) if self.0.has_token && matches!(failure::status(&error), Some(401 | 403)) => Ok(None),
            other => other.map(Some),
        });
        Ok(found?.flatten())
    }

    /// As the registry spells it.
    pub fn digest_of_tag(&self, tag: &str) -> Result<Option<String>> {
        self.look_up(async || self.0.client.fetch_manifest_digest(&self.tagged(tag), &self.0.auth).await)
    }

    /// `repository` is any of this registry's.
    pub fn has_blob(&self, repository: &str, digest: Digest) -> Result<bool> {
        let (reference, digest) = (self.other(repository), format!("sha256:{digest}"));
        Ok(self.look_up(async || self.0.client.blob_exists(&reference, &digest).await)? == Some(true))
    }

    fn other(&self, repository: &str) -> Reference {
        Reference::with_tag(self.0.reference.registry().into(), repository.into(), "latest".into())
    }

    /// Whether the registry agreed to link the blob from another of its repositories.
    pub fn mount_blob(&self, from: &str, digest: Digest) -> bool {
        let (Connection { client, reference, runtime, .. }, digest) = (&self.0, format!("sha256:{digest}"));
        runtime.block_on(within(STALL, client.mount_blob(reference, &self.other(from), &digest))).is_ok()
    }

    pub fn put_blob(&self, storage: &dyn Storage, file: &FileRef, digest: Digest) -> Result<()> {
        // The inner result is that of reading the file, which is not tried again.
        let attempt = || {
            let (sender, mut chunks) = mpsc::channel::<Vec<u8>>(4);
            let body = futures_util::stream::poll_fn(move |context| {
                chunks.poll_recv(context).map(|chunk| chunk.map(|bytes| Ok(bytes.into())))
            });
            let (client, reference, size) = (self.0.client.clone(), self.0.reference.clone(), file.size);
            let runtime = self.0.runtime;
            let mut upload = runtime.spawn(async move {
                client.push_blob_stream(&reference, body, &format!("sha256:{digest}"), size).await
            });
            // A storage may have a runtime of its own, so it is read on this thread.
            let mut ended = None;
            let read = read_checked(storage, file, digest, |chunk| {
                let sent = Box::pin(async { tokio::time::timeout(STALL, sender.send(chunk)).await });
                match runtime.block_on(select(sent, &mut upload)) {
                    Either::Left((Ok(Ok(())), _)) => return true,
                    Either::Left((Ok(Err(_closed)), _)) => {}
                    Either::Left((Err(elapsed), _)) => ended = Some(Err(io::Error::from(elapsed).into())),
                    Either::Right((answer, _)) => ended = Some(answer.expect("no upload panics")),
                }
                false
            });
            drop(sender);
            let answer = async { (&mut upload).await.expect("no upload panics") };
            let result = match read {
                Ok(()) => ended.unwrap_or_else(|| runtime.block_on(within(COMMIT, answer))).map(|_| Ok(())),
                Err(error) => Ok(Err(error)),
            };
            upload.abort();
            result
        };
        retrying(attempt).map_err(|error| self.0.explain(error))?
    }

    pub fn put_manifest(&self, tag: &str, manifest: &str) -> Result<()> {
        let (Connection { client, runtime, .. }, reference) = (&self.0, self.tagged(tag));
        let kind = || HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
        let attempt =
            || runtime.block_on(within(STALL, client.push_manifest_raw(&reference, manifest.to_owned(), kind())));
        retrying(attempt).map(drop).map_err(|error| self.0.explain(error))
    }
}

/// Gives the file to `send` in chunks, until that returns false. A damaged file's last chunk is held back, so that
/// no registry ever gets it whole.
fn read_checked(
    storage: &dyn Storage,
    file: &FileRef,
    digest: Digest,
    mut send: impl FnMut(Vec<u8>) -> bool,
) -> Result<()> {
    let mut input = Hashing::new(storage.open_required(&file.path)?.take(file.max_size()));
    loop {
        let mut chunk = Vec::with_capacity(CHUNK_SIZE as usize);
        let length = (&mut input).take(CHUNK_SIZE).read_to_end(&mut chunk)?;
        let is_last = length == 0 || input.length == file.max_size();
        if is_last && input.digest() != digest {
            return Err(file.damaged(storage).help("`rockpkg verify --repair` may restore it"));
        }
        if !send(chunk) || is_last {
            return Ok(());
        }
    }
}
