//! What is in a package of any format, in a form that can be compared.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::path::Path;

use super::rpm;
use crate::archive::{Metered, ar, for_each_tar_entry};
use crate::model::{Digest, Format, Result, limits};

#[derive(PartialEq)]
pub struct Member {
    pub mode: u32,
    /// A file's digest, or a link's target.
    pub content: String,
}

/// By path, which is absolute for what a deb or rpm installs. A deb's own files lie in `DEBIAN/`.
pub type Contents = BTreeMap<String, Member>;

pub fn contents(package: &Path, format: Format) -> Result<Contents> {
    let (mut input, mut found) = (BufReader::with_capacity(1 << 16, fs_err::File::open(package)?), Contents::new());
    match format {
        Format::Deb => ar::for_each_member(input, |name, member| {
            match name.split_once(".tar") {
                Some(("control", _)) => add_tar(member, "DEBIAN/", &mut found)?,
                Some(("data", _)) => add_tar(member, "/", &mut found)?,
                _ => {}
            }
            Ok(true)
        })?,
        Format::Rpm => {
            let files = rpm::read(&mut input)?.files()?.into_iter();
            found.extend(files.map(|file| (file.path, Member { mode: file.mode, content: file.content })));
        }
        Format::Tarball => add_tar(input, "", &mut found)?,
        Format::Wheel => {
            let mut archive = zip::ZipArchive::new(input)?;
            for index in 0..archive.len() {
                let entry = archive.by_index(index)?;
                let (path, mode) = (String::from_utf8_lossy(entry.name_raw()).into_owned(), entry.unix_mode());
                let (digest, _) = Digest::of_reader(Metered::new(entry, &limits::ARCHIVE_UNPACKED))?;
                found.insert(path, Member { mode: mode.unwrap_or_default() & 0o7777, content: digest.to_string() });
            }
        }
    }
    Ok(found)
}

fn add_tar(input: impl Read, lead: &str, found: &mut Contents) -> Result<()> {
    for_each_tar_entry(input, &limits::ARCHIVE_UNPACKED, |entry| {
        let path =
            String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").trim_end_matches('/').to_owned();
        let content = match entry.link_name_bytes() {
            Some(to) => String::from_utf8_lossy(&to).into_owned(),
            None => Digest::of_reader(entry.by_ref())?.0.to_string(),
        };
        found.insert(format!("{lead}{path}"), Member { mode: entry.header().mode()? & 0o7777, content });
        Ok(())
    })
}
