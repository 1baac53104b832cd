//! Finds the files that name the prefix, and makes them follow it. Debs and rpms get none of this.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::mentions::{Prefix, way};
use super::{runpath, text};
use crate::model::{
    Content, ContentLocation, Context, Digest, Elf, Entry, FileList, Kind, Progress, Result, path, system_path,
};
use crate::plan::{Column, Plan};
use crate::split::payloads::Split;
use crate::store::cache::{Cache, StatCache};
use crate::workspace::ResolvedRecipe;

/// Of a larger file, only the RUNPATH is looked at.
const LARGEST_SEARCHED: u64 = 16 << 20;
/// Further files of one recipe are only counted.
const MOST_SHOWN: usize = 8;

/// The files of tarballs and wheels that differ from those of the packages.
pub struct Relocated<'a> {
    prefix: Prefix<'a>,
    cache: &'a Cache,
    changed: HashMap<String, Change>,
}

struct Change {
    entry: Entry,
    /// A text as it was built, and whether its recipe shares the prefix with others' packages.
    text: Option<(Content, bool)>,
}

/// A file's change, if it has one, and what is to be said of it.
type Finding = (Option<Change>, Option<&'static str>);

struct Search<'a> {
    prefix: &'a Prefix<'a>,
    cache: &'a Cache,
    /// The links that lead to each file.
    links_to: HashMap<String, Vec<&'a str>>,
    counts: StatCache<(Digest, usize)>,
    patched: StatCache<(Digest, Option<Digest>)>,
}

impl<'a> Relocated<'a> {
    /// Warns of each file that keeps the prefix.
    pub fn new(
        plan: &'a Plan<'_>,
        split: &'a Split<'_>,
        column: &Column,
        cache: &'a Cache,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let installed = || split.trees.iter().flat_map(|tree| tree.files.iter());
        let mut prefix = Prefix {
            text: &plan.prefix,
            installed: installed().map(|entry| entry.path.as_str()).collect(),
            links: FileList::default(),
        };
        let links = installed().filter(|entry| entry.link_target().is_some());
        let links: BTreeMap<_, _> =
            links.map(|link| (&link.path, relative_link(&prefix, link).unwrap_or_else(|| link.clone()))).collect();
        // Links that clash were refused, with the names of their packages.
        prefix.links = FileList::new(links.into_values()).unwrap_or_default();

        let packages = column.packages.iter().filter_map(|planned| split.payloads.get_key_value(&planned.name));
        let files: Vec<(&String, &ResolvedRecipe, &Entry)> = packages
            .map(|(name, payload)| (&name.recipe, plan.any_recipe(&name.recipe), payload))
            .flat_map(|(name, recipe, payload)| payload.files.iter().map(move |entry| (name, recipe, entry)))
            .filter(|(.., entry)| !plan.matrix.is_modulefile(&entry.path))
            .collect();
        let search = Search::new(&prefix, cache);
        let examine =
            |(_, recipe, entry): &(_, &ResolvedRecipe, &Entry)| search.examine(recipe, entry).context(|| &entry.path);
        let findings = files.par_iter().map(examine).collect::<Result<Vec<_>>>()?;
        search.counts.save()?;
        search.patched.save()?;

        let (mut changed, mut kept) = (HashMap::new(), BTreeMap::<&String, BTreeSet<_>>::new());
        for ((recipe, _, entry), (change, place)) in files.into_iter().zip(findings) {
            changed.extend(change.map(|change| (entry.path.to_string(), change)));
            kept.entry(recipe).or_default().extend(place.map(|place| (usual_path(&entry.path), place)));
        }
        for (recipe, files) in kept {
            for (file, place) in files.iter().take(MOST_SHOWN) {
                progress.warn(&format!("{recipe}: `{file}` keeps {}{place} in tarballs and wheels", plan.prefix));
            }
            if files.len() > MOST_SHOWN {
                progress.warn(&format!("{recipe}: {} more files keep {}", files.len() - MOST_SHOWN, plan.prefix));
            }
        }
        Ok(Self { prefix, cache, changed })
    }

    pub fn entry<'e>(&'e self, built: &'e Entry) -> &'e Entry {
        self.changed.get(built.path.as_str()).map_or(built, |change| &change.entry)
    }

    pub fn list(&self, built: &FileList) -> Result<FileList> {
        let files = FileList::new(built.iter().map(|entry| self.entry(entry).clone()))?;
        let followed = |entry: &Entry| {
            let end = entry
                .link_target()
                .filter(|_| text::ignores_links(&entry.path))
                .and_then(|_| files.resolve(&entry.path));
            match end.and_then(|end| files.get(&end)).filter(|end| self.is_rewritten(end)) {
                Some(end) if path::folder(&end.path) != path::folder(&entry.path) => self.copy(end, &entry.path),
                _ => Ok(entry.clone()),
            }
        };
        FileList::new(files.iter().map(followed).collect::<Result<Vec<_>>>()?)
    }

    /// Whether it is a text that counts the folders from its own place to the prefix.
    pub fn is_rewritten(&self, file: &Entry) -> bool {
        self.changed.get(file.path.as_str()).is_some_and(|change| change.text.is_some())
    }

    /// A copy of a file that finds the prefix from another place.
    pub fn copy(&self, file: &Entry, to: &str) -> Result<Entry> {
        let (copy, mut bytes) = (file.moved_to(to), Vec::new());
        let Some((built, is_shared)) = self.changed.get(file.path.as_str()).and_then(|change| change.text.as_ref())
        else {
            return Ok(copy);
        };
        self.cache.read_checked(built, &mut bytes)?;
        let (text, _) = text::rewrite(&self.prefix, &copy, &String::from_utf8_lossy(&bytes), *is_shared)?;
        Ok(Entry::generated(to, file.mode, text))
    }
}

/// The path of a target's own file, without `targets/<gfx>/`.
fn usual_path(file: &str) -> &str {
    file.strip_prefix("targets/gfx").and_then(|rest| rest.split_once('/')).map_or(file, |(_, usual)| usual)
}

fn relative_link(prefix: &Prefix<'_>, link: &Entry) -> Option<Entry> {
    let below = prefix.strip(link.link_target()?)?;
    let to = way(&link.path, below);
    Some(Entry::link(&link.path, to.strip_prefix('/').unwrap_or(".")))
}

/// Nothing acts on the prefix in these. Python corrects the path in bytecode as it loads it.
fn is_only_read(file: &str) -> bool {
    ["share/doc/", "share/man/", "share/info/", "man/"].iter().any(|folder| file.starts_with(folder))
        || file.ends_with(".pyc")
        || file.contains(".dist-info/")
}

impl<'a> Search<'a> {
    fn new(prefix: &'a Prefix<'a>, cache: &'a Cache) -> Self {
        let mut links_to = HashMap::<String, Vec<&str>>::new();
        for link in prefix.links.iter().filter(|entry| entry.link_target().is_some()) {
            links_to.entry(prefix.links.resolve(&link.path).unwrap_or_default()).or_default().push(&link.path);
        }
        let counts = StatCache::open(cache, &format!("mentions of {}", prefix.text));
        Self {
            prefix,
            cache,
            links_to,
            counts,
            patched: StatCache::open(cache, &format!("RUNPATHs to {}", prefix.text)),
        }
    }

    fn examine(&self, recipe: &ResolvedRecipe, entry: &Entry) -> Result<Finding> {
        let prefix = self.prefix;
        let is_shared = !recipe.external.is_empty() || system_path::is_system_prefix(prefix.text);
        let Some(content) = entry.content() else {
            let Some(link) = relative_link(prefix, entry) else { return Ok((None, None)) };
            return Ok(match !is_shared || prefix.holds(&entry.path) {
                true => (Some(Change { entry: link, text: None }), None),
                false => (None, Some(" as its target")),
            });
        };
        // Most paths in `/usr` are the system's own.
        let is_searched = prefix.text != "/usr" || [".pc", ".cmake"].iter().any(|end| entry.path.ends_with(end));
        let is_gpu_code = entry.elf().is_none() && entry.gpu_code().next().is_some();
        let count = match is_searched && content.size <= LARGEST_SEARCHED && !is_gpu_code && !is_only_read(&entry.path)
        {
            true => {
                remembered(self.cache, &self.counts, entry, content, content.digest, |_| true, || self.count(content))?
            }
            false => 0,
        };
        if let Some(elf) = entry.elf() {
            return self.examine_elf(recipe, entry, (content, elf), count);
        } else if count == 0 {
            return Ok((None, None));
        }
        let mut bytes = Vec::new();
        self.cache.read_checked(content, &mut bytes)?;
        let Ok(built) = str::from_utf8(&bytes) else { return Ok((None, Some(""))) };
        let (text, is_partial) = text::rewrite(prefix, entry, built, is_shared)?;
        let change = (text != built).then(|| Change {
            entry: Entry::generated(&entry.path, entry.mode, &text),
            text: Some((content.clone(), is_shared)),
        });
        Ok((change, is_partial.then_some("")))
    }

    fn count(&self, content: &Content) -> Result<usize> {
        // Packing checks the digest.
        let mut bytes = Vec::with_capacity(content.size as usize + 1);
        self.cache.read(content)?.take(content.size).read_to_end(&mut bytes)?;
        Ok(self.prefix.places_in(&bytes).len())
    }

    fn examine_elf(
        &self,
        recipe: &ResolvedRecipe,
        entry: &Entry,
        (content, elf): (&Content, &Elf),
        count: usize,
    ) -> Result<Finding> {
        let folders = if elf.runpath.is_empty() { &elf.rpath } else { &elf.runpath };
        let absolute = folders.iter().filter(|folder| self.prefix.strip(folder).is_some()).count();
        let elsewhere = (count > absolute).then_some("");
        if absolute == 0 {
            return Ok((None, elsewhere));
        }
        // A library's `$ORIGIN` is the folder of the name that it is loaded by. A target's folder repeats what it needs.
        let own = usual_path(&entry.path);
        let links = self.links_to.get(own).filter(|_| !elf.is_program).into_iter().flatten().copied();
        let search_path = runpath::relative(self.prefix, folders, &Vec::from_iter([own].into_iter().chain(links)));
        let patched = match elf.needed.iter().any(|soname| recipe.has_external(soname)) {
            // Another repository's library may lie in the prefix, and does not move with the tarball.
            true => None,
            false => {
                let is_stored =
                    |digest: &Option<Digest>| digest.is_none_or(|digest| self.cache.object(digest).exists());
                let input = Digest::of_value(&(content.digest, &search_path));
                let patch = || runpath::replace(self.cache, content, &search_path);
                remembered(self.cache, &self.patched, entry, content, input, is_stored, patch)?
            }
        };
        let Some(digest) = patched else { return Ok((None, Some(" in its RUNPATH"))) };
        let kind = Kind::File(Content { digest, origin: ContentLocation::Cache, ..content.clone() }.into());
        Ok((Some(Change { entry: Entry { kind, ..entry.clone() }, text: None }), elsewhere))
    }
}

/// What `compute` gave for the same `input` in an earlier run, so that a run with no change reads no file.
fn remembered<T: Clone + Serialize + DeserializeOwned>(
    cache: &Cache,
    earlier: &StatCache<(Digest, T)>,
    entry: &Entry,
    content: &Content,
    input: Digest,
    is_usable: impl Fn(&T) -> bool,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if matches!(content.origin, ContentLocation::Memory(_)) {
        return compute();
    }
    let metadata = fs_err::metadata(cache.locate(content))?;
    match earlier.get(&entry.path, &metadata).filter(|(digest, value)| *digest == input && is_usable(value)) {
        Some((_, value)) => Ok(value),
        None => compute().inspect(|value| earlier.insert(&entry.path, &metadata, &(input, value.clone()))),
    }
}
