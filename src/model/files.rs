//! The sorted list of files that a staged tree or a package holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::error::{Error, Result};
use super::platform::GpuCode;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Relative, with `/` between its parts.
    #[serde(rename = "path")]
    pub path: String,
    #[serde(rename = "mode")]
    pub mode: u32,
    #[serde(rename = "kind")]
    pub kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    #[serde(rename = "folder")]
    Folder,
    #[serde(rename = "link")]
    Link(String),
    #[serde(rename = "file")]
    File(Content),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Content {
    #[serde(rename = "size")]
    pub size: u64,
    #[serde(rename = "digest")]
    pub digest: Digest,
    #[serde(rename = "facts", default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Arc<Facts>>,
    #[serde(skip)]
    pub origin: ContentLocation,
}

/// Where a file's bytes can be read.
#[derive(Clone, Debug, Default)]
pub enum ContentLocation {
    /// In the cache, under their digest.
    #[default]
    Cache,
    Disk(Arc<PathBuf>),
    Memory(Arc<[u8]>),
}

/// What inspection found in a binary file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    #[serde(rename = "elf")]
    pub elf: Option<Elf>,
    #[serde(rename = "gpu")]
    pub gpu: BTreeSet<GpuCode>,
    /// Why a file that starts as an ELF file or a container of GPU code could not be read to the end.
    #[serde(rename = "damage")]
    pub damage: Option<String>,
}

/// What the dynamic loader reads in a program or library for the CPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Elf {
    /// False for another CPU's file, whose needs this platform's packages cannot meet.
    #[serde(rename = "native")]
    pub native: bool,
    #[serde(rename = "soname")]
    pub soname: Option<String>,
    #[serde(rename = "needed")]
    pub needed: Vec<String>,
    #[serde(rename = "symbol_needs")]
    pub symbol_needs: Vec<SymbolNeed>,
    #[serde(rename = "defined_versions")]
    pub defined_versions: Vec<String>,
    #[serde(rename = "runpath")]
    pub runpath: Vec<String>,
    #[serde(rename = "rpath")]
    pub rpath: Vec<String>,
    /// It is started, and not loaded by another file.
    #[serde(rename = "is_program", default)]
    pub is_program: bool,
    #[serde(rename = "needs_executable_stack", default)]
    pub needs_executable_stack: bool,
}

/// A symbol version that a library must have, and one symbol that asks for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolNeed {
    #[serde(rename = "library")]
    pub library: String,
    #[serde(rename = "version")]
    pub version: String,
    #[serde(rename = "symbol")]
    pub symbol: Option<String>,
}

impl std::fmt::Display for SymbolNeed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.symbol {
            Some(symbol) => write!(f, "{symbol}@{}", self.version),
            None => f.write_str(&self.version),
        }
    }
}

impl Entry {
    pub fn folder(path: impl Into<String>) -> Self {
        Self { path: path.into(), mode: 0o755, kind: Kind::Folder }
    }

    pub fn link(path: impl Into<String>, to: impl Into<String>) -> Self {
        Self { path: path.into(), mode: 0o777, kind: Kind::Link(to.into()) }
    }

    pub fn generated(path: impl Into<String>, mode: u32, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let content = Content {
            size: bytes.len() as u64,
            digest: Digest::of(bytes),
            facts: None,
            origin: ContentLocation::Memory(bytes.into()),
        };
        Self { path: path.into(), mode, kind: Kind::File(content) }
    }

    pub fn moved_to(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), mode: self.mode, kind: self.kind.clone() }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder)
    }

    pub fn content(&self) -> Option<&Content> {
        if let Kind::File(content) = &self.kind { Some(content) } else { None }
    }

    pub fn link_target(&self) -> Option<&str> {
        if let Kind::Link(to) = &self.kind { Some(to) } else { None }
    }

    pub fn size(&self) -> u64 {
        self.content().map_or(0, |content| content.size)
    }

    pub fn elf(&self) -> Option<&Elf> {
        self.content()?.facts.as_ref()?.elf.as_ref().filter(|elf| elf.native)
    }

    pub fn gpu_code(&self) -> impl Iterator<Item = &GpuCode> {
        self.content().and_then(|content| content.facts.as_ref()).into_iter().flat_map(|facts| &facts.gpu)
    }

    /// Ordinary bits follow from whoever's umask made the tree, so only the owner's execute bit
    /// counts. Bits that no sane umask gives are kept.
    pub fn settled_mode(&self) -> u32 {
        match self.mode {
            mode if mode & 0o7002 != 0 => mode,
            mode if self.is_folder() || mode & 0o100 != 0 => 0o755,
            _ => 0o644,
        }
    }

    /// All that an installed copy shows, but for its path.
    pub fn identity(&self) -> (u32, Option<Digest>, Option<&str>) {
        (self.mode, self.content().map(|content| content.digest), self.link_target())
    }
}

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;

/// Entries sorted by path, each once, each after its folder.
#[derive(Debug, Default)]
pub struct FileList {
    entries: Vec<Entry>,
    digest: OnceLock<Digest>,
}

impl FileList {
    /// Adds the missing folders. Equal entries merge; unequal ones at one path are an error.
    pub fn new(entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        let clash = |path: &str| Error::job(format!("two different files are meant for `{path}`"));
        let mut by_path = BTreeMap::<String, Entry>::new();
        for entry in entries {
            match by_path.get(&entry.path) {
                None => drop(by_path.insert(entry.path.clone(), entry)),
                Some(first) if first.identity() == entry.identity() || first.is_folder() && entry.is_folder() => {}
                Some(_) => return Err(clash(&entry.path)),
            }
        }
        let mut missing = BTreeSet::new();
        for folder in by_path.keys().flat_map(|name| path::folders_above(name)) {
            match by_path.get(folder) {
                None => drop(missing.insert(folder)),
                Some(entry) if entry.is_folder() => {}
                Some(_) => return Err(clash(folder)),
            }
        }
        let mut entries: Vec<Entry> = missing.into_iter().map(Entry::folder).collect();
        entries.extend(by_path.into_values());
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { entries, digest: OnceLock::new() })
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| &self.entries[at])
    }

    /// All that lies in a folder, at any depth.
    pub fn below(&self, folder: &str) -> &[Entry] {
        let lead = format!("{folder}/");
        let rest = &self.entries[self.entries.partition_point(|entry| entry.path < lead)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&lead))]
    }

    /// The path that `start` leads to once every link on the way is followed, whether or not a file
    /// is there. `None` if the way leaves the tree or goes round in a circle.
    pub fn resolve(&self, start: &str) -> Option<String> {
        self.follow(start, &mut 0)
    }

    pub fn is_circular(&self, start: &str) -> bool {
        let mut links = 0;
        self.follow(start, &mut links);
        links > MOST_LINKS
    }

    fn follow(&self, start: &str, links: &mut u32) -> Option<String> {
        let mut left: Vec<&str> = start.rsplit('/').collect();
        let mut reached: Vec<&str> = Vec::new();
        while let Some(part) = left.pop() {
            match part {
                "" | "." => continue,
                ".." => drop(reached.pop()?),
                name => reached.push(name),
            }
            if let Some(to) = self.get(&reached.join("/")).and_then(Entry::link_target) {
                *links += 1;
                if to.starts_with('/') || *links > MOST_LINKS {
                    return None;
                }
                reached.pop();
                left.extend(to.rsplit('/'));
            }
        }
        Some(reached.join("/"))
    }

    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| Digest::of_value(&self.iter().map(|e| (&e.path, e.identity())).collect::<Vec<_>>()))
    }
}

impl std::ops::Deref for FileList {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries
    }
}

/// Work on the relative paths of a file list.
pub mod path {
    pub fn folder(path: &str) -> &str {
        path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn name(path: &str) -> &str {
        path.rsplit_once('/').map_or(path, |(_, name)| name)
    }

    pub fn join(folder: &str, name: &str) -> String {
        if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
    }

    /// `a` and `a/b`, for `a/b/c`.
    pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
        path.match_indices('/').map(|(at, _)| &path[..at]).filter(|folder| !folder.is_empty())
    }

    /// The text of a relative link at `link` that leads to `to`.
    pub fn relative(link: &str, to: &str) -> String {
        let from: Vec<&str> = folder(link).split('/').filter(|part| !part.is_empty()).collect();
        let to: Vec<&str> = to.split('/').collect();
        let shared = from.iter().zip(&to[..to.len() - 1]).take_while(|(a, b)| a == b).count();
        "../".repeat(from.len() - shared) + &to[shared..].join("/")
    }

    /// Whether the path stays below the folder that it is joined to.
    pub fn stays_inside(path: &str) -> bool {
        !path.contains(char::is_control) && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_resolve_through_linked_folders_but_not_out_of_the_tree() {
        let links = [("lib64", "lib"), ("lib/a.so", "a.so.1"), ("out", "../x"), ("loop", "loop")];
        let list = FileList::new(links.map(|(path, to)| Entry::link(path, to))).unwrap();
        assert_eq!(list.resolve("lib64/a.so").as_deref(), Some("lib/a.so.1"));
        assert_eq!((list.resolve("out"), list.resolve("loop")), (None, None));
        assert!(list.get("lib").unwrap().is_folder());
    }

    #[test]
    fn a_file_cannot_be_a_folder_too() {
        let error = FileList::new([Entry::generated("a", 0o644, ""), Entry::folder("a/b")]).unwrap_err();
        assert!(error.message.contains("`a`"));
    }

    #[test]
    fn relative_links_climb_no_further_than_they_must() {
        assert_eq!(path::relative("targets/gfx942/lib/a", "lib/a"), "../../../lib/a");
        assert_eq!(path::relative("lib/a", "lib/b"), "b");
        assert_eq!(path::relative("a", "targets/gfx942/a"), "targets/gfx942/a");
    }
}
