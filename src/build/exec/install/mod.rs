//! Caches what CMake or Meson installed, so that a change to `run` compiles nothing.

mod cached;
mod source_changes;

pub use cached::CachedInstall;
pub use source_changes::SourceStamps;
