//! A digest of each value that a workspace's files set, to tell later which of them changed.

use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::load::Workspace;
use super::matrix::MATRIX_FILE;
use super::toml::Document;
use crate::model::Digest;

/// By file and key, such as `recipe tool: package.depends`. Comments and layout do not count, nor does `[slurm]`.
pub type Settings = BTreeMap<String, String>;

impl Workspace {
    pub fn settings(&self) -> Settings {
        let recipes = self.recipes.values().map(|recipe| (format!("recipe {}", recipe.name), &recipe.document));
        let files = recipes.chain([(MATRIX_FILE.into(), &self.matrix.document)]);
        files.flat_map(|(name, document)| settings_of(&name, document)).collect()
    }
}

fn settings_of(file: &str, document: &Document) -> Settings {
    let text = &document.text().text;
    let top = DeTable::parse(text).map(Spanned::into_inner).unwrap_or_default();
    let mut settings = Settings::new();
    for (name, value) in top.iter().filter(|(name, _)| name.get_ref() != "slurm") {
        let name = format!("{file}: {}", name.get_ref());
        match value.get_ref() {
            DeValue::Table(table) if !table.is_empty() => settings
                .extend(table.iter().map(|(key, value)| (format!("{name}.{}", key.get_ref()), digest(value, text)))),
            _ => drop(settings.insert(name, digest(value, text))),
        }
    }
    settings
}

fn digest(value: &Spanned<DeValue<'_>>, text: &str) -> String {
    let digest = match value.get_ref() {
        DeValue::String(string) => Digest::of_value(&string),
        DeValue::Array(items) => Digest::of_value(&items.iter().map(|item| digest(item, text)).collect::<Vec<_>>()),
        DeValue::Table(table) => {
            let rows = table.iter().map(|(key, value)| (key.get_ref(), digest(value, text)));
            Digest::of_value(&rows.collect::<BTreeMap<_, _>>())
        }
        // By its spelling: `2.30` is not `2.3`.
        _ => Digest::of_value(&text.get(value.span())),
    };
    digest.short()
}
