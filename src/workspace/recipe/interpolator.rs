//! Fills in a recipe's variables.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use crate::model::{Error, Result, limits};
use crate::sys::atomic;
use crate::workspace::toml::{Document, Text};
use crate::workspace::variables::Variables;

pub struct Interpolator<'a> {
    pub recipe_name: &'a str,
    recipe_path: &'a Path,
    document: &'a Document,
    variables: &'a Variables,
    /// The bytes produced so far. Without a limit, many uses of a long variable could expand a small file to gigabytes.
    filled: Cell<u64>,
}

impl<'a> Interpolator<'a> {
    pub fn new(recipe_name: &'a str, recipe_path: &'a Path, document: &'a Document, variables: &'a Variables) -> Self {
        Self { recipe_name, recipe_path, document, variables, filled: Cell::new(0) }
    }

    pub fn document(&self) -> &Document {
        self.document
    }

    pub fn text(&self, text: &Text) -> Result<String> {
        let filled = self.variables.render(self.document(), text)?;
        self.filled.set(self.filled.get() + filled.len() as u64);
        self.document().check(text, |_| limits::FILLED_TEXT.check(self.filled.get()))?;
        Ok(filled)
    }

    pub fn checked<T>(&self, text: &Text, check: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let filled = self.text(text)?;
        self.document().check(text, |_| check(&filled))
    }

    pub fn path(&self, text: &Text) -> Result<PathBuf> {
        self.checked(text, |path| match path.is_empty() {
            true => Err(Error::input("this path is empty").help("for the recipe's own folder, write \".\"")),
            false => Ok(atomic::parent(self.recipe_path).join(path)),
        })
    }
}
