//! Large files, compressed once and kept in the cache by content, for every format and version.
//!
//! A chunk's file is `pieces/<settings>/<size>/<sha256>`: the compressed bytes, the CRC-32 of the
//! plain bytes, and an XXH3 of both and of the name, which is checked before the chunk is used.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use rayon::prelude::*;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3Default;

use super::check::PlainCheck;
use super::codec::{Codec, Compression, THREADED_SIZE};
use super::join::Plain;
use crate::model::{Content, Context, Digest, Event, Hashing, Progress, Result, Silent};
use crate::store::cache::Cache;
use crate::sys::atomic;

const CHECKSUM_SIZE: u64 = 16;
const CRC_SIZE: u64 = 4;
const BUFFER: usize = 1 << 18;

pub struct ChunkCache<'a> {
    pub cache: &'a Cache,
    pub compression: Compression,
    /// Chunks that this process made or checked.
    trusted: Mutex<HashSet<Digest>>,
}

impl<'a> ChunkCache<'a> {
    /// Smaller files compress better together.
    pub const LARGE: u64 = 1 << 20;

    pub fn new(cache: &'a Cache, compression: Compression) -> Self {
        Self { cache, compression, trusted: Mutex::default() }
    }

    fn folder(&self, size: u64) -> PathBuf {
        self.cache.path(format!("pieces/{}/{size}", self.compression.cache_name()))
    }

    fn path(&self, size: u64, digest: Digest) -> PathBuf {
        self.folder(size).join(digest.to_string())
    }

    /// True if a file of this size needs a chunk and the cache has none of that size. Such a file is hashed and
    /// compressed in one read; any other is hashed first, since its chunk may exist.
    pub fn is_surely_new(&self, size: u64) -> bool {
        size >= Self::LARGE && !self.folder(size).exists()
    }

    /// Makes sure that each large file has a valid chunk.
    pub fn prepare<'c>(&self, contents: impl Iterator<Item = &'c Content>) -> Result<()> {
        prepare_chunks(contents.map(|content| (content, self)), &Silent)
    }

    /// The compressed bytes of a file that `prepare` has seen.
    pub fn open(&self, content: &Content) -> Result<(BufReader<io::Take<fs_err::File>>, Plain)> {
        let mut file = fs_err::File::open(self.path(content.size, content.digest))?;
        let length = file.seek(io::SeekFrom::End(-((CRC_SIZE + CHECKSUM_SIZE) as i64)))?;
        let mut crc = [0; CRC_SIZE as usize];
        file.read_exact(&mut crc)?;
        file.rewind()?;
        Ok((
            BufReader::with_capacity(BUFFER, file.take(length)),
            Plain { size: content.size, crc: u32::from_le_bytes(crc) },
        ))
    }

    fn trusted(&self) -> std::sync::MutexGuard<'_, HashSet<Digest>> {
        self.trusted.lock().expect("no holder panics")
    }

    fn is_valid(&self, content: &Content) -> bool {
        let path = self.path(content.size, content.digest);
        let checksum_matches = || -> io::Result<bool> {
            let mut file = fs_err::File::open(&path)?;
            let covered = file.metadata()?.len().saturating_sub(CHECKSUM_SIZE);
            let expected = checksum(Read::by_ref(&mut file).take(covered), content.digest)?;
            let mut found = [0; CHECKSUM_SIZE as usize];
            file.read_exact(&mut found)?;
            Ok(found == expected)
        };
        if self.trusted().contains(&content.digest) {
            return true;
        }
        let valid = checksum_matches().unwrap_or(false);
        if valid {
            Cache::mark_used(&path);
            self.trusted().insert(content.digest);
        }
        valid
    }

    /// Stores a chunk under the digest of its plain bytes, once it has decoded to those.
    fn store(&self, mut chunk: NamedTempFile, check: &PlainCheck, digest: Digest) -> Result<()> {
        // Deflate's pieces were decoded and compared as they were made.
        if self.compression.codec != Codec::Gzip {
            check.check(self.compression, BufReader::with_capacity(BUFFER, chunk.reopen()?))?;
        }
        chunk.write_all(&check.plain().crc.to_le_bytes())?;
        let checksum = checksum(chunk.reopen()?, digest)?;
        chunk.write_all(&checksum)?;
        atomic::persist(chunk, &self.path(check.plain().size, digest))?;
        self.trusted().insert(digest);
        Ok(())
    }
}

/// Compresses files whose digests are not known yet for each of the caches, and returns those digests.
pub fn hash_and_compress(
    caches: &[&ChunkCache<'_>],
    files: &[(PathBuf, u64)],
    progress: &dyn Progress,
) -> Result<Vec<Digest>> {
    let make = |(path, size): &(PathBuf, u64), threads| {
        make_chunks(caches, fs_err::File::open(path)?, *size, threads, progress).context(|| path.display())
    };
    on_all_cores(files, |file| file.1, make, progress)
}

/// Makes sure that each large file has a valid chunk in the cache that it comes with. A file is read once for all.
pub fn prepare_chunks<'c, 'k: 'c>(
    wanted: impl Iterator<Item = (&'c Content, &'c ChunkCache<'k>)>,
    progress: &dyn Progress,
) -> Result<()> {
    let large = wanted.filter(|(content, _)| content.size >= ChunkCache::LARGE);
    let large: BTreeMap<_, _> = large.map(|pair| ((pair.0.digest, pair.1.compression.codec), pair)).collect();
    let missing: Vec<_> =
        large.into_par_iter().map(|(_, pair)| pair).filter(|(content, chunks)| !chunks.is_valid(content)).collect();
    let by_file = Vec::from_iter(missing.chunk_by(|a, b| a.0.digest == b.0.digest));
    let make = |pairs: &&[(&Content, &ChunkCache<'_>)], threads| {
        let (content, caches) = (pairs[0].0, Vec::from_iter(pairs.iter().map(|pair| pair.1)));
        let cache = caches[0].cache;
        cache.expect(content, make_chunks(&caches, cache.read(content)?, content.size, threads, progress)?)
    };
    on_all_cores(&by_file, |pairs| pairs[0].0.size, make, progress).map(drop)
}

/// Returns the digest of the bytes that were read.
fn make_chunks(
    caches: &[&ChunkCache<'_>],
    input: impl Read,
    size: u64,
    threads: usize,
    progress: &dyn Progress,
) -> Result<Digest> {
    let encoder = |chunks: &&ChunkCache<'_>| {
        chunks.compression.large_file(size, threads, BufWriter::with_capacity(BUFFER, chunks.cache.temporary()?))
    };
    let mut encoders = caches.iter().map(encoder).collect::<Result<Vec<_>>>()?;
    let (mut input, mut check) = (BufReader::with_capacity(BUFFER, Hashing::new(input)), PlainCheck::default());
    while let bytes @ [_, ..] = input.fill_buf()? {
        check.update(bytes);
        encoders.iter_mut().try_for_each(|encoder| encoder.write(bytes))?;
        let length = bytes.len();
        progress.report(Event::BytesDone(length as u64));
        input.consume(length);
    }
    let digest = input.get_ref().digest();
    encoders.into_par_iter().zip(caches).try_for_each(|(encoder, chunks)| {
        chunks.store(encoder.finish()?.into_inner().map_err(io::IntoInnerError::into_error)?, &check, digest)
    })?;
    Ok(digest)
}

fn checksum(mut bytes: impl Read, name: Digest) -> io::Result<[u8; CHECKSUM_SIZE as usize]> {
    let (mut hasher, mut buffer) = (Xxh3Default::new(), vec![0; 1 << 17]);
    hasher.update(&name.0);
    loop {
        match bytes.read(&mut buffer)? {
            0 => return Ok(hasher.digest128().to_le_bytes()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// Runs `work` on each file, with the number of threads that it may use. The largest files go first and only a few at
/// a time, since each holds a window of 128 MiB. The first worker that is left over starts the rest.
fn on_all_cores<F: Sync, T: Send>(
    files: &[F],
    size: impl Fn(&F) -> u64,
    work: impl Fn(&F, usize) -> Result<T> + Sync,
    progress: &dyn Progress,
) -> Result<Vec<T>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    progress.report(Event::BytesToDo { name: "compress", bytes: files.iter().map(&size).sum() });
    // A thread of the pool must not wait for workers that need the pool.
    if rayon::current_thread_index().is_some() {
        return files.par_iter().map(|file| work(file, 1)).collect();
    }
    let cores = rayon::current_num_threads();
    let workers = (cores / 4).clamp(2, 8).min(cores);
    let threads = (2 * cores / workers).min(cores);
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|&index| Reverse(size(&files[index])));
    let (threaded, single) = order.split_at(order.partition_point(|&index| size(&files[index]) >= THREADED_SIZE));

    let queue = Mutex::new(threaded.chunks(1).map(|file| (file, threads)).chain([(single, 1)]));
    let next = || queue.lock().expect("no holder panics").next();
    let run = |(batch, threads): (&[usize], usize)| -> Result<Vec<_>> {
        let one = |&index: &usize| Ok((index, work(&files[index], threads)?));
        if let [file] = batch {
            one(file).map(|done| vec![done])
        } else {
            batch.par_iter().with_max_len(1).map(one).collect()
        }
    };
    let worker = || std::iter::from_fn(next).map(run).collect::<Result<Vec<_>>>();
    let done = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers.min(threaded.len() + 1)).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().map(|worker| worker.join().expect("no worker panics")).collect::<Result<Vec<_>>>()
    })?;
    let by_index: BTreeMap<usize, T> = done.into_iter().flatten().flatten().collect();
    Ok(by_index.into_values().collect())
}
