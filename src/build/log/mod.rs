//! The log that each task and root keeps: writing it, showing it while it grows, and reading how it ended.

mod ending;
mod file;
mod follow;
mod gauge;

pub use ending::{Ending, LogStatus};
pub use file::{Log, tail_of};
pub use follow::Follower;
