//! Lists the cache, and prunes it by size or age.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::context::GlobalContext;
use crate::build::{CacheEntry, Inventory, check_prunable};
use crate::model::Result;
use crate::store::cache::Cache;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct CacheReport {
    pub cache: PathBuf,
    /// In bytes. Builds share files, and so do roots, so the entries' sizes may add up to more.
    pub size: u64,
    pub entries: Vec<CacheEntry>,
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
pub struct PruneReport {
    pub cache: PathBuf,
    pub dry_run: bool,
    pub size: u64,
    pub freed: u64,
    pub removed: Vec<CacheEntry>,
}

/// Removes what was used longest ago, until both limits hold.
pub fn prune(
    context: &GlobalContext<'_>,
    max_size: Option<u64>,
    older_than: Option<Duration>,
    dry_run: bool,
) -> Result<PruneReport> {
    let folder = folder(context);
    let cache = match dry_run {
        true => Cache::peek(&folder)?,
        false => {
            Cache::open_exclusive(&folder, || context.progress.note("waiting for the builds that are using the cache"))?
        }
    };
    check_prunable(&folder, &cache, context.progress)?;
    let mut inventory = Inventory::take(&cache)?;
    let before = inventory.size();
    let removed = inventory.drop_beyond(max_size, older_than);
    if !dry_run && cache.exists() {
        inventory.delete_dropped()?;
    }
    Ok(PruneReport {
        cache: cache.root().into(),
        dry_run,
        size: inventory.size(),
        freed: before - inventory.size(),
        removed,
    })
}
