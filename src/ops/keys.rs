//! The jobs of `rockpkg key`.

use std::path::Path;

use super::context::GlobalContext;
use crate::model::Result;
use crate::repo::keys::rotation::{Rotation, Successor};
use crate::repo::keys::{Exported, KeyList, KeyRequest, rotation};

pub fn generate(context: &GlobalContext<'_>, request: KeyRequest) -> Result<KeyList> {
    context.keys().generate(request)
}

pub fn import(context: &GlobalContext<'_>, file: &Path) -> Result<KeyList> {
    context.keys().import(file)
}

pub fn list(context: &GlobalContext<'_>) -> Result<KeyList> {
    context.keys().list()
}

pub fn export(context: &GlobalContext<'_>, with_secret: bool, output: Option<&Path>) -> Result<Exported> {
    context.keys().export(with_secret, output)
}

pub fn start_rotation(context: &GlobalContext<'_>, successor: &Successor<'_>) -> Result<Rotation> {
    let options = context.publish_options();
    options.publish(&*context.storage()?, None, &[], false, |publisher| rotation::start(&options, publisher, successor))
}

pub fn finish_rotation(context: &GlobalContext<'_>, successor: &Successor<'_>) -> Result<Rotation> {
    rotation::finish(&context.publish_options(), &*context.storage()?, successor)
}
