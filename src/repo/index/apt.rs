//! The indexes that apt reads.

use minijinja::context;
use minijinja::value::Serde;

use super::{Index, ReleaseContext, ReleaseFiles};
use crate::inspect::Identity;
use crate::model::{Channel, Digest, Error, Result, limits, template};
use crate::repo::state::{IndexEntry, IndexFile, Subrepo};

pub const MAIN_ARCH: &str = "amd64";

pub fn pool_path(identity: &Identity) -> String {
    let Identity { name, arch, .. } = identity;
    let initial = &name[..if name.starts_with("lib") && name.len() > 3 { 4 } else { 1 }];
    format!("pool/main/{initial}/{name}/{name}_{}_{arch}.deb", identity.version_without_epoch())
}

/// A package's control file, with where to get it in place of anything that it said of that itself.
///
/// dpkg ignores an empty field and `Description-md5`. They are left out, since apt refuses the whole
/// index for an empty `Provides` or a malformed digest.
pub fn entry(control: &str, path: &str, size: u64, sha256: Digest) -> String {
    const DROPPED: [&str; 7] = ["filename", "size", "md5sum", "sha1", "sha256", "sha512", "description-md5"];
    let lines: Vec<&str> = control.lines().collect();
    let is_kept = |field: &&[&str]| {
        let (name, value) = field[0].split_once(':').unwrap_or((field[0], ""));
        (field.len() > 1 || !value.trim_ascii().is_empty())
            && !DROPPED.iter().any(|dropped| name.trim().eq_ignore_ascii_case(dropped))
    };
    let kept = lines.chunk_by(|_, next| next.starts_with([' ', '\t'])).filter(is_kept).flatten();
    kept.flat_map(|line| [line, "\n"]).collect::<String>()
        + &format!("Filename: {path}\nSize: {size}\nSHA256: {sha256}\n\n")
}

pub(super) fn indexes(subrepo: &Subrepo) -> Result<Vec<Index>> {
    let index = |arch: &str| {
        let records =
            subrepo.indexed().filter(|record| record.identity.arch == arch || record.identity.fits_every_arch());
        let entries = records.filter_map(|record| {
            if let IndexEntry::Apt(entry) = &record.index_entry { Some(entry.as_str()) } else { None }
        });
        Index::new("Packages", arch, &entries.collect::<String>())
    };
    subrepo.architectures().into_iter().map(index).collect()
}

pub(super) fn index_path(channel: Channel, index: &IndexFile) -> String {
    format!("dists/{channel}/main/binary-{}/by-hash/SHA256/{}", index.arch, index.sha256)
}

pub(super) fn release_folders(context: &ReleaseContext<'_>) -> Result<ReleaseFiles> {
    let (channel, indexes, storage) = (context.snapshot.channel, &context.stored.indexes, context.repository.storage);
    let date = context.date.strftime("%a, %d %b %Y %H:%M:%S UTC").to_string();
    let origin = &context.repository.settings.origin;
    let release = template::render(
        "repo/Release",
        &context!(origin, channel => channel.name(), date, indexes => Serde(indexes)),
    )?;
    let mut files = Vec::new();
    for index in indexes {
        // For tools that do not fetch by hash.
        let path = context.path(&index_path(channel, index));
        let bytes = storage.read_required(&path, &limits::INDEX)?;
        if Digest::of(&bytes) != index.sha256 {
            return Err(Error::damage(format!("{} is damaged", storage.name_of(&path)))
                .help("restore it from a backup or a mirror"));
        }
        files.push((format!("main/binary-{}/Packages.gz", index.arch), bytes));
    }
    let (detached, inline) =
        rayon::join(|| context.signer.detached(release.as_bytes()), || context.signer.cleartext(&release));
    files.extend([
        ("Release.gpg".into(), detached?),
        ("Release".into(), release.into_bytes()),
        ("InRelease".into(), inline?),
    ]);
    Ok(vec![(format!("dists/{channel}"), files)])
}
