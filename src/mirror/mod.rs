//! Copies of a repository, whole or in part: `mirror`, and `repo push`.

mod copy;
mod exact;
mod foreign;
mod images;
mod manifest;
pub mod push;
pub mod registry;
mod report;
mod restore;
mod state;
mod subset;
mod transfer;
mod upstream;

pub use exact::copy_whole;
pub use report::{Copied, UpstreamPackage};
pub use restore::copy_again;
pub use state::MirrorState;
pub use subset::copy_subset;
pub use upstream::{MirrorOptions, PartOptions, Upstream};
