//! LLVM's offload binaries, in which OpenMP and clang's new offload driver keep GPU code.
//!
//! A header leads to entries. Each has an image and a map of strings, in which `arch` names the image's target.
//! All offsets count from the header.

use std::io::{Read, Seek, SeekFrom};

use crate::model::{Error, Result, limits};

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
const LONGEST_ARCH: u64 = 128;

pub fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

fn damaged() -> Error {
    Error::input("an offload binary in it is cut short or damaged")
}

struct Binary<'a, R> {
    file: &'a mut R,
    start: u64,
    size: u64,
}

impl<R: Read + Seek> Binary<'_, R> {
    /// Fewer than `most` if the binary ends before that.
    fn bytes(&mut self, offset: u64, most: u64) -> Result<Vec<u8>> {
        let (left, mut bytes) = (self.size.checked_sub(offset).ok_or_else(damaged)?, Vec::new());
        self.file.seek(SeekFrom::Start(self.start + offset))?;
        self.file.by_ref().take(most.min(left)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn words<const COUNT: usize>(&mut self, offset: u64) -> Result<[u64; COUNT]> {
        let bytes = self.bytes(offset, 8 * COUNT as u64)?;
        let words: [[u8; 8]; COUNT] = bytes.as_chunks().0.try_into().map_err(|_| damaged())?;
        Ok(words.map(u64::from_le_bytes))
    }

    fn text(&mut self, offset: u64, most: u64) -> Result<String> {
        let bytes = self.bytes(offset, most)?;
        Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into())
    }
}

/// Passes each image's target to `note`, and returns the binary's length.
pub fn read(
    file: &mut (impl Read + Seek),
    start: u64,
    available: u64,
    note: &mut impl FnMut(&str) -> Result<()>,
) -> Result<u64> {
    let mut binary = Binary { file, start, size: available };
    let [magic_and_version, size, entries, entry_count] = binary.words(0)?;
    // The first version has one entry, and ends its strings with a zero where the second gives their length.
    let (entry_count, has_lengths) = match magic_and_version >> 32 {
        1 => (1, false),
        2 => (entry_count, true),
        version => {
            return Err(Error::input(format!(
                "it holds an offload binary of version {version}, newer than this rockpkg"
            )));
        }
    };
    binary.size = Some(size).filter(|size| (HEADER_SIZE..=available).contains(size)).ok_or_else(damaged)?;
    let mut parts = entry_count;
    for entry in 0..entry_count {
        let [_kinds, strings, string_count, image, image_size] =
            binary.words(entries.saturating_add(entry * ENTRY_SIZE))?;
        parts = parts.saturating_add(string_count);
        limits::OFFLOAD_STRINGS.check(parts)?;
        if image.saturating_add(image_size) > size {
            return Err(damaged());
        }
        for string in 0..string_count {
            let [key, value, length] = match has_lengths {
                true => binary.words(strings.saturating_add(string * 24))?,
                false => {
                    binary.words(strings.saturating_add(string * 16)).map(|[key, value]| [key, value, u64::MAX])?
                }
            };
            if image_size > 0 && binary.text(key, 8)? == "arch" {
                note(&binary.text(value, length.min(LONGEST_ARCH))?)?;
            }
        }
    }
    Ok(size)
}
