//! Members of a GNU tar archive, the only kind that every dpkg takes.

use std::rc::Rc;

use tar::{EntryType, Header};

use super::compress::Member;
use crate::model::{Entry, HardLinks, Kind};

const BLOCK: usize = 512;
const NAME_FIELD: usize = 100;

pub const TRAILER: &[u8] = &[0; 2 * BLOCK];

/// `prefix` goes in front of each path. A file with several names has its data under the first.
pub fn members<'a>(prefix: &'a str, entries: &'a [Entry], time: u32) -> impl Iterator<Item = Member<'a>> + Clone {
    let hard_links = Rc::new(HardLinks::among(entries.iter()));
    entries.iter().map(move |entry| match hard_links.target_of(&entry.path) {
        None => member(prefix, entry, time),
        Some(first) => {
            let (name, first) = (format!("{prefix}{}", entry.path), format!("{prefix}{first}"));
            Member { header: headers(&name, &first, EntryType::Link, entry.mode, 0, time), content: None, padding: 0 }
        }
    })
}

/// `prefix` goes in front of the entry's path. Root owns everything.
pub fn member<'a>(prefix: &str, entry: &'a Entry, time: u32) -> Member<'a> {
    let slash = if entry.is_folder() && !entry.path.is_empty() { "/" } else { "" };
    let name = format!("{prefix}{}{slash}", entry.path);
    let link = entry.link_target().unwrap_or_default();
    let kind = match entry.kind {
        Kind::Folder => EntryType::Directory,
        Kind::Link(_) => EntryType::Symlink,
        Kind::File(_) => EntryType::Regular,
    };
    let padding = (entry.size().next_multiple_of(BLOCK as u64) - entry.size()) as usize;
    Member { header: headers(&name, link, kind, entry.mode, entry.size(), time), content: entry.content(), padding }
}

/// The same member, with these ids for its user and group.
pub fn owned_by(member: Member<'_>, (user, group): (u64, u64)) -> Member<'_> {
    with_header(member, |header| {
        if let Some(fields) = header.as_gnu_mut() {
            (fields.uname, fields.gname) = Default::default();
        }
        header.set_uid(user);
        header.set_gid(group);
    })
}

pub fn dated(member: Member<'_>, time: u32) -> Member<'_> {
    with_header(member, |header| header.set_mtime(time.into()))
}

fn with_header(mut member: Member<'_>, change: impl FnOnce(&mut Header)) -> Member<'_> {
    let start = member.header.len() - BLOCK;
    let mut header = Header::from_byte_slice(&member.header[start..]).clone();
    change(&mut header);
    header.set_cksum();
    member.header[start..].copy_from_slice(header.as_bytes());
    member
}

/// A member's header, after those that hold a long name or link target.
fn headers(name: &str, link: &str, kind: EntryType, mode: u32, size: u64, time: u32) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(BLOCK);
    for (text, kind) in [(link, EntryType::GNULongLink), (name, EntryType::GNULongName)] {
        if text.len() > NAME_FIELD {
            bytes.extend(header("././@LongLink", "", kind, 0o644, text.len() as u64 + 1, 0).as_bytes());
            bytes.extend(text.as_bytes());
            bytes.resize((bytes.len() + 1).next_multiple_of(BLOCK), 0);
        }
    }
    bytes.extend(header(name, link, kind, mode, size, time).as_bytes());
    bytes
}

fn header(name: &str, link: &str, kind: EntryType, mode: u32, size: u64, time: u32) -> Header {
    let mut header = Header::new_gnu();
    // The crate's own setters would drop the leading `./` and tidy link targets.
    let fill = |field: &mut [u8], text: &str| field.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte);
    if let Some(fields) = header.as_gnu_mut() {
        fill(&mut fields.name, name);
        fill(&mut fields.linkname, link);
        fill(&mut fields.uname, "root");
        fill(&mut fields.gname, "root");
    }
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(size);
    header.set_mtime(time.into());
    header.set_cksum();
    header
}
