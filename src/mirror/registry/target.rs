//! One repository of the registry, and the images that belong in it.

use crate::repo::{Publication, TaggedImage};
use crate::store::registry::RegistryWriter;

pub struct Target<'a> {
    /// What follows the host in its name.
    pub repository: String,
    pub writer: RegistryWriter,
    pub publication: &'a Publication,
    pub images: Vec<TaggedImage<'a>>,
}

/// A tag that the registry lacks, or that names another image there.
pub struct NewTag<'a> {
    pub target: &'a Target<'a>,
    pub image: &'a TaggedImage<'a>,
    pub tag: &'a str,
}
