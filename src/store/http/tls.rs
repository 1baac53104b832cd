//! TLS with a private authority or a client certificate. It takes two kinds of certificate that OpenSSL makes by
//! default and apt and dnf take, but rustls alone refuses: a server's self-signed one, and a client's of version 1.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs::{default_provider, sign::any_supported_type};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, InconsistentKeys, SignatureScheme};

use crate::model::{Context, Error, Result, limits};
use crate::sys::read_limited;

fn read(file: &Path) -> Result<Vec<u8>> {
    read_limited(fs_err::File::open(file)?, &limits::KEY_FILE).context(|| file.display())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Error::input(format!("{} holds no certificate in PEM form", file.display()))
            .help("`openssl x509 -in FILE` converts one from DER, and `openssl pkcs12 -in FILE -nodes` from PKCS #12")
    })
}

/// `key` may be the certificate's own file.
pub fn identity(certificate: &Path, key: &Path) -> Result<CertifiedKey> {
    let chain = certificates(certificate)?;
    let der = PrivateKeyDer::from_pem_slice(&read(key)?).ok();
    let signer = der.and_then(|der| any_supported_type(&der).ok()).ok_or_else(|| {
        Error::input(format!("{} holds no private key that can be used", key.display())).help(
            "name the key's PEM file with `--client-key`; if it has a passphrase, `openssl pkey -in FILE` removes that",
        )
    })?;
    let identity = CertifiedKey::new(chain, signer);
    match identity.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
            Err(Error::input(format!("{} is not the key of {}", key.display(), certificate.display()))
                .help("give `--client-key` the key that the certificate was issued for"))
        }
        // Version 1 cannot be parsed here, so the server judges it.
        _ => Ok(identity),
    }
}

/// Trusts the system's authorities, and those in `ca_cert`.
pub fn config(ca_cert: Option<&Path>, identity: Option<CertifiedKey>) -> Result<ClientConfig> {
    let (provider, named) = (Arc::new(default_provider()), ca_cert.map(certificates).transpose()?.unwrap_or_default());
    let unusable = |error: rustls::Error| {
        Error::from_cause(&error).within("cannot load the authorities' certificates").help("check `--ca-cert`")
    };
    let usual = rustls_platform_verifier::Verifier::new_with_extra_roots(named.clone(), provider.clone());
    let verifier = Arc::new(Verifier { usual: usual.map_err(unusable)?, named });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(unusable)?.dangerous().with_custom_certificate_verifier(verifier);
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => builder.with_no_client_auth(),
    })
}

/// Also takes a server whose own certificate is one that the user named.
#[derive(Debug)]
struct Verifier {
    usual: rustls_platform_verifier::Verifier,
    named: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_named = self.named.iter().any(|named| named[..] == own[..]);
        match self.usual.verify_server_cert(own, intermediates, name, ocsp, now) {
            // Its dates are checked before this error can arise.
            Err(error) if is_named && format!("{error:?}").contains("CaUsedAsEndEntity") => {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
