//! Bootstraps Debian with mmdebstrap.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::job::Job;
use crate::archive::unpack_root_tar;
use crate::build::apt;
use crate::inspect::deb;
use crate::model::{Context, Digest, Error, Result};
use crate::sys::{atomic, credentials, process};
use crate::workspace::{AptPackages, PinnedPackage};

/// The suite of the repository that holds a pin's debs.
const PINNED_SUITE: &str = "pinned";

pub fn mmdebstrap() -> Result<PathBuf> {
    process::find("mmdebstrap").ok_or_else(|| {
        Error::job("a `debian` root is made with mmdebstrap, which is not installed")
            .help("install the package `mmdebstrap`")
    })
}

/// apt reads keys and local repositories as another user, so they go to where anyone can.
fn public_folder() -> Result<tempfile::TempDir> {
    atomic::temporary_folder_in(&std::env::temp_dir())
}

/// With whatever the suite holds today.
pub fn from_suite(wanted: &AptPackages, job: &Job<'_>, into: &Path) -> Result<()> {
    job.downloads.refuse_if_offline("this root is not in the cache")?;
    let keys = public_folder()?;
    // Given no source at all, mmdebstrap takes its own default mirror.
    let mirror = if wanted.repositories.is_empty() { apt::debian_mirror().ok() } else { Some(apt::debian_mirror()?) };
    let sources = mirror.into_iter().chain(apt::signed_sources(&wanted.repositories, keys.path())?);
    run(wanted.suite.as_deref().unwrap_or_default(), wanted.packages.iter(), sources, job, into)
}

/// With exactly these packages, since it is given a repository of no others.
pub fn from_debs(pinned: &[PinnedPackage], files: &[PathBuf], job: &Job<'_>, into: &Path) -> Result<()> {
    let (repository, mut index) = (public_folder()?, String::new());
    for (PinnedPackage { sha256, .. }, file) in pinned.iter().zip(files) {
        let control = deb::read(std::io::BufReader::new(fs_err::File::open(file)?))?.control;
        let size = fs_err::copy(file, repository.path().join(format!("{sha256}.deb")))?;
        index += &format!("{control}\nFilename: ./{sha256}.deb\nSize: {size}\nSHA256: {sha256}\n\n");
    }
    let release = format!(
        "Suite: {PINNED_SUITE}\nDate: Wed, 01 Jan 2020 00:00:00 UTC\nSHA256:\n {} {} Packages\n",
        Digest::of(&index),
        index.len()
    );
    fs_err::write(repository.path().join("Packages"), index)?;
    fs_err::write(repository.path().join("Release"), release)?;
    let source = format!("deb [trusted=yes] copy://{} ./", repository.path().display());
    run(PINNED_SUITE, pinned.iter().map(|package| &package.name), [source].into_iter(), job, into)
}

fn run<'a>(
    suite: &str,
    packages: impl Iterator<Item = &'a String>,
    sources: impl Iterator<Item = String>,
    job: &Job<'_>,
    into: &Path,
) -> Result<()> {
    let mut command = credentials::with_none(mmdebstrap()?);
    command.args(["--variant=apt", "--format=tar"]).args(packages.map(|package| format!("--include={package}")));
    command.args([suite, "-"]).args(sources);
    // Unpacking its tar output ourselves leaves files that we own, with or without root rights.
    let what = "bootstrapping Debian";
    let mut child = job.log.start(command.stdout(Stdio::piped()), what)?;
    let mut output = child.0.stdout.take().ok_or_else(|| Error::job("mmdebstrap has no output"))?;
    unpack_root_tar(&mut output, into).context(|| what)?;
    std::io::copy(&mut output, &mut std::io::sink())?;
    job.log.finish(child, what)
}
