//! Container images in a snapshot.

pub(super) mod entry;
mod summary;
mod tags;

pub use summary::ImageSummary;
pub use tags::TaggedImage;
