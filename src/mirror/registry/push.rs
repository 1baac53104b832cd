//! Pushes in an order that lets clients pull at any moment: signatures and blobs, the tags of versions, and last the
//! tags that move. Nothing is ever deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::blobs::BlobSender;
use super::destination::Destination;
use super::lookaside;
use super::target::{NewTag, Target};
use crate::mirror::transfer::Transferred;
use crate::model::{Channel, Digest, Error, Result, unless_damaged};
use crate::repo::{Publication, PublishOptions, Repository, Subrepo, TaggedImage};
use crate::store;
use crate::store::registry::RegistryWriter;
use crate::sys::parallel::try_with_threads;
use crate::workspace::IMAGE_SUBREPO;

pub struct PushRequest {
    pub destination: Destination,
    pub channel: Option<Channel>,
    /// A folder or a bucket for the signatures.
    pub lookaside: Option<String>,
    pub plain_http: bool,
    pub dry_run: bool,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Pushed {
    pub from: String,
    pub to: String,
    pub dry_run: bool,
    /// The tags that were set.
    pub tags: Vec<PushedTag>,
    pub unchanged_tags: usize,
    /// Layers and configurations.
    #[serde(flatten)]
    pub sent: Transferred,
    pub mounted_blobs: usize,
    /// `None` without a lookaside store.
    pub copied_signatures: Option<usize>,
    /// The `signedPrefix` for a client's policy.
    pub signed_prefix: String,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PushedTag {
    /// As a client pulls it.
    pub name: String,
    pub sha256: Digest,
}

pub fn push_to_registry(
    options: &PublishOptions<'_>,
    source: &Repository<'_>,
    request: &PushRequest,
) -> Result<Pushed> {
    let PushRequest { destination, dry_run, .. } = request;
    let lookaside =
        request.lookaside.as_deref().map(|location| store::open_writable(location, options.keys.retry)).transpose()?;
    if let Some((storage, key)) = lookaside.as_deref().zip(source.keys.find(&source.settings.signer)) {
        options.keys.refuse_development(key.is_development(), storage)?;
    }
    let selected = source.selected_publications(request.channel)?;
    let subrepos = image_subrepos(source, &selected)?;
    let (mut images, mut users) = (BTreeMap::<_, Vec<TaggedImage<'_>>>::new(), BTreeMap::<_, BTreeSet<String>>::new());
    for (publication, subrepo) in &subrepos {
        for image in subrepo.tagged_images() {
            let repository = destination.repository(publication, image.name);
            image
                .entry
                .blobs
                .iter()
                .for_each(|blob| _ = users.entry(blob.sha256).or_default().insert(repository.clone()));
            if selected.contains(publication) {
                images.entry((repository, publication)).or_default().push(image);
            }
        }
    }
    if images.is_empty() {
        let what = request.channel.map_or_else(|| source.storage.location(), |channel| format!("`{channel}`"));
        return Err(Error::input(format!("{what} has no container images, and a registry takes nothing else"))
            .help("add an `[images.NAME]` table to the matrix, and build"));
    }
    let connect = |((repository, publication), images): ((String, _), _)| {
        let writer = RegistryWriter::open(&destination.host, &repository, request.plain_http)?;
        Ok(Target { repository, writer, publication, images })
    };
    let targets = images.into_iter().map(connect).collect::<Result<Vec<_>>>()?;

    let (tags, unchanged_tags) = new_tags(destination, &targets)?;
    let write_signatures = |storage| lookaside::write(source, &targets, storage, *dry_run, options.progress);
    let copied_signatures = lookaside.as_deref().map(write_signatures).transpose()?;
    let sender = BlobSender { storage: source.storage, users, dry_run: *dry_run, progress: options.progress };
    let (sent, mounted_blobs) = sender.send_for(&tags)?;
    for NewTag { target, image, tag } in tags.iter().filter(|_| !dry_run) {
        target.writer.put_manifest(tag, &image.entry.manifest)?;
    }
    let describe = |new: &NewTag<'_>| PushedTag { name: name_of(destination, new), sha256: new.image.record.sha256 };
    Ok(Pushed {
        from: source.storage.location(),
        to: destination.to_string(),
        dry_run: *dry_run,
        tags: tags.iter().map(describe).collect(),
        unchanged_tags,
        sent,
        mounted_blobs,
        copied_signatures,
        signed_prefix: source.settings.signed_image_prefix().into(),
    })
}

/// Those of the other publications too, where they can be read, since their blobs may be mounted.
fn image_subrepos(source: &Repository<'_>, selected: &[Publication]) -> Result<Vec<(Publication, Subrepo)>> {
    let mut subrepos = Vec::new();
    for (publication, (_, snapshot)) in source.readable_heads(source.publications())?.0 {
        if let Some(stored) = snapshot.subrepos.get(IMAGE_SUBREPO).filter(|stored| stored.kind.has_images()) {
            let subrepo = source.subrepo(&publication, stored);
            let subrepo = if selected.contains(&publication) { Some(subrepo?) } else { unless_damaged(subrepo)? };
            subrepos.extend(subrepo.map(|subrepo| (publication, subrepo)));
        }
    }
    Ok(subrepos)
}

fn name_of(destination: &Destination, NewTag { target, tag, .. }: &NewTag<'_>) -> String {
    format!("{}/{}:{tag}", destination.host, target.repository)
}

/// Returns the tags to set, those that move last, and how many others are right already.
fn new_tags<'a>(destination: &Destination, targets: &'a [Target<'a>]) -> Result<(Vec<NewTag<'a>>, usize)> {
    let images = targets.iter().flat_map(|target| target.images.iter().map(move |image| (target, image)));
    let all = images.flat_map(|(target, image)| image.tags().map(move |tag| NewTag { target, image, tag }));
    let (mut all, mut new, mut unchanged) = (Vec::from_iter(all), Vec::new(), 0);
    let moves = |tag: &NewTag<'_>| tag.tag != tag.image.version_tag;
    all.sort_by_key(|tag| (moves(tag), &tag.target.repository, tag.tag));
    let found = try_with_threads(8, &all, |NewTag { target, tag, .. }| target.writer.digest_of_tag(tag))?;
    for (tag, found) in all.into_iter().zip(found) {
        match found {
            Some(digest) if digest == format!("sha256:{}", tag.image.record.sha256) => unchanged += 1,
            Some(_) if !moves(&tag) => {
                let name = name_of(destination, &tag);
                return Err(Error::input(format!("{name} is another image, and the tag of a version never moves"))
                    .help("nothing was pushed; push to another path, or delete that image from the registry"));
            }
            _ => new.push(tag),
        }
    }
    Ok((new, unchanged))
}
