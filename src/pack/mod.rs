//! Thin streaming writers over one sorted file list.

pub mod deb;
mod prose;
pub mod rpm;
mod rpm_header;
pub mod tarball;
pub mod wheel;

use std::io::{BufWriter, Write};
use std::path::Path;

use crate::archive::Pieces;
use crate::model::{Entry, Format, Package, Result, path};
use crate::sign::Signer;
use crate::store::atomic;

/// With no signer an rpm is good only for comparing.
pub fn write_file(file: &Path, package: &Package, pieces: &Pieces<'_>, signer: Option<&Signer>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, fs_err::File::create(file)?);
    match package.format {
        Format::Deb => deb::write(&mut out, package, pieces)?,
        Format::Rpm => rpm::write(&mut out, package, pieces, signer, atomic::parent(file))?,
        Format::Wheel => wheel::write(&mut out, package, pieces)?,
        Format::Tarball => tarball::write(&mut out, &package.files, package.file_time, pieces)?,
    }
    Ok(out.flush()?)
}

/// The prefix and the folders above it, from the top down and without the leading `/`.
fn prefix_folders(package: &Package) -> Vec<Entry> {
    let prefix = package.prefix.trim_start_matches('/');
    let folders = path::folders_above(prefix).chain([prefix]);
    folders.filter(|folder| !folder.is_empty() && !package.files.is_empty()).map(Entry::folder).collect()
}
