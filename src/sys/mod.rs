//! The operating system: atomic files, locks, child processes, signals and the environment.

pub mod atomic;
pub mod chroot;
pub mod credentials;
pub mod env;
mod lock;
pub mod process;

pub use lock::Lock;
