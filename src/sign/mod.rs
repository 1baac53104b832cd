//! Keys and OpenPGP signatures.

mod certificate;
mod fast_rsa;
mod keyring;
mod message;
mod secret;
mod signer;
mod store;

pub use certificate::Certificate;
pub use keyring::Keyring;
pub use secret::{Key, NewKey};
pub use signer::{Access, Signer};
pub use store::{KeyStore, key_id};
