//! Copies a rockpkg repository, or anyone's apt or rpm-md repository.

use super::context::GlobalContext;
use crate::mirror::{Copied, MirrorOptions, Upstream, copy_subset, copy_whole};
use crate::model::Result;
use crate::store;

pub fn mirror(context: &GlobalContext<'_>, mirror: &MirrorOptions) -> Result<Copied> {
    let (origin, storage) = (store::open_storage(&mirror.url, &mirror.web)?, context.storage()?);
    let upstream = mirror.open_upstream(&*origin, &*storage).map_err(|error| origin.refusal().unwrap_or(error))?;
    let options = context.publish_options();
    let Some(query) = &mirror.subset else { return copy_whole(&options, mirror, &upstream, &*storage) };
    let matrix = match upstream {
        Upstream::Rockpkg(_) => context.matrix_for(query),
        // Only the matrix can say which distro `--distro all` means here.
        Upstream::Foreign(_) => context.matrix_if_valid(),
    };
    copy_subset(&options, mirror, query, matrix.as_ref(), &upstream, &*storage)
}
