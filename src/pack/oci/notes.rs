//! Says what the packages would do on a machine, and an image goes without.

use std::collections::BTreeSet;

use crate::archive::{Codec, LAYER_TYPE_ZSTD};
use crate::build::{Base, BaseLayers};
use crate::model::{Progress, ScriptEvent, wording};
use crate::plan::{PlannedImage, PlannedPackage};

pub fn warn(image: &PlannedImage<'_>, base: Option<&Base>, packages: &[&PlannedPackage], progress: &dyn Progress) {
    let name = &image.wanted.name;
    let with_script = packages.iter().filter(|planned| planned.scripts.0.contains_key(&ScriptEvent::AfterInstall));
    let with_script = BTreeSet::from_iter(with_script.map(|planned| &planned.name.recipe));
    if !with_script.is_empty() {
        progress.warn(&format!(
            "the image `{name}` goes without the `after-install` script of {}\n\
             install what it would make as files, or put that into the base",
            wording::some_of(with_script, 6)
        ));
    }

    let (format, installed) = (image.column.distro.manager.format(), base.map(Base::debs).unwrap_or_default());
    let external = packages.iter().flat_map(|planned| &planned.external).filter_map(|other| other.dependency(format));
    let unseen = BTreeSet::from_iter(external.map(|other| other.name).filter(|other| !installed.contains_key(other)));
    if !unseen.is_empty() {
        progress.warn(&format!(
            "the image `{name}` installs no package of another repository, so its base must hold {}",
            wording::some_of(unseen, 6)
        ));
    }

    if let Some(BaseLayers::Stored(layers)) = base.map(|base| &base.layers)
        && image.wanted.compression.codec == Codec::Gzip
        && layers.iter().any(|layer| layer.media_type == LAYER_TYPE_ZSTD)
    {
        progress.warn(&format!(
            "the image `{name}` asks for gzip, but its base has zstd layers, which old clients cannot read\n\
             convert the base with `skopeo copy --dest-compress-format gzip`"
        ));
    }
}
