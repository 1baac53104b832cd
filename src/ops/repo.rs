//! The jobs of `rockpkg repo`. None needs a workspace.

use std::path::PathBuf;
use std::time::Duration;

use super::context::GlobalContext;
use crate::mirror::registry::{Destination, PushRequest, Pushed, push_to_registry};
use crate::mirror::{Copied, push};
use crate::model::{Channel, Result};
use crate::plan::Words;
use crate::repo::edit::add::PackageFiles;
use crate::repo::edit::history::{History, SnapshotDiff};
use crate::repo::edit::list::ListReport;
use crate::repo::edit::named::{Deleted, NamedSnapshot};
use crate::repo::edit::prune::Retention;
use crate::repo::edit::{ChannelChange, add, history, list, named, promote, prune, remove, rollback};
use crate::repo::{Naming, Publication, Publisher, Query, Repository};
use crate::store;

/// Runs a job that changes an existing repository.
fn change<T>(
    context: &GlobalContext<'_>,
    dry_run: bool,
    job: impl FnOnce(&mut Publisher<'_>) -> Result<T>,
) -> Result<T> {
    context.publish_options().publish(&*context.storage()?, None, &[], dry_run, job)
}

fn read<T>(context: &GlobalContext<'_>, job: impl FnOnce(&Repository<'_>) -> Result<T>) -> Result<T> {
    job(&Repository::open(&*store::open_storage(&context.out(), &context.retry.into())?, None)?)
}

pub fn add(
    context: &GlobalContext<'_>,
    paths: &[PathBuf],
    distros: &[String],
    channel: Channel,
) -> Result<ChannelChange> {
    let (distros, files) = (Words::parse("--distro", distros)?, PackageFiles::find(paths)?);
    let (storage, matrix) = (context.storage()?, context.matrix()?);
    context.publish_options().publish(
        &*storage,
        Some(&Naming::of(matrix.as_ref())),
        &distros.named,
        false,
        |publisher| add::add(publisher, matrix.as_ref(), &files, &distros, channel),
    )
}

pub fn list(context: &GlobalContext<'_>, publication: Option<Publication>, query: &Query) -> Result<ListReport> {
    read(context, |repository| list::list(repository, context.matrix_for(query).as_ref(), publication, query))
}

pub fn history(context: &GlobalContext<'_>, publication: Option<Publication>, limit: usize) -> Result<History> {
    read(context, |repository| history::history(repository, publication, limit))
}

pub fn diff(
    context: &GlobalContext<'_>,
    channel: Channel,
    from: Option<&str>,
    to: Option<&str>,
) -> Result<SnapshotDiff> {
    read(context, |repository| history::diff(repository, channel, from, to))
}

pub fn promote(
    context: &GlobalContext<'_>,
    from: &Publication,
    to: Channel,
    query: &Query,
    dry_run: bool,
) -> Result<ChannelChange> {
    promote::check_channels(from, to)?;
    change(context, dry_run, |publisher| {
        promote::promote(publisher, context.matrix_for(query).as_ref(), from, to, query, dry_run)
    })
}

pub fn remove(
    context: &GlobalContext<'_>,
    channel: Channel,
    query: &Query,
    with_dependents: bool,
    dry_run: bool,
) -> Result<ChannelChange> {
    remove::check_query(query)?;
    change(context, dry_run, |publisher| {
        remove::remove(publisher, context.matrix_for(query).as_ref(), channel, query, with_dependents, dry_run)
    })
}

pub fn prune(
    context: &GlobalContext<'_>,
    channel: Channel,
    retention: &Retention,
    dry_run: bool,
) -> Result<ChannelChange> {
    change(context, dry_run, |publisher| prune::prune(publisher, channel, retention, dry_run))
}

pub fn rollback(
    context: &GlobalContext<'_>,
    channel: Channel,
    id: Option<u64>,
    dry_run: bool,
) -> Result<ChannelChange> {
    change(context, dry_run, |publisher| rollback::rollback(publisher, channel, id, dry_run))
}

pub fn snapshot(context: &GlobalContext<'_>, name: &str, channel: Channel) -> Result<NamedSnapshot> {
    let name = Publication::checked_name(name)?;
    change(context, false, |publisher| named::create(publisher, name, channel))
}

pub fn delete_snapshot(context: &GlobalContext<'_>, name: &str, dry_run: bool) -> Result<Deleted> {
    let name = Publication::checked_name(name)?;
    change(context, dry_run, |publisher| named::delete(publisher, name, dry_run))
}

pub fn push(
    context: &GlobalContext<'_>,
    destination: &str,
    channel: Option<Channel>,
    grace: Duration,
    dry_run: bool,
) -> Result<Copied> {
    let (origin, copy) = (
        store::open_storage(&context.out(), &context.retry.into())?,
        store::open_writable(destination, context.retry)?,
    );
    let (repository, options) = (Repository::open(&*origin, None)?, context.publish_options());
    let channels = repository.readable_channels()?;
    if channels.values().flat_map(|(_, snapshot)| snapshot.subrepos.values()).any(|stored| stored.kind.has_images()) {
        Destination::refuse_without_scheme(destination)?;
    }
    push::push(&options, &repository, &*copy, channel, grace, dry_run)
}

pub fn push_images(context: &GlobalContext<'_>, request: &PushRequest) -> Result<Pushed> {
    let origin = store::open_storage(&context.out(), &context.retry.into())?;
    push_to_registry(&context.publish_options(), &Repository::open(&*origin, None)?, request)
}
