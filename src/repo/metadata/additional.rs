//! Reads an rpm-md repository's modules, advisories and groups.

use std::collections::BTreeSet;
use std::io::BufRead;

use super::release::{IndexReader, ListedIndex, RepoMetadata};
use super::xml::{Element, for_each_element};
use crate::model::{Context, Format, Result, limits};
use crate::repo::state::{Document, ModuleDocument, XmlElement};

/// The types of index that a repository of ours has too, or that only repeat those.
const CARRIED: [&str; 8] =
    ["primary", "filelists", "filelists_ext", "filelists-ext", "other", "modules", "updateinfo", "group"];
/// A type may add one of these, for the same content in another form.
const FORMS: [&str; 7] = ["_gz", "_xz", "_bz2", "_zst", "_zstd", "_zck", "_db"];

fn plain_type(name: &str) -> &str {
    FORMS.iter().find_map(|form| name.strip_suffix(form)).map_or(name, plain_type)
}

/// Documents that are held in memory.
#[derive(Default)]
struct Held {
    documents: Vec<Document>,
    size: u64,
}

impl Held {
    fn push(&mut self, document: Document) -> Result<()> {
        self.size += serde_json::to_vec(&document)?.len() as u64;
        self.documents.push(document);
        limits::ADDITIONAL_METADATA.check(self.size)
    }
}

impl RepoMetadata<'_> {
    /// The types of index that a part of this repository goes without.
    pub fn dropped_types(&self) -> BTreeSet<String> {
        let types = self.indexes.iter().filter(|_| self.format == Format::Rpm).map(|index| plain_type(&index.name));
        types.filter(|name| !CARRIED.contains(name)).map(String::from).collect()
    }

    /// Does nothing if no such index is listed.
    fn parse_type(&self, name: &str, parse: impl FnOnce(IndexReader<'_>) -> Result<()>) -> Result<()> {
        let is_readable = |index: &&ListedIndex| !index.name.ends_with("_zck") && !index.name.ends_with("_db");
        let forms = self.indexes.iter().filter(|index| self.format == Format::Rpm && plain_type(&index.name) == name);
        let mut forms = Vec::from_iter(forms.filter(is_readable));
        // dnf prefers `group_gz` to `group`.
        forms.sort_by_key(|index| index.name == name);
        if forms.is_empty() { Ok(()) } else { self.parse(&forms, parse) }
    }

    pub fn modules_and_groups(&self) -> Result<Vec<Document>> {
        let mut held = Held::default();
        self.parse_type("modules", |text| for_each_module(text, |module| held.push(Document::Module(module))))?;
        for name in ["group", "environment", "category", "langpacks"] {
            let keep = |element: &Element, _: &Element| held.push(Document::Comps(stored(element)));
            self.parse_type("group", |text| for_each_element(text, name, keep))?;
        }
        Ok(held.documents)
    }

    /// The advisories that name a package which `is_wanted`.
    pub fn advisories(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Document>> {
        let mut held = Held::default();
        let keep = |update: &Element, _: &Element| {
            let collections = update.children("pkglist").flat_map(|list| list.children("collection"));
            let mut packages = collections.flat_map(|collection| collection.children("package"));
            match packages.any(|package| is_wanted(package.attribute("name"))) {
                true => held.push(Document::Advisory(stored(update))),
                false => Ok(()),
            }
        };
        self.parse_type("updateinfo", |text| for_each_element(text, "update", keep))?;
        Ok(held.documents)
    }
}

fn stored(element: &Element) -> XmlElement {
    // The reader drops prefixes, and this is the only one that clients look for.
    let attribute =
        |(key, value): &(String, String)| (if key == "lang" { "xml:lang" } else { key }.into(), value.clone());
    XmlElement {
        name: element.name.clone(),
        attributes: element.attributes.iter().map(attribute).collect(),
        text: if element.children.is_empty() { &element.text } else { element.text.trim() }.into(),
        children: element.children.iter().map(stored).collect(),
    }
}

/// In YAML, a line that starts with `---` or `...` and a blank always starts or ends a document.
fn for_each_module(mut text: IndexReader<'_>, mut visit: impl FnMut(ModuleDocument) -> Result<()>) -> Result<()> {
    let (mut document, mut buffer, mut first_line) = (String::new(), String::new(), 0);
    for number in 1_u64.. {
        buffer.clear();
        let is_over = text.read_line(&mut buffer)? == 0;
        let line = buffer.strip_prefix('\u{feff}').unwrap_or(&buffer);
        let [starts, ends] = ["---", "..."].map(|marker| {
            line.strip_prefix(marker).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']))
        });
        if (starts || ends || is_over) && !document.is_empty() {
            document.extend((!document.ends_with('\n')).then_some('\n'));
            let module = ModuleDocument::try_from(std::mem::take(&mut document));
            visit(module.context(|| format!("the document at line {first_line}"))?)?;
            text.get_mut().restart();
        }
        if is_over {
            break;
        } else if document.is_empty() {
            if ends || line.trim().is_empty() || line.trim_start().starts_with(['#', '%']) {
                continue;
            }
            first_line = number;
            document += if starts { "" } else { "---\n" };
        }
        document += line;
    }
    Ok(())
}
