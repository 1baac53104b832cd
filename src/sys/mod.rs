//! TODO

pub mod atomic;
pub mod chroot;
pub mod credentials;
mod lock;
pub mod process;

pub use lock::Lock;
