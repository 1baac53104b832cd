//! The files of a package, or of a build that did not finish, as `rockpkg files` lists them.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Serialize;

use super::package::Explained;
use crate::model::{Digest, Entry, Format, HardLinks, Kind, Target, path};

/// The same files for several distros. `--json` prints these field names.
#[derive(Serialize)]
pub struct ListedPackage {
    pub name: String,
    /// If its rpm is selected too, and has another name.
    pub rpm_name: Option<String>,
    pub target: Option<Target>,
    pub distros: BTreeSet<String>,
    pub files: Vec<ListedFile>,
}

/// A file, a link or an empty folder. `--json` prints these field names.
#[derive(Default, Serialize)]
pub struct ListedFile {
    pub path: String,
    /// `file`, `link`, `folder`, or `alternative` for a link that the package's scripts make.
    pub kind: &'static str,
    /// In octal.
    pub mode: String,
    pub size: u64,
    pub sha256: Option<Digest>,
    pub link: Option<String>,
    /// The earlier path that it is a hard link to.
    pub hard_link: Option<String>,
    pub config: bool,
}

impl ListedPackage {
    pub fn of(explained: &Explained<'_>) -> Self {
        let (package, config) = (explained.package, explained.package.config_paths());
        let links = HardLinks::among(package.files.iter());
        let file = |(path, entry): (String, &Entry)| ListedFile {
            config: config.contains(&path),
            hard_link: links.target_of(&entry.path).map(|first| format!("{}/{first}", package.prefix)),
            ..ListedFile::of(path, entry)
        };
        let link = |(path, to)| ListedFile {
            path,
            kind: "alternative",
            mode: "777".into(),
            link: Some(to),
            ..ListedFile::default()
        };
        let files = leaves(package.absolute_paths().map(file).chain(explained.alternatives().map(link)).collect());
        let target = explained.planned.name.part.target();
        Self { name: package.name.clone(), rpm_name: None, target, distros: BTreeSet::new(), files }
    }

    pub fn add(&mut self, explained: &Explained<'_>) {
        self.distros.insert(explained.distro.id.clone());
        let name = explained.package.name.clone();
        if name != self.name {
            let is_rpm = explained.package.format == Format::Rpm;
            self.rpm_name = Some(if is_rpm { name } else { std::mem::replace(&mut self.name, name) });
        }
    }
}

impl ListedFile {
    pub fn of(path: String, entry: &Entry) -> Self {
        let kind = match entry.kind {
            Kind::Folder => "folder",
            Kind::Link(_) => "link",
            Kind::File(_) => "file",
        };
        let (mode, sha256, link) = entry.identity();
        Self {
            path,
            kind,
            mode: format!("{mode:o}"),
            size: entry.size(),
            sha256,
            link: link.map(String::from),
            hard_link: None,
            config: false,
        }
    }
}

/// Sorted, and without the folders that hold something.
pub fn leaves(mut files: Vec<ListedFile>) -> Vec<ListedFile> {
    let filled: HashSet<String> = files.iter().map(|file| path::folder(&file.path).to_owned()).collect();
    files.retain(|file| !filled.contains(&file.path));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// What cannot be read is left out, since a build may still be running there.
pub fn installed_so_far(destdir: &Path) -> Vec<ListedFile> {
    let describe = |entry: walkdir::DirEntry| {
        let found = entry.path().symlink_metadata().ok()?;
        let link = entry.path().read_link().ok().map(|to| to.display().to_string());
        let kind = if found.is_dir() { "folder" } else { link.as_ref().map_or("file", |_| "link") };
        Some(ListedFile {
            path: format!("/{}", entry.path().strip_prefix(destdir).ok()?.display()),
            kind,
            mode: format!("{:o}", found.mode() & 0o7777),
            size: if found.is_file() { found.len() } else { 0 },
            link,
            ..ListedFile::default()
        })
    };
    let entries = walkdir::WalkDir::new(destdir).min_depth(1).into_iter().flatten();
    if destdir.is_symlink() { Vec::new() } else { leaves(entries.filter_map(describe).collect()) }
}
