//! Servers on loopback.

pub mod http;
pub mod ports;
pub mod proxy;
pub mod registry;
pub mod s3;
pub mod serving;
