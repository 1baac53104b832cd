//! What a deb or rpm replaces, excludes, provides and recommends: as its recipe declares, and as history demands.

mod fields;
mod scripts;
mod transitional;

pub use fields::declared;
pub use transitional::add_transitional;
