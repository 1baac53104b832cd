//! A package that is ready to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::inspect::Identity;
use crate::model::{About, Dependency, Entry, FileList, Format, Relation, Scripts, Version, path};

/// The metadata that only a wheel has.
#[derive(Clone, Debug, Default)]
pub struct WheelFacts {
    /// `None` if it holds no code for a CPU.
    pub platform: Option<String>,
    /// The wheels that each extra pulls in.
    pub extras: BTreeMap<String, BTreeSet<String>>,
    /// Console scripts, and the Python module that starts their programs.
    pub scripts: BTreeSet<String>,
    pub module: String,
}

#[derive(Clone, Debug)]
pub struct Package {
    pub format: Format,
    pub name: String,
    pub version: Version,
    pub about: About,
    /// The absolute folder that `files` are relative to, or empty for `/`.
    pub prefix: String,
    pub files: Arc<FileList>,
    /// Files that keep the user's edits across upgrades.
    pub config: BTreeSet<String>,
    /// Our own packages that it needs, at its own version.
    pub exact_depends: BTreeSet<String>,
    pub depends: BTreeSet<Dependency>,
    /// Our packages whose older versions may hold files that are now in this one.
    pub takes_over: BTreeSet<String>,
    pub provides: BTreeSet<String>,
    pub scripts: Scripts,
    pub wheel: Option<WheelFacts>,
    pub file_time: u32,
}

impl Package {
    /// A package of files below `/`, with no dependencies and no scripts.
    pub fn plain(format: Format, name: String, version: Version, about: About, files: FileList) -> Self {
        Self {
            format,
            name,
            version,
            about,
            prefix: String::new(),
            files: files.into(),
            config: BTreeSet::new(),
            exact_depends: BTreeSet::new(),
            depends: BTreeSet::new(),
            takes_over: BTreeSet::new(),
            provides: BTreeSet::new(),
            scripts: Scripts::default(),
            wheel: None,
            file_time: version.file_time(),
        }
    }

    /// The name and version that a repository records it under.
    pub fn identity(&self, arch: &str) -> Identity {
        Identity { name: self.name.clone(), version: self.version.native(), arch: arch.into(), ..Identity::default() }
    }

    /// Everything that it needs, our own packages first.
    pub fn all_dependencies(&self) -> impl Iterator<Item = Dependency> {
        let exact_depends =
            self.exact_depends.iter().map(|name| Dependency::versioned(name, Relation::Exactly, self.version.native()));
        exact_depends.chain(self.depends.iter().cloned())
    }
}

/// The prefix and the folders above it, from the top down and without the leading `/`.
pub fn prefix_folders(package: &Package) -> Vec<Entry> {
    let prefix = package.prefix.trim_start_matches('/');
    let folders = path::folders_above(prefix).chain([prefix]);
    folders.filter(|folder| !folder.is_empty() && !package.files.is_empty()).map(Entry::folder).collect()
}
