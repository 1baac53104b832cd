//! Indexes, stored state and keys.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use super::fixture::{FIXTURE, plain, sample};
use super::mutation::survives;
use crate::model::{Digest, Entry, FileList, Result, VersionOrder};
use crate::pack;
use crate::repo::{PackageRecord, ProvidesIndex, RepoMetadata, Section, Snapshot};
use crate::sign::{Key, Keyring};
use crate::store::Storage;

struct InMemory(BTreeMap<&'static str, Vec<u8>>);

impl Storage for InMemory {
    fn location(&self) -> String {
        "memory".into()
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        Ok(self.0.get(path).map(|bytes| Box::new(Cursor::new(bytes.clone())) as _))
    }
}

fn read_metadata<const N: usize>(files: [(&'static str, Vec<u8>); N]) -> Result<usize> {
    let storage = InMemory(files.into());
    let metadata = RepoMetadata::find(&storage, &Section::default(), None)?;
    metadata.for_each_path(&mut |_, _| {})?;
    metadata.files()?;
    let packages = metadata.packages()?;
    Ok(ProvidesIndex::new(
        pack::package_format(metadata.format).version_order(),
        packages.iter().map(|listed| &listed.identity),
    )
    .closure(0..packages.len())
    .len())
}

/// Alters an index under a release file that fits it, so that it is parsed, and then the release file itself.
fn metadata_survives(
    index: &[u8],
    release_file: impl Fn(&[u8]) -> Vec<u8>,
    read: impl Fn(&[u8], &[u8]) -> Result<usize>,
) {
    assert!(read(&release_file(index), index).unwrap() > 5);
    survives(index, 300, |index| read(&release_file(index), index));
    survives(&release_file(index), 300, |release_file| read(release_file, index));
}

#[test]
fn no_altered_apt_index_causes_a_panic() {
    let release = |index: &[u8]| {
        let row = format!("{} {}", Digest::of(index), index.len());
        format!("Date: Fri, 02 Jan 2026 00:00:00 UTC\nSHA256:\n {row} Packages\n {row} Contents-all\n").into_bytes()
    };
    let read = |release: &[u8], index: &[u8]| {
        read_metadata([("Release", release.into()), ("Packages", index.into()), ("Contents-all", index.into())])
    };
    let index = plain(sample("stable/debian12/dists/stable/main/binary-amd64/Packages.gz")).unwrap();
    metadata_survives(&index, release, read);
}

#[test]
fn no_altered_rpm_index_causes_a_panic() {
    let repomd = |index: &[u8]| {
        let data = |role| {
            let (sum, rest) = (Digest::of(index), "<location href=\"index\"/><timestamp>1767312000</timestamp>");
            format!(
                "<data type=\"{role}\"><checksum type=\"sha256\">{sum}</checksum><size>{}</size>{rest}</data>",
                index.len()
            )
        };
        format!("<repomd>{}{}</repomd>", data("primary"), data("filelists")).into_bytes()
    };
    let read =
        |repomd: &[u8], index: &[u8]| read_metadata([("repodata/repomd.xml", repomd.into()), ("index", index.into())]);
    let index = plain(sample("-primary.xml.gz")).unwrap();
    metadata_survives(&index, repomd, read);
}

#[test]
fn no_altered_snapshot_or_record_causes_a_panic() {
    let objects = FIXTURE.iter().filter(|(path, _)| path.contains("/stable/state/objects/"));
    let objects: Vec<Vec<u8>> = objects.map(|(_, bytes)| plain(bytes).unwrap()).collect();
    let snapshot = |json: &[u8]| Ok(serde_json::from_slice::<Snapshot>(json)?.objects());
    let records = |json: &[u8]| {
        let records: Vec<PackageRecord> = serde_json::from_slice(json)?;
        for record in &records {
            let _ = (record.target(), record.upstream_version(), record.has_version("7.14.0"));
        }
        Ok(ProvidesIndex::new(VersionOrder::Rpm, records.iter().map(|record| &record.identity))
            .closure(0..records.len()))
    };
    survives(objects.iter().find(|json| snapshot(json).is_ok()).unwrap(), 300, snapshot);
    survives(objects.iter().find(|json| records(json).is_ok_and(|all| all.len() > 1)).unwrap(), 300, records);
}

#[test]
fn no_altered_file_list_of_the_cache_causes_a_panic() {
    let entries =
        [Entry::link("lib64", "lib"), Entry::link("lib/a", "../lib64/b"), Entry::generated("lib/b", 0o644, "")];
    survives(&serde_json::to_vec(&entries).unwrap(), 1000, |json| {
        let list = FileList::new(serde_json::from_slice::<Vec<Entry>>(json)?)?;
        Ok(list.iter().filter_map(|entry| list.resolve(&entry.path)).map(|end| list.below(&end).len()).sum::<usize>())
    });
}

#[test]
fn no_altered_key_causes_a_panic_and_no_altered_text_keeps_its_signature() {
    let (public, signed) = (sample("repo-out/key.asc"), sample("stable/debian12/dists/stable/InRelease"));
    let secret = FIXTURE.iter().find(|(path, _)| path.starts_with(".rockpkg/keys/")).unwrap().1;
    for armored in [public, secret] {
        let mut binary = Vec::new();
        pgp::armor::Dearmor::new(armored).read_to_end(&mut binary).unwrap();
        for sound in [armored, &binary] {
            survives(sound, 100, |bytes| {
                let describe =
                    |key: &Key| (key.certificate.user(), key.certificate.algorithm(), key.certificate.expires());
                Key::parse_all(bytes)?.iter().map(describe).for_each(drop);
                Keyring::parse(bytes)?.verify_cleartext(signed)
            });
        }
    }
    let keys = Keyring::parse(public).unwrap();
    let text = keys.verify_cleartext(signed).unwrap();
    survives(signed, 200, |bytes| keys.verify_cleartext(bytes).inspect(|found| assert_eq!(*found, text)));
}

#[test]
fn a_key_is_read_however_it_was_pasted_and_a_flood_of_signatures_is_refused() {
    let public = str::from_utf8(sample("repo-out/key.asc")).unwrap();
    let [release, armored] = ["", ".gpg"].map(|end| sample(&format!("stable/debian12/dists/stable/Release{end}")));
    for (start, line_end) in [("\u{feff}", "\r\n"), ("Our key:\n\n    ", "\n    "), ("", " \t\n")] {
        let pasted = format!("{start}{}", public.trim_end().replace('\n', line_end));
        Keyring::parse(pasted.as_bytes()).unwrap().verify_detached(release, armored).unwrap();
    }
    let mut signature = Vec::new();
    pgp::armor::Dearmor::new(armored).read_to_end(&mut signature).unwrap();
    let error = Keyring::parse(public.as_bytes()).unwrap().verify_detached(release, &signature.repeat(33)).unwrap_err();
    assert_eq!(error.message, "over the limit of 32 signatures on one file");
}
