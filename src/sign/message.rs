//! Messages that hold their own signature, as `gpg --sign` makes them.

use pgp::packet::{LiteralData, OnePassSignature, Packet, PacketParser, PacketTrait, SignatureType};
use pgp::types::KeyId;

use super::keyring::{Keyring, issuers};
use super::signer::Signer;
use crate::model::{Error, Result};

impl Signer {
    pub fn message(&self, data: &[u8]) -> Result<Vec<u8>> {
        let signature = self.sign(data, SignatureType::Binary)?;
        let config = signature.config().ok_or_else(|| Error::job("the signature is of an unknown version"))?;
        let key_id = signature.issuer_key_id().first().map_or(KeyId::WILDCARD, |id| **id);
        let mut bytes = Vec::new();
        OnePassSignature::v3(config.typ, config.hash_alg, config.pub_alg, key_id).to_writer_with_header(&mut bytes)?;
        LiteralData::from_bytes(Vec::new(), data.to_vec().into())?.to_writer_with_header(&mut bytes)?;
        signature.to_writer_with_header(&mut bytes)?;
        Ok(bytes)
    }

    /// It takes a signature to tell, since gpg and a sign command choose for themselves.
    pub fn uses_a_subkey(&self) -> Result<bool> {
        let (signature, primary) = (self.sign(b"rockpkg", SignatureType::Binary)?, self.certificate.fingerprint());
        Ok(issuers(&signature).iter().any(|id| !primary.ends_with(id)))
    }
}

impl Keyring {
    /// Whether this is a message from `Signer::message` that holds `data`, by one of our keys.
    pub fn has_signed(&self, message: &[u8], data: &[u8]) -> bool {
        match PacketParser::new(message).take(4).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([Packet::OnePassSignature(header), Packet::LiteralData(text), Packet::Signature(signature)]) => {
                let is_whole = header.matches(signature) && !header.is_nested() && text.is_binary();
                is_whole && text.data() == data && self.verify(data, std::slice::from_ref(signature)).is_ok()
            }
            _ => false,
        }
    }
}
