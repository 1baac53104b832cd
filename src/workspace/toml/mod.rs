//! Reads TOML with errors that point at the line.

mod document;
mod normalize;
mod text;

pub use document::{Document, schema_of};
pub use text::Text;
