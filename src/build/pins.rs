//! Finds the checksums and commits that a workspace leaves out or has outdated, and refuses it with the lines to paste.

use std::collections::BTreeSet;
use std::time::Duration;

use super::log::Log;
use super::root::Roots;
use super::source::{Fetcher, find_python_pin, source_provider};
use crate::model::{Digest, Error, Fault, Result, wording};
use crate::plan::Task;
use crate::sys::atomic;
use crate::workspace::{LayerKind, SourceKind};

/// Reports all of them at once. Nothing that was fetched without a checksum is built.
pub fn check_pins(tasks: &[Task], roots: Roots<'_>) -> Result<()> {
    let downloads = roots.downloads();
    let (mut errors, mut seen) = (Vec::new(), BTreeSet::new());
    // A recipe has a task for each target and root, and its source may differ between them.
    let mut report = |what: String, error: &Error, find: &dyn Fn() -> Result<Option<String>>| {
        if !seen.insert((what, error.span.as_ref().map(|span| (span.file.name.clone(), span.range.start)))) {
            return;
        }
        errors.push(match (!downloads.offline).then(find) {
            None => error.clone().help("run once without `--offline`, which prints the line to paste"),
            Some(Ok(Some(help))) => error.clone().help(help),
            Some(Ok(None)) => error.clone().help("the repository has no such branch or tag; give a commit's full id"),
            Some(Err(cause)) => {
                let quoted = cause.quote.iter().fold(error.clone(), Error::quote);
                quoted.help(format!("it could not be looked up: {cause}"))
            }
        });
    };
    for task in tasks {
        for layer in task.root.layers() {
            if let LayerKind::Download { url, sha256: Err(error) } = &layer.kind {
                let find = || downloads.find_checksum(&|to| downloads.download_url(url, None, to)).map(Some);
                report(url.clone(), error, &find);
            }
        }
        let source = source_provider(task);
        if let Some(error) = source.unpinned() {
            let find = || source.find_pin(task, Fetcher { downloads, log: &source_log(task, roots)? });
            report(source.origin(task).uri.unwrap_or_default(), error, &find);
        }
        for package in task.build.python.packages() {
            if let Err(error) = &package.sha256 {
                report(package.name.clone(), error, &|| find_python_pin(package, downloads).map(Some));
            }
        }
    }
    errors.extend(outdated(tasks, roots)?);
    match errors.len() {
        0 | 1 => errors.pop().map_or(Ok(()), Err),
        count => Err(Error::many(format!("{} have a missing or wrong pin", wording::count(count, "download")), errors)),
    }
}

/// The log of the last build stays as it is.
fn source_log(task: &Task, roots: Roots<'_>) -> Result<Log> {
    Log::create(roots.cache, &format!("{}.source", task.id))
}

/// The cache knows a download by its checksum alone. If a recipe gets a new address and keeps its checksum, the old
/// file would be built, so each checksum is tried once with each further address.
fn outdated(tasks: &[Task], roots: Roots<'_>) -> Result<Vec<Error>> {
    let (mut downloads, mut errors, mut seen) = (roots.downloads(), Vec::new(), BTreeSet::new());
    // The build can do without the answer, so it does not wait for an outage to end.
    downloads.retry.time.get_or_insert(Duration::from_secs(2));
    for task in tasks {
        let (SourceKind::Url { sha256: Ok(sha256), .. }
        | SourceKind::Debian { sha256: Ok(sha256), .. }
        | SourceKind::Pypi { sha256: Ok(sha256), .. }) = &task.build.source.kind
        else {
            continue;
        };
        let source = source_provider(task);
        let origin = format!("{}\n", Digest::of_value(&source.origin(task).uri));
        let path = roots.cache.path(format!("last/origins@{sha256}"));
        let known = fs_err::read_to_string(&path).unwrap_or_default();
        if downloads.offline || known.contains(&origin) || !seen.insert((*sha256, origin.clone())) {
            continue;
        }
        let check = || source.check_pin(task, Fetcher { downloads, log: &source_log(task, roots)? });
        match if known.is_empty() { Ok(()) } else { check() } {
            // The cache may be read-only.
            Ok(()) => drop(atomic::write(&path, (known + &origin).as_bytes())),
            Err(error) if error.fault == Fault::Input => errors.push(error.at(&task.build.source.span)),
            Err(error) if error.fault == Fault::Interrupted => return Err(error),
            Err(error) => roots.progress.warn(&format!(
                "cannot tell whether the new source of `{}` still has the old checksum: {error}",
                task.recipe
            )),
        }
    }
    Ok(errors)
}
