//! The `sh` code with which a package clears up after those that it takes over from.

use std::collections::BTreeSet;

use minijinja::context;
use minijinja::value::Serde;

use crate::model::{Format, Result, Takeover, template};
use crate::pack::package::Package;
use crate::split::alternatives;

impl Package {
    fn takeover_script(&self, is_before: bool) -> Result<String> {
        let Takeover { alternatives, config, .. } = &self.takeover;
        let values = context!(is_before, alternatives => Serde(alternatives), config => Serde(config));
        template::render("scripts/takeover.sh", &values)
    }

    /// Runs the removal scripts of a recipe whose deb becomes transitional, as rpm does for a package that is obsoleted.
    /// `after-remove` must come before a successor's own scripts.
    fn give_way_script(&self, is_before: bool) -> Result<String> {
        let names: Vec<&String> = match self.takeover.is_transitional {
            true => vec![&self.name],
            false if is_before || self.format != Format::Deb || self.recipe_scripts.is_empty() => Vec::new(),
            false => self.takeover.obsoletes.iter().collect(),
        };
        let values = context!(is_before, package => &self.name, names => Serde(&names));
        if names.is_empty() { Ok(String::new()) } else { template::render("scripts/give_way.sh", &values) }
    }

    /// What runs before its files are unpacked.
    pub fn before_install(&self) -> Result<Option<String>> {
        Ok(Some(self.give_way_script(true)? + self.takeover_script(true)?.as_str()).filter(|text| !text.is_empty()))
    }

    /// All of ours that runs once its files are in place.
    pub fn after_install(&self) -> Result<Option<String>> {
        let mut text = self.give_way_script(false)? + self.takeover_script(false)?.as_str();
        if let Some((stem, target)) = self.takeover.emptied.get(&self.name) {
            text.extend(alternatives::scripts(stem, *target, &BTreeSet::new())?.after_install);
        }
        text.extend(self.scripts.after_install.as_deref());
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}
