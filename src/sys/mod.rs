//! The operating system: atomic files, locks, child processes, signals, threads and the environment.

pub mod atomic;
pub mod chroot;
pub mod credentials;
pub mod env;
mod lock;
pub mod parallel;
pub mod process;
mod read;
pub mod signals;
pub mod strays;
pub mod terminal;
pub mod umask;

pub use lock::Lock;
pub use read::read_limited;
