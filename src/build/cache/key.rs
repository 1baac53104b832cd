//! What a staged tree is stored under.
//!
//! A key covers the recipe's `[build]` with its variables filled in, the prefix, the source, the
//! patches, the toolchain or root, the target, and the keys of the builds that it needs. It leaves
//! out the package version, the channel, all descriptions, `[package]`, and every path of this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::build::exec::work;
use crate::build::scan::{Scan, file_digest, file_stat_cache};
use crate::build::source::artifacts;
use crate::build::{Builder, toolchain};
use crate::model::{Digest, Entry, Error, FileList, Result, Target, wording};
use crate::plan::Task;
use crate::store::cache::StatCache;
use crate::workspace::{Build, LOCK_FILE, MATRIX_FILE, Source, SourceKind, System};

/// Raise it when the same inputs come to give another staged tree or record.
const BUILD_FORMAT: u32 = 1;

/// Its JSON form is hashed into the key, so the order of the fields counts too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    #[serde(rename = "recipe")]
    pub recipe: String,
    #[serde(rename = "source")]
    pub source: String,
    #[serde(rename = "patches")]
    pub patches: Vec<Digest>,
    #[serde(rename = "toolchain")]
    pub toolchain: BTreeMap<String, Digest>,
    #[serde(rename = "target")]
    pub target: Option<Target>,
    #[serde(rename = "needs")]
    pub needs: BTreeMap<String, Digest>,
}

impl Inputs {
    pub fn key(&self) -> Digest {
        Digest::of_value(&(BUILD_FORMAT, self))
    }

    pub fn changes_since(&self, last: &Self) -> Vec<String> {
        let differing = |now: &BTreeMap<String, Digest>, then: &BTreeMap<String, Digest>| {
            let names: BTreeSet<&String> =
                now.keys().chain(then.keys()).filter(|name| now.get(*name) != then.get(*name)).collect();
            wording::list(names, ", ")
        };
        let changes = [
            (self.recipe != last.recipe, "the recipe changed".into()),
            (self.source != last.source, "the source changed".into()),
            (self.patches != last.patches, "the patches changed".into()),
            (
                self.toolchain != last.toolchain,
                format!("the toolchain changed ({})", differing(&self.toolchain, &last.toolchain)),
            ),
            (self.needs != last.needs, format!("a needed build changed ({})", differing(&self.needs, &last.needs))),
        ];
        changes.into_iter().filter_map(|(changed, words)| changed.then_some(words)).collect()
    }
}

impl Builder<'_> {
    /// Each task's, with its source if that is a local folder.
    pub(super) fn inputs(&self) -> Result<Vec<(Inputs, Option<Arc<FileList>>)>> {
        let stat_cache = file_stat_cache(self.cache);
        let mut trees = BTreeMap::<PathBuf, Arc<FileList>>::new();
        let mut toolchains = BTreeMap::new();
        let mut found = Vec::<(Inputs, Option<Arc<FileList>>)>::new();
        for task in self.tasks {
            let source = &task.build.source;
            let tree = match self.local_folder(task)? {
                Some(folder) if !trees.contains_key(&folder) => {
                    Some(trees.entry(folder.clone()).or_insert(self.scan_source(task, &folder)?).clone())
                }
                Some(folder) => trees.get(&folder).cloned(),
                None => None,
            };
            let runs = task.build.system != System::Prebuilt;
            let programs = (&task.root.name, toolchain::programs_of(task));
            let planned = self.planned.and_then(|planned| planned.get(&task.id));
            if runs && planned.is_none() && !toolchains.contains_key(&programs) {
                toolchains.insert(programs.clone(), self.toolchain(&task.root, &programs.1, &stat_cache)?);
            }
            let patch = |(path, span): &(PathBuf, _)| {
                file_digest(path, &stat_cache)
                    .map_err(|error| error.blame_input().at(span).help("paths are relative to the recipe"))
            };
            let inputs = Inputs {
                recipe: recipe_digest(&task.build, self.prefix).to_string(),
                source: self.source_id(task, tree.as_deref(), &stat_cache)?,
                patches: source.patches.iter().map(patch).collect::<Result<_>>()?,
                toolchain: planned
                    .map(|inputs| &inputs.toolchain)
                    .or(toolchains.get(&programs))
                    .filter(|_| runs)
                    .cloned()
                    .unwrap_or_default(),
                target: task.target.filter(|_| runs),
                needs: task.needs.iter().map(|&need| (self.tasks[need].recipe.clone(), found[need].0.key())).collect(),
            };
            self.check_as_planned(task, &inputs)?;
            found.push((inputs, tree));
        }
        stat_cache.save()?;
        Ok(found)
    }

    fn check_as_planned(&self, task: &Task, inputs: &Inputs) -> Result<()> {
        let changes = match self.planned.map(|planned| planned.get(&task.id)) {
            Some(None) => "the plan has no such task".into(),
            Some(Some(planned)) if planned != inputs => inputs.changes_since(planned).join("; "),
            _ => return Ok(()),
        };
        Err(Error::input(format!("{} is not as it was planned: {changes}", task.id))
            .help("give every step the same commit of the workspace, and change nothing in it while they run"))
    }

    /// A result is stored under the plan's toolchain, so it must be made with that.
    pub fn check_planned_toolchain(&self, task: &Task, planned: &Inputs) -> Result<()> {
        if self.planned.is_none() || task.build.system == System::Prebuilt {
            return Ok(());
        }
        let stat_cache = file_stat_cache(self.cache);
        let toolchain = self.toolchain(&task.root, &toolchain::programs_of(task), &stat_cache)?;
        let changes = Inputs { toolchain, ..planned.clone() }.changes_since(planned);
        changes.first().map_or(Ok(()), |change| {
            Err(Error::job(format!("{} cannot run on this machine: since the plan, {change}", task.id))
                .help("make the plan on a machine that has the workers' compilers, or give the distros a `root`"))
        })
    }

    fn local_folder(&self, task: &Task) -> Result<Option<PathBuf>> {
        let source = &task.build.source;
        let SourceKind::Path(path) = &source.kind else { return Ok(None) };
        let subdir = source.subdir.as_ref().filter(|_| is_packed_in_place(task) && path.is_dir());
        let (path, span) = subdir.map_or((path.clone(), &source.span), |(subdir, span)| (path.join(subdir), span));
        let missing = |_| {
            Error::input(format!("{} does not exist", path.display())).at(span).help("paths are relative to the recipe")
        };
        Ok(Some(path.canonicalize().map_err(missing)?).filter(|real| real.is_dir()))
    }

    fn scan_source(&self, task: &Task, folder: &Path) -> Result<Arc<FileList>> {
        // Recipes that share a folder share its listing, which leaves out the file of the first of them.
        // The workspace decides which that is, so that a source's id is the same whatever is selected.
        let uses_it = |other: &&Task| self.local_folder(other).is_ok_and(|own| own.as_deref() == Some(folder));
        let first = self.local_tasks.iter().find(uses_it).unwrap_or(task);
        let ours = self.not_source.iter().chain([&first.recipe_path]);
        let ours: Vec<PathBuf> = ours.filter_map(|path| path.canonicalize().ok()).collect();
        let skip = |path: &Path| {
            [".git", ".rockpkg", MATRIX_FILE, LOCK_FILE].iter().any(|name| path.ends_with(name))
                || ours.iter().any(|own| own == path)
        };
        let stat_cache = StatCache::open(self.cache, &format!("tree {}", folder.display()));
        let will_be_packed = |path: &str| self.will_be_packed(task, path);
        let compress = self
            .packing
            .as_ref()
            .filter(|_| is_packed_in_place(task))
            .map(|(chunks, _)| (*chunks, &will_be_packed as _));
        let tree = Scan { stat_cache: &stat_cache, skip: &skip, compress }.tree(folder)?;
        stat_cache.save()?;
        Ok(tree.into())
    }

    pub fn will_be_packed(&self, task: &Task, path: &str) -> bool {
        let named = Target::named_in(path).filter(|_| task.target.is_some());
        self.packing.as_ref().is_some_and(|(_, targets)| named.is_none_or(|target| targets.contains(&target)))
    }

    fn source_id(&self, task: &Task, tree: Option<&FileList>, stat_cache: &StatCache<Digest>) -> Result<String> {
        Ok(match (&task.build.source.kind, tree) {
            (_, Some(tree)) => {
                // A checkout's other mode bits follow from the umask, and builds never see them.
                let is_prebuilt = task.build.system == System::Prebuilt;
                let mode = |entry: &Entry| if is_prebuilt { entry.settled_mode() } else { entry.mode & 0o100 };
                let rows: Vec<_> = tree
                    .iter()
                    .map(|entry| (&entry.path, mode(entry), entry.identity().1, entry.link_target()))
                    .collect();
                format!("tree:{}", Digest::of_value(&rows))
            }
            (SourceKind::Path(archive), None) => format!("sha256:{}", file_digest(archive, stat_cache)?),
            (
                SourceKind::Url { sha256, .. } | SourceKind::Debian { sha256, .. } | SourceKind::Pypi { sha256, .. },
                None,
            ) => format!("sha256:{sha256}"),
            (SourceKind::Git { rev, submodules, folders, .. }, None) => {
                format!("git:{rev}:{}", Digest::of_value(&(submodules, folders)).short())
            }
            (SourceKind::Artifacts { .. }, None) => {
                format!("artifacts:{}", artifacts::digest(task, self.cache, stat_cache)?)
            }
        })
    }
}

/// The patterns have no `..`, so that a new field does not compile until it is hashed or left out here.
fn recipe_digest(build: &Build, prefix: &str) -> Digest {
    // The tools, the kind of source and the patches are in other fields of `Inputs`.
    let Build { source, system, options, env, run, compiler, tools: _, reuses_folder, span: _ } = build;
    let Source { kind: _, span: _, pin_span: _, unpack, subdir, patches: _ } = source;
    let script = (*system != System::Prebuilt).then(|| (prefix, work::recipe_for(*system)));
    let [compiler, unpack, subdir] = [compiler, unpack, subdir].map(|named| named.as_ref().map(|(name, _)| name));
    Digest::of_value(&((system, options, env, run, compiler, reuses_folder, script), [unpack, subdir]))
}

pub(super) fn is_packed_in_place(task: &Task) -> bool {
    let source = &task.build.source;
    task.build.system == System::Prebuilt && source.patches.is_empty() && source.unpack.is_none()
}
