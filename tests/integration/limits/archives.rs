//! Source archives, and what decompressors ask for.

use tar::{EntryType, Header};

use super::{MIB, SMALL, repeated, workspace};
use crate::harness::{Execute, Workspace, require, sh};

pub fn header(name: &str, kind: EntryType, size: usize) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_mode(0o644);
    header.set_cksum();
    header.as_bytes().into()
}

/// A file of an exbibyte that is all one hole.
pub fn sparse_member() -> Vec<u8> {
    let mut header = Header::from_byte_slice(&header("hole", EntryType::GNUSparse, 0)).clone();
    let fields = header.as_gnu_mut().unwrap();
    fields.set_real_size(1 << 60);
    fields.sparse[0].set_offset(1 << 60);
    fields.sparse[0].set_length(0);
    header.set_cksum();
    header.as_bytes().into()
}

fn with_source(archive: &[u8]) -> Workspace {
    let workspace = workspace();
    workspace
        .prebuilt("demo", &[])
        .replace("recipes/demo.toml", "\"demo\"", "\"source\"")
        .file("recipes/source", archive);
    workspace
}

fn zip_that_claims_a_tebibyte() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("large", zip::write::SimpleFileOptions::default().large_file(true)).unwrap();
    let mut bytes = zip.finish().unwrap().into_inner();
    let zip64_field = bytes.windows(4).rposition(|start| start == [1, 0, 16, 0]).unwrap();
    bytes[zip64_field + 9] = 1;
    bytes
}

#[test]
fn an_archive_that_claims_too_much_is_refused() {
    require!("prlimit");
    let long_name = [repeated(&header("name", EntryType::GNULongName, 1 << 32), 1), repeated(&[b'a'; MIB], 4096)];
    let window_of_2_gibibytes = [0x28, 0xb5, 0x2f, 0xfd, 0, 21 << 3, 1, 0, 0];
    let dictionary_of_4_gibibytes = [2, 0, 0x21, 1, 40, 0, 0, 0];
    let xz =
        [&[0, 1][..], &dictionary_of_4_gibibytes].map(|part| [part, &crc32fast::hash(part).to_le_bytes()].concat());
    for (archive, reason) in [
        (header("large", EntryType::Regular, 1 << 40), "limit of 256.00 GiB for an archive, unpacked"),
        (sparse_member(), "limit of 256.00 GiB for an archive, unpacked"),
        (zip_that_claims_a_tebibyte(), "limit of 256.00 GiB for an archive, unpacked"),
        (long_name.concat(), "limit of 1.00 MiB for a name"),
        (window_of_2_gibibytes.into(), "limit of 128.00 MiB for the window of a zstd stream"),
        ([&b"\xfd7zXZ\0"[..], &xz.concat()].concat(), "limit of 512.00 MiB for the memory that an xz stream needs"),
    ] {
        SMALL.refuses(&with_source(&archive), "build", reason);
    }
}

#[test]
fn a_sparse_file_in_an_archive_arrives_whole_or_is_refused() {
    require!("prlimit", "dpkg-deb");
    let workspace = with_source(&[]);
    let run = |script: &str| sh(script).current_dir(workspace.root()).run().ok();
    run("truncate -s 2M holes; echo end >>holes; tar --sparse --format=pax -cf recipes/source holes");
    SMALL.refuses(&workspace, "build", "is a sparse file in the pax format");
    run("tar --sparse --format=gnu -cf recipes/source holes");
    SMALL.run(&workspace, "build").ok();
    run("dpkg-deb -x repo-out/stable/debian12/pool/main/a/amdrocm-demo7.14/*.deb deb; cmp holes deb/opt/rocm/*/holes");
}
