//! Lists the cache, and prunes it by size or age.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::context::GlobalContext;
use crate::build::{Inventory, Item};
use crate::model::{Error, Result};
use crate::store::cache::{Cache, cache_layout};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct CacheReport {
    pub cache: PathBuf,
    /// In bytes. Builds share files, and so do roots, so the entries' sizes may add up to more.
    pub size: u64,
    pub entries: Vec<Item>,
}

fn folder(context: &GlobalContext<'_>) -> PathBuf {
    if let Some(bucket) = &context.cache_bucket {
        context.progress.note(&format!("this is the local copy; give {bucket} a rule that expires its objects"));
    }
    context.cache_folder()
}

pub fn list(context: &GlobalContext<'_>) -> Result<CacheReport> {
    let cache = Cache::peek(&folder(context))?;
    let inventory = Inventory::take(&cache)?;
    Ok(CacheReport { cache: cache.root().into(), size: inventory.size(), entries: inventory.items.into() })
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Pruned {
    pub cache: PathBuf,
    pub dry_run: bool,
    pub size: u64,
    pub freed: u64,
    pub removed: Vec<Item>,
}

fn check_prunable(context: &GlobalContext<'_>, named: &Path, cache: &Cache) -> Result<()> {
    let mut folders = cache_layout::FOLDERS.iter();
    // A script may prune before its first build, so only a folder that could be taken for a cache is an error.
    if !cache.exists() && folders.any(|name| named.join(name).exists()) && !cache_layout::holds_only_a_cache(named) {
        return Err(Error::input(format!("{} is not a cache of rockpkg, so nothing was removed", named.display()))
            .help("give `--cache` the folder that your builds use"));
    }
    for link in cache_layout::FOLDERS.iter().map(|name| cache.path(name)).filter(|path| path.is_symlink()) {
        context.progress.warn(&format!("{} is a link, so nothing in it is removed", link.display()));
    }
    Ok(())
}

/// Removes what was used longest ago, until both limits hold.
pub fn prune(
    context: &GlobalContext<'_>,
    max_size: Option<u64>,
    older_than: Option<Duration>,
    dry_run: bool,
) -> Result<Pruned> {
    let folder = folder(context);
    let cache = match dry_run {
        true => Cache::peek(&folder)?,
        false => {
            Cache::open_alone(&folder, || context.progress.note("waiting for the builds that are using the cache"))?
        }
    };
    check_prunable(context, &folder, &cache)?;
    let mut inventory = Inventory::take(&cache)?;
    let (before, now) = (inventory.size(), Timestamp::now());
    let mut removed = Vec::new();
    while let Some(oldest) = inventory.items.front() {
        let is_stale = older_than.is_some_and(|age| now.duration_since(oldest.last_used).unsigned_abs() >= age);
        if !is_stale && max_size.is_none_or(|most| inventory.size() <= most) {
            break;
        }
        removed.extend(inventory.drop_oldest());
    }
    inventory.drop_leftovers();
    if !dry_run && cache.exists() {
        inventory.delete_dropped()?;
    }
    Ok(Pruned {
        cache: cache.root().into(),
        dry_run,
        size: inventory.size(),
        freed: before - inventory.size(),
        removed,
    })
}
