//! The starter workspace, which is embedded in the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::MATRIX_FILE;

static RECIPES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/recipes/starter");

/// Each file's path in a new workspace, and its content.
pub fn files() -> Vec<(PathBuf, &'static [u8])> {
    let mut files = vec![(MATRIX_FILE.into(), &include_bytes!("../../arch-matrix.toml")[..])];
    let mut left: Vec<&DirEntry<'static>> = RECIPES.entries().iter().collect();
    while let Some(entry) = left.pop() {
        left.extend(entry.children());
        files.extend(entry.as_file().map(|file| (Path::new("recipes/starter").join(file.path()), file.contents())));
    }
    files
}
