//! A layer that rockpkg writes. Its bytes follow from its files alone, so they have one fixed time, but for
//! those whose time another file records.

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};

use crate::archive::{ChunkCache, Compression, Framing, Member, prepare_chunks, tar, write_stream};
use crate::build::SOURCE_DATE_EPOCH;
use crate::model::{Digest, Entry, Error, FileList, Hashing, Result, Silent};
use crate::store::cache::{Cache, Memo};

const BUFFER: usize = 1 << 18;

pub struct Layer {
    /// A few words for the image's history.
    pub purpose: String,
    /// Relative to `/`.
    pub files: FileList,
    /// The user and group of the base's folders that are not root's.
    owners: BTreeMap<String, (u64, u64)>,
    /// The files that have another time.
    times: BTreeMap<String, u32>,
    /// Equal for layers that unpack to the same.
    pub key: Digest,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Digests {
    pub digest: Digest,
    pub size: u64,
    /// The digest before compression.
    pub diff_id: Digest,
}

/// Gives the compressed large files, which images share with the other formats.
pub trait Chunks: Sync {
    fn with(&self, compression: Compression) -> &ChunkCache<'_>;
}

/// Compresses the large files of all these layers at once, so that one which several hold is compressed once.
pub fn prepare<'a>(layers: impl Iterator<Item = (&'a Layer, &'a ChunkCache<'a>)>) -> Result<()> {
    let contents = layers.flat_map(|(layer, chunks)| {
        layer.files.iter().filter_map(Entry::content).map(move |content| (content, chunks))
    });
    prepare_chunks(contents, &Silent)
}

impl Layer {
    pub fn new(purpose: String, files: FileList, owners: BTreeMap<String, (u64, u64)>) -> Self {
        Self { key: Digest::of_value(&(files.digest(), &owners)), purpose, files, owners, times: BTreeMap::new() }
    }

    pub fn with_times(self, times: BTreeMap<String, u32>) -> Self {
        let key = if times.is_empty() { self.key } else { Digest::of_value(&(self.key, &times)) };
        Self { key, times, ..self }
    }

    fn memo(&self, chunks: &ChunkCache<'_>) -> Memo {
        Memo::of(chunks.cache, &("layer", self.key, chunks.compression.cache_name()))
    }

    /// What it came to when it was last written with this cache.
    pub fn known(&self, chunks: &ChunkCache<'_>) -> Option<Digests> {
        self.memo(chunks).read()
    }

    fn members(&self) -> impl Iterator<Item = Member<'_>> + Clone {
        let members = tar::members("", &self.files, SOURCE_DATE_EPOCH as u32).zip(self.files.iter());
        members.map(|(member, entry)| {
            let member = self.owners.get(entry.path.as_str()).copied().into_iter().fold(member, tar::owned_by);
            self.times.get(entry.path.as_str()).copied().into_iter().fold(member, tar::dated)
        })
    }

    /// Call `prepare` first.
    pub fn write(&self, out: impl Write + Send, chunks: &ChunkCache<'_>) -> Result<Digests> {
        let compress = || -> Result<_> {
            let mut out = BufWriter::with_capacity(BUFFER, Hashing::new(out));
            let plain = write_stream(&mut out, self.members(), tar::TRAILER, Framing::OneFrame, chunks)?;
            Ok((out.get_ref().digest(), out.get_ref().length, plain.crc))
        };
        let (compressed, plain) = rayon::join(compress, || self.hash_plain(chunks.cache));
        let ((digest, size, crc), (diff_id, read_crc)) = (compressed?, plain?);
        // The chunks were checked against the files' digests. The CRC ties the second read to them, and is nearly free.
        if crc != read_crc {
            for content in self.files.iter().filter_map(Entry::content) {
                chunks.cache.expect(content, Digest::of_reader(chunks.cache.read(content)?)?.0)?;
            }
            return Err(Error::job("a layer's files changed while it was written").help("run the same command again"));
        }
        let digests = Digests { digest, size, diff_id };
        self.memo(chunks).write(&digests).map(|()| digests)
    }

    /// The SHA-256 and the CRC-32 of the uncompressed archive.
    fn hash_plain(&self, cache: &Cache) -> Result<(Digest, u32)> {
        let mut out = Hashing::new(Crc::default());
        for Member { header, content, padding } in self.members() {
            out.write_all(&header)?;
            if let Some(content) = content {
                let capacity = content.size.clamp(1, BUFFER as u64) as usize;
                io::copy(&mut BufReader::with_capacity(capacity, cache.read(content)?.take(content.size)), &mut out)?;
            }
            out.write_all(&tar::TRAILER[..padding])?;
        }
        out.write_all(tar::TRAILER)?;
        Ok((out.digest(), out.inner.0.finalize()))
    }
}

/// flate2's `CrcWriter` does not use the processor's instructions here, and takes over half as long as the SHA-256.
#[derive(Default)]
struct Crc(crc32fast::Hasher);

impl Write for Crc {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
