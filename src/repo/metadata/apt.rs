//! Reads an apt repository's `Release` and indexes.

use std::collections::BTreeMap;
use std::io::BufRead;

use deb822_fast::Paragraph;

use super::release::{IndexReader, ListedIndex, ListedPackage, RepoMetadata, Section, unsigned};
use crate::inspect::deb;
use crate::inspect::deb::field;
use crate::model::{Context, Error, Format, Result, limits, path, wording};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};

/// The endings of an index's variants, the one that is best to fetch first.
const ENDINGS: [&str; 5] = [".zst", ".gz", ".xz", ".bz2", ""];

impl<'a> RepoMetadata<'a> {
    /// A suite that ends in `/` is the folder of a flat repository.
    pub fn apt(storage: &'a dyn Storage, base: &str, suite: &str, trust: Option<&Keyring>) -> Result<Option<Self>> {
        let below =
            suite.strip_suffix('/').map_or(format!("dists/{suite}"), |flat| flat.trim_start_matches(['.', '/']).into());
        if !below.is_empty() && !path::stays_inside(&below) {
            return Err(Error::input(format!("`{suite}` is not a suite"))
                .help("give it as a sources list has it, such as `stable`"));
        }
        let folder = path::join(base, &below).trim_end_matches('/').to_owned();
        let read = |name: &str| storage.read(&path::join(&folder, name), &limits::RELEASE_FILE);
        let name_of = |name: &str| storage.name_of(&path::join(&folder, name));
        let (inline, plain, detached) = (read("InRelease")?, read("Release")?, read("Release.gpg")?);
        if let (Some(keys), Some(plain), Some(detached)) = (trust, &plain, &detached) {
            keys.verify_detached(plain, detached).context(|| name_of("Release"))?;
        }
        let text = match (&inline, &plain, trust) {
            (Some(signed), _, Some(keys)) => keys.verify_cleartext(signed).context(|| name_of("InRelease"))?,
            (Some(signed), _, None) => Keyring::unverified_text(signed).context(|| name_of("InRelease"))?,
            (None, Some(_), Some(_)) if detached.is_none() => {
                return Err(unsigned(storage, &path::join(&folder, "Release")));
            }
            (None, Some(plain), _) => String::from_utf8_lossy(plain).into_owned(),
            (None, None, _) => return Ok(None),
        };
        // A `Release` with no signature of its own is trusted only if it equals the signed text.
        let plain =
            plain.filter(|plain| detached.is_some() || String::from_utf8_lossy(plain).trim_end() == text.trim_end());
        let files = [("Release.gpg", detached), ("Release", plain), ("InRelease", inline)];
        let release_files = files.into_iter().filter_map(|(name, bytes)| Some((name.into(), bytes?))).collect();
        let (date, indexes) = release(&text, &folder).context(|| name_of("Release"))?;
        Ok(Some(Self {
            storage,
            format: Format::Deb,
            base: base.into(),
            folder,
            date,
            release_files,
            indexes,
            local_copy: None,
        }))
    }

    pub(super) fn narrow_apt(&mut self, section: &Section) -> Result<()> {
        let lists: Vec<&str> = self
            .indexes
            .iter()
            .filter(|index| path::name(&index.name).starts_with("Packages"))
            .map(|index| index.name.as_str())
            .collect();
        let components: Vec<&str> = lists.iter().filter_map(|name| Some(name.split_once("/binary-")?.0)).collect();
        let architectures: Vec<&str> = lists.iter().filter_map(|name| architecture(name)).chain(["source"]).collect();
        for (what, wanted, mut known) in
            [("component", &section.components, components), ("architecture", &section.architectures, architectures)]
        {
            known.sort_unstable();
            known.dedup();
            if let Some(name) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
                return Err(Error::input(format!("{} has no {what} `{name}`", self.storage.name_of(&self.folder)))
                    .help(wording::suggest(name, known)));
            }
        }
        self.indexes.retain(|ListedIndex { name, .. }| {
            let in_component = |component: &String| name.starts_with(&format!("{component}/")) || !name.contains('/');
            let fits = |arch: &str| {
                arch == "all"
                    || section.architectures.is_empty()
                    || section.architectures.iter().any(|wanted| wanted == arch)
            };
            (section.components.is_empty() || section.components.iter().any(in_component))
                && architecture(name).is_none_or(fits)
        });
        Ok(())
    }

    /// The variants of each index whose name passes the test.
    fn variants(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Vec<&ListedIndex>> {
        let mut variants = BTreeMap::<&str, Vec<&ListedIndex>>::new();
        for ending in ENDINGS {
            for index in &self.indexes {
                if let Some(stem) = index
                    .name
                    .strip_suffix(ending)
                    .filter(|stem| !path::name(stem).contains('.') && is_wanted(path::name(stem)))
                {
                    variants.entry(stem).or_default().push(index);
                }
            }
        }
        variants.into_values().collect()
    }

    fn entries(&self, name: &str, mut visit: impl FnMut(&Paragraph) -> Result<()>) -> Result<()> {
        let indexes = self.variants(|stem| stem == name);
        indexes.iter().try_for_each(|variants| self.parse(variants, |text| for_each_paragraph(text, &mut visit)))
    }

    pub(super) fn apt_packages(&self, visit: &mut dyn FnMut(ListedPackage) -> Result<()>) -> Result<()> {
        self.entries("Packages", |entry| {
            let (identity, value) = (deb::identity(entry)?, |name| field(entry, name));
            let checksum = value("SHA256").or(value("SHA512")).or(value("SHA1")).unwrap_or_default();
            let file = FileRef::listed(&self.base, value("Filename").unwrap_or_default(), value("Size"), checksum)
                .context(|| &identity)?;
            visit(ListedPackage { identity, file })
        })
    }

    pub(super) fn apt_sources(&self) -> Result<Vec<FileRef>> {
        let mut files = Vec::new();
        self.entries("Sources", |entry| {
            let folder = field(entry, "Directory").filter(|folder| *folder != ".").unwrap_or_default();
            limits::INDEX_PATH.check(folder.len() as u64)?;
            let file = |[checksum, size, name]: [&str; 3]| {
                FileRef::listed(&self.base, &path::join(folder, name), Some(size), checksum)
            };
            for row in rows(field(entry, "Checksums-Sha256").or(field(entry, "Checksums-Sha512"))) {
                files.push(file(row)?);
            }
            limits::INDEX_ITEMS.check(files.len() as u64)
        })?;
        Ok(files)
    }

    pub(super) fn apt_paths(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        let contents = self.variants(|stem| stem.starts_with("Contents-") && stem != "Contents-source");
        for variants in &contents {
            self.parse(variants, |mut text| {
                let mut line = Vec::new();
                while text.read_until(b'\n', &mut line)? > 0 {
                    if let Some((file, owners)) = String::from_utf8_lossy(&line).trim_end().rsplit_once([' ', '\t']) {
                        let file = format!("/{}", file.trim_end());
                        owners.split(',').for_each(|owner| visit(&file, path::name(owner)));
                    }
                    line.clear();
                    text.get_mut().restart();
                }
                Ok(())
            })?;
        }
        Ok(!contents.is_empty())
    }
}

/// Splits each line of a checksum field into checksum, size and name.
fn rows(list: Option<&str>) -> impl Iterator<Item = [&str; 3]> {
    list.into_iter().flat_map(str::lines).filter_map(|line| line.split_whitespace().collect::<Vec<_>>().try_into().ok())
}

fn release(text: &str, folder: &str) -> Result<(jiff::Timestamp, Vec<ListedIndex>)> {
    let release = deb::paragraph(text)?;
    let date = field(&release, "Date").unwrap_or_default();
    let parser = jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true);
    let date = parser
        .parse_timestamp(date.replace("UTC", "+0000"))
        .map_err(|_| Error::job(format!("its date `{date:.60}` cannot be read")))?;
    let has_by_hash = field(&release, "Acquire-By-Hash") == Some("yes");
    // apt asks by the strongest checksum that it is given.
    let list = field(&release, "SHA512")
        .or(field(&release, "SHA256"))
        .ok_or_else(|| Error::job("it has no SHA-256 or SHA-512 checksums"))?;
    let index = |[checksum, size, name]: [&str; 3]| {
        let file = FileRef::listed(folder, name, Some(size), checksum)?;
        let by_hash =
            path::join(path::folder(&file.path), &format!("by-hash/{}/{}", file.checksum.algorithm(), file.checksum));
        Ok(ListedIndex { name: name.into(), by_hash: has_by_hash.then_some(by_hash), file })
    };
    // apt-ftparchive lists the `Release` that it is writing.
    Ok((
        date,
        rows(Some(list))
            .filter(|[_, _, name]| !["Release", "InRelease", "Release.gpg"].contains(name))
            .map(index)
            .collect::<Result<_>>()?,
    ))
}

/// The CPU architecture that an index is for, if its path names one.
fn architecture(name: &str) -> Option<&str> {
    let leads = ["binary-", "installer-", "Contents-udeb-", "Contents-", "Components-", "Commands-"];
    name.split('/').find_map(|part| {
        (part == "source")
            .then_some(part)
            .or_else(|| leads.iter().find_map(|lead| part.strip_prefix(lead)?.split('.').next()))
    })
}

fn for_each_paragraph(mut text: IndexReader<'_>, mut visit: impl FnMut(&Paragraph) -> Result<()>) -> Result<()> {
    let mut entry = Vec::new();
    loop {
        let start = entry.len();
        let is_end = text.read_until(b'\n', &mut entry)? == 0;
        if entry[start..].trim_ascii().is_empty() {
            if start > 0 {
                visit(&deb::paragraph(&String::from_utf8_lossy(&entry))?)?;
            }
            entry.clear();
            text.get_mut().restart();
        }
        if is_end {
            return Ok(());
        }
    }
}
