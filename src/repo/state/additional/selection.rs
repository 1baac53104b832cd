//! What a set of packages keeps of modules, advisories and groups.

use std::collections::{HashMap, HashSet};

use super::document::Document;
use super::element::XmlElement;
use super::module_document::{ModuleDocument, ModuleKind};
use super::modules::Modules;
use crate::inspect::Identity;
use crate::model::VersionOrder;

pub struct Selection<'a> {
    packages: HashMap<&'a str, Vec<&'a Identity>>,
    /// The ids of the builds that have one of the packages, and of those that they require.
    builds: HashSet<String>,
    streams: HashMap<&'a str, HashSet<&'a str>>,
    groups: HashSet<&'a str>,
}

impl<'a> Selection<'a> {
    pub fn new(
        documents: impl Iterator<Item = &'a Document> + Clone,
        packages: impl IntoIterator<Item = &'a Identity>,
    ) -> Self {
        let (modules, mut listing) = (Modules::new(documents.clone()), Vec::new());
        let mut selection =
            Self { packages: HashMap::new(), builds: HashSet::new(), streams: HashMap::new(), groups: HashSet::new() };
        for package in packages {
            listing.extend_from_slice(modules.listing(package));
            selection.packages.entry(&package.name).or_default().push(package);
        }
        for build in modules.with_required(listing).into_iter().map(|index| modules.builds[index]) {
            selection.builds.insert(build.id());
            selection.streams.entry(&build.name).or_default().insert(&build.stream);
        }
        for document in documents {
            if let Document::Comps(group) = document
                && group.name == "group"
                && selection.narrow(document).is_some()
            {
                selection.groups.insert(group.id());
            }
        }
        selection
    }

    /// The document as clients of these packages are to see it, or `None` if it is about none of them.
    pub fn narrow(&self, document: &Document) -> Option<Document> {
        let narrowed = |element| Some(self.narrow_element(element)).filter(|(_, has_any)| *has_any);
        match document {
            Document::Module(module) => self.keeps(module).then(|| document.clone()),
            Document::Advisory(element) => narrowed(element).map(|(element, _)| Document::Advisory(element)),
            Document::Comps(element) => narrowed(element).map(|(element, _)| Document::Comps(element)),
        }
    }

    fn has_stream(&self, module: &str, stream: &str) -> bool {
        self.streams.get(module).is_some_and(|streams| streams.contains(stream))
    }

    fn keeps(&self, module: &ModuleDocument) -> bool {
        match module.kind {
            ModuleKind::Build => self.builds.contains(&module.id()),
            ModuleKind::Defaults => self.streams.contains_key(module.name.as_str()),
            ModuleKind::Obsoletes | ModuleKind::Translations => self.has_stream(&module.name, &module.stream),
            ModuleKind::Unknown => false,
        }
    }

    /// Also returns whether a package or a group is left in it.
    fn narrow_element(&self, element: &XmlElement) -> (XmlElement, bool) {
        let (mut children, mut has_any) = (Vec::new(), false);
        for child in &element.children {
            let (narrowed, has_inner) = self.narrow_element(child);
            let is_kept = match child.name.as_str() {
                "package" => Some(self.has_fix(child)),
                "collection" => {
                    let is_here = |of: &XmlElement| self.has_stream(of.attribute("name"), of.attribute("stream"));
                    Some(has_inner && child.children("module").all(is_here))
                }
                "packagereq" => Some(self.packages.contains_key(child.text.trim())),
                "match" => Some(self.packages.contains_key(child.attribute("name"))),
                "groupid" => Some(self.groups.contains(child.text.trim())),
                _ => None,
            };
            has_any |= is_kept.unwrap_or(has_inner);
            children.extend(is_kept.unwrap_or(true).then_some(narrowed));
        }
        let (name, attributes, text) = (element.name.clone(), element.attributes.clone(), element.text.clone());
        (XmlElement { name, attributes, text, children }, has_any)
    }

    /// dnf and zypper also take a later version for the fix, so an advisory outlives the version that it names.
    fn has_fix(&self, named: &XmlElement) -> bool {
        let [name, epoch, version, release, arch] =
            ["name", "epoch", "version", "release", "arch"].map(|key| named.attribute(key));
        let fixed_in = format!("{}:{version}-{release}", epoch.parse::<u64>().unwrap_or(0));
        self.packages.get(name).into_iter().flatten().any(|package| {
            let is_binary = !arch.ends_with("src") && !package.arch.ends_with("src");
            let fits =
                package.arch == arch || is_binary && (package.fits_every_arch() || ["", "noarch"].contains(&arch));
            fits && VersionOrder::Rpm.compare(&package.version, &fixed_in).is_ge()
        })
    }
}
