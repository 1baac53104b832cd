//! The tags that follow from a subrepo's records.

use std::collections::{BTreeSet, HashSet};

use super::entry::{ImageEntry, ImagePath, tag_path};
use crate::repo::state::record::PackageRecord;
use crate::repo::state::subrepo::Subrepo;

pub struct TaggedImage<'a> {
    pub record: &'a PackageRecord,
    pub entry: &'a ImageEntry,
    /// The `NAME` of `[images.NAME]`.
    pub name: &'a str,
    /// It never names another image.
    pub version_tag: &'a str,
    pub series_tag: String,
    /// Whether the series tag names this image now.
    pub is_newest: bool,
}

impl TaggedImage<'_> {
    /// The tags that it has now.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        [self.version_tag].into_iter().chain(self.is_newest.then_some(&*self.series_tag))
    }
}

impl Subrepo {
    /// The images that clients can pull, newest first.
    pub fn tagged_images(&self) -> Vec<TaggedImage<'_>> {
        let (order, mut records) = (self.kind.version_order(), Vec::from_iter(self.indexed()));
        records.retain(|record| record.image().is_some());
        records.sort_by(|a, b| order.compare(&b.identity.version, &a.identity.version));
        let mut taken = HashSet::new();
        let tagged = records.into_iter().filter_map(|record| {
            let ImagePath { name, version_tag, series_tag } = ImagePath::parse(&record.path)?;
            let is_newest = taken.insert((name, series_tag.clone()));
            Some(TaggedImage { record, entry: record.image()?, name, version_tag, series_tag, is_newest })
        });
        tagged.collect()
    }

    /// The paths of the tags that it once had, and that no image has now.
    pub fn withdrawn_tags(&self) -> BTreeSet<String> {
        let retired = self.retired().iter().filter_map(|retired| ImagePath::parse(&retired.path));
        let mut paths: BTreeSet<String> = retired
            .flat_map(|image| [image.version_tag, &image.series_tag].map(|tag| tag_path(image.name, tag)))
            .collect();
        for image in self.tagged_images() {
            image.tags().for_each(|tag| _ = paths.remove(&tag_path(image.name, tag)));
        }
        paths
    }
}
