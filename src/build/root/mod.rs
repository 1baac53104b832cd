//! The file systems that builds run in.
//!
//! Each layer is unpacked once, into `roots/<its id>`. A root of several layers is a further folder
//! there, of hard links into those. An id follows from content: a layer's from its pin or its files,
//! and a root's from its layers. So any machine knows it before making the root.

mod compose;
mod conda;
mod debs;
mod image;
mod in_place;
mod job;
mod layer;
mod mmdebstrap;
mod needs;
mod pins;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub use needs::{MachineNeed, needs_of};

use super::downloads::Downloads;
use super::log::Log;
use super::scan;
use crate::model::{Digest, Error, Event, Progress, Result};
use crate::store::cache::{Cache, StatCache};
use crate::sys::atomic;
use crate::workspace::{Layer, Root, RootKind};

pub enum RootState {
    /// Its top folder: `/` for the host.
    Ready(PathBuf),
    NotMade(PathBuf),
}

#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub cache: &'a Cache,
    pub offline: bool,
    pub progress: &'a dyn Progress,
}

/// The layer, if a root is nothing but that.
fn only_layer(root: &Root) -> Option<&Layer> {
    match (&root.kind, root.layers()) {
        (RootKind::Layers { links, env, .. }, [only]) if only.into.is_empty() && links.is_empty() && env.is_empty() => {
            Some(only)
        }
        _ => None,
    }
}

impl Roots<'_> {
    /// `None` for a root that is used where it lies. Whoever asks for the id uses the root, if only through
    /// cached builds, so this keeps the root and its layers from being pruned.
    fn id(self, root: &Root, stat_cache: &StatCache<Digest>) -> Result<Option<Digest>> {
        let RootKind::Layers { layers, links, env } = &root.kind else { return Ok(None) };
        let placed = |layer: &Layer| Ok((layer::id(layer, self.cache, stat_cache)?, layer.into.clone()));
        let placed = layers.iter().map(placed).collect::<Result<Vec<_>>>()?;
        let id = if only_layer(root).is_some() { placed[0].0 } else { Digest::of_value(&(&placed, links, env)) };
        if self.cache.exists() {
            placed.iter().map(|(id, _)| *id).chain([id]).for_each(|id| Cache::mark_used(&self.folder(id)));
        }
        Ok(Some(id))
    }

    /// What stands for the root in a task's key. `None` for this machine, of which only some programs count.
    pub(super) fn key(self, root: &Root, ours: &[PathBuf], stat_cache: &StatCache<Digest>) -> Result<Option<Digest>> {
        match &root.kind {
            RootKind::Path(_) if !root.is_this_machine() => {
                let (RootState::Ready(top) | RootState::NotMade(top)) = self.state(root)?;
                in_place::id(&top, ours, self.cache).map(Some).map_err(|error| error.at(&root.span))
            }
            _ => self.id(root, stat_cache),
        }
    }

    fn folder(self, id: Digest) -> PathBuf {
        self.cache.path(format!("roots/{}", id.short()))
    }

    fn is_unpacked(self, layer: &Layer) -> bool {
        layer::id(layer, self.cache, &StatCache::disabled()).is_ok_and(|id| self.folder(id).is_dir())
    }

    pub fn state(self, root: &Root) -> Result<RootState> {
        let made = self.id(root, &scan::file_stat_cache(self.cache))?.map(|id| self.folder(id));
        Ok(match (&root.kind, made) {
            (_, Some(folder)) if folder.is_dir() => RootState::Ready(folder),
            (_, Some(folder)) => RootState::NotMade(folder),
            (RootKind::Path(folder), None) if folder.join("usr").is_dir() => {
                RootState::Ready(fs_err::canonicalize(folder)?)
            }
            (RootKind::Path(folder), None) => {
                let error = Error::input(format!("{} is not a root file system", folder.display()));
                return Err(error.at(&root.span).help(match folder.is_file() {
                    true => "name an archive with `tarball` instead of `path`",
                    false => "name the folder that holds `usr` and `etc`, relative to arch-matrix.toml",
                }));
            }
            _ => RootState::Ready("/".into()),
        })
    }

    /// Makes the root if it is not there yet, and returns its top folder.
    pub(super) fn ready(self, root: &Root) -> Result<PathBuf> {
        let folder = match self.state(root)? {
            RootState::Ready(folder) => return Ok(folder),
            RootState::NotMade(folder) => folder,
        };
        self.progress.note(&format!("making the root `{}`, once; this can take minutes", root.name));
        let (started, layers) = (Instant::now(), self.ready_layers(root)?);
        if only_layer(root).is_none() {
            self.make_once(&folder, root, |into| compose::compose(root, &layers, into))
                .map_err(|error| error.at(&root.span))?;
        }
        self.progress.note(&format!("made the root `{}` in {} s", root.name, started.elapsed().as_secs()));
        Ok(folder)
    }

    /// The folder of each layer.
    fn ready_layers(self, root: &Root) -> Result<Vec<PathBuf>> {
        let (log, stat_cache) = (self.log(root)?, scan::file_stat_cache(self.cache));
        self.progress.phase("root", root.layers().len());
        let ready = |layer: &Layer| {
            let folder = self.folder(layer::id(layer, self.cache, &stat_cache)?);
            let (step, started, is_cached) = (&layer::label(layer), Instant::now(), folder.is_dir());
            self.progress.tell(Event::Started { step });
            let unpack = |into: &Path| {
                layer::unpack(layer, &self.job(root, &log), into)?;
                match only_layer(root).is_some() && !["usr", "bin"].iter().any(|top| into.join(top).is_dir()) {
                    true => Err(Error::input("this is not a root file system")
                        .help("pack it with `usr` and `etc` at its top, as `tar -cf root.tar -C FOLDER .` does")),
                    false => Ok(()),
                }
            };
            self.make_once(&folder, root, unpack).map_err(|error| error.at(&layer.span))?;
            let outcome = if is_cached { "reused" } else { "unpacked" };
            self.progress.tell(Event::Finished { step, outcome, took: Some(started.elapsed()) });
            Ok(folder)
        };
        root.layers().iter().map(ready).collect()
    }

    /// The folder appears whole or not at all.
    fn make_once(self, folder: &Path, root: &Root, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let (parent, name) = (atomic::parent(folder), folder.file_name().unwrap_or_default().display());
        // By folder, since workspaces that share a cache may call one root by different names.
        let _lock = self.cache.lock(&format!("root-{name}"), || {
            self.progress.note(&format!("waiting for another process to make the root `{}`", root.name))
        })?;
        if !folder.is_dir() {
            // The child of a killed attempt may still be writing to that attempt's folder, so each has its own.
            let lead = format!("{name}.partial");
            for entry in parent.read_dir().into_iter().flatten().flatten() {
                if entry.file_name().as_encoded_bytes().starts_with(lead.as_bytes()) {
                    let _ = atomic::remove_tree(&entry.path());
                }
            }
            let partial = parent.join(format!("{lead}-{:08x}", rand::random::<u32>()));
            fill(&partial).inspect_err(|_| drop(atomic::remove_tree(&partial)))?;
            rustix::fs::syncfs(fs_err::File::open(&partial)?).map_err(std::io::Error::from)?;
            fs_err::rename(&partial, folder)?;
        }
        Cache::mark_used(folder);
        Ok(())
    }

    fn log(self, root: &Root) -> Result<Log> {
        Log::create(self.cache, &format!("root-{}", root.name))
    }

    fn job<'j>(&'j self, root: &'j Root, log: &'j Log) -> job::Job<'j> {
        let downloads = Downloads { cache: self.cache, offline: self.offline };
        job::Job { root: &root.name, cache: self.cache, downloads, log, progress: self.progress }
    }

    /// Gives each layer that has no pin the one that this cache resolved for it before, if there is one.
    pub fn recall_pins(self, root: &mut Root) {
        for layer in root.layers_mut().iter_mut().filter(|layer| layer.pin.is_none()) {
            layer.pin = pins::recall(layer, self.cache);
        }
    }

    /// Asks the repositories and registries for each wanted layer that has no pin.
    pub fn resolve_pins(self, root: &mut Root, is_wanted: impl Fn(&Layer) -> bool) -> Result<()> {
        let is_open = |layer: &Layer| layer.pin.is_none() && layer.request().is_some() && is_wanted(layer);
        let steps = root.layers().iter().filter(|layer| is_open(layer)).count();
        if steps == 0 {
            return Ok(());
        }
        let (unpinned, log) = (root.clone(), self.log(root)?);
        self.progress.phase("resolve", steps);
        for layer in root.layers_mut().iter_mut().filter(|layer| is_open(layer)) {
            let (step, started) = (&layer::label(layer), Instant::now());
            self.progress.tell(Event::Started { step });
            let pin = layer::resolve(layer, &self.job(&unpinned, &log)).map_err(|error| error.at(&layer.span))?;
            pins::remember(layer, &pin, self.cache)?;
            layer.pin = Some(pin);
            self.progress.tell(Event::Finished { step, outcome: "resolved", took: Some(started.elapsed()) });
        }
        Ok(())
    }
}
