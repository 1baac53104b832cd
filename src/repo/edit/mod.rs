//! What each subcommand of `rockpkg repo` reads or changes in a channel.

pub mod add;
mod change;
mod copy_records;
pub mod history;
pub mod list;
pub mod named;
pub mod promote;
pub mod prune;
pub mod remove;
pub mod rollback;

pub use change::{ChannelChange, PackageEntry, collect_garbage, commit_change};
