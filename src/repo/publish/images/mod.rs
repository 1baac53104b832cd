//! What publishing does for container images alone.

pub(super) mod blobs;
pub(super) mod scratch;
pub(super) mod tags;
