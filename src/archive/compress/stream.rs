//! Writes an archive's members as one compressed stream: cached chunks for large files, and runs
//! of small files compressed together, on all cores.

use std::io::{BufReader, Write};

use rayon::prelude::*;
use tempfile::TempPath;

use super::check::PlainCheck;
use super::chunk_cache::ChunkCache;
use super::codec::{Codec, Compression, Effort, window_log};
use super::join::{Framing, Joiner, Plain};
use crate::model::{Content, Result};
use crate::store::cache::Cache;

/// A run ends once it holds this much. Where runs end follows from the members alone.
const RUN_SIZE: u64 = 24 << 20;
/// A larger compressed run is kept on disk until it is written, since many packages are written at once.
const LARGEST_IN_MEMORY: usize = 4 << 20;

pub struct Member<'a> {
    pub header: Vec<u8>,
    pub content: Option<&'a Content>,
    pub padding: usize,
}

/// Small files with their headers.
#[derive(Default)]
struct Run<'a> {
    /// All but the files' contents.
    headers: Vec<u8>,
    /// Each content, with its position in `headers`.
    contents: Vec<(usize, &'a Content)>,
    size: u64,
}

impl<'a> Run<'a> {
    fn push(&mut self, header: &[u8], content: Option<&'a Content>) {
        self.headers.extend(header);
        self.contents.extend(content.map(|content| (self.headers.len(), content)));
        self.size += header.len() as u64 + content.map_or(0, |content| content.size);
    }

    fn read(self, cache: &Cache) -> Result<Vec<u8>> {
        let (mut plain, mut copied) = (Vec::with_capacity(self.size as usize + 1), 0);
        for (position, content) in self.contents {
            plain.extend(&self.headers[std::mem::replace(&mut copied, position)..position]);
            cache.read_checked(content, &mut plain)?;
        }
        plain.extend(&self.headers[copied..]);
        Ok(plain)
    }
}

/// Glue, then one compressed chunk.
struct Segment<'a> {
    glue: Vec<u8>,
    body: Body<'a>,
}

enum Body<'a> {
    Large(&'a Content),
    Run(Run<'a>),
}

/// A segment's chunk, ready to be joined.
enum Chunk<'a> {
    Cached(&'a Content),
    InMemory(Vec<u8>, Plain),
    OnDisk(TempPath, Plain),
}

/// Cuts members into segments, one at a time, so that no archive's headers are all in memory.
struct Segments<'a, I: Iterator<Item = Member<'a>>> {
    members: std::iter::Peekable<I>,
    /// The previous member's padding, which is not written yet.
    pending: Vec<u8>,
    is_first: bool,
}

fn large<'a>(member: &Member<'a>) -> Option<&'a Content> {
    member.content.filter(|content| content.size >= ChunkCache::LARGE)
}

impl<'a, I: Iterator<Item = Member<'a>>> Segments<'a, I> {
    /// What comes before a member's content.
    fn glue(&mut self, member: &Member<'a>) -> Vec<u8> {
        [&std::mem::replace(&mut self.pending, vec![0; member.padding])[..], &member.header].concat()
    }

    fn next(&mut self, trailer: &mut &[u8]) -> Option<Segment<'a>> {
        let member = self.members.next()?;
        let (is_first, mut glue) = (std::mem::take(&mut self.is_first), self.glue(&member));
        if let Some(content) = large(&member) {
            return Some(Segment { glue, body: Body::Large(content) });
        }
        let mut run = Run::default();
        run.push(&if is_first { std::mem::take(&mut glue) } else { Vec::new() }, member.content);
        while let Some(member) = self.members.next_if(|member| run.size < RUN_SIZE && large(member).is_none()) {
            run.push(&self.glue(&member), member.content);
        }
        if self.members.peek().is_none() {
            run.push(&[&std::mem::take(&mut self.pending)[..], std::mem::take(trailer)].concat(), None);
        }
        Some(Segment { glue, body: Body::Run(run) })
    }

    /// Enough for all cores: a few segments for each, or one if the files are so small that runs are mostly headers.
    fn batch(&mut self, trailer: &mut &[u8]) -> Vec<Segment<'a>> {
        let (cores, mut batch, mut held) = (rayon::current_num_threads(), Vec::new(), 0);
        while batch.len() < 4 * cores && held < cores * RUN_SIZE as usize / 2 {
            let Some(segment) = self.next(trailer) else { break };
            held += if let Body::Run(run) = &segment.body { run.headers.len().min(RUN_SIZE as usize / 2) } else { 0 };
            batch.push(segment);
        }
        batch
    }
}

/// Returns the archive's size and CRC before compression. Call `ChunkCache::prepare` for its files first.
pub fn write_stream<'a>(
    out: impl Write,
    members: impl Iterator<Item = Member<'a>> + Clone,
    mut trailer: &[u8],
    framing: Framing,
    chunks: &ChunkCache<'_>,
) -> Result<Plain> {
    let mut joiner =
        Joiner::new(out, chunks.compression, framing, window_log(largest_chunk(members.clone(), trailer)))?;
    let mut segments = Segments { members: members.peekable(), pending: Vec::new(), is_first: true };
    loop {
        let batch = segments.batch(&mut trailer);
        if batch.is_empty() {
            return joiner.finish(&[&segments.pending[..], trailer].concat());
        }
        let compressed = batch.into_par_iter().with_max_len(1).map(|Segment { glue, body }| match body {
            Body::Run(run) => Ok((glue, compress_run(run, chunks)?)),
            Body::Large(content) => Ok((glue, Chunk::Cached(content))),
        });
        for (ref glue, compressed) in compressed.collect::<Result<Vec<_>>>()? {
            match compressed {
                Chunk::InMemory(run, plain) => joiner.append(glue, &run[..], plain)?,
                Chunk::OnDisk(path, plain) => {
                    joiner.append(glue, BufReader::with_capacity(1 << 18, fs_err::File::open(&*path)?), plain)?
                }
                Chunk::Cached(content) => {
                    let (chunk, plain) = chunks.open(content)?;
                    joiner.append(glue, chunk, plain)?;
                }
            }
        }
    }
}

/// An upper bound on the stream's chunks. It sets the window, so that small packages need little memory to unpack.
fn largest_chunk<'a>(members: impl Iterator<Item = Member<'a>>, trailer: &[u8]) -> u64 {
    let (mut largest_file, mut rest) = (0, trailer.len() as u64);
    for member in members {
        let size = member.content.map_or(0, |content| content.size);
        largest_file = largest_file.max(size);
        rest += (member.header.len() + member.padding) as u64 + if large(&member).is_some() { 0 } else { size };
        if rest > RUN_SIZE.next_power_of_two() {
            rest = RUN_SIZE.next_power_of_two();
        }
    }
    largest_file.max(rest)
}

fn compress_run(run: Run<'_>, chunks: &ChunkCache<'_>) -> Result<Chunk<'static>> {
    let plain = run.read(chunks.cache)?;
    let mut check = PlainCheck::default();
    check.update(&plain);
    let run = chunks.compression.run(&plain)?;
    drop(plain);
    check.check(chunks.compression, &run[..])?;
    if run.len() <= LARGEST_IN_MEMORY {
        return Ok(Chunk::InMemory(run, check.plain()));
    }
    let mut file = chunks.cache.temporary()?;
    file.write_all(&run)?;
    Ok(Chunk::OnDisk(file.into_temp_path(), check.plain()))
}

/// One gzip member, compressed on all cores.
pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let compression = Compression { codec: Codec::Gzip, effort: Effort::Fast };
    let chunks = bytes
        .par_chunks(512 << 10)
        .map(|chunk| Ok((compression.run(chunk)?, Plain::of(chunk))))
        .collect::<Result<Vec<_>>>()?;
    let mut out = Vec::new();
    let mut joiner = Joiner::new(&mut out, compression, Framing::ManyFrames, 0)?;
    chunks.iter().try_for_each(|(chunk, plain)| joiner.append(&[], &chunk[..], *plain))?;
    joiner.finish(&[])?;
    Ok(out)
}
