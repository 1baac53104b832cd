//! A small ELF file that stands in for a link to a library.
//!
//! A linker reads a library by its sections, and the loader by its segments. The stub's sections are the library's own
//! dynamic tables, so a linker sees its symbols and soname. The stub's segments define nothing and need the library, so
//! the loader maps that once under whatever names it is asked for, and `dlsym` finds its symbols.

use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{Dyn, FileHeader, SectionHeader};
use object::{Endianness, ReadCache, pod};

use crate::model::{Content, Error, Result};
use crate::store::cache::Cache;

const HEADER_SIZE: usize = 64;
const SEGMENT_SIZE: usize = 56;
const SEGMENTS: usize = 3;
/// Suits every page size.
const PAGE: u64 = 1 << 16;
const TABLES: [elf::SectionType; 5] =
    [elf::SHT_DYNAMIC, elf::SHT_DYNSYM, elf::SHT_GNU_VERSYM, elf::SHT_GNU_VERDEF, elf::SHT_GNU_VERNEED];

/// Appends aligned bytes, and returns their offset. That is their address too.
fn append(file: &mut Vec<u8>, bytes: &[u8]) -> u64 {
    file.resize(file.len().next_multiple_of(8), 0);
    file.extend(bytes);
    (file.len() - bytes.len()) as u64
}

/// `to` is the library's path, from the stub's folder. A filter gives the library the stub's own place in the order of
/// lookup, which matters to `LD_PRELOAD`; a needed library comes after all that the program needs.
pub fn library_stub(cache: &Cache, library: &Content, to: &str, is_filter: bool) -> Result<Vec<u8>> {
    let data = &ReadCache::new(cache.read(library)?);
    let mut header = *FileHeader64::<Endianness>::parse(data)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, data)?;
    let (entries, strings) = sections.dynamic(endian, data)?.ok_or_else(|| Error::job("it has no dynamic section"))?;
    let section_names = header.section_strings_index(endian, data)?;

    let mut file = vec![0; HEADER_SIZE + SEGMENTS * SEGMENT_SIZE];
    let mut copies: Vec<SectionHeader64<Endianness>> = Vec::new();
    let (mut strings_at, mut name_at) = (0, 0);
    let name = format!("$ORIGIN/{to}\0");
    // Every section keeps its number and address, since symbols refer to those.
    for (index, section) in sections.enumerate() {
        let mut copy = *section;
        if TABLES.contains(&section.sh_type(endian)) || index == strings || index == section_names {
            let offset = append(&mut file, section.data(endian, data)?);
            copy.sh_offset.set(endian, offset);
            if index == strings {
                (strings_at, name_at) = (offset, section.sh_size(endian));
                file.extend(name.as_bytes());
            }
        } else if index.0 != 0 {
            copy.sh_type.set(endian, elf::SHT_NOBITS);
            copy.sh_offset.set(endian, 0);
        }
        copies.push(copy);
    }

    // The library's own needs are repeated, so that they are looked for from the link's folder, as with a link.
    let repeated = [elf::DT_NEEDED, elf::DT_RUNPATH, elf::DT_RPATH, elf::DT_VERDEFNUM];
    let mut dynamic = vec![(if is_filter { elf::DT_FILTER } else { elf::DT_NEEDED }, name_at)];
    dynamic.extend(
        entries
            .iter()
            .map(|entry| (entry.d_tag(endian), entry.d_val(endian)))
            .filter(|(tag, _)| repeated.contains(tag)),
    );
    // The loader checks symbol versions against the file that it finds by a needed name.
    let offset_of = |kind| copies.iter().find(|copy| copy.sh_type(endian) == kind).map(|copy| copy.sh_offset(endian));
    let tables = [
        (elf::DT_SYMTAB, elf::SHT_DYNSYM),
        (elf::DT_VERDEF, elf::SHT_GNU_VERDEF),
        (elf::DT_VERSYM, elf::SHT_GNU_VERSYM),
    ];
    let count = if offset_of(elf::SHT_GNU_VERDEF).is_some() { tables.len() } else { 1 };
    dynamic.extend(tables[..count].iter().filter_map(|(tag, kind)| Some((*tag, offset_of(*kind)?))));
    // One empty bucket, so that no lookup finds a symbol here.
    let hash = append(&mut file, &[1u32, 1, 0, 0].map(u32::to_le_bytes).concat());
    dynamic.extend([
        (elf::DT_HASH, hash),
        (elf::DT_STRTAB, strings_at),
        (elf::DT_STRSZ, name_at + name.len() as u64),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
        (elf::DT_NULL, 0),
    ]);
    let dynamic: Vec<u8> =
        dynamic.iter().flat_map(|(tag, value)| [tag.0.to_le_bytes(), value.to_le_bytes()]).flatten().collect();
    let dynamic_at = append(&mut file, &dynamic);

    let segments: [_; SEGMENTS] = [
        segment(elf::PT_LOAD, 0, file.len() as u64, PAGE),
        segment(elf::PT_DYNAMIC, dynamic_at, dynamic.len() as u64, 8),
        segment(elf::PT_GNU_STACK, 0, 0, 16),
    ];
    header.e_entry.set(endian, 0);
    header.e_phoff.set(endian, HEADER_SIZE as u64);
    header.e_phnum.set(endian, SEGMENTS as u16);
    header.e_shoff.set(endian, append(&mut file, pod::bytes_of_slice(&copies)));
    let head = [pod::bytes_of(&header), &segments.concat()].concat();
    file[..head.len()].copy_from_slice(&head);
    Ok(file)
}

/// Readable and writable, since the loader adjusts the dynamic table in place.
fn segment(kind: elf::ProgramType, offset: u64, size: u64, alignment: u64) -> Vec<u8> {
    let head = [kind.0, elf::PF_R.0 | elf::PF_W.0].map(u32::to_le_bytes).concat();
    [head, [offset, offset, offset, size, size, alignment].map(u64::to_le_bytes).concat()].concat()
}
