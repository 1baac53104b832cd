//! Writes a new workspace.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::model::Result;
use crate::workspace::Template;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct InitReport {
    pub workspace: PathBuf,
    pub files: Vec<PathBuf>,
}

pub fn init(folder: &Path, template: Template) -> Result<InitReport> {
    Ok(InitReport { workspace: folder.into(), files: template.write(folder)? })
}
