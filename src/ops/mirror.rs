//! Copies a rockpkg repository, or anyone's apt or rpm-md repository.

use super::context::GlobalContext;
use crate::mirror::{Copied, MirrorOptions, copy_subset, copy_whole};
use crate::model::Result;
use crate::store;

pub fn mirror(context: &GlobalContext<'_>, mirror: &MirrorOptions) -> Result<Copied> {
    let (origin, storage) = (store::open_storage(&mirror.url)?, context.storage()?);
    let (upstream, options) = (mirror.open_upstream(&*origin, &*storage)?, context.publish_options());
    let Some(query) = &mirror.subset else { return copy_whole(&options, mirror, &upstream, &*storage) };
    copy_subset(&options, mirror, query, context.matrix_for(query).as_ref(), &upstream, &*storage)
}
