//! Reads an ELF file's dynamic tables and GPU code, and nothing else of it: some are gigabytes.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, FileKind, ReadCache, ReadRef};

use super::gpu_code;
use super::gpu_code::bundle;
use crate::model::{CpuArch, Elf, Error, Facts, GpuCode, Result, SymbolNeed, limits};

type Ranges = Vec<(u64, u64)>;

/// Linux starts no program whose interpreter has a longer path.
const LONGEST_INTERPRETER: u64 = 4096;

pub fn read(file: &mut (impl Read + Seek), start: u64, size: u64, facts: &mut Facts) -> Result<()> {
    read_tables(file, start, size, facts)?
        .into_iter()
        .try_for_each(|(offset, size)| gpu_code::read_all(file, start.saturating_add(offset), size, &mut facts.gpu))
}

/// Returns where the file's sections of GPU code lie.
pub fn read_tables(file: &mut (impl Read + Seek), start: u64, size: u64, facts: &mut Facts) -> Result<Ranges> {
    let cache = ReadCache::new(file);
    let data = cache.range(start, size);
    match FileKind::parse(data)? {
        FileKind::Elf32 => read_sections::<FileHeader32<Endianness>, _>(data, facts),
        _ => read_sections::<FileHeader64<Endianness>, _>(data, facts),
    }
}

fn read_sections<'a, H: FileHeader<Endian = Endianness>, R: ReadRef<'a>>(data: R, facts: &mut Facts) -> Result<Ranges> {
    let header = H::parse(data)?;
    let endian = header.endian()?;
    if header.e_machine(endian) == elf::EM_AMDGPU {
        facts.gpu.insert(GpuCode::from_elf_flags(header.e_flags(endian).0));
        return Ok(Vec::new());
    }
    limits::ELF_TABLES.check(u64::from(header.shnum(endian, data)?) * size_of::<H::SectionHeader>() as u64)?;
    let sections = header.sections(endian, data)?;
    if sections.is_empty() && header.e_type(endian) == elf::ET_DYN {
        return Err(Error::input("its section table was stripped"));
    }
    let bundles = find_bundles(header, &sections, data, facts)?;
    let tables = [elf::SHT_DYNAMIC, elf::SHT_DYNSYM, elf::SHT_GNU_VERSYM, elf::SHT_GNU_VERNEED, elf::SHT_GNU_VERDEF];
    let tables = sections.iter().filter(|section| tables.contains(&section.sh_type(endian)));
    limits::ELF_TABLES.check(tables.fold(0, |sum: u64, section| sum.saturating_add(section.sh_size(endian).into())))?;
    if let Some(mut dynamic) = read_dynamic(&sections, endian, data)? {
        dynamic.native = header.e_machine(endian) == CpuArch::NATIVE.elf_machine && header.is_class_64();
        limits::ELF_TABLES.check(header.phnum(endian, data)? as u64 * size_of::<H::ProgramHeader>() as u64)?;
        let segments = header.program_headers(endian, data)?;
        let segment = |kind| segments.iter().find(|segment| segment.p_type(endian) == kind);
        // A library may name an interpreter too, so that it can be run.
        dynamic.is_program =
            header.e_type(endian) == elf::ET_EXEC || segment(elf::PT_INTERP).is_some() && dynamic.soname.is_none();
        dynamic.interpreter = segment(elf::PT_INTERP)
            .filter(|segment| dynamic.is_program && segment.p_filesz(endian).into() <= LONGEST_INTERPRETER)
            .and_then(|segment| segment.interpreter(endian, data).ok()?)
            .map(text);
        // Without this segment, our CPU architecture's loader assumes an executable stack.
        dynamic.needs_executable_stack =
            segment(elf::PT_GNU_STACK).is_none_or(|stack| stack.p_flags(endian).contains(elf::PF_X));
        facts.elf = Some(dynamic);
    }
    Ok(bundles)
}

fn find_bundles<'a, H: FileHeader, R: ReadRef<'a>>(
    header: &H,
    sections: &SectionTable<'a, H, R>,
    data: R,
    facts: &mut Facts,
) -> Result<Ranges> {
    let endian = header.endian()?;
    let Ok(table) = header.section_strings_index(endian, data).and_then(|index| sections.section(index)) else {
        return Ok(Vec::new());
    };
    // The table is read whole: names may overlap, and reading each by itself would cache a copy of each.
    limits::ELF_TABLES.check(table.sh_size(endian).into())?;
    let (names, mut bundles) = (table.data(endian, data)?, Ranges::new());
    let name_of = |section: &H::SectionHeader| names.get(section.sh_name(endian) as usize..).unwrap_or_default();
    // After its kernels move to a kpack archive, a library's own section is a stub that nothing loads.
    let is_moved_out = sections.iter().any(|section| name_of(section).starts_with(b".rocm_kpack_ref\0"));
    for section in sections.iter() {
        let name = name_of(section);
        if name.starts_with(b".hip_fatbin\0") && !is_moved_out || name.starts_with(b".llvm.offloading") {
            bundles.extend(section.file_range(endian));
        } else if let Some(rest) = name.strip_prefix(bundle::PLAIN) {
            // Relocatable device code has a section for each target.
            let id: Vec<u8> = rest.iter().copied().take_while(|byte| *byte != 0).take(bundle::LONGEST_ID).collect();
            gpu_code::note(&text(&id), &mut facts.gpu)?;
        }
    }
    bundles.sort_unstable();
    match bundles.is_sorted_by(|(start, size), (next, _)| start.saturating_add(*size) <= *next) {
        true => Ok(bundles),
        false => Err(Error::input("its sections of GPU code overlap")),
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(char::is_control, "?")
}

fn read_dynamic<'a, H: FileHeader, R: ReadRef<'a>>(
    sections: &SectionTable<'a, H, R>,
    endian: H::Endian,
    data: R,
) -> Result<Option<Elf>> {
    let Some((entries, strings)) = sections.dynamic(endian, data)? else { return Ok(None) };
    let strings = sections.strings(endian, data, strings)?;
    let mut found = Elf::default();
    for (index, entry) in entries.iter().take_while(|entry| entry.d_tag(endian) != elf::DT_NULL).enumerate() {
        limits::ELF_NAMES.check(index as u64 + 1)?;
        let value = || entry.string(endian, strings).map(text);
        let folders = || value().map(|list| list.split(':').map(String::from).collect());
        match entry.d_tag(endian) {
            elf::DT_NEEDED => found.needed.push(value()?),
            elf::DT_SONAME => found.soname = Some(value()?),
            elf::DT_RUNPATH => found.runpath = folders()?,
            elf::DT_RPATH => found.rpath = folders()?,
            _ => {}
        }
    }

    let mut symbol_by_version = BTreeMap::new();
    if let Some((versions, _)) = sections.gnu_versym(endian, data)? {
        let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
        for (symbol, version) in symbols.iter().zip(versions).filter(|(symbol, _)| symbol.is_undefined(endian)) {
            symbol_by_version
                .entry(version.0.get(endian).index())
                .or_insert_with(|| symbol.name(endian, symbols.strings()).ok().map(text));
        }
    }
    if let Some((mut libraries, _)) = sections.gnu_verneed(endian, data)? {
        while let Some((library, mut versions)) = libraries.next()? {
            while let Some(version) = versions.next()? {
                found.symbol_needs.push(SymbolNeed {
                    library: text(library.file(endian, strings)?),
                    version: text(version.name(endian, strings)?),
                    symbol: symbol_by_version.get(&version.vna_other(endian).index()).cloned().flatten(),
                });
                limits::ELF_NAMES.check(found.symbol_needs.len() as u64)?;
            }
        }
    }
    if let Some((mut definitions, _)) = sections.gnu_verdef(endian, data)? {
        while let Some((definition, mut names)) = definitions.next()? {
            if let Some(name) = names.next()?.filter(|_| !definition.vd_flags.get(endian).contains(elf::VER_FLG_BASE)) {
                found.defined_versions.push(text(name.name(endian, strings)?));
                limits::ELF_NAMES.check(found.defined_versions.len() as u64)?;
            }
        }
    }
    Ok(Some(found))
}
