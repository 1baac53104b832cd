//! Makes signatures: with a secret key in memory, through gpg-agent, or by a command of the user's.

use std::path::PathBuf;

use pgp::composed::{ArmorOptions, CleartextSignedMessage, DetachedSignature};
use pgp::crypto::hash::HashAlgorithm;
use pgp::crypto::public_key::PublicKeyAlgorithm;
use pgp::packet::{Signature, SignatureConfig, SignatureType, Subpacket, SubpacketData};
use pgp::ser::Serialize;
use pgp::types::{KeyDetails, Password, SigningKey, Timestamp};

use super::certificate::Certificate;
use super::fast_rsa::FastRsa;
use super::keyring::{Keyring, parse_signatures, read_key_file};
use super::secret::Key;
use crate::model::{Error, Result};
use crate::sys::process;

/// The flags that unlock a key, or that name a command to sign with.
#[derive(Clone, Default)]
pub struct Access {
    pub passphrase_file: Option<PathBuf>,
    pub sign_command: Option<String>,
}

impl Access {
    /// The file's first line, as gpg reads it.
    pub fn passphrase(&self) -> Result<Option<Vec<u8>>> {
        let first_line =
            |bytes: Vec<u8>| bytes.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default().to_vec();
        self.passphrase_file.as_deref().map(|path| read_key_file(path).map(first_line)).transpose()
    }
}

pub struct Signer {
    pub certificate: Certificate,
    backend: Backend,
}

enum Backend {
    Unlocked(Box<dyn SigningKey + Send + Sync>),
    Gpg { passphrase_file: Option<PathBuf> },
    Command(String),
}

impl Signer {
    /// Unlocks the key or makes a test signature, so that a wrong passphrase shows before any work is done.
    pub fn new(key: Key, access: &Access) -> Result<Self> {
        let backend = match (&access.sign_command, &key.secret) {
            (Some(command), _) => Backend::Command(command.clone()),
            (None, Some(_)) => Backend::Unlocked(unlock(&key, access)?),
            (None, None) => Backend::Gpg { passphrase_file: access.passphrase_file.clone() },
        };
        let signer = Self { certificate: key.certificate, backend };
        if !matches!(signer.backend, Backend::Unlocked(_)) {
            signer.sign(b"rockpkg", SignatureType::Text)?;
        }
        Ok(signer)
    }

    pub(super) fn sign(&self, data: &[u8], kind: SignatureType) -> Result<Signature> {
        let (fingerprint, text_mode) =
            (self.certificate.fingerprint(), (kind == SignatureType::Text).then_some("--textmode"));
        let (mut command, help) = match &self.backend {
            Backend::Unlocked(key) => return sign_with(key.as_ref(), data, kind),
            Backend::Gpg { passphrase_file } => {
                let mut gpg = process::command("gpg");
                gpg.args([
                    "--batch",
                    "--no-tty",
                    "--detach-sign",
                    "--digest-algo=SHA256",
                    "--local-user",
                    &fingerprint,
                ])
                .args(text_mode);
                if let Some(file) = passphrase_file {
                    gpg.args(["--pinentry-mode=loopback", "--passphrase-file"]).arg(file);
                }
                (
                    gpg,
                    "rockpkg has only this key's public half, so it asks gpg; check `gpg --list-secret-keys` and `--passphrase-file`",
                )
            }
            Backend::Command(line) => {
                let mut shell = process::command("/bin/sh");
                shell
                    .args(["-c", line])
                    .env("ROCKPKG_SIGN_KEY", &fingerprint)
                    .env("ROCKPKG_SIGN_TEXTMODE", text_mode.unwrap_or_default());
                (
                    shell,
                    "`--sign-command` must print a detached SHA-256 signature of its input, in text mode if $ROCKPKG_SIGN_TEXTMODE is not empty",
                )
            }
        };
        let checked = process::output(&mut command, data).and_then(|printed| {
            let signatures = parse_signatures(&printed)?;
            Keyring::of(&self.certificate).verify(data, &signatures[..signatures.len().min(1)])?;
            signatures
                .into_iter()
                .next()
                .filter(|signature| signature.typ() == Some(kind))
                .ok_or_else(|| Error::job("the signature is of the wrong mode"))
        });
        checked.map_err(|error| error.within(format!("cannot sign with the key {fingerprint}")).help(help))
    }

    /// A signature packet, and whether it is an RSA one, which rpm wants to know.
    pub fn packet(&self, data: &[u8]) -> Result<(Vec<u8>, bool)> {
        let signature = self.sign(data, SignatureType::Binary)?;
        let is_rsa = signature
            .config()
            .is_some_and(|config| matches!(config.pub_alg, PublicKeyAlgorithm::RSA | PublicKeyAlgorithm::RSASign));
        Ok((DetachedSignature::new(signature).to_bytes()?, is_rsa))
    }

    /// An armored detached signature.
    pub fn detached(&self, data: &[u8]) -> Result<Vec<u8>> {
        Ok(DetachedSignature::new(self.sign(data, SignatureType::Binary)?).to_armored_bytes(ArmorOptions::default())?)
    }

    pub fn cleartext(&self, text: &str) -> Result<Vec<u8>> {
        Self::cleartext_by_all(&[self], text)
    }

    pub fn cleartext_by_all(signers: &[&Self], text: &str) -> Result<Vec<u8>> {
        // The cleartext form signs neither the last line break nor spaces at the ends of lines.
        let text = text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let canonical = text.replace('\n', "\r\n");
        let signatures = signers
            .iter()
            .map(|signer| signer.sign(canonical.as_bytes(), SignatureType::Text))
            .collect::<Result<_>>()?;
        Ok(CleartextSignedMessage::new_many(&text, |_| Ok(signatures))?.to_armored_bytes(ArmorOptions::default())?)
    }
}

fn sign_with(key: &dyn SigningKey, data: &[u8], kind: SignatureType) -> Result<Signature> {
    let hash = if matches!(key.algorithm(), PublicKeyAlgorithm::RSA) { HashAlgorithm::Sha256 } else { key.hash_alg() };
    let mut config = SignatureConfig::v4(kind, key.algorithm(), hash);
    config.hashed_subpackets = vec![
        Subpacket::regular(SubpacketData::IssuerFingerprint(key.fingerprint()))?,
        Subpacket::regular(SubpacketData::SignatureCreationTime(Timestamp::now()))?,
    ];
    // rpm 4.14 finds the key by this alone.
    config.unhashed_subpackets = vec![Subpacket::regular(SubpacketData::IssuerKeyId(key.legacy_key_id()))?];
    Ok(config.sign(&Box::new(key), &Password::empty(), data)?)
}

/// The first part of the key that may sign and whose secret is here.
fn unlock(key: &Key, access: &Access) -> Result<Box<dyn SigningKey + Send + Sync>> {
    let (passphrase, fingerprint) = (access.passphrase()?, key.certificate.fingerprint());
    let password: Password = passphrase.as_deref().unwrap_or_default().into();
    for (part, secret) in key.certificate.valid_parts().iter().zip(key.secret.iter().cycle()) {
        if secret.primary_key.fingerprint() == part.key.fingerprint() {
            let mut primary = secret.primary_key.clone();
            if primary.remove_password(&password).is_ok() {
                return Ok(Box::new(FastRsa::secret(primary.clone(), primary.secret_params())));
            }
        }
        for mut subkey in secret
            .secret_subkeys
            .iter()
            .map(|subkey| subkey.key.clone())
            .filter(|subkey| subkey.fingerprint() == part.key.fingerprint())
        {
            if subkey.remove_password(&password).is_ok() {
                return Ok(Box::new(FastRsa::secret(subkey.clone(), subkey.secret_params())));
            }
        }
    }
    Err(match &access.passphrase_file {
        None => Error::input(format!("the key {fingerprint} is protected by a passphrase"))
            .help("put it in a file, and pass `--passphrase-file FILE`; for a key in a token, use its public half from `gpg --export`"),
        Some(file) => Error::input(format!("wrong passphrase for the key {fingerprint}"))
            .help(format!("it is read from the first line of {}", file.display())),
    })
}
