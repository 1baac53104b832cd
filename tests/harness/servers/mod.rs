//! Servers on loopback.

pub mod http;
pub mod ports;
pub mod s3;
