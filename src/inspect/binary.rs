//! Tells ELF files, containers of GPU code and static libraries from other files.

use std::io::{BufReader, Read, Seek, SeekFrom};

use super::{elf, gpu_code};
use crate::archive::ar;
use crate::model::{Facts, Result};

/// Goes up whenever `facts` may give another answer for the same bytes. Stored facts of another version are not used.
pub const FACTS_VERSION: u32 = 2;

const ELF_MAGIC: &[u8] = b"\x7fELF";

/// Whether `facts` could find anything in a file that starts with these bytes.
pub fn may_be_binary(start: &[u8]) -> bool {
    start.starts_with(ELF_MAGIC) || start.starts_with(ar::MAGIC) || gpu_code::starts(start)
}

/// `None` if there is nothing to record. A parse error is returned in `Facts::damage`.
pub fn facts(file: impl Read + Seek) -> Result<Option<Facts>> {
    let mut file = BufReader::new(file);
    let size = file.seek(SeekFrom::End(0))?;
    let mut facts = Facts::default();
    if let Err(error) = read_part(&mut file, 0, size, true, &mut facts) {
        facts.damage = Some(error.message.clone());
    }
    Ok(Some(facts).filter(|facts| *facts != Facts::default()))
}

/// As `facts`, for an ELF file alone and without the GPU code in its sections, which takes long to read.
pub fn loader_facts(file: impl Read + Seek) -> Result<Option<Facts>> {
    let (mut file, mut facts) = (BufReader::new(file), Facts::default());
    let size = file.seek(SeekFrom::End(0))?;
    if !magic(&mut file, 0, size)?.starts_with(ELF_MAGIC) {
        return Ok(None);
    }
    facts.damage = elf::read_tables(&mut file, 0, size, &mut facts).err().map(|error| error.message.clone());
    Ok(Some(facts))
}

fn magic(file: &mut (impl Read + Seek), start: u64, size: u64) -> Result<Vec<u8>> {
    let mut magic = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(size.min(32)).read_to_end(&mut magic)?;
    Ok(magic)
}

fn read_part(
    file: &mut (impl Read + Seek),
    start: u64,
    size: u64,
    is_whole_file: bool,
    facts: &mut Facts,
) -> Result<()> {
    let magic = magic(file, start, size)?;
    if magic.starts_with(ELF_MAGIC) {
        elf::read(file, start, size, facts)
    } else if gpu_code::starts(&magic) {
        gpu_code::read_all(file, start, size, &mut facts.gpu)
    } else if magic.starts_with(ar::MAGIC) && is_whole_file {
        let (mut members, mut at) = (Vec::new(), ar::MAGIC.len() as u64);
        file.rewind()?;
        ar::for_each_member(&mut *file, |_, member| {
            at += ar::HEADER_SIZE as u64;
            members.push((at, member.limit()));
            at += member.limit().next_multiple_of(2);
            Ok(true)
        })?;
        members.into_iter().try_for_each(|(start, size)| read_part(file, start, size, false, facts))
    } else {
        Ok(())
    }
}
