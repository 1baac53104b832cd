//! Compares a batch of published packages with what was built for it.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::choice::Batch;
use super::compare::Pair;
use super::images::compare_images;
use super::report::Compared;
use crate::model::{Progress, Result};
use crate::pack::{Artifact, Compressors};
use crate::plan::Plan;
use crate::store::Storage;
use crate::store::cache::Cache;

pub fn compare_all(
    plan: &Plan<'_>,
    cache: &Cache,
    progress: &dyn Progress,
    storage: &dyn Storage,
    batch: &Batch<'_>,
    artifacts: &[Artifact],
) -> Result<Vec<Compared>> {
    let artifacts: BTreeMap<(&str, String), &Artifact> =
        artifacts.iter().map(|artifact| ((artifact.subrepo.as_str(), artifact.path(plan.matrix)), artifact)).collect();
    let pairs = batch.packages.iter().map(|chosen| Pair {
        path: chosen.published.path(&chosen.record.path),
        record: chosen.record,
        rebuilt: artifacts.get(&(chosen.published.name, chosen.record.path.clone())).map(|artifact| &artifact.package),
    });
    let pairs: Vec<Pair<'_>> = pairs.collect();
    let distinct: BTreeMap<_, &Pair<'_>> = pairs.iter().map(|pair| (pair.content_id(), pair)).collect();
    let compressors = Compressors::new(cache, plan.matrix);
    compressors.prepare(distinct.values().filter_map(|pair| pair.rebuilt), progress)?;
    progress.phase("compare", distinct.len());
    let is_image = |pair: &Pair<'_>| pair.rebuilt.is_some_and(|package| package.image.is_some());
    let (images, packages): (BTreeMap<_, _>, BTreeMap<_, _>) =
        distinct.into_iter().partition(|(_, pair)| is_image(pair));
    let compared = packages.into_par_iter().map(|(content_id, pair)| {
        let found = pair.compare(storage, &compressors, cache.temporary_folder()?.path())?;
        progress.tick();
        Ok((content_id, found))
    });
    let mut compared = compared.collect::<Result<BTreeMap<_, _>>>()?;
    let (content_ids, images): (Vec<_>, Vec<_>) = images.into_iter().unzip();
    let of_images = compare_images(&images, storage, &compressors, cache.temporary_folder()?.path())?;
    compared.extend(content_ids.into_iter().zip(of_images).inspect(|_| progress.tick()));
    let row = |pair: &Pair<'_>| {
        let (result, differences) = compared[&pair.content_id()].clone();
        Compared { path: pair.path.clone(), result, differences }
    };
    Ok(pairs.iter().map(row).collect())
}
