//! Mirrors some packages with their dependencies, as a repository of the operator's own.
//!
//! Each run adds what it selects. It takes out only what this source gave earlier, and has dropped or `--latest` leaves out.

mod follow;
mod import;
mod resolver;
mod select;
mod upstream;

use follow::Follower;
use import::Importer;
use upstream::{UpstreamSubrepo, upstreams};

use crate::mirror::report::Copied;
use crate::mirror::state::{MirrorState, Mirrored};
use crate::mirror::upstream::{MirrorOptions, Upstream};
use crate::model::{Digest, Result};
use crate::repo::edit::{collect_garbage, commit_change};
use crate::repo::{Filter, Naming, PageSettings, PublishOptions, Query};
use crate::store::WritableStorage;
use crate::workspace::Matrix;

pub fn copy_subset(
    options: &PublishOptions<'_>,
    mirror: &MirrorOptions,
    query: &Query,
    matrix: Option<&Matrix>,
    source: &Upstream<'_>,
    storage: &dyn WritableStorage,
) -> Result<Copied> {
    let ((filter, mut upstreams), origin) = (upstreams(matrix, mirror, query, source)?, source.origin());
    let key = |upstream: &UpstreamSubrepo<'_>| {
        let suite = mirror.section.suite.as_deref().unwrap_or("-");
        format!("{} {suite} {}/{}", origin.location(), upstream.channel, upstream.distro)
    };
    upstreams.iter().try_for_each(|upstream| upstream.check_lists(storage, &key(upstream), options.progress))?;
    let candidates = || {
        upstreams
            .iter()
            .flat_map(|upstream| upstream.packages.iter().map(|package| (upstream.distro.as_str(), package)))
    };
    filter.check_names(candidates().map(|(_, package)| &package.identity().name))?;
    filter.check_targets(&candidates().filter_map(|(distro, package)| Some((distro, package.target()?))).collect())?;
    let naming = match source {
        Upstream::Rockpkg(repository) => {
            Naming { name: repository.settings.name.clone(), origin: repository.settings.origin.clone() }
        }
        Upstream::Foreign(_) => Naming::of(None),
    };
    let distros: Vec<String> = upstreams.iter().map(|upstream| upstream.distro.clone()).collect();
    options.publish(storage, Some(&naming), &distros, mirror.dry_run, |publisher| {
        let mut report = Copied { exact: false, ..Copied::new(origin.location(), storage.location(), mirror.dry_run) };
        let mut mirror_state = MirrorState::load(storage)?;
        if let Upstream::Rockpkg(repository) = source {
            publisher.record_families(repository.settings.families.clone())?;
            let (ours, theirs) = (&publisher.repository.settings.page, &repository.settings.page);
            let taken_before = mirror_state.notices.remove(&origin.location());
            mirror_state.notices.extend(theirs.notice.clone().map(|notice| (origin.location(), notice)));
            publisher.set_page_settings(page_of_part(ours, theirs, taken_before, &filter))?;
        }
        if let Upstream::Foreign(metadata) = source {
            report.dropped_metadata = metadata.dropped_types();
        }
        if upstreams.iter().any(|upstream| upstream.kind.has_images()) {
            publisher.record_image_prefix()?;
        }
        let mut importer =
            Importer::new(publisher, mirror.transfer(source, storage, options.progress)?, mirror.dry_run);

        // Every channel is fetched before any is committed.
        let mut drafts = Vec::new();
        for of_channel in upstreams.chunk_by_mut(|a, b| a.channel == b.channel) {
            let mut draft = publisher.draft(of_channel[0].channel)?;
            draft.open_all()?;
            for upstream in of_channel {
                let before = mirror_state.mirrored.remove(&key(upstream));
                mirror.check_age(origin, upstream.date, before.as_ref().map(|before| before.date))?;
                let mut files = before.map(|before| before.files).unwrap_or_default();
                let state = mirror_state.parts.entry(key(upstream)).or_default();
                let (draft, options, progress) = (&mut draft, &mirror.part, options.progress);
                let follower = Follower {
                    source: Digest::of(origin.location()),
                    draft,
                    upstream: &mut *upstream,
                    options,
                    files: &mut files,
                    state,
                    progress,
                };
                report.rebuilt.extend(follower.follow(&filter, &mut importer)?);
                mirror_state.mirrored.insert(key(upstream), Mirrored { date: upstream.date, files });
            }
            drafts.push(draft);
        }
        (report.moved, report.unfetched) = (importer.moved, std::mem::take(&mut importer.unfetched));
        // One channel may take a blob that another drops, so nothing is deleted before all are committed.
        let action = format!("mirror {}", origin.location());
        let changes = drafts.iter_mut().map(|draft| commit_change(publisher, draft, &action, mirror.dry_run));
        for (change, draft) in changes.collect::<Result<Vec<_>>>()?.into_iter().zip(&drafts) {
            report.changes.push(collect_garbage(publisher, draft, change, mirror.grace)?);
        }
        if !mirror.dry_run {
            if let Upstream::Rockpkg(repository) = source {
                mirror_state.keys.insert(origin.location(), mirror.keys_to_remember(repository)?);
            }
            mirror_state.save(storage)?;
            importer.finish()?;
        }
        report.index_date = upstreams.iter().map(|upstream| upstream.date).max();
        // Freeing the entries of a whole distro takes a tenth of a run that finds nothing new.
        let packages = Vec::from_iter(upstreams.iter_mut().map(|upstream| std::mem::take(&mut upstream.packages)));
        rayon::spawn(move || drop(packages));
        Ok(report)
    })
}

/// The part's page gets the source's notice, and its names for the GPUs of the selected targets.
fn page_of_part(
    ours: &PageSettings,
    theirs: &PageSettings,
    notice_taken_before: Option<String>,
    filter: &Filter,
) -> PageSettings {
    let own_notice = ours.notice.clone().filter(|_| ours.notice != notice_taken_before);
    let selected = theirs.gpus.clone().into_iter().filter(|(_, gpu)| filter.takes_target_anywhere(gpu.target));
    PageSettings {
        notice: theirs.notice.clone().or(own_notice),
        gpus: ours.gpus.clone().into_iter().chain(selected).collect(),
    }
}
