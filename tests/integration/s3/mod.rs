//! Repositories in a bucket, judged by a real S3 server and the real clients.

mod credentials;
mod faults;
mod front;
mod installing;
mod pushing;
mod racing;
pub mod support;
mod wheels;
mod working;
