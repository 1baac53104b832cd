//! Builds that machines share through a bucket. Every download is verified before it enters the cache.
//!
//! | path | holds, compressed with zstd |
//! |---|---|
//! | `builds/<key>` | a build's record, which is stored last |
//! | `bundles/<digest>` | one large file, or a run of small ones, of any number of builds |
//!
//! `downloads/`, `git/` and `roots/` belong to `build/downloads.rs`, `source/kinds/git/packs.rs` and
//! `root/layers/shared.rs`.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use super::record;
use super::record::{BuildInfo, BuildRecord, StagedTree};
use super::task_state::{Reason, Status, TaskState};
use crate::archive::decompress;
use crate::build::scan::file_digest;
use crate::model::{Content, Digest, Entry, Error, Hashing, Progress, Result, limits, wording};
use crate::plan::Task;
use crate::store::cache::{Cache, CacheBucket, StatCache};
use crate::sys::parallel::map_concurrently;
use crate::sys::{atomic, read_limited};

/// A file of this size is worth a request of its own.
const LARGE: u64 = 256 << 10;

type Bundle<'a> = Vec<&'a Content>;

/// Groups files into bundles, keyed by path. The grouping depends only on the files' digests, so builds
/// that differ in a few files share most bundles.
fn bundles<'a>(files: &'a [Entry]) -> BTreeMap<String, Bundle<'a>> {
    let distinct: BTreeMap<_, &Content> =
        files.iter().filter_map(Entry::content).map(|content| ((content.digest, content.size), content)).collect();
    let (large, small): (Bundle<'a>, Bundle<'a>) = distinct.into_values().partition(|content| content.size >= LARGE);
    let named = |bundle: &[&'a Content]| {
        let rows: Vec<_> = bundle.iter().map(|content| (content.digest, content.size)).collect();
        (format!("bundles/{}", Digest::of_value(&rows)), bundle.to_vec())
    };
    large.chunks(1).chain(small.split_inclusive(|content| content.digest.0[31] == 0)).map(named).collect()
}

fn record_path(key: Digest) -> String {
    format!("builds/{key}")
}

fn missing_bundles<'a>(bucket: &CacheBucket, files: &'a [Entry]) -> Result<Vec<(String, Bundle<'a>)>> {
    let all: Vec<_> = bundles(files).into_iter().collect();
    let present = map_concurrently(&all, |(path, _)| bucket.has(path)).into_iter().collect::<Result<Vec<bool>>>()?;
    Ok(all.into_iter().zip(present).filter_map(|(bundle, is_there)| (!is_there).then_some(bundle)).collect())
}

/// What the bucket has under a key, if anything. No file is downloaded yet.
pub(super) fn look_up(bucket: &CacheBucket, key: Digest) -> Result<Option<Status>> {
    let Some(body) = bucket.get(&record_path(key))? else { return Ok(None) };
    let stored = read_limited(body, &limits::INDEX)?;
    let bytes = decompress(&stored[..], &limits::INDEX).and_then(|plain| read_limited(plain, &limits::INDEX));
    Ok(Some(match bytes.ok().and_then(|bytes| BuildRecord::parse(&bytes)).filter(|record| record.is_valid_for(key)) {
        None => Status::MustRun(Reason::Damaged),
        Some(record) if record.is_outdated() => Status::MustRun(Reason::Outdated),
        // A bucket's expiry rule may delete a bundle before the records that list it.
        Some(record) if !missing_bundles(bucket, &record.files)?.is_empty() => Status::MustRun(Reason::Pruned),
        Some(record) => Status::InBucket(record.into()),
    }))
}

/// Downloads the wanted builds that only the bucket has. One that arrives damaged must run again.
pub fn download_builds(
    cache: &Cache,
    tasks: &[Task],
    states: &mut [TaskState],
    wanted: impl Fn(usize) -> bool,
    progress: &dyn Progress,
) -> Result<()> {
    let Some(bucket) = &cache.bucket else { return Ok(()) };
    let record_of = |index: usize| match &states[index].status {
        Status::InBucket(record) if wanted(index) => Some((index, record.clone())),
        _ => None,
    };
    let records: Vec<(usize, Arc<BuildRecord>)> = (0..states.len()).filter_map(record_of).collect();
    let all: BTreeMap<_, _> = records.iter().flat_map(|(_, record)| bundles(&record.files)).collect();
    let all: Vec<_> = all.into_iter().collect();
    progress.phase("download", all.len());
    let receive = |(path, bundle): &(String, Bundle<'_>)| {
        let is_intact = receive(bucket, path, bundle, cache)?;
        progress.tick();
        Ok((!is_intact).then(|| path.clone()))
    };
    let damaged = map_concurrently(&all, receive).into_iter().filter_map(Result::transpose);
    let damaged: Vec<String> = damaged.collect::<Result<_>>()?;
    for (index, record) in &records {
        states[*index].status = if bundles(&record.files).keys().any(|path| damaged.contains(path)) {
            progress.warn(&format!("{} arrived damaged from {}", tasks[*index].id, bucket.url()));
            Status::MustRun(Reason::Damaged)
        } else {
            Status::Cached(record::keep(cache, BuildRecord::clone(record))?)
        };
    }
    // Left in the bucket, they would make every later plan count these builds as cached.
    if let Some(error) = (!damaged.is_empty()).then(|| bucket.delete(&damaged).err()).flatten() {
        progress.warn(&format!("{error}\ndelete these yourself: {}", wording::some_of(&damaged, 8)));
    }
    Ok(())
}

/// Downloads one record with its files, if the bucket has it whole and it is `wanted`.
pub fn download_record(cache: &Cache, key: Digest, wanted: impl Fn(&BuildInfo) -> bool) -> Result<Option<StagedTree>> {
    let Some(bucket) = &cache.bucket else { return Ok(None) };
    let record = match look_up(bucket, key)? {
        Some(Status::InBucket(record)) if wanted(&record.info) => record,
        _ => return Ok(None),
    };
    let all: Vec<_> = bundles(&record.files).into_iter().collect();
    let received = map_concurrently(&all, |(path, bundle)| receive(bucket, path, bundle, cache));
    let is_intact = !received.into_iter().collect::<Result<Vec<bool>>>()?.contains(&false);
    is_intact.then(|| record::keep(cache, BuildRecord::clone(&record))).transpose()
}

/// Uploads those of these builds that are in the cache, and missing or incomplete in the bucket.
pub fn upload_builds(cache: &Cache, keys: impl IntoIterator<Item = Digest>, progress: &dyn Progress) -> Result<()> {
    let Some(bucket) = &cache.bucket else { return Ok(()) };
    progress.phase("upload", 0);
    for key in keys {
        let Some(bytes) = atomic::if_present(fs_err::read(BuildRecord::path(cache, key)))? else { continue };
        let Some(record) = BuildRecord::parse(&bytes) else { continue };
        let needed = |record: &BuildRecord| record.info.install.as_ref().map(|install| install.needed_files);
        if matches!(look_up(bucket, key)?, Some(Status::InBucket(theirs)) if needed(&theirs) == needed(&record)) {
            continue;
        }
        let send = |(path, bundle): &(String, Bundle<'_>)| send(bucket, path, bundle, cache);
        map_concurrently(&missing_bundles(bucket, &record.files)?, send).into_iter().collect::<Result<()>>()?;
        let compressed = zstd::bulk::compress(&bytes, 3)?;
        bucket.upload(&record_path(key), &compressed[..], compressed.len() as u64)?;
    }
    Ok(())
}

/// For a machine that may not upload: a build that only its own cache has must run again elsewhere.
pub fn count_only_shared(cache: &Cache, states: &mut [TaskState]) -> Result<()> {
    let Some(bucket) = &cache.bucket else { return Ok(()) };
    for state in states.iter_mut().filter(|state| matches!(state.status, Status::Cached(_))) {
        state.status = look_up(bucket, state.key)?.unwrap_or(Status::MustRun(Reason::NotShared));
    }
    Ok(())
}

/// Uploads a build in place of the one that the bucket has under its key.
pub(super) fn replace_build(cache: &Cache, key: Digest, progress: &dyn Progress) -> Result<()> {
    cache.bucket.iter().try_for_each(|bucket| bucket.delete(&[record_path(key)]))?;
    upload_builds(cache, [key], progress)
}

fn send(bucket: &CacheBucket, path: &str, bundle: &Bundle<'_>, cache: &Cache) -> Result<()> {
    let mut encoder = zstd::Encoder::new(cache.temporary()?, 3)?;
    for content in bundle {
        let mut input = Hashing::new(cache.read(content)?);
        io::copy(&mut input, &mut encoder)?;
        cache.expect(content, input.digest())?;
    }
    let mut file = encoder.finish()?;
    let size = file.stream_position()?;
    file.rewind()?;
    bucket.upload(path, file, size)
}

/// Returns false if the bundle is missing or damaged. A failure of the network or of our disk is an error.
fn receive(bucket: &CacheBucket, path: &str, bundle: &Bundle<'_>, cache: &Cache) -> Result<bool> {
    let is_here = |content: &&Content| {
        let object = cache.object(content.digest);
        object.metadata().is_ok_and(|file| file.len() == content.size)
            && file_digest(&object, &StatCache::disabled()).is_ok_and(|found| found == content.digest)
    };
    if bundle.iter().all(is_here) {
        return Ok(true);
    }
    let Some(body) = bucket.get(path)? else { return Ok(false) };
    let plain_size: u64 = bundle.iter().map(|content| content.size).sum();
    let mut compressed = cache.temporary()?;
    io::copy(&mut body.take(plain_size + plain_size / 64 + 1024), &mut compressed)
        .map_err(|error| Error::from(error).within(format!("{}/{path}", bucket.url())))?;
    compressed.rewind()?;

    let (mut plain, mut buffer) = (zstd::Decoder::new(compressed)?, vec![0; 1 << 17]);
    for content in bundle {
        let (mut input, mut object) = (plain.by_ref().take(content.size), Hashing::new(cache.temporary()?));
        while let Ok(length @ 1..) = input.read(&mut buffer) {
            object.write_all(&buffer[..length])?;
        }
        if (object.digest(), object.length) != (content.digest, content.size) {
            return Ok(false);
        }
        atomic::persist(object.inner, &cache.object(content.digest))?;
    }
    Ok(true)
}
