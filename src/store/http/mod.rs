//! Downloads that retry and resume, with the system's certificates and proxy settings.

mod address;
mod body;
mod download;
mod failure;
mod netrc;
mod retry;
mod session;
mod tls;

pub use address::{UNSAFE_IN_PATHS, query, shown};
pub use body::{open, read};
pub use download::download;
pub(super) use failure::Failure;
pub use retry::Retry;
pub(super) use retry::{Attempts, Backoff};
pub use session::{Session, WebOptions};
