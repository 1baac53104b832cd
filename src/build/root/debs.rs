//! Debs of Debian's archive and of other apt repositories: choosing, downloading and unpacking them.

use std::path::{Path, PathBuf};

use super::job::Job;
use crate::archive::{ar, unpack_root_tar};
use crate::build::apt;
use crate::build::apt::Apt;
use crate::inspect::deb;
use crate::model::{Context, Error, Result, wording};
use crate::sys::process;
use crate::workspace::{AptPackages, PinnedPackage};

fn origin(wanted: &AptPackages) -> String {
    let others = (!wanted.repositories.is_empty()).then(|| "the layer's `repositories`".to_owned());
    wording::list(wanted.suite.iter().map(|suite| format!("Debian {suite}")).chain(others), " or ")
}

fn update<'a>(wanted: &AptPackages, has_checksums: bool, job: &Job<'a>) -> Result<Apt<'a>> {
    let keys = job.cache.temporary_folder()?;
    let mut sources = apt::signed_sources(&wanted.repositories, keys.path())?;
    if let Some(suite) = &wanted.suite {
        sources.push(format!("deb {}", apt::debian_source(suite, has_checksums)?));
    }
    Apt::update(&sources, &origin(wanted), job.cache, job.log)
}

/// The indexes' entries for `name` or `name=version`. What they lack is left out.
fn show(apt: &Apt<'_>, flag: &str, specs: impl IntoIterator<Item = String>) -> Result<Vec<PinnedPackage>> {
    // apt-cache fails if it finds none at all.
    let text = process::output(apt.command("apt-cache").args(["show", flag]).args(specs), &[]).unwrap_or_default();
    let entry = |text: &str| {
        let fields = deb::paragraph(text)?;
        let identity = deb::identity(&fields)?;
        let sha256 = deb::field(&fields, "SHA256").unwrap_or_default().parse().context(|| &identity.name)?;
        Ok(PinnedPackage { name: identity.name, version: identity.version, build: None, sha256 })
    };
    String::from_utf8_lossy(&text).split("\n\n").filter(|text| !text.trim().is_empty()).map(entry).collect()
}

fn look_up(apt: &Apt<'_>, specs: &[String], wanted: &AptPackages) -> Result<Vec<PinnedPackage>> {
    let found = show(apt, "--no-all-versions", specs.iter().cloned())?;
    let entry = |spec: &String| {
        found.iter().find(|package| package.name == *spec || package.spec() == *spec).cloned().ok_or_else(|| {
            Error::input(format!("there is no deb `{spec}` in {}", origin(wanted)))
                .help("give the exact name of a binary package for amd64, or `name=version`")
        })
    };
    specs.iter().map(entry).collect()
}

/// Exactly the packages that are asked for.
pub fn resolve(wanted: &AptPackages, job: &Job<'_>) -> Result<Vec<PinnedPackage>> {
    look_up(&update(wanted, false, job)?, &Vec::from_iter(wanted.packages.iter().cloned()), wanted)
}

/// Those, the essential packages and apt, with all that they depend on.
pub fn resolve_system(wanted: &AptPackages, job: &Job<'_>) -> Result<Vec<PinnedPackage>> {
    let apt = update(wanted, false, job)?;
    let mut command = apt.command("apt-get");
    command.args(["install", "--simulate", "?essential", "apt"]).args(&wanted.packages);
    let plan = process::output(&mut command, &[]).map_err(|error| {
        error.within(format!("cannot choose packages of {}", origin(wanted))).blame_input().help("check `packages`")
    })?;
    // `Inst name (version origin [architecture])`
    let spec = |line: &str| {
        let (name, rest) = line.strip_prefix("Inst ")?.split_once(" (")?;
        Some(format!("{name}={}", rest.split(' ').next()?))
    };
    look_up(&apt, &String::from_utf8_lossy(&plan).lines().filter_map(spec).collect::<Vec<_>>(), wanted)
}

/// The file of each package, in the cache.
pub fn download(wanted: &AptPackages, pinned: &[PinnedPackage], job: &Job<'_>) -> Result<Vec<PathBuf>> {
    let missing: Vec<&PinnedPackage> = pinned.iter().filter(|deb| job.downloads.find(deb.sha256).is_none()).collect();
    if !missing.is_empty() {
        job.downloads.refuse_if_offline("this layer is not in the cache")?;
        let apt = update(wanted, true, job)?;
        let offered = show(&apt, "--all-versions", missing.iter().map(|deb| deb.name.clone()))?;
        let gone: Vec<String> = missing.iter().filter(|deb| !offered.contains(deb)).map(|deb| deb.spec()).collect();
        if !gone.is_empty() {
            return Err(job.gone(wording::some_of(gone, 6), &origin(wanted)));
        }
        let what = format!("downloading {} from {}", wording::count(missing.len(), "deb"), origin(wanted));
        job.progress.note(&what);
        let arguments: Vec<String> =
            ["download".into()].into_iter().chain(missing.iter().map(|deb| deb.spec())).collect();
        apt.download(&arguments, &what)?.iter().try_for_each(|file| job.downloads.keep(file).map(drop))?;
    }
    let file =
        |deb: &PinnedPackage| job.downloads.find(deb.sha256).ok_or_else(|| job.gone(deb.spec(), &origin(wanted)));
    pinned.iter().map(file).collect()
}

/// No script of theirs runs.
pub fn unpack(debs: &[PathBuf], into: &Path) -> Result<()> {
    debs.iter().try_for_each(|deb| {
        ar::for_each_member(std::io::BufReader::new(fs_err::File::open(deb)?), |name, member| {
            if name.starts_with("data.tar") {
                unpack_root_tar(member, into)?;
            }
            Ok(true)
        })
        .context(|| deb.display())
    })
}
