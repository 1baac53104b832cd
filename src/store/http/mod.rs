//! Downloads that retry and resume, with the system's certificates and proxy settings.

mod address;
mod body;
mod download;
mod failure;
mod netrc;
mod retry;
mod session;
mod tls;

pub use address::{UNSAFE_IN_PATHS, shown};
pub use body::{open, read};
pub use download::download;
pub use retry::Retry;
pub use session::{Session, WebOptions};
