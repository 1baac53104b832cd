//! A program's or library's build id and debug information, and what must survive when that is split off.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use memmap2::Mmap;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{Object, ObjectSection, elf};

use crate::model::{CpuArch, Digest, Error, Result};

const HEADER_SIZE: usize = 64;
/// The fields of the ELF header that locate the section table, which no loader reads.
const SECTION_TABLE_FIELDS: [std::ops::Range<usize>; 2] = [0x28..0x30, 0x3c..0x40];
/// How the names of the sections start that `objcopy --strip-debug` removes.
const DEBUG_SECTIONS: [&str; 6] = [".debug", ".zdebug", ".gdb_index", ".gnu.debuglto_", ".stab", ".line"];

type Parsed<'a> = ElfFile64<'a, object::LittleEndian>;

/// An ELF program, library or code object. It is mapped into memory, since some are gigabytes.
pub struct LinkedFile(Mmap);

impl LinkedFile {
    /// `None` for any other file: an object file, another CPU's, a damaged one, or one that holds only debug information.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let (mut file, mut magic) = (fs_err::File::open(path)?, [0; 4]);
        if file.read_exact(&mut magic).is_err() || magic != elf::ELFMAG {
            return Ok(None);
        }
        // SAFETY: the file lies in a work folder whose build has ended, so nothing changes it.
        let found = Self(unsafe { Mmap::map(file.file()) }?);
        let is_linked = found.parsed().is_ok_and(|parsed| {
            let (header, endian) = (parsed.elf_header(), parsed.endian());
            [elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(endian))
                && [CpuArch::NATIVE.elf_machine, elf::EM_AMDGPU].contains(&header.e_machine(endian))
                && parsed.section_by_name(".text").is_none_or(|text| text.file_range().is_some())
        });
        Ok(is_linked.then_some(found))
    }

    fn parsed(&self) -> Result<Parsed<'_>> {
        Ok(Parsed::parse(&self.0[..])?)
    }

    pub fn is_code_object(&self) -> bool {
        self.parsed().is_ok_and(|parsed| parsed.elf_header().e_machine(parsed.endian()) == elf::EM_AMDGPU)
    }

    pub fn has_debug_info(&self) -> bool {
        let is_dwarf = |name: &str| [".debug_info", ".zdebug_info"].contains(&name);
        self.parsed().is_ok_and(|parsed| parsed.sections().any(|section| section.name().is_ok_and(is_dwarf)))
    }

    /// In hex. `None` too for one of a length that cannot name a debug file.
    pub fn build_id(&self) -> Option<String> {
        self.parsed().ok()?.build_id().ok()?.filter(|id| (2..=32).contains(&id.len())).map(hex::encode)
    }

    /// Covers all but the symbol table and the debug information: each segment, each other section, and bytes that
    /// were appended to the file. So it covers GPU code, whatever its section is called and whether or not it is loaded.
    pub fn digest_without_debug_info(&self) -> Result<Digest> {
        let (parsed, bytes) = (self.parsed()?, &self.0[..]);
        let (endian, table) = (parsed.endian(), parsed.elf_section_table());
        let mut header = bytes[..HEADER_SIZE].to_vec();
        SECTION_TABLE_FIELDS.into_iter().for_each(|field| header[field].fill(0));
        let mut end = parsed.elf_header().e_shoff(endian).saturating_add((table.len() * HEADER_SIZE) as u64);
        let mut segments = Vec::new();
        for segment in parsed.elf_program_headers() {
            let (start, size) = segment.file_range(endian);
            let data = segment.data(endian, bytes).map_err(|()| Error::job("a segment lies outside the file"))?;
            let after_header = data.get((HEADER_SIZE as u64).saturating_sub(start) as usize..).unwrap_or_default();
            segments.push((object::bytes_of(segment), Digest::of(after_header)));
            end = end.max(start.saturating_add(size));
        }
        let mut sections = BTreeSet::new();
        for section in table.iter() {
            let name = table.section_name(endian, section)?;
            let (start, size) = section.file_range(endian).unwrap_or_default();
            end = end.max(start.saturating_add(size));
            // These refer to sections and symbols by number, and so are written anew.
            let is_table = [elf::SHT_SYMTAB, elf::SHT_SYMTAB_SHNDX, elf::SHT_STRTAB, elf::SHT_RELA]
                .contains(&section.sh_type(endian));
            if size > 0 && !is_table && !DEBUG_SECTIONS.iter().any(|start| name.starts_with(start.as_bytes())) {
                sections.insert((name, section.sh_addr(endian), Digest::of(section.data(endian, bytes)?)));
            }
        }
        let appended = Digest::of(bytes.get(end as usize..).unwrap_or_default());
        Ok(Digest::of_value(&(header, segments, sections, appended)))
    }
}

/// The source files that a debug file names, as a debugger would look for them. Its sections must not be compressed.
///
/// A unit that cannot be read is passed over: a debugger could not use it either.
pub fn source_paths(debug_file: &Path) -> Result<BTreeSet<String>> {
    // SAFETY: as in `LinkedFile::open`.
    let bytes = unsafe { Mmap::map(fs_err::File::open(debug_file)?.file()) }?;
    let parsed = Parsed::parse(&bytes[..])?;
    let section = |id: SectionId| -> Result<_> {
        let data = parsed.section_by_name(id.name()).map(|section| section.data()).transpose()?;
        Ok(EndianSlice::new(data.unwrap_or_default(), LittleEndian))
    };
    let dwarf = Dwarf::load(section)?;
    let (mut headers, mut paths) = (dwarf.units(), BTreeSet::new());
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = dwarf.unit(header) else { continue };
        let Some(lines) = unit.line_program.as_ref().map(|program| program.header()) else { continue };
        let text = |value| dwarf.attr_string(&unit, value).ok()?.to_string().ok();
        let compiled_in = Path::new(unit.comp_dir.and_then(|folder| folder.to_string().ok()).unwrap_or_default());
        for file in lines.file_names() {
            let folder = file.directory(lines).and_then(text).unwrap_or_default();
            paths.extend(text(file.path_name()).map(|name| compiled_in.join(folder).join(name).display().to_string()));
        }
    }
    Ok(paths)
}
