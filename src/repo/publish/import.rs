//! Imports a deb or rpm that another tool made.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use super::publisher::Publisher;
use crate::archive::ar;
use crate::inspect;
use crate::inspect::deb::{control, members};
use crate::model::{Context, Error, Format, Hashing, Result, limits, path};
use crate::pack::rpm::write_signed;
use crate::repo::index::apt::deb_record;
use crate::repo::index::rpm_md::rpm_record;
use crate::repo::state::PackageRecord;
use crate::sign::Keyring;
use crate::store::Upload;

pub fn format_of(file: &Path) -> Result<Format> {
    let mut start = Vec::new();
    fs_err::File::open(file)
        .and_then(|file| file.take(8).read_to_end(&mut start))
        .map_err(|error| Error::from(error).blame_input())?;
    match &start[..] {
        bytes if bytes == ar::MAGIC => Ok(Format::Deb),
        bytes if bytes.starts_with(inspect::rpm::MAGIC) => Ok(Format::Rpm),
        _ => Err(Error::input(format!("{} is neither a deb nor an rpm", file.display()))
            .help("check that it was downloaded whole")),
    }
}

fn read_whole_deb(file: &Path) -> Result<inspect::deb::Deb> {
    let mut input = BufReader::with_capacity(1 << 16, fs_err::File::open(file)?);
    members::check(&mut input)?;
    input.rewind()?;
    let deb = inspect::deb::read(input)?;
    control::check(&deb).map(|()| deb)
}

impl Publisher<'_> {
    /// Checks the package and copies it to the scratch file `name`. An rpm gets our signature unless it has that.
    pub fn import(&self, file: &Path, format: Format, name: &str) -> Result<(PackageRecord, Upload)> {
        let copy = self.storage.new_scratch_file(name)?;
        let mut input = BufReader::with_capacity(1 << 16, fs_err::File::open(file)?);
        let mut out = Hashing::new(BufWriter::with_capacity(1 << 16, fs_err::File::create(&copy)?));
        let record = if format == Format::Rpm {
            let rpm = inspect::rpm::read(&mut input)?;
            let mut payload = Hashing::new(input);
            if Keyring::of(&self.signer.certificate).verify_packets(&rpm.header, &rpm.signatures()).is_ok() {
                out.write_all(&rpm.lead_and_signature)?;
                out.write_all(&rpm.header)?;
                io::copy(&mut payload, &mut out)?;
                rpm.check_digests(&payload)?;
                rpm_record(&rpm, out.digest(), out.length)?
            } else {
                write_signed(&mut out, &rpm, &mut payload, self.signer)?;
                rpm.check_digests(&payload)?;
                out.flush()?;
                // The new signature has moved the header.
                rpm_record(
                    &inspect::rpm::read(&mut BufReader::new(fs_err::File::open(&copy)?))?,
                    out.digest(),
                    out.length,
                )?
            }
        } else {
            io::copy(&mut input, &mut out)?;
            out.flush()?;
            deb_record(read_whole_deb(&copy).map_err(Error::blame_input)?, out.digest(), out.length)?
        };
        limits::FILE_NAME.check(path::name(&record.path).len() as u64).context(|| "its name and version")?;
        out.flush()?;
        Ok((record, Upload::Scratch(copy)))
    }
}
