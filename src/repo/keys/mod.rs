//! A repository's keys: choosing the one that signs, keeping them, and moving to a new one.

pub mod keyring_package;
mod manage;
pub mod rotation;
mod select;

pub use manage::{Exported, KeyInfo, KeyList, KeyRequest};
pub use select::KeyOptions;
