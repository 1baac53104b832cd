//! Layers that another program makes, which machines share through a bucket as whole trees.
//!
//! `roots/<layer's id>` holds a SHA-256, and then a tar archive compressed with zstd. The SHA-256 is of the id and the
//! archive. It shows damage, but nothing shows that the tree was really made from the layer's pin.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tar::{Builder, EntryType, Header};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use crate::archive::unpack_root_tar;
use crate::model::{Digest, Error, Result};
use crate::store::cache::Cache;
use crate::sys::atomic;

fn path_in_bucket(id: Digest) -> String {
    format!("roots/{id}")
}

/// Reads the rest of the file.
fn checksum(id: Digest, archive: &NamedTempFile) -> Result<Digest> {
    Ok(Digest::of_reader(id.0.chain(archive.as_file()))?.0)
}

/// Creates the folder `into` if the bucket has the layer whole, and returns whether it did.
pub fn download_layer(cache: &Cache, id: Digest, into: &Path) -> Result<bool> {
    let unpack = |mut file: NamedTempFile| {
        let mut stated = [0; 32];
        if file.read_exact(&mut stated).is_err() || checksum(id, &file)?.0 != stated {
            return Err(Error::job("it does not match its checksum"));
        }
        file.seek(io::SeekFrom::Start(stated.len() as u64))?;
        unpack_root_tar(BufReader::new(file), into)
    };
    if cache.bucket.as_ref().is_some_and(|bucket| bucket.try_download(&path_in_bucket(id), &cache.path("tmp"), unpack))
    {
        return Ok(true);
    }
    atomic::remove_tree(into).map(|()| false)
}

pub fn upload_layer(cache: &Cache, id: Digest, top: &Path) {
    let pack = || {
        let (mut file, start) = (cache.temporary()?, io::SeekFrom::Start(id.0.len() as u64));
        file.seek(start)?;
        write_tar(top, zstd::Encoder::new(&mut file, 3)?)?.finish()?;
        file.seek(start)?;
        let checksum = checksum(id, &file)?;
        file.rewind().and_then(|()| file.write_all(&checksum.0))?;
        Ok(file)
    };
    cache.bucket.iter().for_each(|bucket| bucket.try_upload(&path_in_bucket(id), pack));
}

/// Keeps modes, links and times, which Python compares with those in its bytecode. Whoever unpacks a root owns all of it.
fn write_tar<W: Write>(top: &Path, output: W) -> Result<W> {
    let (mut tar, mut first_names) = (Builder::new(output), HashMap::<u64, PathBuf>::new());
    for entry in WalkDir::new(top).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let (found, name) =
            (fs_err::symlink_metadata(entry.path())?, entry.path().strip_prefix(top).unwrap_or(entry.path()));
        let mut header = Header::new_gnu();
        header.set_mode(found.mode() & 0o7777);
        header.set_mtime(found.mtime().try_into().unwrap_or(0));
        header.set_size(0);
        if found.is_dir() {
            header.set_entry_type(EntryType::Directory);
            tar.append_data(&mut header, name, io::empty())?;
        } else if found.is_symlink() {
            let to = fs_err::read_link(entry.path())?;
            header.set_entry_type(EntryType::Symlink);
            // `append_link` tidies a target that fits in the header.
            match header.set_link_name_literal(to.as_os_str().as_bytes()) {
                Ok(()) => tar.append_data(&mut header, name, io::empty())?,
                Err(_) => tar.append_link(&mut header, name, to)?,
            }
        } else if let Some(first) = first_names.get(&found.ino()) {
            header.set_entry_type(EntryType::Link);
            tar.append_link(&mut header, name, first)?;
        } else if found.is_file() {
            first_names.extend((found.nlink() > 1).then(|| (found.ino(), name.to_owned())));
            header.set_entry_type(EntryType::Regular);
            header.set_size(found.len());
            tar.append_data(&mut header, name, fs_err::File::open(entry.path())?)?;
        }
    }
    Ok(tar.into_inner()?)
}
