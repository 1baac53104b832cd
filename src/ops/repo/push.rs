//! Uploads a local repository to a bucket.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::{Change, conclude, publishing};
use crate::model::{Channel, Result};
use crate::ops::{Setup, keys};
use crate::repo::copy::{Copier, Edition, Ledger, Lineage, Moved, Transfer, lineage};
use crate::repo::{Area, Garbage, Publisher, Repository, refuse_occupied};
use crate::store::{self, Upload};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Copied {
    pub from: String,
    pub to: String,
    pub dry_run: bool,
    /// True if the copy has the source's own signatures.
    pub exact: bool,
    #[serde(flatten)]
    pub moved: Moved,
    #[serde(flatten)]
    pub garbage: Garbage,
    /// What was published under our own signature.
    pub changes: Vec<Change>,
}

/// If the destination is as this repository once was, it becomes an exact copy. If another job has
/// published there since, our packages are added to what it has, and nothing is removed.
pub fn push(
    setup: &Setup<'_>,
    destination: &str,
    channel: Option<Channel>,
    grace: Duration,
    dry_run: bool,
) -> Result<Copied> {
    let (place, site) = (store::open_readable(&setup.out())?, store::open_site(destination)?);
    let source = Repository::open(&*place, None)?;
    source
        .keys
        .find(&source.settings.signer)
        .iter()
        .try_for_each(|key| keys::refuse_development(setup, key.is_development(), &*site))?;
    let areas = source.selected_areas(channel)?;
    let mut report = Copied::new(place.location(), site.location(), dry_run);
    {
        let _lock = site.lock(setup.progress)?;
        let (copy, mut ledger) = (Repository::find(&*site, None)?, Ledger::load(&*site)?);
        if copy.is_none() {
            // A first push that was killed has left packages, and no state.
            Repository::claimed_settings(&*site)?;
            (!ledger.is_used()).then(|| refuse_occupied(&*site)).transpose()?;
        }
        match copy.as_ref().map(|copy| lineage(&source, copy, &areas).map(|lineage| (lineage, copy))).transpose()? {
            Some((Lineage::Unrelated, copy)) => {
                return Err(Repository::signed_by_another(&*site, &copy.settings.signer));
            }
            Some((Lineage::Differs, _)) => {}
            Some((Lineage::Follows, _)) | None => {
                let editions = areas
                    .iter()
                    .map(|area| Edition::of_area(&source, area, copy.as_ref()))
                    .collect::<Result<Vec<_>>>()?;
                let remembered = Repository::site_settings(&*site)?.base_url;
                let inherited = Repository::site_settings(&*place)?
                    .base_url
                    .filter(|url| remembered.is_none() && !url.starts_with("file:"));
                let base_url = setup.base_url.clone().or(inherited);
                let copier =
                    Copier { site: &*site, original: Some(&source), base_url: base_url.as_deref(), grace, dry_run };
                let transfer = Transfer::new(&*place, &*site, setup.progress);
                (report.moved, report.garbage) = copier.copy(&editions, transfer, &mut ledger)?;
                return Ok(report);
            }
        }
    }
    setup.progress.note(&format!(
        "{} has changes that are not here, so our packages are added to it, and it is signed again",
        site.location()
    ));
    publishing(setup, &*site, None, &[], dry_run, |publisher| {
        report.exact = false;
        publisher.record_families(source.settings.families.clone())?;
        areas.iter().try_for_each(|area| merge(setup, publisher, &source, area, &mut report))?;
        Ok(report)
    })
}

fn merge(
    setup: &Setup<'_>,
    publisher: &mut Publisher<'_>,
    source: &Repository<'_>,
    area: &Area,
    report: &mut Copied,
) -> Result<()> {
    let (_, snapshot) = source.required_head(area)?;
    let mut draft = match area {
        Area::Named(name) if publisher.repository.settings.has_given(name) => return Ok(()),
        Area::Named(name) => publisher.draft_of_named(name, snapshot.channel)?,
        Area::Channel(channel) => publisher.draft(*channel)?,
    };
    let (transfer, mut sent) = (Transfer::new(source.place, publisher.site, setup.progress), BTreeSet::new());
    for (name, shelf) in source.shelves(area, &snapshot)? {
        draft.open(&name, shelf.kind)?;
        for record in shelf.records() {
            draft.check_unchanged(&name, &record.path, Some(record.content), record.fingerprint())?;
            // What was pruned there stays pruned.
            if draft.shelves[&name].published_as(&record.path).is_none() {
                let file = record.promised(area.path(&format!("{name}/{}", record.path)));
                let is_first = sent.insert(record.sha256);
                let local = if is_first && !report.dry_run { transfer.fetch(&file)? } else { Default::default() };
                draft.add(&name, record.clone(), Upload::Scratch(local))?;
                report.moved.count(is_first.then_some(record.size));
            }
        }
    }
    if let (Area::Named(name), false) = (area, report.dry_run) {
        publisher.change_journal(|journal| journal.named_snapshot = Some(name.clone()))?;
    }
    report.changes.push(conclude(publisher, &mut draft, &format!("push {}", snapshot.action), report.dry_run)?);
    match area {
        Area::Named(name) if !report.dry_run => {
            publisher.list_if_published(name)?;
            publisher.change_journal(|journal| journal.named_snapshot = None)
        }
        _ => Ok(()),
    }
}

impl Copied {
    pub(in crate::ops) fn new(from: String, to: String, dry_run: bool) -> Self {
        Self {
            from,
            to,
            dry_run,
            exact: true,
            moved: Moved::default(),
            garbage: Garbage::default(),
            changes: Vec::new(),
        }
    }
}
