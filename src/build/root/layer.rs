//! For each kind of layer: its id, how it is resolved to a pin, and how it is unpacked.

use std::path::Path;

use super::job::Job;
use super::{conda, debs, image, in_place, mmdebstrap};
use crate::archive;
use crate::build::downloads::download_url;
use crate::build::exec::work;
use crate::build::scan;
use crate::build::scan::{Scan, file_digest};
use crate::model::{Context, Digest, Error, FileList, Result, wording};
use crate::store::cache::{Cache, StatCache};
use crate::store::http;
use crate::workspace::{AptPackages, Image, Layer, LayerKind, Pin};

/// A few words for progress.
pub fn label(layer: &Layer) -> String {
    let name = |path: &Path| path.file_name().unwrap_or(path.as_os_str()).display().to_string();
    match &layer.kind {
        LayerKind::Debian(wanted) => format!("debian {}", wording::list(&wanted.suite, "")),
        LayerKind::Debs(wanted) => format!("debs {}", wording::some_of(&wanted.packages, 2)),
        LayerKind::Conda { specs, .. } => format!("conda {}", wording::some_of(specs, 2)),
        LayerKind::Image(image) => format!("image {}", image.name()),
        LayerKind::Path(path) => format!("path {}", name(path)),
        LayerKind::Tarball(path) => format!("tarball {}", name(path)),
        LayerKind::Download { url, .. } => format!("tarball {}", http::shown(url)),
    }
}

/// A file or folder that the layer names and that cannot serve, with the reason.
pub fn unusable_path(layer: &Layer) -> Option<(&Path, Error)> {
    let missing = || Error::input("missing").help("paths are relative to arch-matrix.toml");
    match &layer.kind {
        LayerKind::Path(path) | LayerKind::Tarball(path) if matches!(path.try_exists(), Ok(false)) => {
            Some((path, missing()))
        }
        LayerKind::Path(path) if path.exists() && !path.is_dir() => {
            Some((path, Error::input("not a folder").help("name an archive with `tarball` instead of `path`")))
        }
        LayerKind::Tarball(path) if path.is_dir() => {
            Some((path, Error::input("not an archive").help("name a folder with `path` instead of `tarball`")))
        }
        LayerKind::Debian(wanted) | LayerKind::Debs(wanted) if layer.pin.is_none() => {
            wanted.repositories.iter().find(|source| !source.key.exists()).map(|source| (&*source.key, missing()))
        }
        _ => None,
    }
}

pub fn id(layer: &Layer, cache: &Cache, stat_cache: &StatCache<Digest>) -> Result<Digest> {
    let of_input = |error: Error| error.blame_input().at(&layer.span);
    if let Some((path, error)) = unusable_path(layer) {
        return Err(of_input(error.within(path.display())));
    }
    let content = |Pin { request: _, sha256, packages }: &Pin| {
        (*sha256, packages.iter().map(|package| package.sha256).collect::<Vec<_>>())
    };
    Ok(match (&layer.kind, &layer.pin) {
        (LayerKind::Tarball(path), _) => file_digest(path, stat_cache).map_err(of_input)?,
        (LayerKind::Download { sha256, .. }, _) => *sha256,
        (LayerKind::Path(folder), _) => {
            let files = scan_folder(folder, layer, cache).map_err(of_input)?;
            let rows =
                files.iter().map(|entry| (&entry.path, entry.mode & 0o100, entry.identity().1, entry.link_target()));
            Digest::of_value(&("path", rows.collect::<Vec<_>>()))
        }
        (LayerKind::Debian(AptPackages { suite, packages, repositories }), None) => {
            let repositories =
                repositories.iter().map(|source| Ok((&source.line, file_digest(&source.key, stat_cache)?)));
            let repositories = repositories.collect::<Result<Vec<_>>>().map_err(of_input)?;
            Digest::of_value(&(suite, packages, repositories))
        }
        // Only `plan` and `doctor` meet a layer that is not resolved, and they make nothing.
        (_, None) => Digest::of_value(&("unresolved", layer.request())),
        (LayerKind::Debian(_), Some(pin)) => Digest::of_value(&("debian", content(pin))),
        (LayerKind::Debs(_), Some(pin)) => Digest::of_value(&("debs", content(pin))),
        (LayerKind::Image(_), Some(pin)) => Digest::of_value(&("image", content(pin))),
        // conda writes the prefix into the files.
        (LayerKind::Conda { .. }, Some(pin)) => Digest::of_value(&("conda", content(pin), &layer.into)),
    })
}

/// The folder may be a whole system, with its devices and with /proc mounted.
fn scan_folder(folder: &Path, layer: &Layer, cache: &Cache) -> Result<FileList> {
    let folder = fs_err::canonicalize(folder)?;
    let stat_cache = StatCache::open(cache, &format!("tree {}", folder.display()));
    let volatile = in_place::VOLATILE.map(|name| folder.join(name));
    let skip = |path: &Path| {
        path.ends_with(".git")
            || path.ends_with(".rockpkg")
            || layer.into.is_empty() && volatile.iter().any(|top| path.parent() == Some(top))
            || path.symlink_metadata().is_ok_and(|found| !(found.is_file() || found.is_dir() || found.is_symlink()))
    };
    let files = Scan { stat_cache: &stat_cache, skip: &skip, compress: None }.tree(&folder)?;
    stat_cache.save().map(|()| files)
}

pub fn resolve(layer: &Layer, job: &Job<'_>) -> Result<Pin> {
    if !matches!(layer.kind, LayerKind::Image(Image::Layout { .. })) {
        job.downloads.refuse_if_offline("what this stands for is in no lock file and not in the cache")?;
    }
    let mut pin = Pin { request: layer.request().unwrap_or_default(), ..Pin::default() };
    match &layer.kind {
        LayerKind::Debian(wanted) => pin.packages = debs::resolve_system(wanted, job)?,
        LayerKind::Debs(wanted) => pin.packages = debs::resolve(wanted, job)?,
        LayerKind::Conda { specs, glibc } => pin.packages = conda::resolve(specs, *glibc, job)?,
        LayerKind::Image(image) => pin.sha256 = Some(image::resolve(image, job)?),
        LayerKind::Path(_) | LayerKind::Tarball(_) | LayerKind::Download { .. } => {}
    }
    pin.packages.sort();
    Ok(pin)
}

fn unpack_tarball(archive: &Path, into: &Path) -> Result<()> {
    archive::unpack_root(archive, into)?;
    match fs_err::read_dir(into)?.next() {
        Some(_) => Ok(()),
        None => Err(Error::input("it holds no files").help("download or pack it again, or remove this layer")),
    }
}

pub fn unpack(layer: &Layer, job: &Job<'_>, into: &Path) -> Result<()> {
    match (&layer.kind, &layer.pin) {
        (LayerKind::Tarball(archive), _) => unpack_tarball(archive, into).context(|| archive.display()),
        (LayerKind::Download { url, sha256 }, _) => {
            let archive = job.downloads.get(*sha256, &layer.span, &|to| download_url(url, *sha256, to))?;
            unpack_tarball(&archive, into).context(|| http::shown(url))
        }
        (LayerKind::Path(folder), _) => scan::lay_out(
            &scan_folder(folder, layer, job.cache)?,
            &FileList::default(),
            into,
            Some(work::source_time()),
            job.cache,
        ),
        (LayerKind::Debian(wanted), None) => mmdebstrap::from_suite(wanted, job, into),
        (LayerKind::Debian(wanted), Some(pin)) => {
            mmdebstrap::from_debs(&pin.packages, &debs::download(wanted, &pin.packages, job)?, job, into)
        }
        (LayerKind::Debs(wanted), Some(pin)) => debs::unpack(&debs::download(wanted, &pin.packages, job)?, into),
        (LayerKind::Conda { .. }, Some(pin)) => conda::install(&pin.packages, &layer.into, job, into),
        (LayerKind::Image(image), Some(Pin { sha256: Some(manifest), .. })) => {
            image::unpack(image, *manifest, job, into)
        }
        _ => Err(Error::input("this layer has no pin").help(format!("run `rockpkg lock --update {}`", job.root))),
    }
}
