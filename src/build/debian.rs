//! Debian's archive, reached through this machine's own apt and its settings.

use std::path::Path;
use std::process::Command;

use super::log::Log;
use crate::model::{Digest, Error, Result};
use crate::store::{Cache, process};

pub const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const MIRROR_VARIABLE: &str = "ROCKPKG_DEBIAN_MIRROR";

/// A field of the first Debian source that apt has an index of.
fn known_to_apt(field: &str) -> Option<String> {
    let mut command = Command::new("apt-get");
    command.args(["indextargets", "--format", &format!("$({field})"), "Origin: Debian", "Label: Debian"]);
    String::from_utf8(process::output(&mut command, &[]).ok()?).ok()?.lines().next().map(String::from)
}

/// The mirror that the user names, else the one that this machine installs from.
pub fn mirror() -> Option<String> {
    std::env::var(MIRROR_VARIABLE).ok().filter(|url| !url.is_empty()).or_else(|| known_to_apt("REPO_URI"))
}

/// Writes the upstream tarball of a source package to `to`: the one with this checksum, if there is one.
pub fn fetch_tarball(
    package: &str,
    suite: Option<&String>,
    sha256: Digest,
    to: &Path,
    cache: &Cache,
    log: &Log,
) -> Result<()> {
    let unknown =
        |what: &str, help: String| Error::job(format!("this machine's apt names no Debian {what}")).help(help);
    let mirror = mirror().ok_or_else(|| {
        unknown("mirror", format!("run `apt-get update`, or set {MIRROR_VARIABLE} to a mirror's address"))
    })?;
    let suite = suite
        .cloned()
        .or_else(|| known_to_apt("CODENAME"))
        .ok_or_else(|| unknown("suite", "add `suite` under [source]".into()))?;

    let state = cache.temporary_folder()?;
    let [sources, lists, files] = ["sources.list", "lists", "files"].map(|name| state.path().join(name));
    fs_err::create_dir_all(lists.join("partial"))?;
    fs_err::create_dir(&files)?;
    // The recipe's checksum is what is trusted; the archive's key only makes a wrong mirror fail sooner.
    let trust = if Path::new(KEYRING).exists() { format!("signed-by={KEYRING}") } else { "trusted=yes".into() };
    fs_err::write(&sources, format!("deb-src [{trust}] {mirror} {suite} main\n"))?;
    // A configuration of its own, read last, that drops the machine's hooks but keeps its proxies.
    let settings = state.path().join("apt.conf");
    let values = minijinja::context!(sources => sources.to_string_lossy(), lists => lists.to_string_lossy(), cache => state.path().to_string_lossy());
    fs_err::write(&settings, crate::model::template::render("build/apt.conf", &values)?)?;
    let apt = |arguments: &[&str], what: &str| {
        log.run(Command::new("apt-get").arg("--config-file").arg(&settings).args(arguments).current_dir(&files), what)
    };
    apt(&["update", "--error-on=any"], &format!("reading the sources of Debian {suite}"))?;
    apt(
        &["source", "--only-source", "--tar-only", "--download-only", package],
        &format!("downloading the source package `{package}`"),
    )?;

    let mut tarballs = Vec::new();
    for entry in fs_err::read_dir(&files)? {
        let path = entry?.path();
        let (digest, size) = Digest::of_reader(fs_err::File::open(&path)?)?;
        tarballs.push((digest == sha256, size, path));
    }
    let (_, _, best) =
        tarballs.into_iter().max().ok_or_else(|| Error::job(format!("`{package}` has no upstream tarball")))?;
    Ok(fs_err::rename(best, to)?)
}
