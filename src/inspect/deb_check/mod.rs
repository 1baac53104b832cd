//! TODO

pub mod control;
pub mod members;
