//! Reads an apt repository's indexes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use super::downloads::Fetched;
use super::fields::{self, Fields, for_each_entry};
use super::indexes::unpacked;
use super::release::{ENDINGS, ListedIndex, ListedPackage, RepoMetadata};
use super::solvable::Solvable;
use crate::inspect::deb;
use crate::model::{Context, Error, Result, limits, path};
use crate::store::FileRef;

/// The endings of an index's variants, the one that is best to fetch and unpack first.
const QUICKEST: [&str; 7] = [".zst", ".gz", ".xz", ".lz4", ".lzma", ".bz2", ""];
/// Each algorithm, and its field in `Sources`. The last two are weak.
const CHECKSUMS: [(&str, &str); 4] =
    [("SHA256", "Checksums-Sha256"), ("SHA512", "Checksums-Sha512"), ("SHA1", "Checksums-Sha1"), ("MD5Sum", "Files")];
const RELATIONS: [&str; 8] =
    ["Pre-Depends", "Depends", "Recommends", "Suggests", "Enhances", "Conflicts", "Breaks", "Replaces"];

type Variants<'i> = Vec<&'i ListedIndex>;

impl RepoMetadata<'_> {
    /// The variants of each index that passes the test, in the order of `endings`. Empty ones are left out.
    fn variants(&self, endings: [&str; 7], is_wanted: impl Fn(&ListedIndex) -> bool) -> Vec<Variants<'_>> {
        let mut variants = BTreeMap::<&str, Variants<'_>>::new();
        for ending in endings {
            for index in self.indexes.iter().filter(|index| index.name[index.stem().len()..] == *ending) {
                variants.entry(index.stem()).or_default().push(index);
            }
        }
        let is_empty = |index: &&ListedIndex| index.is_empty();
        variants.into_values().filter(|variants| is_wanted(variants[0]) && !variants.iter().any(is_empty)).collect()
    }

    /// Every `Packages`, or every `Sources`.
    fn lists(&self, name: &str) -> Vec<Variants<'_>> {
        self.variants(QUICKEST, |index| index.is_list(&self.section) && path::name(index.stem()) == name)
    }

    fn lists_of_debs(&self) -> Vec<Variants<'_>> {
        self.lists("Packages").into_iter().filter(|variants| !variants[0].is_for_installer()).collect()
    }

    /// apt does not fetch the installer's list, so a damaged one counts as missing.
    fn is_unusable_installers(&self, variants: &[&ListedIndex]) -> bool {
        let is_unsound = |index: &&ListedIndex| matches!(self.fetch(index), Ok(Fetched::Damaged | Fetched::Missing));
        variants[0].is_for_installer() && variants.iter().all(is_unsound)
    }

    fn entries(&self, lists: Vec<Variants<'_>>, mut visit: impl FnMut(&Fields<'_>) -> Result<()>) -> Result<()> {
        let (mut served, mut missing) = (Vec::new(), Vec::new());
        for variants in lists {
            let opened = if self.is_unusable_installers(&variants) { None } else { self.open(&variants)? };
            let Some((name, text)) = opened else {
                missing.push(variants);
                continue;
            };
            served.push(variants[0]);
            for_each_entry(text, &mut visit).context(|| name)?;
        }
        self.check_missing_lists(&served, &missing)
    }

    /// A server may leave out whole architectures or components that its release file lists, as Ubuntu's do. Any other
    /// list that is missing would fail a client.
    fn check_missing_lists(&self, served: &[&ListedIndex], missing: &[Variants<'_>]) -> Result<()> {
        let architectures = BTreeSet::from_iter(served.iter().map(|index| index.architecture()));
        let components = BTreeSet::from_iter(served.iter().map(|index| index.component()));
        for variants in missing {
            let (arch, component) = (variants[0].architecture(), variants[0].component());
            let (has_arch, has_component) = (architectures.contains(&arch), components.contains(&component));
            let is_named = |names: &[String], name: Option<&str>| names.iter().any(|wanted| Some(&**wanted) == name);
            let is_optional = arch == Some("all") || variants[0].is_for_installer();
            let is_needed = has_arch && has_component
                || served.is_empty() && path::name(variants[0].stem()) == "Packages"
                || !has_arch && is_named(&self.section.architectures, arch)
                || !has_component && !served.is_empty() && is_named(&self.section.components, component);
            if self.is_in_copy(variants)? || is_needed && (!is_optional || served.is_empty()) {
                return Err(self.missing_list(variants[0].stem()));
            }
        }
        Ok(())
    }

    pub fn missing_list(&self, stem: &str) -> Error {
        Error::job(format!("{} is missing", self.storage.name_of(&path::join(&self.folder, stem)))).help(
            "the repository may be in mid-update; if it no longer serves this, leave it out with `--arch` or `--component`",
        )
    }

    /// After its packages were read: the stems of the lists that were served, and of those that were not.
    pub fn lists_by_whether_served(&self) -> (BTreeSet<&str>, BTreeSet<&str>) {
        let lists = self.lists_of_debs();
        let is_sound = |index: &&ListedIndex| matches!(index.fetched.get(), Some(Ok(Fetched::Sound(_))));
        let (served, missing): (Vec<_>, Vec<_>) = lists.into_iter().partition(|variants| variants.iter().any(is_sound));
        [served, missing].map(|lists| lists.iter().map(|variants| variants[0].stem()).collect()).into()
    }

    /// apt takes the first variant of a list that it finds, and checks it both packed and unpacked.
    pub(super) fn check_apt_lists(&self) -> Result<()> {
        for variants in self.variants(ENDINGS, |index| index.is_list(&self.section) && !index.is_for_installer()) {
            let is_served = |index: &&&ListedIndex| !matches!(self.fetch(index), Ok(Fetched::Missing));
            let Some(first) = variants.iter().find(is_served) else { continue };
            let local = self.fetch_required(first)?;
            if let Some(plain) = variants.last().filter(|last| last.name == last.stem() && last.name != first.name) {
                let is_sound = unpacked(&local.path, first).and_then(|text| plain.file.checksum.matches(text));
                if !is_sound.context(|| self.storage.name_of(&first.file.path))? {
                    return Err(plain.file.damaged(self.storage).help("tell the repository's owner"));
                }
            }
        }
        for variants in self.variants(QUICKEST, ListedIndex::is_fetched_beside_lists) {
            if self.open(&variants)?.is_none() && self.is_in_copy(&variants)? {
                let path = path::join(&self.folder, variants[0].stem());
                return Err(Error::job(format!("{} is missing", self.storage.name_of(&path))).help(format!(
                    "the repository may be in mid-update; if it no longer serves this, delete {path}* from the copy"
                )));
            }
        }
        Ok(())
    }

    /// apt takes a weak checksum only from a source whose signature it does not check.
    fn checksums(&self) -> &'static [(&'static str, &'static str)] {
        &CHECKSUMS[..if self.is_trusted { 2 } else { 4 }]
    }

    /// The file of an entry of `Packages`.
    fn deb_file(&self, entry: &Fields<'_>) -> Result<FileRef> {
        let required = |name| entry.get(name).ok_or_else(|| Error::job(format!("it has no `{name}` field")));
        let checksum = self.checksums().iter().find_map(|(name, _)| Some(fields::checksum(name, entry.get(name)?)));
        let checksum = checksum.ok_or_else(|| {
            Error::job("it has no SHA-256 or SHA-512 checksum").help("ask the repository's owner to publish SHA-256")
        })?;
        FileRef::listed(&self.base, required("Filename")?, Some(required("Size")?), checksum?)
    }

    pub(super) fn apt_packages(&self, visit: &mut dyn FnMut(ListedPackage) -> Result<()>) -> Result<()> {
        self.entries(self.lists("Packages"), |entry| {
            let identity = deb::identity(&entry.iter().map(|(name, value)| (name.into(), value.into())).collect())?;
            visit(ListedPackage { file: self.deb_file(entry).context(|| &identity)?, identity })
        })
    }

    pub(super) fn apt_solvables(&self, visit: &mut dyn FnMut(Solvable, FileRef) -> Result<()>) -> Result<()> {
        self.entries(self.lists_of_debs(), |entry| {
            let solvable = Solvable::of_deb(entry)?;
            let file = self.deb_file(entry).context(|| solvable.identity.name.escape_debug())?;
            visit(solvable, file)
        })
    }

    pub(super) fn apt_files(&self, visit: &mut dyn FnMut(FileRef) -> Result<()>) -> Result<()> {
        self.entries(self.lists("Packages"), |entry| {
            let name = entry.get("Package").ok_or_else(|| Error::job("an entry has no `Package` field"))?;
            visit(check_relations(entry).and_then(|()| self.deb_file(entry)).context(|| name.escape_debug())?)
        })?;
        self.entries(self.lists("Sources"), |entry| {
            let folder = entry.get("Directory").unwrap_or_default();
            limits::INDEX_PATH.check(folder.len() as u64)?;
            let Some((algorithm, field)) = self.checksums().iter().find(|(_, field)| entry.get(field).is_some()) else {
                return Ok(());
            };
            entry.rows(field).0.into_iter().try_for_each(|[digits, size, name]| {
                let checksum = fields::checksum(algorithm, digits)?;
                visit(FileRef::listed(&self.base, &path::join(folder, name), Some(size), checksum)?)
            })
        })
    }

    pub(super) fn apt_paths(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        let is_contents =
            |name: &str| name.starts_with("Contents-") && name != "Contents-source" && !name.contains('.');
        let mut has_paths = false;
        for variants in self.variants(QUICKEST, |index| is_contents(path::name(index.stem()))) {
            let Some((name, mut text)) = self.open(&variants)? else { continue };
            has_paths = true;
            let mut line = Vec::new();
            while text.read_until(b'\n', &mut line).context(|| &name)? > 0 {
                if let Some((file, owners)) = String::from_utf8_lossy(&line).trim_end().rsplit_once([' ', '\t']) {
                    let file = format!("/{}", file.trim_end());
                    owners.split(',').for_each(|owner| visit(&file, path::name(owner)));
                }
                line.clear();
                text.get_mut().restart();
            }
        }
        Ok(has_paths)
    }
}

/// One dependency that apt cannot parse makes it refuse the whole index.
fn check_relations(entry: &Fields<'_>) -> Result<()> {
    let is_readable = |item: &str| {
        let (name, version) = item.split_once('(').map_or((item, None), |(name, rest)| (name, Some(rest)));
        let is_closed = |version: &str| version.split_once(')').is_some_and(|(_, rest)| rest.trim_ascii().is_empty());
        name.split_ascii_whitespace().count() == 1 && !name.contains(')') && version.is_none_or(is_closed)
    };
    for (name, list) in RELATIONS.into_iter().filter_map(|name| Some((name, entry.get(name)?))) {
        if let Some(item) = list.split_terminator([',', '|']).find(|item| !is_readable(item)) {
            let item = item.trim_ascii().escape_debug();
            return Err(Error::job(format!("its `{name}` has `{item}`, which apt cannot read")));
        }
    }
    Ok(())
}
