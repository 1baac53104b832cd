//! Debs, rpms, archives and their compression.

use std::io::{Cursor, Read, Write};

use super::fixture::{plain, sample};
use super::mutation::survives;
use crate::archive::{ar, gzip, tar, unpack};
use crate::inspect::deb::{control, members};
use crate::inspect::{deb, rpm};
use crate::model::{Digest, Entry, Hashing, Result};
use crate::repo::PackageRecord;
use crate::repo::index::{apt, rpm_md};

const DEB: &str = "gfx942_7.14.0-2_amd64.deb";

fn take_deb(bytes: &[u8]) -> Result<PackageRecord> {
    deb::file_paths(bytes)?;
    members::check(bytes)?;
    let deb = deb::read(bytes)?;
    control::check(&deb)?;
    apt::deb_record(deb, Digest::of(""), 0)
}

fn deb_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut out = Cursor::new(Vec::new());
    out.write_all(ar::MAGIC).unwrap();
    let members = [&[("debian-binary", &b"2.0\n"[..])], members].concat();
    members.iter().for_each(|(name, bytes)| ar::append(&mut out, name, 0, |out| Ok(out.write_all(bytes)?)).unwrap());
    out.into_inner()
}

/// The sample's control or data archive, uncompressed.
fn archive(name: &str) -> Vec<u8> {
    let mut found = Vec::new();
    ar::for_each_member(sample(DEB), |member, bytes| {
        Ok(!member.starts_with(name) || bytes.read_to_end(&mut found)? == 0)
    })
    .unwrap();
    plain(&found).unwrap()
}

#[test]
fn no_altered_deb_causes_a_panic() {
    let (control, data) = (archive("control"), archive("data"));
    survives(sample(DEB), 300, take_deb);
    survives(&deb_of(&[("control.tar", &control), ("data.tar", &data)]), 500, take_deb);

    let fields = deb::read(sample(DEB)).unwrap().control
        + "\nProvides: a:any (= 1:2~b), c\nConflicts: d (<< 2), e\nSuggests: f (>1) | g";
    survives(fields.as_bytes(), 1000, |fields| {
        let entry = Entry::generated("control", 0o644, fields);
        let control = [&tar::member("./", &entry, 0).header[..], fields, &[0; 1536]].concat();
        take_deb(&deb_of(&[("control.tar", &control), ("data.tar", &[])]))
    });
}

#[test]
fn no_altered_rpm_causes_a_panic() {
    survives(sample("gfx942-7.14.0-2.x86_64.rpm"), 1000, |mut bytes| {
        let rpm = rpm::read(&mut bytes)?;
        rpm.signatures();
        rpm.metadata.signature.get_all_entries()?;
        rpm_md::rpm_record(&rpm, rpm.content(), 0)?;
        let mut payload = Hashing::new(std::io::sink());
        payload.write_all(bytes)?;
        rpm.check_digests(&payload)
    });
}

#[test]
fn no_altered_archive_causes_a_panic_or_writes_outside_its_folder() {
    for sound in [&archive("data")[..], sample("gfx942-7.14.0.post2-py3-none-any.whl")] {
        survives(sound, 200, |bytes| {
            let folder = tempfile::tempdir()?;
            fs_err::write(folder.path().join("archive"), bytes)?;
            let outcome = unpack(&folder.path().join("archive"), &folder.path().join("inside"));
            assert!(fs_err::read_dir(folder.path())?.count() <= 2);
            outcome
        });
    }
}

#[test]
fn no_altered_stream_of_any_compression_causes_a_panic() {
    let text = sample("arch-matrix.toml");
    let mut streams = vec![zstd::encode_all(text, 1).unwrap(), gzip(text).unwrap(), Vec::new()];
    bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()).read_to_end(&mut streams[2]).unwrap();
    let mut xz = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(text).unwrap();
    streams.push(xz.finish().unwrap());
    for stream in streams {
        assert_eq!(plain(&stream).unwrap(), text);
        survives(&stream, 200, plain);
    }
}
