//! AMD's kpack archives, which hold the kernels that were moved out of libraries. Only their tables are read.
//!
//! The header is `KPAK`, a 32-bit version, and the 64-bit offset of a MessagePack table that ends the file.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{Read, Seek, SeekFrom};

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::model::{Error, Result, limits};

const MAGIC: &[u8] = b"KPAK";
const HEADER_SIZE: u64 = 16;
const LONGEST_TARGET: usize = 128;
const MOST_LEVELS: usize = 32;

pub fn starts(bytes: &[u8]) -> bool {
    // The version keeps a text that starts with these four letters from counting.
    matches!(bytes.strip_prefix(MAGIC), Some([_, 0, 0, 0, ..]))
}

fn damaged() -> Error {
    Error::input("it is a kpack archive whose table is cut short or damaged")
}

/// The runtime goes by `toc` and tools by `gfx_arches`, so both count.
#[derive(Deserialize)]
struct Table {
    #[serde(default)]
    gfx_arches: Targets,
    #[serde(default, deserialize_with = "targets_of_binaries")]
    toc: Targets,
}

/// Passes each of the archive's targets to `note`.
pub fn read(
    file: &mut (impl Read + Seek),
    start: u64,
    size: u64,
    note: &mut impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let mut header = [[0; 8]; 2];
    file.seek(SeekFrom::Start(start))?;
    file.by_ref().take(size).read_exact(header.as_flattened_mut()).map_err(|_| damaged())?;
    let [magic_and_version, offset] = header.map(u64::from_le_bytes);
    let version = magic_and_version >> 32;
    if version != 1 {
        return Err(Error::input(format!(
            "it is a kpack archive of version {version}, which this rockpkg cannot read"
        )));
    } else if !(HEADER_SIZE..size).contains(&offset) {
        return Err(damaged());
    }
    limits::KPACK_TABLE.check(size - offset)?;
    file.seek(SeekFrom::Start(start + offset))?;
    let mut decoder = rmp_serde::Deserializer::new(file.take(size - offset));
    decoder.set_max_depth(MOST_LEVELS);
    let Table { gfx_arches, toc } =
        Table::deserialize(&mut decoder).map_err(|error| Error::input(format!("{}: {error}", damaged())))?;
    if gfx_arches.0.is_empty() && toc.0.is_empty() {
        return Err(Error::input("it is a kpack archive that lists no target"));
    }
    gfx_arches.0.union(&toc.0).try_for_each(|target| note(target))
}

/// The items of a list or the keys of a map, gathered as they are read: a table can list millions of kernels.
#[derive(Default)]
struct Targets(BTreeSet<String>);

impl Targets {
    fn add<E: de::Error>(&mut self, target: String) -> Result<(), E> {
        self.0.insert(target.chars().take(LONGEST_TARGET).collect());
        limits::GPU_CODES.check(self.0.len() as u64).map_err(E::custom)
    }
}

impl<'de> Deserialize<'de> for Targets {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Targets {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("targets")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(target) = list.next_element()? {
            self.add(target)?;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((target, IgnoredAny)) = map.next_entry()? {
            self.add(target)?;
        }
        Ok(self)
    }
}

fn targets_of_binaries<'de, D: Deserializer<'de>>(input: D) -> Result<Targets, D::Error> {
    struct Binaries;

    impl<'de> Visitor<'de> for Binaries {
        type Value = Targets;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("each binary's kernels")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Targets, A::Error> {
            let mut all = Targets::default();
            while let Some((IgnoredAny, Targets(own))) = map.next_entry()? {
                own.into_iter().try_for_each(|target| all.add(target))?;
            }
            Ok(all)
        }
    }
    input.deserialize_map(Binaries)
}
