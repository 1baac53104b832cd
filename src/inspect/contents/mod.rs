//! Everything that a client acts on in a package of any format, in a form that can be compared.
//!
//! File times and compression are left out. Whatever is not known to be harmless is kept.

mod compression;
mod cpio;
mod deb;
mod member;
mod rpm;
mod tar;
mod wheel;

use std::io::BufReader;
use std::path::Path;

pub use member::{Contents, Member, Role};

use self::compression::compressed;
use crate::model::{Digest, Format, Result};

pub fn contents(package: &Path, format: Format) -> Result<Contents> {
    let (input, mut found) = (open(package)?, Contents::default());
    match format {
        Format::Deb => deb::add(input, &mut found)?,
        Format::Rpm => rpm::add(input, &mut found)?,
        Format::Tarball => tar::add(compressed(input, None)?, "", &mut found)?,
        Format::Wheel => wheel::add(input, &mut found)?,
    }
    Ok(found)
}

/// Equal for packages with the same bytes, but for an rpm's signature.
pub fn unsigned_digest(package: &Path, format: Format) -> Result<Digest> {
    match format {
        Format::Rpm => rpm::unsigned_digest(open(package)?),
        _ => Ok(Digest::of_reader(open(package)?)?.0),
    }
}

fn open(package: &Path) -> Result<BufReader<fs_err::File>> {
    Ok(BufReader::with_capacity(1 << 16, fs_err::File::open(package)?))
}
