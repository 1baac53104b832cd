//! A key as the user holds it: with its secret, or only its public half if a token has the rest.

use std::path::Path;
use std::time::Duration;

use pgp::composed::{ArmorOptions, KeyType, PublicOrSecret, SecretKeyParamsBuilder, SignedSecretKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{SecretKey, Subpacket, SubpacketData};
use pgp::types::{ExpirationDuration, KeyDetails, Password, PlainSecretParams, PublicParams, SecretParams, Tag};
use rsa::traits::PublicKeyParts;
use rsa::{BigUint, RsaPrivateKey};

use super::certificate::{Certificate, DEVELOPMENT_NAME};
use super::keyring::{parse_keys, read_key_file};
use crate::model::{Context, Error, Result};

#[derive(Clone)]
pub struct Key {
    pub certificate: Certificate,
    pub(super) secret: Option<SignedSecretKey>,
}

pub struct NewKey<'a> {
    pub user: &'a str,
    pub bits: u32,
    pub lifetime: Option<Duration>,
    pub passphrase: Option<&'a [u8]>,
}

impl NewKey<'_> {
    pub const DEVELOPMENT: NewKey<'static> =
        NewKey { user: DEVELOPMENT_NAME, bits: 3072, lifetime: None, passphrase: None };

    /// RSA with SHA-256 and no subkey, which every client takes.
    pub fn generate(&self) -> Result<Key> {
        let mut builder = SecretKeyParamsBuilder::default();
        builder.key_type(KeyType::Rsa(self.bits)).can_certify(true).can_sign(true).primary_user_id(self.user.into());
        builder.preferred_hash_algorithms(vec![HashAlgorithm::Sha256, HashAlgorithm::Sha512].into());
        let mut key = builder.build().map_err(|error| Error::from_cause(&error))?.generate(rand::thread_rng())?;
        key.primary_key = with_ordered_primes(key.primary_key)?;
        if let Some(lifetime) = self.lifetime {
            let lifetime = ExpirationDuration::try_from(lifetime).map_err(|error| Error::input(error.to_string()))?;
            let user = &mut key.details.users[0];
            let mut binding =
                user.signatures[0].config().cloned().ok_or_else(|| Error::job("a new key has no self-signature"))?;
            binding.hashed_subpackets.push(Subpacket::regular(SubpacketData::KeyExpirationTime(lifetime))?);
            user.signatures = vec![binding.sign_certification(
                &key.primary_key,
                key.primary_key.public_key(),
                &Password::empty(),
                Tag::UserId,
                &user.id,
            )?];
        }
        if let Some(passphrase) = self.passphrase {
            key.primary_key.set_password(rand::thread_rng(), &passphrase.into())?;
        }
        Ok(PublicOrSecret::Secret(key).into())
    }
}

/// OpenPGP wants the smaller prime first, and the crate leaves that to chance. With the other order,
/// some of the signatures that gpg makes with the key are wrong.
fn with_ordered_primes(key: SecretKey) -> Result<SecretKey> {
    let (SecretParams::Plain(PlainSecretParams::RSA(secret)), PublicParams::RSA(public)) =
        (key.secret_params(), key.public_params())
    else {
        return Ok(key);
    };
    let (exponent, p, q, _) = secret.to_bytes()?;
    let mut primes = [p, q].map(|prime| BigUint::from_bytes_be(&prime));
    primes.sort();
    let (modulus, public_exponent) = (public.key.n().clone(), public.key.e().clone());
    let ordered =
        RsaPrivateKey::from_components(modulus, public_exponent, BigUint::from_bytes_be(&exponent), primes.into());
    let ordered = ordered.map_err(|error| Error::job(error.to_string()))?;
    Ok(SecretKey::new(key.public_key().clone(), SecretParams::Plain(PlainSecretParams::RSA(ordered.into())))?)
}

impl From<PublicOrSecret> for Key {
    fn from(key: PublicOrSecret) -> Self {
        match key {
            PublicOrSecret::Public(public) => Self { certificate: Certificate::new(public), secret: None },
            PublicOrSecret::Secret(secret) => {
                Self { certificate: Certificate::new(secret.to_public_key()), secret: Some(secret) }
            }
        }
    }
}

impl Key {
    pub fn parse_all(bytes: &[u8]) -> Result<Vec<Self>> {
        Ok(parse_keys(bytes)?.into_iter().map(Self::from).collect())
    }

    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        Self::parse_all(&read_key_file(path)?).context(|| path.display())
    }

    pub fn has_secret(&self) -> bool {
        self.secret.is_some()
    }

    /// Whether any of its secrets has no passphrase.
    pub fn is_unprotected(&self) -> bool {
        self.secret.iter().any(|secret| {
            let subkeys = secret.secret_subkeys.iter().map(|subkey| subkey.key.secret_params());
            subkeys.chain([secret.primary_key.secret_params()]).any(|part| !part.is_encrypted())
        })
    }

    /// Includes the secret if there is one, with its passphrase protection unchanged.
    pub fn armored(&self) -> Result<String> {
        self.secret
            .as_ref()
            .map_or_else(|| self.certificate.armored(), |secret| Ok(secret.to_armored_string(ArmorOptions::default())?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_key_is_stored_with_its_smaller_prime_first() {
        for _ in 0..8 {
            let armored = NewKey { bits: 2048, ..NewKey::DEVELOPMENT }.generate().unwrap().armored().unwrap();
            let key = Key::parse_all(armored.as_bytes()).unwrap().remove(0).secret.unwrap();
            let SecretParams::Plain(PlainSecretParams::RSA(secret)) = key.primary_key.secret_params() else {
                panic!("not RSA")
            };
            let (_, p, q, _) = secret.to_bytes().unwrap();
            assert!(BigUint::from_bytes_be(&p) < BigUint::from_bytes_be(&q));
        }
    }
}
