//! A repository in an S3 bucket.
//!
//! Jobs take turns through a lease. Should one outlive its lease, it still cannot undo another's
//! work: a file that changes over time is replaced only if it is as this job last saw it.

mod client;
mod lease;
mod storage;

pub use client::Client;
pub use storage::Bucket;
