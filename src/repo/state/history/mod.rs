//! A publication's earlier snapshots.

pub(super) mod expired;
mod read;
