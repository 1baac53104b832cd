//! Makes a RUNPATH that leads into the prefix relative to `$ORIGIN`. Only that string changes, in its place, so that
//! nothing else of the file moves.

use std::io::{self, Seek, SeekFrom, Write};

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};
use object::{Endianness, ReadCache};

use super::mentions::{Prefix, way};
use crate::model::{Content, Digest, Hashing, Result};
use crate::store::cache::Cache;
use crate::sys::atomic;

/// The search path of a file that is loaded by any of `names`.
pub fn relative(prefix: &Prefix<'_>, folders: &[String], names: &[&str]) -> String {
    let mut changed: Vec<String> = Vec::new();
    for folder in folders {
        let spellings = match prefix.strip(folder) {
            Some(below) => names.iter().map(|name| format!("$ORIGIN{}", way(name, below))).collect(),
            None => vec![folder.clone()],
        };
        for spelling in spellings {
            if !changed.contains(&spelling) {
                changed.push(spelling);
            }
        }
    }
    changed.join(":")
}

/// Stores a copy with another search path in the cache, and returns its digest. `None` if there is no room for that.
pub fn replace(cache: &Cache, content: &Content, search_path: &str) -> Result<Option<Digest>> {
    let Some(offset) = place_for(cache, content, search_path.len() as u64 + 1)? else { return Ok(None) };
    let (mut copy, mut original) = (cache.temporary()?, Hashing::new(cache.read(content)?));
    io::copy(&mut io::BufReader::with_capacity(1 << 17, &mut original), &mut copy)?;
    cache.expect(content, original.digest())?;
    copy.seek(SeekFrom::Start(offset))?;
    copy.write_all(format!("{search_path}\0").as_bytes())?;
    copy.rewind()?;
    let (digest, _) = Digest::of_reader(&mut copy)?;
    atomic::persist(copy, &cache.object(digest)).map(|()| Some(digest))
}

/// The offset of the search path in the file, if `length` bytes may be written there.
fn place_for(cache: &Cache, content: &Content, length: u64) -> Result<Option<u64>> {
    let data = &ReadCache::new(cache.read(content)?);
    let header = FileHeader64::<Endianness>::parse(data)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, data)?;
    let Some((entries, table)) = sections.dynamic(endian, data)? else { return Ok(None) };
    let with_tag = |tag| entries.iter().find(|entry| entry.d_tag(endian) == tag);
    let Some(entry) = with_tag(elf::DT_RUNPATH).or_else(|| with_tag(elf::DT_RPATH)) else { return Ok(None) };
    let (start, old) = (entry.d_val(endian), entry.string(endian, sections.strings(endian, data, table)?)?);
    // A linker stores a name that is the end of another string only once.
    let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
    let names = symbols.iter().map(|symbol| u64::from(symbol.st_name(endian)));
    let others = entries.iter().filter(|other| other.is_string(endian)).map(|other| other.d_val(endian));
    let is_shared = names.chain(others).any(|name| name > start && name < start + length);
    let has_room = length <= old.len() as u64 + 1 && !is_shared;
    Ok(has_room.then_some(sections.section(table)?.sh_offset(endian) + start))
}
