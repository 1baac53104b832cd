//! The debug files and sources that go with each package.
//!
//! A target's package has a debug package of its own. A recipe's other packages share one, named after the main one.

mod notes;
mod payload;

pub use notes::check;
pub use payload::DebugPayload;
