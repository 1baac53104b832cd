//! The members of a tar archive.

use std::io::Read;

use super::member::{Contents, Member, text};
use crate::archive::for_each_tar_entry;
use crate::model::{Digest, Result, limits};

/// `prefix` goes in front of each path.
pub fn add(input: impl Read, prefix: &str, found: &mut Contents) -> Result<()> {
    for_each_tar_entry(input, &limits::ARCHIVE_UNPACKED, |entry| {
        let (path, mut member) = describe(entry)?;
        member.content += &Digest::of_reader(entry)?.0.to_string();
        found.add(format!("{prefix}{path}"), member)
    })
}

/// An entry's path and metadata.
pub fn describe(entry: &mut tar::Entry<'_, impl Read>) -> Result<(String, Member)> {
    // Other header formats store long names differently, so the format is compared too.
    let mut attributes = if entry.header().as_gnu().is_some() { String::new() } else { "not GNU".into() };
    for field in entry.pax_extensions()?.into_iter().flatten() {
        let field = field?;
        attributes += &format!("\0{}={}", text(field.key_bytes()), text(field.value_bytes()));
    }
    let (header, name) = (entry.header(), text(&entry.path_bytes()));
    let name = name.strip_prefix("./").unwrap_or(&name);
    let path = name.strip_suffix('/').filter(|_| header.entry_type().is_dir()).unwrap_or(name);
    let [user, group] = [header.username_bytes(), header.groupname_bytes()].map(|name| name.map(text));
    let member = Member {
        file_type: header.entry_type().as_byte().into(),
        content: entry.link_name_bytes().map(|to| text(&to)).unwrap_or_default(),
        mode: header.mode()? & 0o7777,
        owner: format!("{}:{} {user:?}:{group:?}", header.uid()?, header.gid()?),
        attributes,
        ..Member::default()
    };
    Ok((path.into(), member))
}
