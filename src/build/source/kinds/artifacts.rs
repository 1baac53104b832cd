//! `artifacts`: the output of a TheRock build.
//!
//! Each `<name>_<component>_<target>` folder or archive has a manifest that lists stage folders.
//! Those folders, merged, are the content of the prefix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::archive::unpack;
use crate::build::scan::{file_digest, scan_cached, scan_once};
use crate::build::source::provider::{Fetcher, SourceOrigin, SourceProvider, beside_recipe};
use crate::build::write_tree::write_files;
use crate::model::{Context, Digest, Entry, Error, FileList, Kind, Result, Target, limits, path, wording};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};
use crate::sys::{atomic, read_limited};

const MANIFEST: &str = "artifact_manifest.txt";

/// Whether an artifact for `gfx942`, `gfx942:xnack+` or a family such as `gfx94X-dcgpu` serves a target.
fn serves(suffix: &str, target: Target) -> bool {
    let word = suffix.split([':', '-']).next().unwrap_or(suffix);
    word.len() == target.name().len()
        && word.chars().zip(target.name().chars()).all(|(given, wanted)| given == wanted || given == 'X')
}

pub struct ArtifactsSource<'a> {
    pub folder: &'a Path,
    pub names: &'a [String],
    pub components: &'a [String],
}

impl SourceProvider for ArtifactsSource<'_> {
    fn id(&self, task: &Task, cache: &Cache, stat_cache: &StatCache<Digest>) -> Result<String> {
        let mut digests = Vec::new();
        for (name, path) in self.select(task)? {
            let digest = if path.is_dir() {
                scan_cached(&path, cache, &|_| false, None)?.digest()
            } else {
                file_digest(&path, stat_cache)?
            };
            let stated = atomic::if_present(fs_err::read_to_string(path.with_added_extension("sha256sum")))?;
            if stated.is_some_and(|stated| !stated.to_lowercase().starts_with(&digest.to_string())) {
                return Err(Error::input(format!("{} does not match its .sha256sum file", path.display()))
                    .help("copy both again from the build"));
            }
            digests.push((name, digest));
        }
        Ok(format!("artifacts:{}", Digest::of_value(&digests)))
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        let cache = fetcher.downloads.cache;
        let unpacked = cache.temporary_folder()?;
        let mut entries = Vec::new();
        for (name, path) in self.select(task)? {
            let folder = if path.is_dir() { path.clone() } else { unpacked.path().join(&name) };
            if !path.is_dir() {
                unpack(&path, &folder).context(|| path.display())?;
            }
            let files = scan_once(&folder, None)?;
            let manifest = files.get(MANIFEST).and_then(Entry::content);
            let manifest = manifest.ok_or_else(|| {
                Error::input(format!("{} has no {MANIFEST}", path.display()))
                    .help("take it from a finished TheRock build")
            })?;
            let manifest =
                String::from_utf8_lossy(&read_limited(cache.read(manifest)?, &limits::TOML_FILE)?).into_owned();
            for stage in manifest.lines().map(|line| line.trim().trim_end_matches('/')).filter(|line| !line.is_empty())
            {
                if !path::stays_inside(stage) {
                    return Err(Error::input(format!(
                        "the manifest of {} names `{stage}`, which is outside it",
                        path.display()
                    )));
                }
                let lead = format!("{stage}/");
                entries.extend(files.iter().filter_map(|entry| Some(entry.moved_to(entry.path.strip_prefix(&lead)?))));
            }
        }
        let files = FileList::new(entries).map_err(|error| {
            error
                .at(&task.build.source.span)
                .help("leave one of the artifacts that hold it out of `names` or `components`")
        })?;
        write_files(&files, &FileList::default(), into, None, cache)?;
        let mut special = files.iter().filter(|entry| entry.mode & 0o7000 != 0 && !matches!(entry.kind, Kind::Link(_)));
        special.try_for_each(|entry| {
            Ok(fs_err::set_permissions(
                into.join(entry.path.as_str()),
                std::os::unix::fs::PermissionsExt::from_mode(entry.mode),
            )?)
        })
    }

    fn origin(&self, task: &Task) -> SourceOrigin {
        SourceOrigin { name: beside_recipe(task, self.folder), uri: None }
    }

    fn needs_network(&self) -> bool {
        false
    }
}

impl ArtifactsSource<'_> {
    /// The artifacts that a task takes, by name. A folder is preferred to an archive of the same name.
    fn select(&self, task: &Task) -> Result<BTreeMap<String, PathBuf>> {
        let source = &task.build.source;
        let Self { folder, names, components } = self;
        let listing = fs_err::read_dir(folder).map_err(|error| {
            Error::from(error).blame_input().at(&source.span).help("name the `artifacts` folder of a TheRock build")
        })?;
        let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
        paths.sort();
        let (mut selected, mut seen_names, mut found_names) = (BTreeMap::new(), Vec::new(), Vec::new());
        for path in paths {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let archive_stem = || [".tar.zst", ".tar.xz"].iter().find_map(|ending| file_name.strip_suffix(ending));
            let Some(stem) = (if path.is_dir() { Some(file_name.as_str()) } else { archive_stem() }) else { continue };
            let [suffix, component, name] = stem.rsplitn(3, '_').collect::<Vec<_>>()[..] else { continue };
            seen_names.push(name.to_owned());
            let fits = suffix == "generic" || task.target.is_some_and(|target| serves(suffix, target));
            if fits && names.iter().any(|wanted| wanted == name) && components.iter().any(|wanted| wanted == component)
            {
                found_names.push(name.to_owned());
                selected.entry(stem.to_owned()).or_insert(path);
            }
        }
        match names.iter().find(|name| !found_names.contains(name)) {
            None => Ok(selected),
            Some(name) => {
                let suffixes = task.target.map_or("generic".into(), |target| format!("generic or {target}"));
                let help = if seen_names.contains(name) {
                    "check `components`, or skip this target".into()
                } else {
                    wording::suggest(name, &seen_names)
                };
                Err(Error::input(format!("{} has no artifact `{name}` for {suffixes}", folder.display()))
                    .at(&source.span)
                    .help(help))
            }
        }
    }
}
