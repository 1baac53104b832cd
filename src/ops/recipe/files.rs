//! Lists the files of a recipe's packages, or what its failed builds had installed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Serialize;

use super::results::{Results, with_native_formats};
use super::selected::SelectedRecipe;
use crate::build::{Attempt, Unpinned};
use crate::model::{Digest, Entry, Error, Format, HardLinks, Kind, Result, Target, path, wording};
use crate::ops::context::GlobalContext;
use crate::pack::Explained;
use crate::plan::BuildRequest;
use crate::split::Placement;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Listing {
    pub recipe: String,
    pub packages: Vec<ListedPackage>,
    /// Files that a build installed, and that no package has.
    pub dropped: Vec<DroppedFile>,
    /// Builds whose files did not get as far as packages.
    pub staged: Vec<Staged>,
    /// Why each of the recipe's other tasks has no result, by its id.
    pub unbuilt: BTreeMap<String, String>,
}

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

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct DroppedFile {
    pub path: String,
    #[serde(flatten)]
    pub placement: Placement,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Staged {
    pub task: String,
    pub reason: String,
    pub files: Vec<ListedFile>,
}

pub fn files(context: &GlobalContext<'_>, build: &BuildRequest, typed: &str) -> Result<Listing> {
    let mut recipe = SelectedRecipe::new(context, build, typed, Unpinned::UseCached)?;
    with_native_formats(&mut recipe.workspace, build);
    let (name, left_out) = (&recipe.name, recipe.plan()?.left_out);
    let results = Results::of(context, &recipe.workspace, build, |other| !left_out.contains(other))?;
    let (plan, progress) = (&results.plan, context.progress);

    let (mut packages, mut dropped) = (BTreeMap::new(), BTreeMap::new());
    let unsplit = results.visit(
        |other| other == name,
        |_| (),
        |explained, splits| {
            for one in explained.iter().filter(|one| one.planned.name.recipe == *name) {
                let (package, part) = (one.package, one.planned.name.part);
                let key = (package.debug.is_some(), part, package.files.digest(), package.system.digest());
                packages.entry(key).or_insert_with(|| ListedPackage::of(one)).add(one);
            }
            let files = splits.values().flat_map(|split| split.dropped()).filter(|file| file.recipe == name);
            dropped.extend(files.map(|file| (format!("{}/{}", plan.prefix, file.path), file.placement)));
        },
    );
    let mut staged = Vec::new();
    if let Some(unsplit) = unsplit {
        progress.warn(&format!("{}\nso each build is listed as if it were the only one", unsplit.error));
        for (index, error) in unsplit.tasks {
            let entries = results.outcomes[index].staged_tree().into_iter().flat_map(|tree| tree.files.iter());
            let files =
                leaves(entries.map(|entry| ListedFile::of(format!("{}/{}", plan.prefix, entry.path), entry)).collect());
            staged.push(Staged { task: plan.tasks[index].id.clone(), reason: error.message.clone(), files });
        }
    }
    let (own_tasks, mut unbuilt) = (recipe.tasks(plan), BTreeMap::new());
    for id in own_tasks.iter().map(|&index| &plan.tasks[index].id) {
        let Some(reason) = results.unbuilt.get(id) else { continue };
        match Attempt::all_of(&results.cache, id).into_iter().find(|(_, attempt)| !attempt.is_fresh) {
            Some((work, _)) => staged.push(Staged {
                task: id.clone(),
                reason: "its last build did not finish".into(),
                files: installed_so_far(&work.join("stage")),
            }),
            None => drop(unbuilt.insert(id.clone(), reason.clone())),
        }
    }
    if let Some((id, reason)) = unbuilt.first_key_value() {
        let command = recipe.commands(context).for_selection(&format!("build {name} --no-publish"));
        if unbuilt.len() == own_tasks.len() {
            return Err(Error::job(format!("{id} is not built: {reason}")).help(format!("run `{command}`")));
        }
        progress.note(&format!("not built: {}; run `{command}`", wording::some_of(unbuilt.keys(), 4)));
    }
    let dropped = dropped.into_iter().map(|(path, placement)| DroppedFile { path, placement }).collect();
    Ok(Listing { recipe: name.clone(), packages: packages.into_values().collect(), dropped, staged, unbuilt })
}

impl ListedPackage {
    fn of(explained: &Explained<'_>) -> Self {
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

    fn add(&mut self, explained: &Explained<'_>) {
        self.distros.insert(explained.distro.id.clone());
        let name = explained.package.name.clone();
        if name != self.name {
            let is_rpm = explained.package.format == Format::Rpm;
            self.rpm_name = Some(if is_rpm { name } else { std::mem::replace(&mut self.name, name) });
        }
    }
}

impl ListedFile {
    fn of(path: String, entry: &Entry) -> Self {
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
fn leaves(mut files: Vec<ListedFile>) -> Vec<ListedFile> {
    let filled: HashSet<String> = files.iter().map(|file| path::folder(&file.path).to_owned()).collect();
    files.retain(|file| !filled.contains(&file.path));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// What cannot be read is left out, since a build may still be running there.
fn installed_so_far(destdir: &Path) -> Vec<ListedFile> {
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
