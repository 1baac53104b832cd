//! A recipe's own scripts, and the code that runs them from a package manager's.

use std::collections::BTreeMap;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use crate::model::error::Result;
use crate::model::template;

/// Fingerprints hold these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScriptEvent {
    AfterInstall,
    AfterUpgrade,
    BeforeRemove,
    AfterRemove,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RecipeScripts(pub BTreeMap<ScriptEvent, String>);

impl RecipeScripts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The lines that a maintainer script or scriptlet, such as `postinst` or `%post`, needs for them, if any.
    pub fn caller(&self, script: &str, package: &str, prefix: &str) -> Result<Option<String>> {
        let values = context!(script, package, prefix, scripts => Serde(self));
        let lines = if self.is_empty() { String::new() } else { template::render("scripts/recipe.sh", &values)? };
        Ok(Some(lines.trim().to_owned()).filter(|lines| !lines.is_empty()))
    }
}
