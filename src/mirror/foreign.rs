//! What an exact copy takes of another tool's repository, and whether it has that already.

use std::collections::{BTreeMap, BTreeSet};

use super::manifest::Manifest;
use super::state::{CopiedRelease, MirrorState};
use crate::model::{Format, Progress, Result, limits, path, unless_damaged, wording};
use crate::repo::{Fetched, ListedIndex, RepoMetadata};
use crate::store::{FileRef, Storage, WritableStorage};
use crate::sys::parallel::map_concurrently;

/// The caller holds the lock of `copy`.
pub fn manifest_of(
    metadata: &RepoMetadata<'_>,
    copy: &dyn WritableStorage,
    mirror_state: &MirrorState,
    progress: &dyn Progress,
) -> Result<Manifest> {
    let in_folder = |name: &str| path::join(&metadata.folder, name);
    let fetched = map_concurrently(&metadata.indexes, |index| metadata.fetch(index));
    let fetched = fetched.into_iter().collect::<Result<Vec<_>>>()?;
    metadata.check_needed_indexes()?;
    let mut manifest = Manifest { name: metadata.folder.clone(), date: metadata.date, ..Manifest::default() };
    manifest.packages = one_for_each_path(metadata.storage, metadata.files()?, progress)?;

    let (mut plain_indexes, mut served, mut unsound) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for (index, fetched) in metadata.indexes.iter().zip(fetched) {
        let Fetched::Sound(local) = fetched else {
            unsound.push(index);
            continue;
        };
        served.insert(index.stem());
        let file = FileRef { size: Some(fs_err::metadata(&local.path)?.len()), ..index.file.clone() };
        manifest.indexes.extend(index.by_hash.clone().map(|path| FileRef { path, ..file.clone() }));
        manifest.fetched.push((file.checksum.clone(), local.clone()));
        // An index whose name does not change with its content must change together with the release file.
        if file.path.starts_with(&in_folder("")) && !file.path.contains(&file.checksum.to_string()) {
            if plain_indexes.insert(file.path.clone(), file.size).is_none() && !local.is_in_place {
                manifest.plain_indexes.push((metadata.folder.clone(), file.path, local));
            }
        } else {
            manifest.indexes.push(file);
        }
    }
    let (superfluous, unserved): (Vec<&ListedIndex>, Vec<_>) =
        unsound.into_iter().partition(|index| served.contains(index.stem()));
    warn(metadata, copy, &manifest, &unserved, progress)?;

    let had = mirror_state.releases.get(&metadata.folder).into_iter().flat_map(|had| had.plain_indexes.iter().cloned());
    // dnf asks only for what its `repomd.xml` lists, and may do so late. apt would prefer an old variant to a new one.
    let (outdated, had): (BTreeSet<String>, BTreeSet<String>) = had.partition(|_| metadata.format == Format::Rpm);
    manifest.outdated = outdated.into_iter().filter(|path| !plain_indexes.contains_key(path)).collect();
    let is_gone = |name: &&str| metadata.release_files.iter().all(|(kept, _)| kept != name);
    manifest.withdrawn = (metadata.release_names().into_iter().filter(is_gone).map(in_folder))
        .chain(superfluous.iter().chain(&unserved).map(|index| index.file.path.clone()))
        .chain(had)
        .filter(|path| !plain_indexes.contains_key(path) && path.starts_with(&in_folder("")))
        .collect();
    manifest.release_folders = vec![(metadata.folder.clone(), metadata.release_files.clone())];
    let before = mirror_state.mirrored.get(&metadata.folder).into_iter().flat_map(|mirrored| &mirrored.files);
    manifest.before =
        before.map(|(path, checksum)| FileRef { path: path.clone(), size: None, checksum: checksum.clone() }).collect();

    let sizes = manifest.packages.iter().chain(&manifest.indexes).map(|file| (&file.path, file.size));
    let bytes = (BTreeMap::from_iter(sizes).into_values().chain(plain_indexes.values().copied()))
        .try_fold(0_u64, |sum, size| sum.checked_add(size?));
    manifest.release = Some(CopiedRelease {
        digest: metadata.release_digest(),
        bytes,
        plain_indexes: plain_indexes.into_keys().collect(),
        unserved: unserved.iter().map(|index| index.file.path.clone()).collect(),
    });
    Ok(manifest)
}

/// An index that was added to without care lists a replaced file twice. Clients can have only the one that is served.
fn one_for_each_path(origin: &dyn Storage, files: Vec<FileRef>, progress: &dyn Progress) -> Result<Vec<FileRef>> {
    let (mut kept, mut doubled) = (Vec::<FileRef>::with_capacity(files.len()), BTreeSet::new());
    for file in files {
        match kept.last_mut().filter(|last| last.path == file.path) {
            None => kept.push(file),
            Some(last) => {
                if last.checksum.algorithm() == file.checksum.algorithm() {
                    doubled.insert(file.path.clone());
                }
                if unless_damaged(file.check(origin))?.is_some() {
                    *last = file;
                }
            }
        }
    }
    if !doubled.is_empty() {
        let paths = wording::some_of(&doubled, 4);
        progress.warn(&format!("upstream lists {paths} with several checksums; the copy has the one that it serves"));
    }
    Ok(kept)
}

fn warn(
    metadata: &RepoMetadata<'_>,
    copy: &dyn Storage,
    manifest: &Manifest,
    unserved: &[&ListedIndex],
    progress: &dyn Progress,
) -> Result<()> {
    let stems = |test: fn(&ListedIndex) -> bool| {
        BTreeSet::from_iter(unserved.iter().filter(|index| test(index)).map(|index| index.stem()))
    };
    let unserved = &stems(|_| true) - &stems(ListedIndex::is_empty);
    if !unserved.is_empty() {
        let names = wording::some_of(&unserved, 4);
        progress.warn(&format!("upstream lists {names}, but serves no such index or a damaged one; the copy has none"));
    }
    if manifest.packages.iter().any(|file| file.checksum.is_weak()) {
        progress.warn("upstream's checksums are MD5 or SHA-1, which show damage but not forgery");
    }
    for name in metadata.signature_names().iter().filter(|_| !metadata.has_signature()) {
        if copy.open(&path::join(&metadata.folder, name))?.is_some() {
            progress.warn("upstream is no longer signed, so clients that check its signature will refuse the copy");
            break;
        }
    }
    Ok(())
}

/// The copy's files with their sizes, if it has all that the last run took and upstream has nothing else.
pub fn listing_if_current(
    metadata: &RepoMetadata<'_>,
    copy: &dyn WritableStorage,
    mirror_state: &MirrorState,
) -> Result<Option<BTreeMap<String, u64>>> {
    let folder = &metadata.folder;
    let had = mirror_state.releases.get(folder).filter(|had| had.digest == metadata.release_digest());
    let Some((had, mirrored)) = had.zip(mirror_state.mirrored.get(folder)) else { return Ok(None) };
    let mut is_current = !mirror_state.pending.contains_key(folder);
    for name in metadata.release_names() {
        let theirs = metadata.release_files.iter().find(|(own, _)| own == name).map(|(_, bytes)| bytes);
        is_current = is_current && copy.read(&path::join(folder, name), &limits::RELEASE_FILE)?.as_ref() == theirs;
    }
    if !is_current {
        return Ok(None);
    }
    let present = BTreeMap::from_iter(copy.list("")?);
    let bytes: Option<u64> = mirrored.files.keys().chain(&had.plain_indexes).map(|path| present.get(path)).sum();
    // An upstream in mid-update may have had its release file before an index.
    let unserved = Vec::from_iter(metadata.indexes.iter().filter(|index| had.unserved.contains(&index.file.path)));
    for fetched in map_concurrently(&unserved, |index| metadata.fetch(index)) {
        is_current &= !matches!(fetched?, Fetched::Sound(_));
    }
    Ok((is_current && bytes.is_some() && bytes == had.bytes).then_some(present))
}
