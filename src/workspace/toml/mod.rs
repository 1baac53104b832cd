//! TODO

pub mod document;
mod tidy;
