//! All the files that one signature covers at the source: a channel, an apt suite, or an rpm-md folder.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::state::CopiedRelease;
use crate::model::{Checksum, Digest, Error, Format, Result, limits, unless_damaged};
use crate::repo::index::{ReleaseFiles, ServedSubrepo};
use crate::repo::{Expired, IndexFile, Publication, RepoMetadata, Repository, Snapshot};
use crate::store::{FileRef, Storage};

#[derive(Default)]
pub struct Manifest {
    pub name: String,
    pub date: Timestamp,
    pub packages: Vec<FileRef>,
    pub(super) indexes: Vec<FileRef>,
    /// Indexes that were read already.
    pub(super) fetched: Vec<(Checksum, IndexFile)>,
    /// Indexes that change together with a release file, and that the copy lacks: its folder, then their own path.
    pub(super) plain_indexes: Vec<(String, String, IndexFile)>,
    pub(super) release_folders: ReleaseFiles,
    /// The release files of each subrepo of images, which are written in steps.
    pub(super) tags: Vec<ReleaseFiles>,
    /// Release files and indexes that the source no longer has, and that clients would prefer to the new ones.
    pub(super) withdrawn: BTreeSet<String>,
    /// Plain indexes and objects that the source no longer lists, and that clients in mid-update may still ask for.
    pub(super) outdated: Vec<String>,
    /// The files of the manifest that the copy has now.
    pub(super) before: Vec<FileRef>,
    pub(super) state: Option<PublicationState>,
    pub(super) release: Option<CopiedRelease>,
}

pub(super) struct PublicationState {
    pub publication: Publication,
    pub digest: Digest,
    pub snapshot: Snapshot,
    pub signed_head: Vec<u8>,
}

impl Manifest {
    /// The paths that the copy has and this manifest lacks, the other way round, and those whose content changes.
    pub(super) fn changing_paths(&self) -> Vec<String> {
        let is_state =
            |path: &String| self.state.as_ref().is_some_and(|own| path.starts_with(&own.publication.path("state/")));
        let old = BTreeSet::from_iter(self.before.iter().map(|file| (&file.path, &file.checksum)));
        let new =
            BTreeSet::from_iter(self.packages.iter().chain(&self.indexes).map(|file| (&file.path, &file.checksum)));
        let changing = old.symmetric_difference(&new).map(|(path, _)| *path);
        // An object goes only once it is outdated.
        changing.filter(|path| !is_state(path)).chain(&self.outdated).cloned().collect()
    }

    /// The publications whose state in the copy is the source's current one, or is lost.
    pub fn unchanged_publications(source: &Repository<'_>, storage: &dyn Storage) -> Result<Vec<Self>> {
        let copy = Repository::with_settings(storage, source.settings.clone())?;
        let mut manifests = Vec::new();
        for (publication, (digest, _)) in source.readable_heads(source.publications())?.0 {
            let marked = copy.marker(&publication)?.map(|marker| marker.snapshot);
            let had = marked.or(unless_damaged(copy.head_digest(&publication))?.flatten());
            if had == Some(digest) || had.is_none() && copy.listed()?.contains(&publication) {
                manifests.push(Self::of_publication(source, &publication, Some(&copy))?);
            }
        }
        Ok(manifests)
    }

    /// A source that is in mid-publish is read again, a few times.
    pub fn of_publication(
        source: &Repository<'_>,
        publication: &Publication,
        copy: Option<&Repository<'_>>,
    ) -> Result<Self> {
        let again = |_| {
            std::thread::sleep(Duration::from_millis(700));
            Self::read_publication(source, publication, copy)
        };
        Self::read_publication(source, publication, copy).or_else(again).or_else(again)
    }

    fn read_publication(
        source: &Repository<'_>,
        publication: &Publication,
        copy: Option<&Repository<'_>>,
    ) -> Result<Self> {
        let signed_head = source.storage.read_required(&publication.head_path(), &limits::RELEASE_FILE)?;
        let (digest, snapshot) = source.head_from_signed(publication, &signed_head)?;
        let (mut release_folders, mut tags, mut plain_indexes) = (Vec::new(), Vec::new(), Vec::new());
        for (name, stored) in &snapshot.subrepos {
            let served = ServedSubrepo::read(source, publication, snapshot.channel, name, stored)?;
            if !served.is_current {
                return Err(Error::job(format!(
                    "the release files of {} are not those of its state",
                    source.storage.name_of(&publication.path(name))
                ))
                .help("it is being published, or its last publish was interrupted; try again later"));
            }
            match stored.kind.has_images() {
                true => tags.push(served.release_folders),
                false => release_folders.extend(served.release_folders),
            }
            for metadata in served.all_metadata.into_iter().filter(|metadata| metadata.format == Format::Deb) {
                let metadata = RepoMetadata { local_copy: copy.map(|copy| copy.storage), ..metadata };
                for index in metadata.indexes.iter().filter(|index| index.name.ends_with(".gz")) {
                    let local = metadata.fetch_required(index)?;
                    if !local.is_in_place {
                        plain_indexes.push((metadata.folder.clone(), index.file.path.clone(), local));
                    }
                }
            }
        }

        // What cannot be read of the copy counts as absent, so that each of its files is checked.
        let had = copy.map(|copy| unless_damaged(copy.head(publication))).transpose()?.flatten().flatten();
        let mut before = Vec::new();
        if let Some(((_, old), copy)) = had.as_ref().zip(copy) {
            before = unless_damaged(copy.subrepos(publication, old))?
                .map(|subrepos| old.files(publication, &subrepos))
                .unwrap_or_default();
        }
        let mut outdated = Vec::new();
        if let Some((had, copy)) = had.clone().zip(copy).filter(|((_, old), _)| old.expired != snapshot.expired) {
            let old = unless_damaged(copy.unexpired_objects(publication, had))?.unwrap_or_default();
            let new = source.unexpired_objects(publication, (digest, snapshot.clone()))?;
            outdated.extend(old.difference(&new).map(|&object| publication.object_path(object)));
        }
        let had = had.filter(|_| !before.is_empty());
        let objects = history_to_copy(source, copy, publication, (digest, &snapshot.expired), had)?;
        let subrepos = source.subrepos(publication, &snapshot)?;
        Ok(Self {
            name: publication.to_string(),
            date: snapshot.time,
            packages: Snapshot::packages(publication, &subrepos),
            indexes: snapshot
                .indexes(publication)
                .into_iter()
                .chain(Snapshot::sidecars(publication, &subrepos))
                .chain(objects.into_iter().map(|digest| publication.object(digest)))
                .collect(),
            plain_indexes,
            release_folders,
            tags,
            before,
            outdated,
            state: Some(PublicationState { publication: publication.clone(), digest, snapshot, signed_head }),
            ..Self::default()
        })
    }
}

/// The objects that the copy may lack. A folder's whole history is checked, since that costs
/// the source nothing. A bucket's history is assumed complete up to the head that it `had`.
fn history_to_copy(
    source: &Repository<'_>,
    copy: Option<&Repository<'_>>,
    publication: &Publication,
    (head, expired): (Digest, &Expired),
    had: Option<(Digest, Snapshot)>,
) -> Result<BTreeSet<Digest>> {
    let folder = copy.filter(|copy| copy.storage.local_path("").is_some());
    let had = had.filter(|_| folder.is_none());
    let (mut objects, mut next) = (BTreeSet::new(), Some(head));
    while let Some(digest) = next.filter(|digest| had.as_ref().is_none_or(|(old, _)| old != digest)) {
        let local_copy = folder.and_then(|copy| copy.snapshot(publication, digest).ok());
        let snapshot = local_copy.map_or_else(|| source.snapshot(publication, digest), Ok)?;
        objects.extend(snapshot.objects().into_iter().filter(|_| !expired.contains(snapshot.id)).chain([digest]));
        next = snapshot.parent;
    }
    Ok(&objects - &had.map(|(_, old)| old.objects()).unwrap_or_default())
}

/// How a copy's history relates to its source's.
#[derive(Clone, Copy, PartialEq)]
pub enum Lineage {
    /// It is as the source is or once was.
    Follows,
    /// It has something that the source never had: it is newer, or was published to.
    Differs,
    Unrelated,
}

pub fn lineage(source: &Repository<'_>, copy: &Repository<'_>, publications: &[Publication]) -> Result<Lineage> {
    let (theirs, ours) = (&source.settings, &copy.settings);
    let rank = |signer: &String| source.keys.certificates().iter().position(|key| key.fingerprint() == *signer);
    if rank(&ours.signer).is_none() && copy.keys.find(&theirs.signer).is_none() {
        return Ok(Lineage::Unrelated);
    }
    let has_all_keys = copy.keys.certificates().iter().all(|key| source.keys.find(&key.fingerprint()).is_some());
    let mut follows = has_all_keys
        && rank(&ours.signer) <= rank(&theirs.signer)
        && ours.snapshots.iter().all(|name| theirs.has_used_name(name))
        && ours.deleted_snapshots.is_subset(&theirs.deleted_snapshots)
        && ours.origin == theirs.origin;
    for publication in publications {
        // A damaged head says nothing of the copy's age, and is copied again.
        let Some((had, old)) = unless_damaged(copy.head(publication))?.flatten() else { continue };
        let (digest, snapshot) = source.required_head(publication)?;
        let same_age = source
            .ancestry(publication, digest, snapshot)
            .find(|step| step.as_ref().map_or(true, |(_, earlier)| earlier.id <= old.id));
        follows &= same_age.transpose()?.is_some_and(|(digest, _)| digest == had);
    }
    Ok(if follows { Lineage::Follows } else { Lineage::Differs })
}
