//! TODO

mod write;

pub use write::write_deb;
