//! RSA with SHA-256 through aws-lc, which is constant-time and several times as fast as the OpenPGP crate. Other
//! algorithms go to the wrapped key.

use aws_lc_rs::digest::{Digest, SHA256};
use aws_lc_rs::rsa::{KeyPair, KeyPairComponents, PublicKeyComponents};
use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256};
use pgp::crypto::hash::HashAlgorithm;
use pgp::crypto::public_key::PublicKeyAlgorithm;
use pgp::errors::Result;
use pgp::types::{
    Fingerprint, KeyDetails, KeyId, KeyVersion, Mpi, Password, PlainSecretParams, PublicParams, SecretParams,
    SignatureBytes, SigningKey, Timestamp, VerifyingKey,
};
use rsa::BigUint;
use rsa::traits::PublicKeyParts;

#[derive(Debug)]
pub struct FastRsa<K> {
    key: K,
    pair: Option<KeyPair>,
}

fn public_components(key: &impl KeyDetails) -> Option<PublicKeyComponents<Vec<u8>>> {
    let PublicParams::RSA(public) = key.public_params() else { return None };
    Some(PublicKeyComponents { n: public.key.n().to_bytes_be(), e: public.key.e().to_bytes_be() })
}

fn sha256(hash: HashAlgorithm, digest: &[u8]) -> Option<Digest> {
    Digest::import_less_safe(digest, &SHA256).ok().filter(|_| hash == HashAlgorithm::Sha256)
}

impl<K: KeyDetails> FastRsa<K> {
    pub fn public(key: K) -> Self {
        Self { key, pair: None }
    }

    /// `secret` is that of `key`, unlocked.
    pub fn secret(key: K, secret: &SecretParams) -> Self {
        let pair = || {
            let SecretParams::Plain(PlainSecretParams::RSA(secret)) = secret else { return None };
            // OpenPGP stores the inverse of p, and PKCS #1 that of q, so the two are swapped.
            let (d, q, p, inverse) = secret.to_bytes().ok()?;
            let reduced =
                |prime: &[u8]| (BigUint::from_bytes_be(&d) % (BigUint::from_bytes_be(prime) - 1_u32)).to_bytes_be();
            let (for_p, for_q) = (reduced(&p), reduced(&q));
            KeyPair::from_components(&KeyPairComponents {
                public_key: public_components(&key)?,
                d,
                p,
                q,
                dP: for_p,
                dQ: for_q,
                qInv: inverse,
            })
            .ok()
        };
        Self { pair: pair(), key }
    }
}

impl<K: SigningKey> SigningKey for FastRsa<K> {
    fn sign(&self, password: &Password, hash: HashAlgorithm, digest: &[u8]) -> Result<SignatureBytes> {
        let with_aws_lc = |pair: &KeyPair| {
            let mut signature = vec![0; pair.public_modulus_len()];
            pair.sign_digest(&RSA_PKCS1_SHA256, &sha256(hash, digest)?, &mut signature).ok()?;
            Some(SignatureBytes::Mpis(vec![Mpi::from_slice(&signature)]))
        };
        self.pair.as_ref().and_then(with_aws_lc).map_or_else(|| self.key.sign(password, hash, digest), Ok)
    }

    fn hash_alg(&self) -> HashAlgorithm {
        self.key.hash_alg()
    }
}

impl<K: VerifyingKey> VerifyingKey for FastRsa<&K> {
    fn verify(&self, hash: HashAlgorithm, digest: &[u8], signature: &SignatureBytes) -> Result<()> {
        let with_aws_lc = || {
            let (public, SignatureBytes::Mpis(numbers)) = (public_components(self.key)?, signature) else {
                return None;
            };
            let [number] = &numbers[..] else { return None };
            // OpenPGP drops leading zeros.
            let whole = [&vec![0; public.n.len().checked_sub(number.as_ref().len())?], number.as_ref()].concat();
            public
                .to_parsed_public_key(&RSA_PKCS1_2048_8192_SHA256)
                .ok()?
                .verify_digest_sig(&sha256(hash, digest)?, &whole)
                .ok()
        };
        with_aws_lc().map_or_else(|| self.key.verify(hash, digest, signature), Ok)
    }
}

impl<K: KeyDetails> KeyDetails for FastRsa<K> {
    fn version(&self) -> KeyVersion {
        self.key.version()
    }

    fn legacy_key_id(&self) -> KeyId {
        self.key.legacy_key_id()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.key.fingerprint()
    }

    fn algorithm(&self) -> PublicKeyAlgorithm {
        self.key.algorithm()
    }

    fn created_at(&self) -> Timestamp {
        self.key.created_at()
    }

    fn legacy_v3_expiration_days(&self) -> Option<u16> {
        self.key.legacy_v3_expiration_days()
    }

    fn public_params(&self) -> &PublicParams {
        self.key.public_params()
    }
}
