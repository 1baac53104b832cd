//! Keys and OpenPGP signatures.

mod certificate;
mod keyring;
mod quick_rsa;
mod secret;
mod signer;
mod store;

pub use certificate::Certificate;
pub use keyring::Keyring;
pub use secret::{Key, NewKey};
pub use signer::{Access, Signer};
pub use store::KeyStore;
