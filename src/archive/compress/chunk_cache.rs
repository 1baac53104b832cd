//! Large files, compressed once and kept in the cache by content, for every format and version.
//!
//! A chunk's file is `pieces/<settings>/<size>/<sha256>`: the compressed bytes, the CRC-32 of the
//! plain bytes, and an XXH3 of both and of the name, which is checked before the chunk is used.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::check::{CheckedReader, PlainCheck};
use super::codec::{Compression, THREADED_SIZE};
use super::join::Plain;
use crate::model::{Content, Context, Digest, Hashing, Result};
use crate::store::cache::Cache;
use crate::sys::atomic;

const CHECKSUM_SIZE: u64 = 16;
const CRC_SIZE: u64 = 4;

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

    /// Compresses files whose digests are not known yet, and returns those.
    pub fn hash_and_compress(&self, files: &[(&Path, u64)]) -> Result<Vec<Digest>> {
        let make = |&(path, size): &(&Path, u64), threads| {
            self.make(fs_err::File::open(path)?, size, threads).context(|| path.display())
        };
        on_all_cores(files, |file| file.1, make)
    }

    /// Makes sure that each large file has a valid chunk.
    pub fn prepare<'c>(&self, contents: impl Iterator<Item = &'c Content>) -> Result<()> {
        let large: BTreeMap<Digest, &Content> =
            contents.filter(|c| c.size >= Self::LARGE).map(|c| (c.digest, c)).collect();
        let missing: Vec<&Content> =
            large.into_par_iter().map(|(_, content)| content).filter(|c| !self.is_valid(c)).collect();
        let make = |content: &&Content, threads| {
            self.cache.expect(content, self.make(self.cache.read(content)?, content.size, threads)?)
        };
        on_all_cores(&missing, |content| content.size, make).map(drop)
    }

    /// The compressed bytes of a file that `prepare` has seen.
    pub fn open(&self, content: &Content) -> Result<(BufReader<io::Take<fs_err::File>>, Plain)> {
        let mut file = fs_err::File::open(self.path(content.size, content.digest))?;
        let length = file.seek(io::SeekFrom::End(-((CRC_SIZE + CHECKSUM_SIZE) as i64)))?;
        let mut crc = [0; CRC_SIZE as usize];
        file.read_exact(&mut crc)?;
        file.rewind()?;
        Ok((
            BufReader::with_capacity(1 << 18, file.take(length)),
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

    /// Stores the chunk under the digest of the bytes that were read, and returns that digest.
    fn make(&self, input: impl Read, size: u64, threads: usize) -> Result<Digest> {
        let mut chunk = self.cache.temporary()?;
        let (mut input, mut check) = (Hashing::new(input), PlainCheck::default());
        let mut out = BufWriter::with_capacity(1 << 18, &mut chunk);
        self.compression.large_file(CheckedReader(&mut input, &mut check), size, threads, &mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?;
        let digest = input.digest();

        check.check(self.compression, BufReader::with_capacity(1 << 18, chunk.reopen()?))?;
        chunk.write_all(&check.plain().crc.to_le_bytes())?;
        let checksum = checksum(chunk.reopen()?, digest)?;
        chunk.write_all(&checksum)?;
        atomic::persist(chunk, &self.path(input.length, digest))?;
        self.trusted().insert(digest);
        Ok(digest)
    }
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

/// Runs `work` on each file, with the number of threads that it may use. The largest files go
/// first and only a few at a time, since each holds a window of 128 MiB.
fn on_all_cores<F: Sync, T: Send>(
    files: &[F],
    size: impl Fn(&F) -> u64,
    work: impl Fn(&F, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let cores = rayon::current_num_threads();
    let workers = (cores / 4).clamp(2, 8).min(cores);
    let threads = (2 * cores / workers).min(cores);
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|&index| Reverse(size(&files[index])));
    let (threaded, single) = order.split_at(order.partition_point(|&index| size(&files[index]) >= THREADED_SIZE));

    let queue = Mutex::new(threaded.iter());
    let next = || queue.lock().expect("no holder panics").next();
    let worker = || {
        std::iter::from_fn(next).map(|&index| Ok((index, work(&files[index], threads)?))).collect::<Result<Vec<_>>>()
    };
    let mut done = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers.min(threaded.len())).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().map(|worker| worker.join().expect("no worker panics")).collect::<Result<Vec<_>>>()
    })?;
    done.push(
        single.par_iter().with_max_len(1).map(|&index| Ok((index, work(&files[index], 1)?))).collect::<Result<_>>()?,
    );
    let by_index: BTreeMap<usize, T> = done.into_iter().flatten().collect();
    Ok(by_index.into_values().collect())
}
