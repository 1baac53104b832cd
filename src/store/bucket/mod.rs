//! A repository in an S3 bucket.
//!
//! Jobs take turns through a lease. A job may stall at any point, and a request may arrive after the next job has begun,
//! so each kind of change has its own guard:
//!
//! | change | guard |
//! |---|---|
//! | a write | its condition is what the job found there, and the lease is checked after the finding |
//! | a head, which is the commit | the lock holds a copy, which the next job writes before it reads anything |
//! | a deletion | its signature expires with the lease, since a file that is put back has its old ETag |
//!
//! The requests are made here because S3 crates offer no condition on a copy, on the end of an upload in parts or on a
//! deletion, and repeat a request with no check between its attempts.

mod answer;
mod body;
mod client;
mod connection;
mod credential_sources;
mod credentials;
mod lease;
mod probe;
mod storage;
mod writes;

pub use client::Client;
pub use storage::Bucket;
