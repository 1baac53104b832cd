//! What bootstrapping Debian leaves in a root of the machine that did it. It goes into no image and no bucket.

use std::path::Path;

use walkdir::WalkDir;

use crate::model::Result;

/// Each with what stands in for it in a shared root. A container runtime supplies its own.
pub const IDENTITY: [(&str, &str); 4] =
    [("etc/hostname", "localhost\n"), ("etc/resolv.conf", ""), ("etc/machine-id", ""), ("var/lib/dbus/machine-id", "")];
/// mmdebstrap leaves in it the mirror that it used, with any password, or a temporary folder.
pub const APT_SOURCES: &str = "etc/apt/sources.list";
/// Where it puts sources of another syntax than the first.
const MORE_APT_SOURCES: &str = "etc/apt/sources.list.d/000";
const LOGS_AND_CACHES: [&str; 2] = ["var/log/", "var/cache/"];
/// It cannot be made again.
const DEBCONF_ANSWERS: &str = "var/cache/debconf/";
/// The starts of the paths of keys that debs make as they are installed. Everyone who gets the root would have them.
const NEW_KEYS: [&str; 4] = [
    "etc/munge/munge.key",
    "etc/ssh/ssh_host_",
    "etc/ssl/certs/ssl-cert-snakeoil.",
    "etc/ssl/private/ssl-cert-snakeoil.",
];

/// Whether the file at this path of a root is a log, a cache or a new key.
pub fn is_generated(inside: &str) -> bool {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| inside.starts_with(start));
    starts_with(&LOGS_AND_CACHES) && !inside.starts_with(DEBCONF_ANSWERS) || starts_with(&NEW_KEYS)
}

/// Removes all of it. Folders stay, and no link is followed.
pub fn remove_from(top: &Path) -> Result<()> {
    for entry in WalkDir::new(top).sort_by_file_name() {
        let entry = entry?;
        let inside = entry.path().strip_prefix(top).ok().and_then(Path::to_str).unwrap_or_default();
        let stand_in = IDENTITY.iter().find(|(path, _)| *path == inside && entry.file_type().is_file());
        let is_source = inside == APT_SOURCES || inside.starts_with(MORE_APT_SOURCES);
        if !entry.file_type().is_dir() && (stand_in.is_some() || is_source || is_generated(inside)) {
            fs_err::remove_file(entry.path())?;
            stand_in.iter().try_for_each(|(_, text)| fs_err::write(entry.path(), text))?;
        }
    }
    Ok(())
}
