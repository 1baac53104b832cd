//! The part of a task that debug packages need: compiler flags before the build, and the split after it.

mod flags;
mod outcome;
mod sources;
mod split;

pub use flags::DebugFlags;
pub use outcome::{DebugOutcome, DebugOutcomes, STORED_FOLDER};
pub use sources::{SourceFolder, generated_sources};
pub use split::DebugSplitter;
