//! A public key: its owner, its expiry, and whether clients accept it.

use jiff::{SignedDuration, Timestamp};
use pgp::composed::{ArmorOptions, SignedPublicKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{PublicKey, PublicSubkey, Signature, SignatureType};
use pgp::ser::Serialize;
use pgp::types::{KeyDetails, KeyVersion, PublicParams, Tag};

use super::fast_rsa::FastRsa;
use crate::model::{Error, Progress, Result};

/// The start of the user id of an automatically generated key.
pub const DEVELOPMENT_NAME: &str = "rockpkg development key";
const EXPIRY_NOTICE: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, Debug)]
pub struct Certificate {
    pub(super) key: SignedPublicKey,
    /// The newest valid self-signature, which holds the key's expiry and usage flags.
    binding: Option<Signature>,
}

/// The primary key or a subkey, if it may sign.
pub(super) struct SigningPart<'a> {
    pub key: &'a dyn KeyDetails,
    binding: &'a Signature,
    packet: Packet<'a>,
}

enum Packet<'a> {
    Primary(&'a PublicKey),
    Subkey(&'a PublicSubkey),
}

impl SigningPart<'_> {
    pub fn made(&self, signature: &Signature, data: &[u8]) -> bool {
        match self.packet {
            Packet::Primary(key) => signature.verify(&FastRsa::public(key), data).is_ok(),
            Packet::Subkey(key) => signature.verify(&FastRsa::public(key), data).is_ok(),
        }
    }

    fn expires(&self) -> Option<Timestamp> {
        expiry(self.key, self.binding)
    }
}

fn expiry(key: &(impl KeyDetails + ?Sized), binding: &Signature) -> Option<Timestamp> {
    let lifetime = binding.key_expiration_time()?.as_secs()?;
    Timestamp::from_second(i64::from(key.created_at().as_secs()) + i64::from(lifetime)).ok()
}

pub(super) fn is_weak(signature: &Signature) -> bool {
    matches!(signature.hash_alg(), None | Some(HashAlgorithm::Md5 | HashAlgorithm::Sha1 | HashAlgorithm::Ripemd160))
}

pub(super) fn day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
}

impl Certificate {
    pub(super) fn new(key: SignedPublicKey) -> Self {
        let by_user =
            key.details.users.iter().flat_map(|user| user.signatures.iter().map(move |signature| (user, signature)));
        let valid = by_user.filter(|(user, signature)| {
            signature.typ() != Some(SignatureType::CertRevocation)
                && signature.verify_certification(&key.primary_key, Tag::UserId, &user.id).is_ok()
        });
        let direct =
            || key.details.direct_signatures.iter().find(|signature| signature.verify_key(&key.primary_key).is_ok());
        let binding =
            valid.map(|(_, signature)| signature).max_by_key(|signature| signature.created()).or_else(direct).cloned();
        Self { key, binding }
    }

    pub fn fingerprint(&self) -> String {
        hex::encode_upper(self.key.fingerprint().as_bytes())
    }

    /// Whether 16 or 40 hex digits name this key or one of its subkeys.
    pub fn answers_to(&self, id: &str) -> bool {
        let fingerprints =
            self.key.public_subkeys.iter().map(|subkey| subkey.key.fingerprint()).chain([self.key.fingerprint()]);
        fingerprints.into_iter().any(|fingerprint| hex::encode_upper(fingerprint.as_bytes()).ends_with(id))
    }

    pub fn user(&self) -> String {
        let users = &self.key.details.users;
        let user = users.iter().find(|user| user.is_primary()).or(users.first());
        user.map(|user| String::from_utf8_lossy(user.id.id()).replace(char::is_control, " ")).unwrap_or_default()
    }

    pub fn is_development(&self) -> bool {
        self.user().starts_with(DEVELOPMENT_NAME)
    }

    pub fn created(&self) -> Timestamp {
        Timestamp::from_second(self.key.created_at().as_secs().into()).unwrap_or_default()
    }

    /// When it can no longer sign.
    pub fn expires(&self) -> Option<Timestamp> {
        let of_primary = self.binding.as_ref().and_then(|binding| expiry(&self.key.primary_key, binding));
        let of_parts: Option<Vec<Timestamp>> = self.signing_parts().iter().map(SigningPart::expires).collect();
        of_primary.into_iter().chain(of_parts.and_then(|times| times.into_iter().max())).min()
    }

    /// The time of its newest self-signature and its number of subkeys, to tell which of two copies is newer.
    pub(super) fn renewed(&self) -> (Option<pgp::types::Timestamp>, usize) {
        let of_subkeys = self.key.public_subkeys.iter().flat_map(|subkey| &subkey.signatures);
        (self.binding.iter().chain(of_subkeys).filter_map(Signature::created).max(), self.key.public_subkeys.len())
    }

    pub fn algorithm(&self) -> String {
        rsa_bits(&self.key.primary_key).map_or_else(
            || format!("{:?}", self.key.algorithm()).replace("EdDSALegacy", "Ed25519"),
            |bits| format!("RSA {bits}"),
        )
    }

    pub fn armored(&self) -> Result<String> {
        Ok(self.key.to_armored_string(ArmorOptions::default())?)
    }

    fn is_revoked(&self) -> bool {
        self.key
            .details
            .revocation_signatures
            .iter()
            .any(|signature| signature.verify_key(&self.key.primary_key).is_ok())
    }

    /// The primary key first, then the subkeys from the newest on.
    pub(super) fn signing_parts(&self) -> Vec<SigningPart<'_>> {
        let primary = &self.key.primary_key;
        // A key from before usage flags existed may do anything.
        let may_sign = |binding: &&Signature| binding.key_flags().sign() || binding.key_flags() == Default::default();
        let mut parts: Vec<_> = self
            .binding
            .iter()
            .filter(may_sign)
            .map(|binding| SigningPart { key: primary, binding, packet: Packet::Primary(primary) })
            .collect();
        for subkey in self.key.public_subkeys.iter().rev() {
            let valid = subkey
                .signatures
                .iter()
                .filter(|signature| signature.verify_subkey_binding(primary, &subkey.key).is_ok());
            let newest = valid.max_by_key(|signature| {
                (signature.typ() == Some(SignatureType::SubkeyRevocation), signature.created())
            });
            parts.extend(newest.filter(|binding| binding.key_flags().sign()).map(|binding| SigningPart {
                key: &subkey.key,
                binding,
                packet: Packet::Subkey(&subkey.key),
            }));
        }
        parts
    }

    /// The signing keys that are neither expired nor revoked.
    pub(super) fn valid_parts(&self) -> Vec<SigningPart<'_>> {
        self.valid_parts_at(Timestamp::now())
    }

    pub(super) fn valid_parts_at(&self, moment: Timestamp) -> Vec<SigningPart<'_>> {
        let has_passed = |time: Option<Timestamp>| time.is_some_and(|time| time <= moment);
        let holds = !self.is_revoked() && !has_passed(self.expires());
        self.signing_parts().into_iter().filter(|part| holds && !has_passed(part.expires())).collect()
    }

    /// Refuses a key that a client would refuse. `old_rpm` names a distro whose rpm takes only RSA.
    pub fn check_fit_to_sign(&self, old_rpm: Option<&str>, progress: &dyn Progress) -> Result<()> {
        const REPLACE: &str =
            "make a new key with `rockpkg key generate`, and move the repository to it with `rockpkg key rotate`";
        const RENEW: &str = "extend it with `gpg --quick-set-expire`, and import it again";
        let refuse = |problem: String, help: &str| {
            Err(Error::input(format!("the key {} {problem}", self.fingerprint())).help(help))
        };
        let parts = self.valid_parts();
        let keys = || parts.iter().map(|part| part.key).chain([&self.key.primary_key as &dyn KeyDetails]);
        match self.expires() {
            _ if self.is_revoked() => return refuse("is revoked".into(), REPLACE),
            Some(time) if time <= Timestamp::now() => return refuse(format!("expired on {}", day(time)), RENEW),
            Some(time) if time <= Timestamp::now() + EXPIRY_NOTICE => {
                progress.warn(&format!(
                    "the key {} expires on {}; start `rockpkg key rotate` now, while clients still trust it",
                    self.fingerprint(),
                    day(time)
                ));
            }
            _ => {}
        }
        if parts.is_empty() {
            refuse("has no part that may sign".into(), REPLACE)
        } else if self.binding.iter().chain(parts.iter().map(|part| part.binding)).any(is_weak) {
            refuse(
                "is bound with SHA-1, which Debian 13 and RHEL 9 refuse".into(),
                "bind it again with `gpg --cert-digest-algo SHA256 --quick-set-expire`, and import it again",
            )
        } else if self.key.version() != KeyVersion::V4 {
            refuse("is not of OpenPGP version 4, the only one that every client takes".into(), REPLACE)
        } else if keys().any(|key| {
            matches!(key.public_params(), PublicParams::DSA(_)) || rsa_bits(key).is_some_and(|bits| bits < 2048)
        }) {
            refuse("is too weak: clients refuse DSA, and RSA below 2048 bits".into(), REPLACE)
        } else if let Some(distro) = old_rpm.filter(|_| keys().any(|key| rsa_bits(key).is_none())) {
            refuse(format!("is {}, and the rpm of {distro} can check only RSA", self.algorithm()), REPLACE)
        } else {
            Ok(())
        }
    }
}

fn rsa_bits(key: &(impl KeyDetails + ?Sized)) -> Option<usize> {
    // The public parameters start with the modulus, which starts with its length in bits.
    let bytes = matches!(key.public_params(), PublicParams::RSA(_)).then(|| key.public_params().to_bytes().ok())??;
    Some(u16::from_be_bytes(*bytes.first_chunk()?).into())
}
