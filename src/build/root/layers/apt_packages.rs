//! Chooses and downloads debs from Debian's archive and other apt repositories.

use std::path::{Path, PathBuf};

use crate::build::apt;
use crate::build::apt::Apt;
use crate::build::root::provider::{LayerContext, LayerMaterial, MachineNeed, missing_path, program_need};
use crate::inspect::deb;
use crate::model::{Context, CpuArch, Error, Result, purl, wording};
use crate::store::http;
use crate::sys::parallel::map_concurrently;
use crate::sys::process;
use crate::workspace::{AptPackages, Layer, Pin, PinnedPackage};

fn origin(wanted: &AptPackages) -> String {
    let others = (!wanted.repositories.is_empty()).then(|| "the layer's `repositories`".to_owned());
    wording::list(wanted.suite.iter().map(|suite| format!("Debian {suite}")).chain(others), " or ")
}

fn update<'a>(wanted: &AptPackages, has_checksums: bool, context: &LayerContext<'a>) -> Result<Apt<'a>> {
    let keys = context.cache.temporary_folder()?;
    let mut sources = apt::signed_sources(&wanted.repositories, keys.path())?;
    if let Some(suite) = &wanted.suite {
        sources.push(format!("deb {}", apt::debian_source(suite, has_checksums)?));
    }
    Apt::update(&sources, &origin(wanted), context.cache, context.log)
}

/// The index entries for each `name` or `name=version`. Unknown ones are left out.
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
                .help(format!("give the exact name of a binary package for {}, or `name=version`", CpuArch::NATIVE.deb))
        })
    };
    specs.iter().map(entry).collect()
}

/// The named packages, without their dependencies.
pub fn resolve(wanted: &AptPackages, context: &LayerContext<'_>) -> Result<Vec<PinnedPackage>> {
    look_up(&update(wanted, false, context)?, &Vec::from_iter(wanted.packages.iter().cloned()), wanted)
}

/// The named packages, the essential ones and apt, with all their dependencies.
pub fn resolve_system(wanted: &AptPackages, context: &LayerContext<'_>) -> Result<Vec<PinnedPackage>> {
    let apt = update(wanted, false, context)?;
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

/// Returns the path of each package in the cache.
pub fn download(wanted: &AptPackages, pinned: &[PinnedPackage], context: &LayerContext<'_>) -> Result<Vec<PathBuf>> {
    let downloads = context.downloads;
    let found =
        map_concurrently(pinned, |deb| downloads.find(deb.sha256).or_else(|| downloads.receive(deb.sha256, None)));
    let missing: Vec<&PinnedPackage> =
        pinned.iter().zip(found).filter_map(|(deb, file)| file.is_none().then_some(deb)).collect();
    if !missing.is_empty() {
        context.downloads.refuse_if_offline("this layer is not in the cache")?;
        let apt = update(wanted, true, context)?;
        let offered = show(&apt, "--all-versions", missing.iter().map(|deb| deb.name.clone()))?;
        let gone: Vec<String> = missing.iter().filter(|deb| !offered.contains(deb)).map(|deb| deb.spec()).collect();
        if !gone.is_empty() {
            return Err(context.gone(wording::some_of(gone, 6), &origin(wanted)));
        }
        let what = format!("downloading {} from {}", wording::count(missing.len(), "deb"), origin(wanted));
        context.progress.note(&what);
        let arguments: Vec<String> =
            ["download".into()].into_iter().chain(missing.iter().map(|deb| deb.spec())).collect();
        apt.download(&arguments, &what)?.iter().try_for_each(|file| context.downloads.keep(file).map(drop))?;
    }
    let file = |deb: &PinnedPackage| {
        context.downloads.find(deb.sha256).ok_or_else(|| context.gone(deb.spec(), &origin(wanted)))
    };
    let files = pinned.iter().map(file).collect::<Result<_>>()?;
    map_concurrently(&missing, |deb| downloads.share(deb.sha256, None));
    Ok(files)
}

/// A pinned layer is verified by checksums, and needs no key.
pub fn missing_key<'a>(wanted: &'a AptPackages, layer: &Layer) -> Option<(&'a Path, Error)> {
    let keyless = wanted.repositories.iter().find(|source| layer.pin.is_none() && !source.key.exists());
    keyless.map(|source| (&*source.key, missing_path()))
}

pub fn machine_needs(wanted: &AptPackages, layer: &Layer, needs_mirror: bool) -> Vec<MachineNeed> {
    let no_apt = || Error::job("debs are fetched with apt, which is not installed").help("install the package `apt`");
    let mut needs = vec![program_need("apt-get", process::find("apt-get").ok_or_else(no_apt))];
    if wanted.suite.is_some() && needs_mirror {
        needs.push(("Debian mirror".into(), apt::debian_mirror().map(|url| http::shown(&url))));
    }
    if wanted.suite.is_some() && layer.pin.is_none() {
        needs.push(("Debian keyring".into(), apt::debian_keyring().map(String::from)));
    }
    needs
}

pub fn materials(pin: &Pin) -> Vec<LayerMaterial> {
    LayerMaterial::of_packages(pin, |package| purl("deb/debian", &package.spec(), &[]))
}
