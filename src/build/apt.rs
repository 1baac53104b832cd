//! apt repositories, reached through this machine's own apt and its settings.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::log::Log;
use crate::model::{CpuArch, Error, Result, template};
use crate::store::cache::Cache;
use crate::sys::{credentials, env, process};
use crate::workspace::AptSource;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const MIRROR_VARIABLE: &str = "ROCKPKG_DEBIAN_MIRROR";

/// A field of the first Debian source that apt has an index of.
pub fn debian_source_field(field: &str) -> Option<String> {
    let mut command = credentials::with_none("apt-get");
    command.args(["indextargets", "--format", &format!("$({field})"), "Origin: Debian", "Label: Debian"]);
    String::from_utf8(process::output(&mut command, &[]).ok()?).ok()?.lines().next().map(String::from)
}

/// The mirror that the user names, else the one that this machine installs from.
pub fn debian_mirror() -> Result<String> {
    env::var(MIRROR_VARIABLE).or_else(|| debian_source_field("REPO_URI")).ok_or_else(|| {
        Error::job("this machine's apt names no Debian mirror")
            .help(format!("run `apt-get update`, or set {MIRROR_VARIABLE} to a mirror's address"))
    })
}

pub fn debian_keyring() -> Result<&'static str> {
    Path::new(KEYRING).exists().then_some(KEYRING).ok_or_else(|| {
        Error::job("this machine lacks the keys of Debian's archive")
            .help("install the package `debian-archive-keyring`")
    })
}

/// A line of a sources list, without its type. The archive's key is optional if the caller verifies
/// checksums: it then only makes a wrong mirror fail sooner.
pub fn debian_source(suite: &str, has_checksums: bool) -> Result<String> {
    let trust = match debian_keyring() {
        Err(_) if has_checksums => "trusted=yes".into(),
        keyring => format!("signed-by={}", keyring?),
    };
    Ok(format!("[{trust}] {} {suite} main", debian_mirror()?))
}

/// Lines of a sources list. The keys are copied to `folder`, since apt needs the file extension that fits their format.
pub fn signed_sources(repositories: &[AptSource], folder: &Path) -> Result<Vec<String>> {
    let line = |(index, source): (usize, &AptSource)| {
        let key = fs_err::read(&source.key).map_err(|error| Error::from(error).blame_input())?;
        let ending = if key.trim_ascii_start().starts_with(b"-----") { "asc" } else { "gpg" };
        let copy = folder.join(format!("{index}.{ending}"));
        fs_err::write(&copy, key)?;
        Ok(format!("deb [signed-by={}] {}", copy.display(), source.line))
    };
    repositories.iter().enumerate().map(line).collect()
}

/// apt with sources and indexes of its own, on a system where nothing is installed.
pub struct Apt<'a> {
    state: TempDir,
    log: &'a Log,
}

impl<'a> Apt<'a> {
    /// Downloads the indexes. `what` names the sources in messages.
    pub fn update(sources: &[String], what: &str, cache: &Cache, log: &'a Log) -> Result<Self> {
        let apt = Self { state: cache.temporary_folder()?, log };
        let state = apt.state.path();
        ["lists/partial", "empty", "files"].iter().try_for_each(|name| fs_err::create_dir_all(state.join(name)))?;
        fs_err::write(state.join("sources.list"), sources.join("\n") + "\n")?;
        // apt reads this file last. It clears the machine's hooks and preferences, but not its proxies and checks.
        let values = minijinja::context!(state => state.to_string_lossy(), architecture => CpuArch::NATIVE.deb);
        let settings = template::render("build/apt.conf", &values)?;
        fs_err::write(state.join("apt.conf"), settings)?;
        log.run(apt.command("apt-get").args(["update", "--error-on=any"]), &format!("reading the indexes of {what}"))?;
        Ok(apt)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = credentials::with_none(program);
        command.arg("--config-file").arg(self.state.path().join("apt.conf")).env("LC_ALL", "C");
        command.current_dir(self.state.path().join("files"));
        command
    }

    /// Runs an apt-get command that downloads, and returns the files. They are deleted when `self` is dropped.
    pub fn download(&self, arguments: &[String], what: &str) -> Result<Vec<PathBuf>> {
        self.log.run(self.command("apt-get").args(arguments), what)?;
        fs_err::read_dir(self.state.path().join("files"))?.map(|entry| Ok(entry?.path())).collect()
    }
}
