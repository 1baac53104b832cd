//! An image's signatures, in the form of containers-signature(5). One file holds them as a registry answers for the
//! signatures extension of containers/image, so a static server can give it.
//!
//! A signature names one tag. Each image is signed for its series tag too, whether or not it has that now: so the file
//! never changes when the tag moves, and a copy whose tag lags behind still passes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::format::SubrepoRef;
use crate::model::{Digest, Error, Result, limits};
use crate::repo::state::{Publication, Repository, Subrepo, TaggedImage};
use crate::sign::{Keyring, Signer};
use crate::sys::parallel::try_with_threads;
use crate::workspace::IMAGE_SUBREPO;

pub struct ImageSignatures<'s, 'a> {
    repository: &'s Repository<'a>,
    /// The file's path in its subrepo, and in the repository.
    path: String,
    whole_path: String,
    digest: Digest,
    /// The text that each signature holds.
    claims: [String; 2],
}

impl<'s, 'a> ImageSignatures<'s, 'a> {
    pub fn of(repository: &'s Repository<'a>, publication: &Publication, image: &TaggedImage<'_>) -> Self {
        let (prefix, digest) = (repository.settings.signed_image_prefix(), image.record.sha256);
        // `verify` and `mirror` compare these bytes, so they are part of the stored format.
        let claim = |tag: &str| {
            let identity = Value::from(format!("{prefix}/{}:{tag}", publication.path(image.name)));
            format!(
                r#"{{"critical":{{"identity":{{"docker-reference":{identity}}},"image":{{"docker-manifest-digest":"sha256:{digest}"}},"type":"atomic container signature"}},"optional":{{"creator":"rockpkg"}}}}"#
            )
        };
        let path = format!("{}/signatures/sha256-{digest}.json", image.name);
        let whole_path = publication.path(&format!("{IMAGE_SUBREPO}/{path}"));
        Self { repository, path, whole_path, digest, claims: [image.version_tag, &image.series_tag].map(claim) }
    }

    /// The signatures that are stored, if each is by one of these keys and says what it should.
    fn stored(&self, keys: &Keyring) -> Result<Option<Vec<Vec<u8>>>> {
        let bytes = self.repository.storage.read(&self.whole_path, &limits::RELEASE_FILE)?.unwrap_or_default();
        let file: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let signature = |(index, claim): (usize, &String)| {
            let message = BASE64_STANDARD.decode(file["signatures"][index]["content"].as_str()?).ok()?;
            keys.has_signed(&message, claim.as_bytes()).then_some(message)
        };
        let signatures: Option<Vec<_>> = self.claims.iter().enumerate().map(signature).collect();
        Ok(signatures.filter(|signatures| self.file(signatures) == bytes))
    }

    /// The signatures, which must be good.
    pub fn read(&self) -> Result<Vec<Vec<u8>>> {
        self.stored(&self.repository.keys)?.ok_or_else(|| {
            let name = self.repository.storage.name_of(&self.whole_path);
            Error::damage(format!("{name} is missing, or does not hold the image's signatures"))
                .help("`rockpkg verify --repair` signs the image again")
        })
    }

    fn file(&self, signatures: &[Vec<u8>]) -> Vec<u8> {
        let entry = |message: &Vec<u8>| {
            let name = format!("sha256:{}@{}", self.digest, hex::encode(&Digest::of(message).0[..16]));
            let content = BASE64_STANDARD.encode(message);
            format!(r#"{{"schemaVersion":2,"name":"{name}","type":"atomic","content":"{content}"}}"#)
        };
        format!(r#"{{"signatures":[{}]}}"#, Vec::from_iter(signatures.iter().map(entry)).join(",")).into_bytes()
    }
}

fn of_each<T: Send>(
    subrepo: &SubrepoRef<'_, '_>,
    images: &Subrepo,
    work: impl Fn(ImageSignatures<'_, '_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let of_image = |image: &TaggedImage<'_>| work(ImageSignatures::of(subrepo.repository, subrepo.publication, image));
    try_with_threads(8, &images.tagged_images(), of_image)
}

/// The file of each image, by its path in the subrepo. What this key has signed already is not signed again.
pub(super) fn sign_all(
    subrepo: &SubrepoRef<'_, '_>,
    images: &Subrepo,
    signer: &Signer,
) -> Result<Vec<(String, Vec<u8>)>> {
    let keys = Keyring::of(&signer.certificate);
    of_each(subrepo, images, |image| {
        let anew = || image.claims.iter().map(|claim| signer.message(claim.as_bytes())).collect();
        let bytes = image.file(&image.stored(&keys)?.map_or_else(anew, Ok)?);
        Ok((image.path, bytes))
    })
}

/// The files that are good. The whole paths of the others are added to `outdated`.
pub(super) fn served(
    subrepo: &SubrepoRef<'_, '_>,
    images: &Subrepo,
    outdated: &mut Vec<String>,
) -> Result<Vec<(String, Vec<u8>)>> {
    let checked = of_each(subrepo, images, |image| {
        let bytes = image.stored(&subrepo.repository.keys)?.map(|signatures| image.file(&signatures));
        Ok(bytes.map(|bytes| (image.path, bytes)).ok_or(image.whole_path))
    })?;
    Ok(checked.into_iter().filter_map(|file| file.map_err(|path| outdated.push(path)).ok()).collect())
}
