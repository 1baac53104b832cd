//! `debian`: a Debian system, bootstrapped with mmdebstrap.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::apt_packages;
use crate::archive::unpack_root_tar;
use crate::build::apt;
use crate::build::root::of_the_machine;
use crate::build::root::provider::{LayerContext, LayerMaterial, LayerProvider, MachineNeed, pinned_id, program_need};
use crate::build::scan::file_digest;
use crate::inspect::deb;
use crate::model::{Context, Digest, Error, Result, wording};
use crate::store::cache::{Cache, StatCache};
use crate::sys::{atomic, credentials, process};
use crate::workspace::{AptPackages, Layer, Pin, PinnedPackage};

/// The suite of the repository that holds a pin's debs.
const PINNED_SUITE: &str = "pinned";

pub struct DebianLayer<'a>(pub &'a AptPackages);

impl LayerProvider for DebianLayer<'_> {
    fn label(&self) -> String {
        format!("debian {}", wording::list(&self.0.suite, ""))
    }

    /// Without a pin, the id is a digest of what is asked for.
    fn id(&self, layer: &Layer, _: &Cache, stat_cache: &StatCache<Digest>) -> Result<Digest> {
        if layer.pin.is_some() {
            return Ok(pinned_id(layer, |checksums| Digest::of_value(&("debian", checksums))));
        }
        let AptPackages { suite, packages, repositories } = self.0;
        let repositories = repositories.iter().map(|source| Ok((&source.line, file_digest(&source.key, stat_cache)?)));
        Ok(Digest::of_value(&(suite, packages, repositories.collect::<Result<Vec<_>>>()?)))
    }

    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()> {
        let Some(pin) = &layer.pin else { return from_suite(self.0, context, into) };
        from_debs(&pin.packages, &apt_packages::download(self.0, &pin.packages, context)?, context, into)
    }

    fn is_shared_whole(&self) -> bool {
        true
    }

    fn unusable_path(&self, layer: &Layer) -> Option<(&Path, Error)> {
        apt_packages::missing_key(self.0, layer)
    }

    fn machine_needs(&self, layer: &Layer, _: &str, _: &dyn Fn() -> bool) -> Vec<MachineNeed> {
        let has_default_mirror = layer.pin.is_none() && self.0.repositories.is_empty();
        let mut needs = apt_packages::machine_needs(self.0, layer, !has_default_mirror);
        needs.push(program_need("mmdebstrap", mmdebstrap()));
        needs
    }

    fn resolve(&self, context: &LayerContext<'_>) -> Result<Pin> {
        Ok(Pin { packages: apt_packages::resolve_system(self.0, context)?, ..Pin::default() })
    }

    fn requires_pin(&self) -> bool {
        false
    }

    fn materials(&self, pin: &Pin) -> Vec<LayerMaterial> {
        apt_packages::materials(pin)
    }
}

fn mmdebstrap() -> Result<PathBuf> {
    let program = process::find("mmdebstrap").ok_or_else(|| {
        Error::job("a `debian` root is made with mmdebstrap, which is not installed")
            .help("install the package `mmdebstrap`")
    })?;
    // These are the modes that it picks from. When none works, its own error names only a flag.
    let can_unshare = || process::output(process::command(&program).args(["--unshare-helper", "true"]), &[]).is_ok();
    if rustix::process::geteuid().is_root() || process::find("fakechroot").is_some() || can_unshare() {
        return Ok(program);
    }
    Err(Error::job("mmdebstrap cannot make a user namespace with several ids for this user").help(
        "install the package `uidmap` and have root give the user a range in /etc/subuid and /etc/subgid\n\
         or use a root of `debs`, `conda` or `image` layers, which needs none",
    ))
}

/// apt reads keys and local repositories as another user, so everyone must be able to read their folder.
fn public_folder() -> Result<tempfile::TempDir> {
    atomic::temporary_folder_in(&std::env::temp_dir())
}

/// Installs the suite's current packages.
fn from_suite(wanted: &AptPackages, context: &LayerContext<'_>, into: &Path) -> Result<()> {
    context.downloads.refuse_if_offline("this root is not in the cache")?;
    let keys = public_folder()?;
    // Given no source at all, mmdebstrap takes its own default mirror.
    let mirror = if wanted.repositories.is_empty() { apt::debian_mirror().ok() } else { Some(apt::debian_mirror()?) };
    let sources = mirror.into_iter().chain(apt::signed_sources(&wanted.repositories, keys.path())?);
    run(wanted.suite.as_deref().unwrap_or_default(), wanted.packages.iter(), sources, context, into)
}

/// Installs exactly these packages, from a local repository that holds no others.
fn from_debs(pinned: &[PinnedPackage], files: &[PathBuf], context: &LayerContext<'_>, into: &Path) -> Result<()> {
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
    run(PINNED_SUITE, pinned.iter().map(|package| &package.name), [source].into_iter(), context, into)
}

fn run<'a>(
    suite: &str,
    packages: impl Iterator<Item = &'a String>,
    sources: impl Iterator<Item = String>,
    context: &LayerContext<'_>,
    into: &Path,
) -> Result<()> {
    let mut command = credentials::with_none(mmdebstrap()?);
    command
        .args(["--variant=apt", "--format=tar", "--verbose"])
        .args(packages.map(|package| format!("--include={package}")));
    command.args([suite, "-"]).args(sources);
    // We unpack its tar output ourselves, so that we own the files even without root rights.
    let what = "bootstrapping Debian";
    let mut child = context.log.start(command.stdout(Stdio::piped()), what)?;
    let mut output = child.0.stdout.take().ok_or_else(|| Error::job("mmdebstrap has no output"))?;
    unpack_root_tar(&mut output, into).context(|| what)?;
    std::io::copy(&mut output, &mut std::io::sink())?;
    context.log.finish(child, what)?;
    // From this machine's copy too, so that it builds as those that get the root from the bucket.
    if context.cache.bucket.is_some() { of_the_machine::remove_from(into) } else { Ok(()) }
}
