//! One file, folder or link.

use std::path::PathBuf;
use std::sync::Arc;

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::facts::{Elf, Facts};
use crate::model::digest::Digest;
use crate::model::platform::GpuCode;

/// A clone shares its path and content, since a file is in the lists of several packages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Relative, with `/` between its parts.
    #[serde(rename = "path")]
    pub path: ArcStr,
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
    Link(ArcStr),
    #[serde(rename = "file")]
    File(Arc<Content>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Content {
    #[serde(rename = "size")]
    pub size: u64,
    #[serde(rename = "digest")]
    pub digest: Digest,
    #[serde(rename = "facts", default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<Arc<Facts>>,
    /// Marks the names of one inode with the first of them in the staged tree. `FileList::hard_links` gives the groups.
    #[serde(rename = "hard_link", default, skip_serializing_if = "Option::is_none")]
    pub hard_link: Option<ArcStr>,
    #[serde(skip)]
    pub origin: ContentLocation,
}

/// Where a file's bytes can be read.
#[derive(Clone, Debug, Default)]
pub enum ContentLocation {
    /// In the cache, under their digest.
    #[default]
    Cache,
    /// A folder, and a path below it.
    Disk(Arc<PathBuf>, ArcStr),
    Memory(Arc<[u8]>),
}

impl Entry {
    pub fn folder(path: impl Into<ArcStr>) -> Self {
        Self { path: path.into(), mode: 0o755, kind: Kind::Folder }
    }

    pub fn link(path: impl Into<ArcStr>, to: impl Into<ArcStr>) -> Self {
        Self { path: path.into(), mode: 0o777, kind: Kind::Link(to.into()) }
    }

    pub fn generated(path: impl Into<ArcStr>, mode: u32, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let content = Content {
            size: bytes.len() as u64,
            digest: Digest::of(bytes),
            facts: None,
            hard_link: None,
            origin: ContentLocation::Memory(bytes.into()),
        };
        Self { path: path.into(), mode, kind: Kind::File(content.into()) }
    }

    pub fn moved_to(&self, path: impl Into<ArcStr>) -> Self {
        Self { path: path.into(), mode: self.mode, kind: self.kind.clone() }
    }

    /// The same entry, but no hard link of any other.
    pub fn unlinked(mut self) -> Self {
        if let Kind::File(content) = &mut self.kind
            && content.hard_link.is_some()
        {
            Arc::make_mut(content).hard_link = None;
        }
        self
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

    /// 755 or 644, by the owner's execute bit, so that the builder's umask has no effect. A setuid, setgid, sticky or
    /// world-writable mode is deliberate, and is kept.
    pub fn normalized_mode(&self) -> u32 {
        match self.mode {
            mode if mode & 0o7002 != 0 => mode,
            mode if self.is_folder() || mode & 0o100 != 0 => 0o755,
            _ => 0o644,
        }
    }

    /// The mode, digest and link target: equal for entries that install the same thing.
    pub fn identity(&self) -> (u32, Option<Digest>, Option<&str>) {
        (self.mode, self.content().map(|content| content.digest), self.link_target())
    }
}
