//! Debs and rpms that others made.

use tar::EntryType;

use super::archives::{header, sparse_member};
use super::{Cap, LARGE, MIB, SMALL, repeated};
use crate::harness::{Workspace, require};

const FIELDS: &str = "Package: large\nVersion: 1\nArchitecture: all\n";
const ADD: &str = "repo add package --distro debian12,rhel9";

fn control(text: &str) -> Vec<u8> {
    let mut bytes = [&header("control", EntryType::Regular, text.len()), text.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn deb(control: &[u8], data: &[u8]) -> Vec<u8> {
    let member = |(name, bytes): (&str, &[u8])| {
        let head = format!("{name:<16}{:<12}0     0     100644  {:<10}`\n", 0, bytes.len());
        [head.as_bytes(), bytes, &b"\n"[..bytes.len() % 2]].concat()
    };
    let data_name = if data.starts_with(&[0x28, 0xb5]) { "data.tar.zst" } else { "data.tar" };
    let members = [("debian-binary", &b"2.0\n"[..]), ("control.tar", control), (data_name, data)];
    [b"!<arch>\n".into(), members.map(member).concat()].concat()
}

/// Its first header claims `counts` of tags and bytes, and holds these. A tag is a number, type, offset and count.
fn rpm(counts: [usize; 2], tags: &[[usize; 4]], data: &[u8]) -> Vec<u8> {
    let numbers = counts.iter().chain(tags.as_flattened()).flat_map(|number| (*number as u32).to_be_bytes());
    let lead = [&[0xed, 0xab, 0xee, 0xdb][..], &[0; 92], &[0x8e, 0xad, 0xe8, 1, 0, 0, 0, 0]].concat();
    [&lead, &numbers.collect::<Vec<u8>>(), data].concat()
}

fn holding(package: &[u8]) -> Workspace {
    let workspace = Workspace::empty();
    workspace.file("package", package);
    workspace
}

#[track_caller]
fn refuses_data(cap: Cap, data: &[u8], reason: &str) {
    cap.refuses(&holding(&deb(&control(FIELDS), data)), ADD, reason);
}

#[test]
fn a_deb_or_rpm_that_claims_too_much_is_refused() {
    require!("prlimit");
    let one_long_string = [vec![0xff; MIB], vec![0]].concat();
    for (package, reason) in [
        (deb(&control(&"a".repeat(5 * MIB)), &[]), "limit of 4.00 MiB for a deb's control file"),
        (deb(&sparse_member(), &[]), "limit of 1.00 GiB for a deb's control archive"),
        (deb(&control(&format!("{FIELDS}Depends: {}", "a,".repeat(100_001))), &[]), "limit of 100000 dependencies"),
        (
            deb(&control(&format!("Package: {0}\nVersion: {0}\nArchitecture: all", "1".repeat(200))), &[]),
            "limit of 255 characters",
        ),
        (rpm([u32::MAX as usize, 0], &[], &[]), "limit of 4096 tags in an rpm header"),
        (rpm([0, u32::MAX as usize], &[], &[]), "limit of 256.00 MiB for an rpm header"),
        (rpm([1, 8], &[[1000, 8, 0, 1 << 31]], &[0; 8]), "limit of 16000000 strings in an rpm header"),
        (rpm([1, 8], &[[1000, 4, 0, 1 << 31]], &[0; 8]), "its header is cut short or damaged"),
        (rpm([4096, MIB + 1], &[[1000, 6, 0, 1]; 4096], &one_long_string), "its header is cut short or damaged"),
    ] {
        SMALL.refuses(&holding(&package), ADD, reason);
    }
    refuses_data(SMALL, &sparse_member(), "limit of 256.00 GiB for an archive, unpacked");
}

#[test]
#[ignore = "reads gigabytes"]
fn a_deb_with_too_many_entries_or_too_long_paths_is_refused() {
    require!("prlimit");
    let folders = repeated(&header("folder", EntryType::Directory, 0).repeat(10_000), 401);
    refuses_data(SMALL, &folders, "limit of 4000000 entries in an archive");
    let name =
        [header("name", EntryType::GNULongName, MIB / 2), vec![b'a'; MIB / 2], header("a", EntryType::Regular, 0)];
    refuses_data(LARGE, &repeated(&name.concat(), 20_000), "limit of 512.00 MiB for the paths in a deb or rpm");
}
