//! What a resolver needs of an index's entry.
//!
//! A distro lists a million dependencies and a resolver looks at a few thousand, so they stay text until then.

mod expression;

use std::collections::HashSet;
use std::io::{BufReader, Read};

pub use expression::{Capability, Expression, Operator};

use super::fields::Fields;
use super::xml::{Element, for_each_element};
use crate::archive::LimitedReader;
use crate::inspect::Identity;
use crate::model::{Error, Result, VersionOrder, limits, wording};

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum MultiArch {
    #[default]
    No,
    Same,
    Foreign,
    Allowed,
}

#[derive(Default)]
pub struct Solvable {
    /// Only its name, version and architecture, which have not been checked.
    pub identity: Identity,
    pub multi_arch: MultiArch,
    pub is_essential: bool,
    /// Of several providers, apt takes the one with the lowest.
    pub priority: u8,
    /// A deb's lists are as its fields have them. An rpm's have an entry on each line.
    pre_depends: String,
    requires: String,
    recommends: String,
    conflicts: String,
    obsoletes: String,
    provides: String,
}

fn items(list: &str, order: VersionOrder) -> impl Iterator<Item = &str> {
    list.split(if order == VersionOrder::Rpm { '\n' } else { ',' }).filter(|item| !item.trim_ascii().is_empty())
}

fn expressions(list: &str, order: VersionOrder) -> impl Iterator<Item = Expression<'_>> {
    items(list, order).map(if order == VersionOrder::Rpm { Expression::rpm } else { Expression::deb })
}

fn bare(name: &str, version: String, arch: &str) -> Identity {
    Identity { name: name.into(), version, arch: arch.into(), ..Identity::default() }
}

impl Solvable {
    pub(super) fn of_deb(entry: &Fields<'_>) -> Result<Self> {
        let text = |name| entry.get(name).unwrap_or_default();
        let name = entry.get("Package").ok_or_else(|| Error::job("an entry has no `Package` field"))?;
        let (priorities, priority) = (["required", "important", "standard", "optional"], text("Priority"));
        Ok(Self {
            identity: bare(name, text("Version").into(), text("Architecture")),
            multi_arch: text("Multi-Arch").parse().unwrap_or_default(),
            is_essential: text("Essential").eq_ignore_ascii_case("yes"),
            priority: priorities.iter().take_while(|known| **known != priority).count() as u8,
            pre_depends: text("Pre-Depends").into(),
            requires: text("Depends").into(),
            recommends: text("Recommends").into(),
            conflicts: match ["Conflicts", "Breaks"].map(text) {
                [only, ""] => only.into(),
                both => both.join(","),
            },
            obsoletes: String::new(),
            provides: text("Provides").into(),
        })
    }

    pub(super) fn of_rpm(package: &Element) -> Result<Self> {
        let format = || package.children("format");
        let list = |kind: &'static str| -> Result<String> {
            let mut list = String::new();
            for entry in format().flat_map(|format| format.children(kind)).flat_map(|list| list.children("entry")) {
                let (name, flags) = (entry.attribute("name"), entry.attribute("flags"));
                check_depth(name)?;
                // rpm itself provides these.
                if name.starts_with("rpmlib(") {
                    continue;
                }
                list += name;
                let signs = [("LT", "\t<"), ("LE", "\t<="), ("EQ", "\t="), ("GE", "\t>="), ("GT", "\t>")];
                if let Some((_, sign)) = signs.into_iter().find(|(known, _)| *known == flags) {
                    list.extend([sign, &entry.version()]);
                }
                list.push('\n');
            }
            list.shrink_to_fit();
            Ok(list)
        };
        let version = package.child("version").map(Element::version).unwrap_or_default();
        let mut solvable = Self {
            identity: bare(package.text_of("name"), version, package.text_of("arch")),
            requires: list("requires")?,
            recommends: list("recommends")?,
            conflicts: list("conflicts")?,
            obsoletes: list("obsoletes")?,
            provides: list("provides")?,
            ..Self::default()
        };
        format().flat_map(|format| format.children("file")).for_each(|file| solvable.provide_path(&file.text));
        Ok(solvable)
    }

    /// From an entry of `Packages`.
    pub fn of_apt_entry(entry: &str) -> Result<Self> {
        Self::of_deb(&Fields::parse(entry)?)
    }

    /// From a `package` element of `primary.xml`.
    pub fn of_rpm_entry(entry: &str) -> Result<Self> {
        let whole: Box<dyn Read + '_> = Box::new(b"<metadata>".chain(entry.as_bytes()).chain(&b"</metadata>"[..]));
        let text = LimitedReader::new(whole, &limits::INDEX_ENTRY);
        let mut found = None;
        for_each_element(BufReader::new(text), "package", |package, _| {
            Self::of_rpm(package).map(|it| found = Some(it))
        })?;
        found.ok_or_else(|| Error::job("an entry of `primary.xml` has no package"))
    }

    /// For a format that no package manager installs.
    pub fn of_identity(identity: &Identity) -> Self {
        Self {
            identity: bare(&identity.name, identity.version.clone(), &identity.arch),
            requires: wording::list(identity.depends.iter().map(|choices| wording::list(choices, "|")), ","),
            ..Self::default()
        }
    }

    pub fn is_source(&self) -> bool {
        matches!(self.identity.arch.as_str(), "src" | "nosrc")
    }

    /// Lets an rpm meet dependencies on one of its paths.
    pub fn provide_path(&mut self, path: &str) {
        if !path.contains(['\t', '\n']) {
            self.provides.extend([path, "\n"]);
        }
    }

    /// Adds the paths that an rpm's dependencies name, and that only the file lists can have.
    pub fn add_rare_paths(&self, paths: &mut HashSet<String>) {
        let lists = [&self.requires, &self.recommends, &self.conflicts].into_iter().filter(|list| list.contains('/'));
        for expression in lists.flat_map(|list| expressions(list, VersionOrder::Rpm)) {
            expression.for_each_capability(&mut |wanted| {
                paths.extend(wanted.is_only_in_file_lists().then(|| wanted.name.into()));
            });
        }
    }

    /// How many entries its lists have, roughly.
    pub(super) fn count(&self) -> usize {
        let lists =
            [&self.pre_depends, &self.requires, &self.recommends, &self.conflicts, &self.obsoletes, &self.provides];
        lists.iter().map(|list| memchr::memchr3_iter(b',', b'|', b'\n', list.as_bytes()).count()).sum()
    }

    pub fn pre_depends(&self) -> impl Iterator<Item = Expression<'_>> {
        expressions(&self.pre_depends, VersionOrder::Dpkg)
    }

    /// A deb's Pre-Depends too.
    pub fn requires(&self, order: VersionOrder) -> impl Iterator<Item = Expression<'_>> {
        self.pre_depends().chain(expressions(&self.requires, order))
    }

    pub fn recommends(&self, order: VersionOrder) -> impl Iterator<Item = Expression<'_>> {
        expressions(&self.recommends, order)
    }

    /// A deb's Breaks too.
    pub fn conflicts(&self, order: VersionOrder) -> impl Iterator<Item = Expression<'_>> {
        expressions(&self.conflicts, order)
    }

    pub fn obsoletes(&self) -> impl Iterator<Item = Capability<'_>> {
        items(&self.obsoletes, VersionOrder::Rpm).map(Capability::rpm)
    }

    pub fn provides(&self, order: VersionOrder) -> impl Iterator<Item = Capability<'_>> {
        items(&self.provides, order).map(if order == VersionOrder::Rpm { Capability::rpm } else { Capability::deb })
    }
}

/// Rich dependencies are read by recursion.
fn check_depth(dependency: &str) -> Result<()> {
    let mut depth = 0_u64;
    dependency.bytes().try_for_each(|byte| {
        depth = (depth + u64::from(byte == b'(')).saturating_sub(u64::from(byte == b')'));
        limits::RICH_DEPTH.check(depth)
    })
}
