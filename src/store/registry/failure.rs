//! What a registry's errors mean, and what the user can do about them.

use oci_client::RegistryOperation;
use oci_client::errors::{OciDistributionError as OciError, OciEnvelope, OciErrorCode as Code};

use crate::model::Error;

/// The HTTP status. The client drops it from an answer that it could parse.
pub fn status(error: &OciError) -> Option<u16> {
    match error {
        OciError::ServerError { code, .. } => Some(*code),
        OciError::RequestError(error) => error.status().map(u16::from),
        OciError::UnauthorizedError { .. } | OciError::AuthenticationFailure(_) => Some(401),
        OciError::RegistryError { envelope, .. } => envelope.errors.iter().find_map(|one| match one.code {
            Code::ManifestUnknown | Code::NameUnknown | Code::BlobUnknown | Code::NotFound => Some(404),
            Code::Unauthorized | Code::Denied => Some(403),
            Code::Toomanyrequests => Some(429),
            _ => None,
        }),
        _ => None,
    }
}

pub fn is_transient(error: &OciError) -> bool {
    match status(error) {
        Some(status) => status == 429 || status >= 500,
        None => matches!(error, OciError::RequestError(_) | OciError::IoError(_)),
    }
}

pub fn is_about_certificate(error: &OciError) -> bool {
    matches!(error, OciError::RequestError(_)) && Error::from_cause(error).message.contains("invalid peer certificate")
}

/// No address is shown, since that of an upload may hold a token.
fn cause(error: OciError) -> Error {
    let messages =
        |envelope: OciEnvelope| Vec::from_iter(envelope.errors.into_iter().map(|one| one.message)).join("; ");
    let answered = |text: &str| Error::job(format!("the registry answered {:.300}", text.escape_debug().to_string()));
    match error {
        OciError::RequestError(error) => error.without_url().into(),
        OciError::RegistryError { envelope, .. } => answered(&messages(envelope)),
        OciError::ServerError { code, message, .. } => match serde_json::from_str(&message) {
            Ok(envelope) => answered(&format!("{code}: {}", messages(envelope))),
            Err(_) => answered(&code.to_string()),
        },
        other => Error::from_cause(&other),
    }
}

pub fn explain(error: OciError, registry: &str, operation: RegistryOperation, has_credentials: bool) -> Error {
    let is_push = operation == RegistryOperation::Push;
    let is_unreached = matches!(&error, OciError::RequestError(error) if error.is_connect());
    let text = Error::from_cause(&error).to_string();
    let help = match status(&error) {
        Some(401 | 403) => {
            let how = if has_credentials { "with your credentials" } else { "without credentials" };
            return Error::job(format!("the registry does not allow that {how}")).help(format!(
                "check the name, and log in with `podman login {registry}` or `docker login {registry}`; REGISTRY_AUTH_FILE names another auth.json"
            ));
        }
        Some(405) if is_push => {
            return Error::job("the registry is read-only")
                .help("name one that takes pushes; `rockpkg serve`, a mirror or a cache does not");
        }
        Some(404) if is_push => "check the host and the path; some registries want each repository made first",
        Some(413) => "raise the limit on a request's size, in the registry or in the proxy before it",
        _ if is_about_certificate(&error) => {
            "name the certificate of its authority in SSL_CERT_FILE, or add that to the system's"
        }
        _ if is_unreached && text.contains("dns error") => "check the host's name, or set HTTPS_PROXY",
        _ if is_unreached && text.contains("corrupt message") && is_push => {
            "it speaks no TLS; pass `--plain-http` if you trust the network"
        }
        _ if is_unreached => "check the host and the port, and that the registry is running",
        _ if is_transient(&error) => "run the same command again to go on from here",
        _ => return cause(error),
    };
    cause(error).help(help)
}
