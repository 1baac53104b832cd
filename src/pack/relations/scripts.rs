//! The `sh` code with which a package clears up after those that it takes over from.

use std::collections::BTreeSet;

use minijinja::context;
use minijinja::value::Serde;

use crate::model::{Result, Takeover, template};
use crate::pack::package::Package;
use crate::split::alternatives;

impl Package {
    fn takeover_script(&self, is_before: bool) -> Result<String> {
        let Takeover { alternatives, config, .. } = &self.takeover;
        let values = context!(is_before, alternatives => Serde(alternatives), config => Serde(config));
        template::render("scripts/takeover.sh", &values)
    }

    /// What runs before its files are unpacked.
    pub fn before_install(&self) -> Result<Option<String>> {
        Ok(Some(self.takeover_script(true)?).filter(|text| !text.is_empty()))
    }

    /// All of ours that runs once its files are in place.
    pub fn after_install(&self) -> Result<Option<String>> {
        let mut text = self.takeover_script(false)?;
        if let Some((stem, target)) = self.takeover.emptied.get(&self.name) {
            text.extend(alternatives::scripts(stem, *target, &BTreeSet::new())?.after_install);
        }
        text.extend(self.scripts.after_install.as_deref());
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}
