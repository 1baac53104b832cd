//! Uploads a local repository to a bucket.

use std::collections::BTreeSet;
use std::time::Duration;

use super::copy::Copier;
use super::images::{ImageImporter, warn_if_renamed};
use super::manifest::{Lineage, Manifest, lineage};
use super::report::Copied;
use super::state::MirrorState;
use super::transfer::Transfer;
use crate::model::{Channel, Result};
use crate::repo::edit::commit_change;
use crate::repo::{Publication, PublishOptions, Publisher, Repository, refuse_occupied};
use crate::store::{Upload, WritableStorage};

/// If the destination is as this repository once was, it becomes an exact copy. If another job has
/// published there since, our packages are added to what it has, and nothing is removed.
pub fn push(
    options: &PublishOptions<'_>,
    source: &Repository<'_>,
    storage: &dyn WritableStorage,
    channel: Option<Channel>,
    grace: Duration,
    dry_run: bool,
) -> Result<Copied> {
    let origin = source.storage;
    source
        .keys
        .find(&source.settings.signer)
        .iter()
        .try_for_each(|key| options.keys.refuse_development(key.is_development(), storage))?;
    let publications = source.selected_publications(channel)?;
    let mut report = Copied::new(origin.location(), storage.location(), dry_run);
    {
        let _lock = storage.lock(options.progress)?;
        let (copy, mut mirror_state) = (Repository::find(storage, None)?, MirrorState::load(storage)?);
        if copy.is_none() {
            // A first push that was killed has left packages, and no state.
            Repository::claimed_settings(storage)?;
            (!mirror_state.is_used()).then(|| refuse_occupied(storage)).transpose()?;
        }
        match copy
            .as_ref()
            .map(|copy| lineage(source, copy, &publications).map(|lineage| (lineage, copy)))
            .transpose()?
        {
            Some((Lineage::Unrelated, copy)) => {
                return Err(Repository::signed_by_another(storage, &copy.settings.signer));
            }
            Some((Lineage::Differs, _)) => {}
            Some((Lineage::Follows, _)) | None => {
                warn_if_renamed(source, copy.as_ref(), &publications, options.progress)?;
                let manifests = publications
                    .iter()
                    .map(|publication| Manifest::of_publication(source, publication, copy.as_ref()))
                    .collect::<Result<Vec<_>>>()?;
                let remembered = Repository::site_settings(storage)?.base_url;
                let inherited = Repository::site_settings(origin)?
                    .base_url
                    .filter(|url| remembered.is_none() && !url.starts_with("file:"));
                let base_url = options.base_url.map(String::from).or(inherited);
                let copier = Copier { storage, original: Some(source), base_url: base_url.as_deref(), grace, dry_run };
                let transfer = Transfer::new(origin, storage, options.progress);
                (report.moved, report.garbage) = copier.copy(&manifests, transfer, &mut mirror_state)?;
                return Ok(report);
            }
        }
    }
    options.progress.note(&format!(
        "{} has changes that are not here, so our packages are added to it, and it is signed again",
        storage.location()
    ));
    options.publish(storage, None, &[], dry_run, |publisher| {
        report.exact = false;
        publisher.record_families(source.settings.families.clone())?;
        if source.settings.image_prefix.is_some() {
            publisher.record_image_prefix()?;
        }
        publications.iter().try_for_each(|publication| merge(publisher, source, publication, &mut report))?;
        Ok(report)
    })
}

fn merge(
    publisher: &mut Publisher<'_>,
    source: &Repository<'_>,
    publication: &Publication,
    report: &mut Copied,
) -> Result<()> {
    let (_, snapshot) = source.required_head(publication)?;
    let mut draft = match publication {
        Publication::Named(name) if publisher.repository.settings.has_used_name(name) => return Ok(()),
        Publication::Named(name) => publisher.draft_of_named(name, snapshot.channel)?,
        Publication::Channel(channel) => publisher.draft(*channel)?,
    };
    let (transfer, mut sent) = (Transfer::new(source.storage, publisher.storage, publisher.progress), BTreeSet::new());
    for (name, subrepo) in source.subrepos(publication, &snapshot)? {
        draft.open(&name, subrepo.kind)?.take_additional(&subrepo, subrepo.records());
        let mut images = Vec::new();
        for record in subrepo.records() {
            draft.check_unchanged(&name, &record.path, Some(record.content), record.fingerprint())?;
            // What was pruned there stays pruned.
            let is_new = draft.subrepos[&name].published_as(&record.path).is_none();
            if is_new && record.image().is_some() {
                images.push(record);
            } else if is_new {
                let file = record.file_ref(publication.path(&format!("{name}/{}", record.path)));
                let is_first = sent.insert(record.sha256);
                let local = if is_first && !report.dry_run { transfer.fetch(&file)? } else { Default::default() };
                draft.add(&name, record.clone(), Upload::Scratch(local))?;
                report.moved.count(is_first.then_some(record.size));
            }
        }
        ImageImporter::new(report.dry_run).add(&transfer, &mut draft, &name, &images, &mut report.moved)?;
        draft.open(&name, subrepo.kind)?.keep_as_in(subrepo.records());
    }
    if let (Publication::Named(name), false) = (publication, report.dry_run) {
        publisher.change_journal(|journal| journal.named_snapshot = Some(name.clone()))?;
    }
    report.changes.push(commit_change(publisher, &mut draft, &format!("push {}", snapshot.action), report.dry_run)?);
    match publication {
        Publication::Named(name) if !report.dry_run => {
            publisher.list_if_published(name)?;
            publisher.change_journal(|journal| journal.named_snapshot = None)
        }
        _ => Ok(()),
    }
}
