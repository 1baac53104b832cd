//! A repository in an S3 bucket.
//!
//! Jobs take turns through a lease. A job whose lease has expired still cannot undo another's work: a mutable file is
//! replaced only if it is unchanged since this job read it.

mod client;
mod lease;
mod storage;

pub use client::Client;
pub use storage::Bucket;
