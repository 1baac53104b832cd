//! The commands for wheels, tarballs and Spack.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::commands::Commands;
use crate::model::Result;
use crate::repo::{Publication, RepoSettings};
use crate::site::spack::Names;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PythonTool {
    Pip,
    Uv,
}

#[derive(Serialize)]
pub struct Wheels<'a> {
    pub index_url: &'a str,
    /// The name of the page with all wheels, where it stands in for the index.
    pub list: Option<&'a str>,
    /// The wheel that has the extras, and that every wheel with files requires.
    pub top: &'a str,
    /// Requirements with their version, quoted for a shell. Without a version, pip keeps a higher one that it has.
    pub wanted: &'a str,
    /// What to uninstall, quoted for a shell.
    pub all_names: &'a str,
    pub is_prerelease: bool,
}

pub fn wheels(tool: PythonTool, wheels: &Wheels<'_>) -> Result<Commands> {
    Commands::render("site/pip.sh", &context!(is_uv => matches!(tool, PythonTool::Uv), wheels => Serde(wheels)))
}

/// `url` is that of the folder which holds `file`. It is unpacked in `folder`.
pub fn tarball(url: &str, file: &str, folder: &str, sha256: &str) -> Result<Commands> {
    Commands::render("site/tarball.sh", &context!(url, file, folder, sha256))
}

/// `version` is spelled as in a tarball's name. On a plain copy, the package file still has the original's address.
pub fn spack(
    settings: &RepoSettings,
    base_url: &str,
    publication: &Publication,
    version: &str,
    target: &str,
    is_copy: bool,
) -> Result<Commands> {
    let Names { package, module, .. } = Names::of(settings);
    let values = context!(package, module, base_url, publication => publication.to_string(), version, target, is_copy);
    Commands::render("site/spack.sh", &values)
}
