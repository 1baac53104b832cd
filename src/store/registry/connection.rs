//! A client of one repository in a registry, with the user's credentials and with retries.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;

use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError as OciError;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use tokio::runtime::Runtime;

use super::{credentials, failure};
use crate::model::{Error, Result};

const ATTEMPTS: u32 = 4;
/// How long a registry may be silent.
pub(super) const STALL: Duration = Duration::from_secs(120);

static RUNTIME: LazyLock<Result<Runtime>> =
    LazyLock::new(|| Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_all().build()?));

pub struct Connection {
    pub reference: Reference,
    pub auth: RegistryAuth,
    pub client: Client,
    pub(super) runtime: &'static Runtime,
    /// Whether the registry took our credentials, and gave a token for them.
    pub(super) has_token: bool,
    operation: RegistryOperation,
}

fn client(protocol: ClientProtocol, operation: RegistryOperation) -> Result<Client> {
    let config = ClientConfig {
        protocol,
        connect_timeout: Some(Duration::from_secs(30)),
        // This clock also runs while a request is being sent, so it would end a long upload.
        read_timeout: (operation == RegistryOperation::Pull).then_some(STALL),
        // The client's chunks are smaller than some registries allow, and each costs a round trip.
        use_monolithic_push: true,
        user_agent: concat!("rockpkg/", env!("CARGO_PKG_VERSION")),
        ..ClientConfig::default()
    };
    Client::try_from(config).map_err(|error| Error::from_cause(&error))
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.rsplit_once(':').map_or(registry, |(host, _)| host);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub(super) async fn within<T>(time: Duration, job: impl Future<Output = Result<T, OciError>>) -> Result<T, OciError> {
    tokio::time::timeout(time, job).await.map_err(std::io::Error::from)?
}

impl Connection {
    pub fn open(reference: &Reference, operation: RegistryOperation, is_plain_http: bool) -> Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(Clone::clone)?;
        let protocol = if is_plain_http { ClientProtocol::Http } else { ClientProtocol::Https };
        let (auth, mut client) = (credentials::find(reference)?, client(protocol, operation)?);
        // As in Docker, only a registry on this machine may go without TLS unasked.
        let lacks_tls = |error| matches!(error, OciError::RequestError(_)) && !failure::is_about_certificate(&error);
        if is_loopback(reference.registry())
            && runtime.block_on(within(STALL, client.auth(reference, &auth, operation))).is_err_and(lacks_tls)
        {
            client = self::client(ClientProtocol::Http, operation)?;
        }
        let new = Self { reference: reference.clone(), auth, client, runtime, has_token: false, operation };
        // Later requests would hide why they got no token.
        let token = new.request(async || within(STALL, new.client.auth(reference, &new.auth, operation)).await)?;
        Ok(Self { has_token: token.flatten().is_some() && new.auth != RegistryAuth::Anonymous, ..new })
    }

    /// `None` if the registry does not have what is asked for.
    pub fn request<T>(&self, attempt: impl AsyncFn() -> Result<T, OciError>) -> Result<Option<T>> {
        match retrying(|| self.runtime.block_on(attempt())) {
            Err(error) if failure::status(&error) == Some(404) => Ok(None),
            other => other.map(Some).map_err(|error| self.explain(error)),
        }
    }

    pub(super) fn explain(&self, error: OciError) -> Error {
        let (registry, has_credentials) = (self.reference.registry(), self.auth != RegistryAuth::Anonymous);
        failure::explain(error, registry, self.operation, has_credentials).within(match self.operation {
            RegistryOperation::Pull => format!("cannot fetch {}", self.reference.whole()),
            RegistryOperation::Push => format!("cannot push to {registry}/{}", self.reference.repository()),
        })
    }
}

pub(super) fn retrying<T>(mut attempt: impl FnMut() -> Result<T, OciError>) -> Result<T, OciError> {
    for tried in 1..ATTEMPTS {
        match attempt() {
            Err(error) if failure::is_transient(&error) => {
                std::thread::sleep(Duration::from_millis(100 << (2 * tried - 2)))
            }
            other => return other,
        }
    }
    attempt()
}
