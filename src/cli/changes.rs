//! Shows packages, and what a job did to them.

use std::collections::{BTreeMap, BTreeSet};

use super::output::{Output, table};
use crate::mirror::registry::Pushed;
use crate::mirror::{Copied, UpstreamPackage};
use crate::model::{Result, VersionOrder, wording};
use crate::ops::GlobalContext;
use crate::repo::Garbage;
use crate::repo::edit::{ChannelChange, PackageEntry};

/// Longer lists of changes are cut; `--json` has them whole.
const MOST_ROWS: usize = 40;
const HEADINGS: [&str; 4] = ["", "package", "version", "distros"];

/// Each package once, with the distros that have it.
pub fn by_package(entries: &[PackageEntry]) -> Vec<(&PackageEntry, String)> {
    let mut distros = BTreeMap::<_, (&PackageEntry, Vec<&String>)>::new();
    for entry in entries {
        let key = (&entry.channel, &entry.name, &entry.version, entry.format, &entry.arch, entry.indexed);
        distros.entry(key).or_insert((entry, Vec::new())).1.push(&entry.distro);
    }
    let mut rows: Vec<_> =
        distros.into_values().map(|(entry, distros)| (entry, wording::some_of(distros, 3))).collect();
    rows.sort_by(|(a, _), (b, _)| {
        (&a.channel, &a.name)
            .cmp(&(&b.channel, &b.name))
            .then_with(|| VersionOrder::Dpkg.compare(&a.version, &b.version))
    });
    rows
}

pub fn difference(added: &[PackageEntry], removed: &[PackageEntry], most: usize) -> String {
    let signed = |sign: &'static str, entries| {
        by_package(entries)
            .into_iter()
            .map(move |(entry, distros)| [sign.into(), entry.name.clone(), entry.version.clone(), distros])
    };
    let rows: Vec<_> = signed("+", added).chain(signed("-", removed)).collect();
    let rest = Some(rows.len().saturating_sub(most)).filter(|rest| *rest > 0).map(|rest| format!("and {rest} more\n"));
    if rows.is_empty() {
        String::new()
    } else {
        table(HEADINGS, rows.into_iter().take(most)) + &rest.unwrap_or_default()
    }
}

pub fn metadata_text(changed: &BTreeSet<String>) -> String {
    listing("Metadata that differs", changed)
}

/// A line of upstream's words, or nothing if there are none.
fn listing(heading: &str, words: &BTreeSet<String>) -> String {
    let shown = words.iter().map(|word| wording::first_chars(word, 100).escape_debug());
    if words.is_empty() { String::new() } else { format!("{heading}: {}.\n", wording::some_of(shown, 12)) }
}

fn change_text(change: &ChannelChange, unfetched: &[UpstreamPackage]) -> String {
    let unfetched = unfetched.iter().filter(|package| package.channel == change.channel);
    let unfetched = Vec::from_iter(unfetched.map(|it| ["+", &it.name, &it.version, &it.distro].map(String::from)));
    let counts = format!("{} added, {} removed", change.added.len() + unfetched.len(), change.removed.len());
    let outcome = match change.snapshot {
        _ if change.dry_run => format!("would have {counts}; nothing was changed"),
        Some(id) => format!("{counts}; published as snapshot {id}"),
        None => "no package changed".into(),
    };
    let garbage = change.garbage.as_ref().map(|garbage| garbage_text(garbage, change.dry_run)).unwrap_or_default();
    format!(
        "{}{}{}{}: {outcome}\n{garbage}",
        if unfetched.is_empty() { String::new() } else { table(HEADINGS, unfetched) },
        difference(&change.added, &change.removed, if change.dry_run { usize::MAX } else { MOST_ROWS }),
        metadata_text(&change.changed_metadata),
        change.channel
    )
}

pub fn garbage_text(garbage: &Garbage, dry_run: bool) -> String {
    let files = |count: usize, bytes: u64| format!("{} ({})", wording::count(count, "file"), wording::size(bytes));
    let mut text = String::new();
    if !garbage.deleted_files.is_empty() {
        text += &format!(
            "{} {}.\n",
            if dry_run { "Would delete" } else { "Deleted" },
            files(garbage.deleted_files.len(), garbage.deleted_bytes)
        );
    }
    if garbage.waiting_files > 0 {
        text += &format!(
            "Kept for clients in mid-update, until a run after `--grace`: {}.\n",
            files(garbage.waiting_files, garbage.waiting_bytes)
        );
    }
    text
}

pub fn change(context: &GlobalContext<'_>, change: ChannelChange) -> Result<Output> {
    change.unindexed.iter().for_each(|unindexed| context.progress.warn(&unindexed.to_string()));
    Output::new(change, |change| change_text(change, &[]))
}

pub fn copied(context: &GlobalContext<'_>, copied: Copied) -> Result<Output> {
    copied
        .changes
        .iter()
        .flat_map(|change| &change.unindexed)
        .for_each(|unindexed| context.progress.warn(&unindexed.to_string()));
    copied.rebuilt.iter().for_each(|rebuilt| context.progress.warn(&rebuilt.to_string()));
    Output::new(copied, |copied| {
        format!(
            "{}{} {} ({}) from {} to {}.\n{}",
            copied.changes.iter().map(|change| change_text(change, &copied.unfetched)).collect::<String>()
                + &listing("Metadata that a part does not carry", &copied.dropped_metadata),
            if copied.dry_run { "Would copy" } else { "Copied" },
            wording::count(copied.moved.copied_files, "file"),
            wording::size(copied.moved.copied_bytes),
            copied.from,
            copied.to,
            garbage_text(&copied.garbage, copied.dry_run),
        )
    })
}

pub fn pushed(pushed: Pushed) -> Result<Output> {
    Output::new(pushed, |pushed| {
        let rows = pushed.tags.iter().map(|tag| [tag.name.clone(), tag.sha256.short()]);
        let signatures = pushed.copied_signatures.map(|count| format!(" and {}", wording::count(count, "signature")));
        format!(
            "{}{} {}{} to {}: {} ({}) sent, {} mounted; {} there already.\n",
            if pushed.tags.is_empty() { String::new() } else { table(["image", "digest"], rows) },
            if pushed.dry_run { "Would push" } else { "Pushed" },
            wording::count(pushed.tags.len(), "tag"),
            signatures.unwrap_or_default(),
            pushed.to,
            wording::count(pushed.sent.copied_files, "blob"),
            wording::size(pushed.sent.copied_bytes),
            pushed.mounted_blobs,
            wording::count(pushed.unchanged_tags, "tag"),
        )
    })
}
