//! Writes `modules.yaml`, `updateinfo.xml` and `comps.xml`.

use std::collections::HashSet;
use std::io;

use super::format::Index;
use super::rpm_md_entry::Lines;
use crate::model::Result;
use crate::repo::state::{Document, XmlElement};

/// An index is left out if it would be empty.
pub(super) fn indexes(documents: &[Document], arch: &str) -> Result<Vec<Index>> {
    let (mut modules, mut advisories, mut comps) = (String::new(), Vec::new(), Vec::new());
    for document in documents {
        match document {
            Document::Module(module) => modules.extend([&module.text, "...\n"]),
            Document::Advisory(advisory) => advisories.push(advisory),
            Document::Comps(element) => comps.push(element),
        }
    }
    // The DTD has this order.
    comps.sort_by_key(|element| ["group", "environment", "category", "langpacks"].map(|name| element.name != name));
    // Every release of dnf and yum takes compressed groups under this type.
    let texts =
        [("modules", modules), ("updateinfo", xml("updates", &advisories)?), ("group_gz", xml("comps", &comps)?)];
    texts.iter().filter(|(_, text)| !text.is_empty()).map(|(role, text)| Index::new(role, arch, text)).collect()
}

fn xml(top: &str, elements: &[&XmlElement]) -> Result<String> {
    if elements.is_empty() {
        return Ok(String::new());
    }
    let body = |lines: &mut Lines| elements.iter().try_for_each(|element| write(lines, element));
    Ok(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}", Lines::of(|lines| lines.parent(top, &[], body))?))
}

/// A name cannot be escaped. No client knows one that is not plain, so what has it is left out.
fn write(lines: &mut Lines, element: &XmlElement) -> io::Result<()> {
    let is_plain = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let mut seen = HashSet::from(["xmlns"]);
    let mut attributes = Vec::from_iter(element.attributes.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    attributes.retain(|&(key, _)| (is_plain(key) || key == "xml:lang") && seen.insert(key));
    match &element.children[..] {
        _ if !is_plain(&element.name) => Ok(()),
        [_, ..] if element.text.is_empty() => lines.parent(&element.name, &attributes, |lines| {
            element.children.iter().try_for_each(|child| write(lines, child))
        }),
        _ => lines.text(&element.name, &attributes, &element.text),
    }
}
