//! What reports say of an image, whose own file is only its manifest.

use serde::Serialize;

use super::entry::{ImageBlob, ImagePath};
use crate::repo::state::record::PackageRecord;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct ImageSummary {
    pub name: String,
    /// The tag that never moves.
    pub tag: String,
    /// The tag that it has while it is the newest of its series.
    pub series_tag: String,
    /// What a client downloads that has none of its layers.
    pub size: u64,
    pub blobs: Vec<ImageBlob>,
}

impl ImageSummary {
    pub fn of(record: &PackageRecord) -> Option<Self> {
        let (image, path) = (record.image()?, ImagePath::parse(&record.path)?);
        Some(Self {
            name: path.name.into(),
            tag: path.version_tag.into(),
            series_tag: path.series_tag,
            size: image.blobs.iter().map(|blob| blob.size).fold(record.size, u64::saturating_add),
            blobs: image.blobs.clone(),
        })
    }
}
