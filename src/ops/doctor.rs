//! What this machine lacks for a build. It compiles and fetches nothing, and leaves a bucket as it was.

use std::path::Path;

use serde::Serialize;

use super::context::GlobalContext;
use super::lock::pinned_workspace;
use crate::build::{DoctorCheck, Unpinned, check_base, check_tasks, free_space, without_repeats};
use crate::model::Result;
use crate::plan::{BuildRequest, Plan};
use crate::store::Client as BucketClient;
use crate::store::cache::Cache;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct DoctorReport {
    pub checks: Vec<DoctorCheck>,
}

pub fn doctor(context: &GlobalContext<'_>, build: &BuildRequest) -> Result<DoctorReport> {
    let workspace = pinned_workspace(context, build, Unpinned::UseCached)?;
    let plan = Plan::new(&workspace, &build.request)?;
    let cache = Cache::peek(&context.cache_folder())?;
    let mut checks = check_tasks(&workspace, &context.key_calculator(&plan, &cache, None));
    checks.extend(plan.bases().flat_map(|root| check_base(context.roots(&cache), root)));
    checks.push(DoctorCheck::of("key", key(context)));
    checks.push(DoctorCheck::of("cache", free_space(&context.cache_folder())));
    let bucket = |url: &str| BucketClient::new(url, context.retry);
    if let Some(url) = &context.cache_bucket {
        checks.push(DoctorCheck::of("cache bucket", bucket(url).and_then(|bucket| bucket.examine_for_cache())));
    }
    if context.out().starts_with("s3://") {
        let finding = bucket(&context.out()).and_then(|bucket| bucket.examine_for_repository());
        checks.push(DoctorCheck::of("repository", finding));
    } else if !context.out().contains("://") {
        checks.push(DoctorCheck::of("repository", free_space(Path::new(&context.out()))));
    }
    Ok(DoctorReport { checks: without_repeats(checks) })
}

fn key(context: &GlobalContext<'_>) -> Result<String> {
    let Some(key) = context.keys().chosen(&*context.storage()?)? else {
        return Ok("none yet; the first build makes a development key".into());
    };
    let certificate = context.keys().unlocked(key, &[])?.certificate;
    Ok(format!("{} {}", certificate.fingerprint(), certificate.user()))
}
