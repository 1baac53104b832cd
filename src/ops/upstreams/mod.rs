//! Keeps mirrors up to date.

mod listed;
mod update;

pub use listed::{Listed, place_of, refuse_collisions, update_listed};
pub use update::update;
