//! Thin streaming writers over one sorted file list.

mod artifact;
mod compressors;
mod deb;
mod prose;
pub mod rpm;
mod tarball;
pub mod wheel;

use std::io::{BufWriter, Write};
use std::path::Path;

pub use artifact::{Artifact, gather};
pub use compressors::Compressors;

use crate::archive::ChunkCache;
use crate::model::{Entry, Format, Package, Result, path};
use crate::sign::Signer;
use crate::sys::atomic;

/// With no signer an rpm is good only for comparing.
pub fn write_file(file: &Path, package: &Package, chunks: &ChunkCache<'_>, signer: Option<&Signer>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, fs_err::File::create(file)?);
    match package.format {
        Format::Deb => deb::write_deb(&mut out, package, chunks)?,
        Format::Rpm => rpm::write_rpm(&mut out, package, chunks, signer, atomic::parent(file))?,
        Format::Wheel => wheel::write_wheel(&mut out, package, chunks)?,
        Format::Tarball => tarball::write(&mut out, &package.files, package.file_time, chunks)?,
    }
    Ok(out.flush()?)
}

/// The prefix and the folders above it, from the top down and without the leading `/`.
fn prefix_folders(package: &Package) -> Vec<Entry> {
    let prefix = package.prefix.trim_start_matches('/');
    let folders = path::folders_above(prefix).chain([prefix]);
    folders.filter(|folder| !folder.is_empty() && !package.files.is_empty()).map(Entry::folder).collect()
}
