//! Makes roots in the cache.
//!
//! Each layer is unpacked once, into `roots/<its id>`. A root of several layers is one more folder
//! there, made of hard links into those. A layer's id is a digest of its pin or its files, and a root's id
//! is a digest of its layers' ids, so every machine knows an id before it makes the root.
//!
//! A layer that came whole from a bucket, and a root that has such a layer, lie under another name. Nothing shows that
//! they follow from their pins, so `verify --rebuild` makes its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::compose::compose;
use super::in_place;
use super::layers::{download_layer, layer_provider, upload_layer};
use super::provider::{LayerContext, MachineNeed};
use crate::build::downloads::Downloads;
use crate::build::log::Log;
use crate::build::scan::file_stat_cache;
use crate::model::{Digest, Error, Event, Progress, Result};
use crate::store::Retry;
use crate::store::cache::{Cache, StatCache};
use crate::sys::atomic;
use crate::workspace::{Layer, Root, RootKind};

pub enum RootState {
    /// Its top folder: `/` for the host.
    Ready(PathBuf),
    NotMade(PathBuf),
}

#[derive(Clone, Copy)]
enum Maker {
    ThisMachine,
    Another,
}

#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub cache: &'a Cache,
    pub offline: bool,
    pub retry: Retry,
    pub progress: &'a dyn Progress,
}

/// The root's layer, if it has just one, at its top, and no links or variables.
pub(super) fn only_layer(root: &Root) -> Option<&Layer> {
    match (&root.kind, root.layers()) {
        (RootKind::Layers { links, env, .. }, [only]) if only.into.is_empty() && links.is_empty() && env.is_empty() => {
            Some(only)
        }
        _ => None,
    }
}

impl<'a> Roots<'a> {
    pub fn downloads(self) -> Downloads<'a> {
        Downloads { cache: self.cache, offline: self.offline, retry: self.retry }
    }

    /// `None` for a root that is used in place. Marks the root and its layers as used, so that they are
    /// not pruned while builds with their id are still read from the cache.
    fn id(self, root: &Root, stat_cache: &StatCache<Digest>) -> Result<Option<Digest>> {
        let RootKind::Layers { layers, links, env } = &root.kind else { return Ok(None) };
        let placed = |layer: &Layer| Ok((layer_id(layer, self.cache, stat_cache)?, layer.into.clone()));
        let placed = layers.iter().map(placed).collect::<Result<Vec<_>>>()?;
        let id = if only_layer(root).is_some() { placed[0].0 } else { Digest::of_value(&(&placed, links, env)) };
        if self.cache.exists() {
            placed.iter().map(|(id, _)| *id).chain([id]).for_each(|id| Cache::mark_used(&self.folder(id)));
        }
        Ok(Some(id))
    }

    /// The root's part of a cache key. `None` for this machine, whose programs are hashed instead.
    pub fn key(self, root: &Root, excluded: &[PathBuf], stat_cache: &StatCache<Digest>) -> Result<Option<Digest>> {
        match &root.kind {
            RootKind::Path(_) if !root.is_this_machine() => {
                let (RootState::Ready(top) | RootState::NotMade(top)) = self.state(root)?;
                in_place::id(&top, excluded, self.cache).map(Some).map_err(|error| error.at(&root.span))
            }
            _ => self.id(root, stat_cache),
        }
    }

    fn folder_of(self, maker: Maker, id: Digest) -> PathBuf {
        let id = match maker {
            Maker::ThisMachine => id,
            Maker::Another => Digest::of_value(&("from a bucket", id)),
        };
        self.cache.path(format!("roots/{}", id.short()))
    }

    /// Where it is, or else where this machine would make it.
    fn folder(self, id: Digest) -> PathBuf {
        let [own, received] = [Maker::ThisMachine, Maker::Another].map(|maker| self.folder_of(maker, id));
        if self.cache.trusts_others && !own.is_dir() && received.is_dir() { received } else { own }
    }

    pub fn state(self, root: &Root) -> Result<RootState> {
        let made = self.id(root, &file_stat_cache(self.cache))?.map(|id| self.folder(id));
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
    pub fn ready(self, root: &Root) -> Result<PathBuf> {
        if let RootState::Ready(folder) = self.state(root)? {
            return Ok(folder);
        }
        let Some(id) = self.id(root, &file_stat_cache(self.cache))? else { return Ok("/".into()) };
        self.progress.note(&format!("making {root}, once; this can take minutes"));
        let (started, layers) = (Instant::now(), self.ready_layers(root)?);
        if only_layer(root).is_none() {
            let folders: Vec<PathBuf> = layers.iter().map(|&layer| self.folder(layer)).collect();
            let is_own = layers.iter().zip(&folders).all(|(&id, at)| *at == self.folder_of(Maker::ThisMachine, id));
            let maker = if is_own { Maker::ThisMachine } else { Maker::Another };
            let compose = |into: &Path| compose(root, &folders, into).map(|()| maker);
            self.make_once(id, root, compose).map_err(|error| error.at(&root.span))?;
        }
        self.progress.note(&format!("made {root} in {} s", started.elapsed().as_secs()));
        Ok(self.folder(id))
    }

    /// The id of each layer.
    fn ready_layers(self, root: &Root) -> Result<Vec<Digest>> {
        let (log, stat_cache) = (self.log(root)?, file_stat_cache(self.cache));
        self.progress.phase("root", root.layers().len());
        let ready = |layer: &Layer| {
            let (id, provider) = (layer_id(layer, self.cache, &stat_cache)?, layer_provider(layer));
            let (step, started, mut outcome) = (&provider.label(), Instant::now(), "reused");
            self.progress.report(Event::Started { step });
            let unpack = |into: &Path| {
                if provider.is_shared_whole() && download_layer(self.cache, id, into)? {
                    outcome = "downloaded";
                    return Ok(Maker::Another);
                }
                outcome = "unpacked";
                provider.unpack(layer, &self.layer_context(root, &log), into)?;
                if provider.is_shared_whole() {
                    upload_layer(self.cache, id, into);
                }
                let is_entered = root.base_of.is_none() && only_layer(root).is_some();
                match is_entered && !["usr", "bin"].iter().any(|top| into.join(top).is_dir()) {
                    true => Err(Error::input("this is not a root file system")
                        .help("pack it with `usr` and `etc` at its top, as `tar -cf root.tar -C FOLDER .` does")),
                    false => Ok(Maker::ThisMachine),
                }
            };
            let made = log.shown_during(step, self.progress, || self.make_once(id, root, unpack));
            made.map_err(|error| error.at(&layer.span))?;
            self.progress.report(Event::Finished { step, outcome, took: Some(started.elapsed()) });
            Ok(id)
        };
        root.layers().iter().map(ready).collect()
    }

    /// Creates the folder atomically, unless it exists.
    fn make_once(self, id: Digest, root: &Root, fill: impl FnOnce(&Path) -> Result<Maker>) -> Result<()> {
        let (parent, name) = (self.cache.path("roots"), id.short());
        // The lock is named after the folder, since workspaces that share a cache may name one root differently.
        let _lock = self.cache.lock(&format!("root-{name}"), || {
            self.progress.note(&format!("waiting for another process to make {root}"))
        })?;
        if !self.folder(id).is_dir() {
            // The child of a killed attempt may still be writing to that attempt's folder, so each attempt has its own.
            let lead = format!("{name}.partial");
            for entry in parent.read_dir().into_iter().flatten().flatten() {
                if entry.file_name().as_encoded_bytes().starts_with(lead.as_bytes()) {
                    let _ = atomic::remove_tree(&entry.path());
                }
            }
            let partial = parent.join(format!("{lead}-{:08x}", rand::random::<u32>()));
            let maker = fill(&partial).inspect_err(|_| drop(atomic::remove_tree(&partial)))?;
            rustix::fs::syncfs(fs_err::File::open(&partial)?).map_err(std::io::Error::from)?;
            fs_err::rename(&partial, self.folder_of(maker, id))?;
        }
        Cache::mark_used(&self.folder(id));
        Ok(())
    }

    pub fn log(self, root: &Root) -> Result<Log> {
        Log::create(self.cache, &format!("root-{}", root.name))
    }

    pub fn layer_context(self, root: &'a Root, log: &'a Log) -> LayerContext<'a> {
        LayerContext { root, cache: self.cache, downloads: self.downloads(), log, progress: self.progress }
    }

    /// What this machine must have to make the root, sorted by name.
    pub fn machine_needs(self, root: &Root) -> Vec<MachineNeed> {
        let mut needs = BTreeMap::new();
        for layer in root.layers() {
            let provider = layer_provider(layer);
            let is_unpacked =
                || layer_id(layer, self.cache, &StatCache::disabled()).is_ok_and(|id| self.folder(id).is_dir());
            needs.extend(provider.unusable_path(layer).map(|(path, error)| (path.display().to_string(), Err(error))));
            needs.extend(provider.machine_needs(layer, &root.name, &is_unpacked));
        }
        needs.into_iter().collect()
    }
}

fn layer_id(layer: &Layer, cache: &Cache, stat_cache: &StatCache<Digest>) -> Result<Digest> {
    let provider = layer_provider(layer);
    let id = match provider.unusable_path(layer) {
        Some((path, error)) => Err(error.within(path.display())),
        None => provider.id(layer, cache, stat_cache),
    };
    id.map_err(|error| error.blame_input().at(&layer.span))
}
