//! A wheel's files. pip goes by the zip file's central directory, and installers that stream go by
//! the header before each file, so both are read.

use std::io::{Read, Seek, SeekFrom};

use super::member::{Contents, Member, Role, text};
use crate::archive::LimitedReader;
use crate::model::{Digest, Result, limits};

pub fn add(input: impl Read + Seek, found: &mut Contents) -> Result<()> {
    let mut unpacked = 0;
    let mut digest = |entry: &mut dyn Read| -> Result<Digest> {
        let (digest, size) = Digest::of_reader(LimitedReader::new(entry, &limits::ARCHIVE_UNPACKED))?;
        unpacked += size;
        limits::ARCHIVE_UNPACKED.check(unpacked).map(|()| digest)
    };
    let mut archive = zip::ZipArchive::new(input)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let (path, mode) = (text(entry.name_raw()), entry.unix_mode().unwrap_or_default());
        let member = Member::of(Role::File, digest(&mut entry)?);
        found.add(path, Member { file_type: mode >> 12, mode: mode & 0o7777, ..member })?;
    }
    let (directory, mut input) = (archive.central_directory_start(), archive.into_inner());
    input.seek(SeekFrom::Start(directory))?;
    found.merge("directory", listed_names(&mut input)?);

    let mut streamed = Contents::default();
    input.rewind()?;
    while let Some(mut entry) = zip::read::read_zipfile_from_stream(&mut input)? {
        streamed.add(text(entry.name_raw()), Member::of(Role::File, digest(&mut entry)?))?;
    }
    found.merge("stream", streamed);
    Ok(())
}

/// The zip crate keeps only one of two entries with the same name.
fn listed_names(directory: &mut (impl Read + Seek)) -> Result<Contents> {
    let (mut found, mut head) = (Contents::default(), [0; 46]);
    while directory.read_exact(&mut head).is_ok() && head.starts_with(b"PK\x01\x02") {
        let [name, extra, comment] = [28, 30, 32].map(|at| u16::from_le_bytes([head[at], head[at + 1]]));
        let mut bytes = vec![0; name.into()];
        directory.read_exact(&mut bytes)?;
        directory.seek_relative(i64::from(extra) + i64::from(comment))?;
        found.add(text(&bytes), Member::default())?;
    }
    Ok(found)
}
