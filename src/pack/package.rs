//! A package that is ready to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::oci::Image;
use crate::inspect::Identity;
use crate::model::{
    About, DebugContents, Dependency, Entry, FileList, Format, RecipeScripts, Relation, Relations, Scripts, Takeover,
    Version, path,
};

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
    /// Files outside the prefix, relative to `/`.
    pub system: Arc<FileList>,
    /// Files that keep the user's edits across upgrades: relative to the prefix, or absolute for those in `system`.
    pub config: BTreeSet<String>,
    /// Our own packages that it needs, at its own version unless `older_pins` has another.
    pub exact_depends: BTreeSet<String>,
    /// The versions of those that `--changed-only` kept from an earlier release.
    pub older_pins: BTreeMap<String, String>,
    pub depends: BTreeSet<Dependency>,
    /// Our packages whose older versions may hold files that are now in this one.
    pub takes_over: BTreeSet<String>,
    pub provides: BTreeSet<String>,
    pub relations: Relations,
    pub takeover: Takeover,
    /// The paths in the prefix at which its scripts make links.
    pub alternatives: BTreeSet<String>,
    pub scripts: Scripts,
    pub recipe_scripts: RecipeScripts,
    pub wheel: Option<WheelFacts>,
    pub file_time: u32,
    /// Only a debug package has this.
    pub debug: Option<DebugContents>,
    /// Only an image has this. Its files are in its layers, and not in `files`.
    pub image: Option<Arc<Image>>,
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
            system: Arc::default(),
            config: BTreeSet::new(),
            exact_depends: BTreeSet::new(),
            older_pins: BTreeMap::new(),
            depends: BTreeSet::new(),
            takes_over: BTreeSet::new(),
            provides: BTreeSet::new(),
            relations: Relations::default(),
            takeover: Takeover::default(),
            alternatives: BTreeSet::new(),
            scripts: Scripts::default(),
            recipe_scripts: RecipeScripts::default(),
            wheel: None,
            file_time: version.file_time(),
            debug: None,
            image: None,
        }
    }

    /// The name and version that a repository records it under.
    pub fn identity(&self, arch: &str) -> Identity {
        Identity { name: self.name.clone(), version: self.version.native(), arch: arch.into(), ..Identity::default() }
    }

    /// Each file, link and folder with its absolute path, in the prefix and outside it. A deb adds its documents.
    pub fn absolute_paths(&self) -> impl Iterator<Item = (String, &Entry)> {
        let inside = self.files.iter().map(|entry| (format!("{}/{}", self.prefix, entry.path), entry));
        inside.chain(self.system.iter().map(|entry| (format!("/{}", entry.path), entry)))
    }

    /// The absolute paths of the files that keep the user's edits.
    pub fn config_paths(&self) -> BTreeSet<String> {
        let absolute =
            |path: &String| if path.starts_with('/') { path.clone() } else { format!("{}/{path}", self.prefix) };
        self.config.iter().map(absolute).collect()
    }

    /// The version at which it needs one of our packages.
    pub fn pin(&self, name: &str) -> String {
        self.older_pins.get(name).cloned().unwrap_or_else(|| self.version.native())
    }

    /// Everything that it needs, our own packages first.
    pub fn all_dependencies(&self) -> impl Iterator<Item = Dependency> {
        let exact_depends =
            self.exact_depends.iter().map(|name| Dependency::versioned(name, Relation::Exactly, self.pin(name)));
        exact_depends.chain(self.depends.iter().cloned())
    }
}

/// What lies outside the prefix, without the folders that `prefix_folders` has.
pub fn system_entries(package: &Package) -> impl Iterator<Item = &Entry> {
    let above = prefix_folders(package);
    package.system.iter().filter(move |entry| above.iter().all(|folder| folder.path != entry.path))
}

/// The prefix and the folders above it, from the top down and without the leading `/`.
pub fn prefix_folders(package: &Package) -> Vec<Entry> {
    let prefix = package.prefix.trim_start_matches('/');
    let folders = path::folders_above(prefix).chain([prefix]);
    folders.filter(|folder| !folder.is_empty() && !package.files.is_empty()).map(Entry::folder).collect()
}
