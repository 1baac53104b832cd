//! An image in a registry.

use std::io::Write;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError as OciError, OciErrorCode};
use oci_client::manifest::{self, OciDescriptor};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use tokio::runtime::Runtime;

use super::credentials;
use super::store::{ImageStore, damaged, digest_of};
use crate::build::root::provider::LayerContext;
use crate::model::{Digest, Error, Result, limits};

const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
];
const ATTEMPTS: u32 = 4;

pub struct Registry<'a> {
    reference: Reference,
    auth: RegistryAuth,
    client: Client,
    runtime: Runtime,
    context: &'a LayerContext<'a>,
}

fn client(protocol: ClientProtocol) -> Result<Client> {
    let config = ClientConfig {
        protocol,
        connect_timeout: Some(Duration::from_secs(30)),
        read_timeout: Some(Duration::from_secs(120)),
        user_agent: concat!("rockpkg/", env!("CARGO_PKG_VERSION")),
        ..ClientConfig::default()
    };
    Client::try_from(config).map_err(|error| Error::from_cause(&error))
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn has_code(error: &OciError, codes: &[OciErrorCode]) -> bool {
    matches!(error, OciError::RegistryError { envelope, .. } if envelope.errors.iter().any(|one| codes.contains(&one.code)))
}

fn is_transient(error: &OciError) -> bool {
    matches!(error, OciError::RequestError(_) | OciError::IoError(_) | OciError::ServerError { code: 429 | 500.., .. })
        || has_code(error, &[OciErrorCode::Toomanyrequests])
}

impl<'a> Registry<'a> {
    pub fn connect(reference: &Reference, context: &'a LayerContext<'a>) -> Result<Self> {
        context.downloads.refuse_if_offline("this image is not in the cache")?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (auth, mut client) = (credentials::find(reference)?, client(ClientProtocol::Https)?);
        // As in Docker, only a registry on this machine may be used without TLS.
        let with_tls = || runtime.block_on(client.auth(reference, &auth, RegistryOperation::Pull));
        if is_loopback(reference.registry()) && matches!(with_tls(), Err(OciError::RequestError(_))) {
            client = self::client(ClientProtocol::Http)?;
        }
        Ok(Self { reference: reference.clone(), auth, client, runtime, context })
    }

    /// Retries transient errors. `None` if the registry does not have what is asked for.
    fn request<T>(&self, attempt: impl AsyncFn() -> Result<T, OciError>) -> Result<Option<T>> {
        let mut result = self.runtime.block_on(attempt());
        for tried in 1..ATTEMPTS {
            if result.as_ref().is_err_and(is_transient) {
                std::thread::sleep(Duration::from_millis(100 << (2 * tried - 2)));
                result = self.runtime.block_on(attempt());
            }
        }
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        let unknown = [
            OciErrorCode::ManifestUnknown,
            OciErrorCode::NameUnknown,
            OciErrorCode::BlobUnknown,
            OciErrorCode::NotFound,
        ];
        let (registry, whole) = (self.reference.registry(), self.reference.whole());
        if matches!(error, OciError::ServerError { code: 404, .. }) || has_code(&error, &unknown) {
            Ok(None)
        } else if matches!(error, OciError::UnauthorizedError { .. }) || has_code(&error, &[OciErrorCode::Denied]) {
            let how =
                if self.auth == RegistryAuth::Anonymous { "without credentials" } else { "with your credentials" };
            Err(Error::job(format!("the registry does not serve {whole} {how}")).help(format!(
                "check the name, and log in with `podman login {registry}` or `docker login {registry}`; REGISTRY_AUTH_FILE names another auth.json"
            )))
        } else {
            Err(Error::from_cause(&error).within(format!("cannot fetch {whole}")))
        }
    }

    fn pull_manifest(&self, reference: &Reference) -> Result<Option<Vec<u8>>> {
        let found =
            self.request(async || self.client.pull_manifest_raw(reference, &self.auth, &MANIFEST_TYPES).await)?;
        found.map(|(bytes, _)| limits::IMAGE_MANIFEST.check(bytes.len() as u64).map(|()| bytes.to_vec())).transpose()
    }
}

impl ImageStore for Registry<'_> {
    fn named_manifest(&self) -> Result<Vec<u8>> {
        self.pull_manifest(&self.reference)?.ok_or_else(|| {
            Error::input(format!("the registry has no image {}", self.reference.whole()))
                .help("check its name and tag; `skopeo list-tags` lists the tags")
        })
    }

    /// The client checks the digest.
    fn manifest(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        self.pull_manifest(&self.reference.clone_with_digest(format!("sha256:{digest}")))
    }

    fn blob(&self, descriptor: &OciDescriptor) -> Result<PathBuf> {
        let (digest, downloads) = (digest_of(&descriptor.digest)?, self.context.downloads);
        if let Some(path) = downloads.find(digest) {
            return Ok(path);
        }
        limits::ARCHIVE_UNPACKED.check(descriptor.size.unsigned_abs())?;
        let partial = self.context.cache.temporary()?.into_temp_path();
        let pull = async || {
            // Passing only the digest keeps the client from following URLs in the manifest.
            let mut stream = self.client.pull_blob_stream(&self.reference, descriptor.digest.as_str()).await?.stream;
            let (mut file, mut left) = (fs_err::File::create(&partial)?, descriptor.size);
            while let Some(bytes) = stream.try_next().await?.filter(|_| left >= 0) {
                left -= bytes.len() as i64;
                file.write_all(&bytes)?;
            }
            Ok(())
        };
        self.request(pull)?
            .ok_or_else(|| Error::job(format!("the registry lacks the image's blob sha256:{digest}")))?;
        downloads.keep(&partial)?;
        downloads.find(digest).ok_or_else(|| damaged(digest))
    }
}
