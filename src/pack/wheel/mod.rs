//! TODO

mod packages;
pub mod write;

pub use write::write_wheel;
