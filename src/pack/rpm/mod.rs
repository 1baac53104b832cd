//! TODO

mod header;
pub mod write;

pub use write::write_rpm;
