//! Gives pins to the layers that lack one.

use std::collections::BTreeSet;
use std::time::Instant;

use super::cached::{cache_pin, load_cached_pins};
use crate::build::root::layers::layer_provider;
use crate::build::root::provider::LayerContext;
use crate::build::root::roots::Roots;
use crate::model::{Event, Result};
use crate::plan::{Plan, Request};
use crate::workspace::{Layer, Matrix, Pin, Root, Workspace};

/// What a command does about a layer that the lock file does not pin.
#[derive(Clone, Copy, PartialEq)]
pub enum Unpinned {
    /// Uses no network. Takes the cache's pin where a build would.
    UseCached,
    Resolve,
    /// Resolves it, and adds the pin to the lock file if the workspace has one.
    UpdateLockFile,
}

fn lacks_pin(layer: &Layer) -> bool {
    layer.pin.is_none() && layer.request().is_some()
}

/// The roots that lack a pin: those that the request builds in, and the bases of the images that `packs` names.
pub fn unpinned_roots(
    workspace: &Workspace,
    request: &Request,
    packs: &dyn Fn(&str) -> bool,
) -> Result<BTreeSet<String>> {
    let is_unpinned = |root: &Root| root.layers().iter().any(lacks_pin);
    if !workspace.matrix.roots.values().any(is_unpinned) {
        return Ok(BTreeSet::new());
    }
    let plan = Plan::new(workspace, request)?;
    let used = plan.tasks.iter().map(|task| &task.root).chain(plan.tests.iter().map(|test| &test.root));
    let bases = plan.images.iter().filter(|image| packs(&image.wanted.name)).filter_map(|image| image.base);
    Ok(used.chain(bases).filter(|root| is_unpinned(root)).map(|root| root.name.clone()).collect())
}

/// Pins a root that a command is about to use.
pub fn pin_root(roots: Roots<'_>, root: &mut Root, unpinned: Unpinned, has_lock_file: bool) -> Result<()> {
    // A cached pin may be months old, so it goes into a lock file only when there is no network.
    if !has_lock_file || roots.offline || unpinned == Unpinned::Resolve {
        load_cached_pins(root, roots.cache);
    }
    if unpinned == Unpinned::UseCached {
        return Ok(());
    }
    resolve_pins(roots, root, |layer| has_lock_file || layer_provider(layer).requires_pin())
}

/// Pins every root for the lock file. Those in `updated` are resolved again even if they have pins.
pub fn pin_all_roots(roots: Roots<'_>, matrix: &mut Matrix, updated: &BTreeSet<String>) -> Result<()> {
    for root in matrix.roots.values_mut() {
        if updated.contains(&root.name) {
            root.layers_mut().iter_mut().for_each(|layer| layer.pin = None);
        } else if roots.offline {
            load_cached_pins(root, roots.cache);
        }
        resolve_pins(roots, root, |_| true)?;
    }
    Ok(())
}

fn resolve_pins(roots: Roots<'_>, root: &mut Root, is_wanted: impl Fn(&Layer) -> bool) -> Result<()> {
    let steps = root.layers().iter().filter(|layer| lacks_pin(layer) && is_wanted(layer)).count();
    if steps == 0 {
        return Ok(());
    }
    let (unpinned, log) = (root.clone(), roots.log(root)?);
    roots.progress.phase("resolve", steps);
    for layer in root.layers_mut().iter_mut().filter(|layer| lacks_pin(layer) && is_wanted(layer)) {
        let (step, started) = (&layer_provider(layer).label(), Instant::now());
        roots.progress.report(Event::Started { step });
        let pin = resolve_layer(layer, &roots.layer_context(&unpinned, &log)).map_err(|error| error.at(&layer.span))?;
        cache_pin(layer, &pin, roots.cache)?;
        layer.pin = Some(pin);
        roots.progress.report(Event::Finished { step, outcome: "resolved", took: Some(started.elapsed()) });
    }
    Ok(())
}

fn resolve_layer(layer: &Layer, context: &LayerContext<'_>) -> Result<Pin> {
    let provider = layer_provider(layer);
    if !provider.resolves_offline() {
        context.downloads.refuse_if_offline("what this stands for is in no lock file and not in the cache")?;
    }
    let mut pin = Pin { request: layer.request().unwrap_or_default(), ..provider.resolve(context)? };
    pin.packages.sort();
    Ok(pin)
}
