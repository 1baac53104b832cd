//! The files of an rpm, as its header lists them and its payload holds them.

use std::collections::HashMap;

use crate::archive::cpio;
use crate::archive::cpio::Inode;
use crate::model::{Entry, system_path};
use crate::pack::package::{Package, system_entries};

/// The distro's own folders, which no rpm of ours may own.
#[rustfmt::skip]
const SYSTEM_FOLDERS: &[&str] = &[
    "/etc", "/etc/pki", "/etc/pki/rpm-gpg", "/home", "/mnt", "/opt", "/srv", "/usr", "/var", "/var/lib", "/var/opt",
    "/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/sbin", "/usr/share", "/usr/share/doc",
    "/usr/share/man", "/usr/local", "/usr/local/bin", "/usr/local/etc", "/usr/local/include", "/usr/local/lib",
    "/usr/local/lib64", "/usr/local/libexec", "/usr/local/sbin", "/usr/local/share", "/usr/local/share/man",
];

/// A file as the header lists it, at `<lead>/<entry.path>`.
pub struct Row<'a> {
    pub lead: &'a str,
    pub entry: &'a Entry,
    /// A ghost is removed with the package but is not in the payload, so a relocated install does not create it.
    pub is_ghost: bool,
    /// A folder that another package may own, with any mode and owner.
    pub is_shared: bool,
    pub inode: Inode,
}

impl<'a> Row<'a> {
    fn new(lead: &'a str, entry: &'a Entry) -> Self {
        Self { lead, entry, is_ghost: false, is_shared: false, inode: Inode { number: 0, names: 1, has_data: true } }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.lead, self.entry.path)
    }
}

/// Sorted by path.
pub fn rows<'a>(package: &'a Package, prefix_folders: &'a [Entry]) -> Vec<Row<'a>> {
    let above =
        prefix_folders.iter().map(|entry| Row { is_ghost: entry.path != package.prefix[1..], ..Row::new("", entry) });
    let files = package.files.iter().map(|entry| Row::new(&package.prefix, entry));
    let is_distros = |path: &str| SYSTEM_FOLDERS.contains(&path) || package.debug.is_some() && path == "/usr/src";
    let is_ours = |row: &Row<'_>| !(row.entry.is_folder() && is_distros(&row.path()));
    let mut rows: Vec<Row<'a>> = above.chain(files).filter(is_ours).chain(system_rows(package)).collect();
    if !package.system.is_empty() {
        rows.sort_by_cached_key(Row::path);
    }
    number_inodes(package, &mut rows);
    rows
}

/// A folder that only holds a file is a ghost: that conflicts with no other owner, and still goes once it is empty.
fn system_rows(package: &Package) -> impl Iterator<Item = Row<'_>> {
    let row = |entry| {
        let row = Row::new("", entry);
        let is_shared = entry.is_folder() && entry.mode == 0o755 && !package.system.below(&entry.path).is_empty();
        Row { is_ghost: is_shared, is_shared, ..row }
    };
    system_entries(package).map(row).filter(|row| !system_path::is_distro_folder(&row.path()))
}

/// Rows with one number are hard links.
fn number_inodes(package: &Package, rows: &mut [Row<'_>]) {
    let (hard_links, mut groups) = (package.files.hard_links(), HashMap::<_, Vec<usize>>::new());
    for (index, row) in rows.iter().enumerate() {
        let path = row.entry.path.as_str();
        let first_name = hard_links.target_of(path).filter(|_| row.lead == package.prefix).unwrap_or(path);
        groups.entry((row.lead, first_name)).or_default().push(index);
    }
    for group in groups.into_values() {
        for index in &group {
            let (number, names) = (group[0] as u32 + 1, group.len() as u32);
            rows[*index].inode = Inode { number, names, has_data: group.last() == Some(index) };
        }
    }
}

/// The rows in the payload, each with its index. rpm unpacks one group of hard links at a time, so those come last,
/// group by group, as rpmbuild writes them.
pub fn in_payload<'r, 'a>(rows: &'r [Row<'a>]) -> Vec<(usize, &'r Row<'a>)> {
    let mut stored: Vec<_> = rows.iter().enumerate().filter(|(_, row)| !row.is_ghost).collect();
    stored.sort_by_key(|(_, row)| (row.inode.names > 1, row.inode.number));
    stored
}

pub fn installed_size(rows: &[Row<'_>]) -> u64 {
    rows.iter().filter(|row| row.inode.has_data).map(|row| cpio::data_size(row.entry)).sum()
}
