//! Someone's registry of container images.

mod connection;
mod credentials;
mod failure;
mod upload;

pub use connection::Connection;
pub use upload::RegistryWriter;
