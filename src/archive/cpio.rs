//! Members of the cpio archive inside an rpm.

use super::compress::Member;
use crate::model::{Entry, Kind};

pub fn mode_with_type(entry: &Entry) -> u32 {
    entry.mode
        | match entry.kind {
            Kind::Folder => 0o040_000,
            Kind::Link(_) => 0o120_000,
            Kind::File(_) => 0o100_000,
        }
}

/// A link's data is its target.
pub fn data_size(entry: &Entry) -> u64 {
    entry.link_target().map_or(entry.size(), |to| to.len() as u64)
}

/// The inode that a member is a name of.
#[derive(Clone, Copy)]
pub struct Inode {
    pub number: u32,
    pub names: u32,
    /// Of several names, only the last has the data.
    pub has_data: bool,
}

/// The "new ASCII" form, for files below 4 GiB.
pub fn member<'a>(prefix: &str, entry: &'a Entry, inode: Inode, time: u32) -> Member<'a> {
    let (name, size) = (format!("{prefix}{}", entry.path), if inode.has_data { data_size(entry) as u32 } else { 0 });
    with_data(header(&name, inode.number, inode.names, mode_with_type(entry), time, size), entry, inode)
}

/// rpm's own form for large packages, which leaves all but the data to the rpm header. `index` is the file's there.
pub fn stripped_member(entry: &Entry, index: usize, inode: Inode) -> Member<'_> {
    with_data(padded(format!("07070X{index:08x}").into_bytes()), entry, inode)
}

pub fn trailer() -> Vec<u8> {
    header("TRAILER!!!", 0, 1, 0, 0, 0)
}

fn header(name: &str, inode: u32, names: u32, mode: u32, time: u32, size: u32) -> Vec<u8> {
    let fields = [inode, mode, 0, 0, names, time, size, 0, 0, 0, 0, name.len() as u32 + 1, 0];
    let fields: String = fields.iter().map(|field| format!("{field:08x}")).collect();
    padded(format!("070701{fields}{name}\0").into_bytes())
}

fn with_data(mut header: Vec<u8>, entry: &Entry, inode: Inode) -> Member<'_> {
    if !inode.has_data {
        return Member { header, content: None, padding: 0 };
    }
    header.extend(entry.link_target().unwrap_or_default().bytes());
    let size = data_size(entry);
    Member { header, content: entry.content(), padding: (size.next_multiple_of(4) - size) as usize }
}

fn padded(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}
