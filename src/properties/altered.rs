//! Sound files, and the ways in which they get cut and altered.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::runner;
use crate::archive::{decompress, unpack};
use crate::model::{Result, limits};

/// The files of the stored repository and its workspace, by path.
pub static FIXTURE: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    unpack(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1.tar.zst"), folder.path()).unwrap();
    let files = walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(&folder).unwrap().display().to_string();
    files.map(|file| (name(file.path()), fs_err::read(file.path()).unwrap())).collect()
});

/// The first file of the fixture whose path ends so.
pub fn sample(ending: &str) -> &'static [u8] {
    FIXTURE.iter().find(|(path, _)| path.ends_with(ending)).unwrap().1
}

pub fn plain(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    decompress(bytes, &limits::TOML_FILE)?.read_to_end(&mut plain)?;
    Ok(plain)
}

/// Numbers at the edges of their fields, and signs that mean something in one of the formats.
#[rustfmt::skip]
const TELLING: &[&[u8]] = &[
    &[0], &[0; 4], &[0; 8], &[0xff; 2], &[0xff; 4], &[0xff; 8], &[0x7f, 0xff, 0xff, 0xff], &[0xff, 0xff, 0xff, 0x7f],
    &[0x80, 0, 0, 0], &[0, 0, 0, 1], &[1, 0, 0, 0], b"0", b"9999999999", b"18446744073709551615", b"-1", b"1e999",
    b"\n", b"\n\n", b"\r", b" ", b"\"", b"'", b"\\", b"/", b"../", b".", b",", b":", b"-", b"~", b"=", b"|", b"(", b")",
    b"<", b">", b"&", b"[", b"]", b"{", b"}", b"{{", b"}}", b"*", "é".as_bytes(), "İ".as_bytes(), "\u{2028}".as_bytes(),
];

#[derive(Clone, Debug)]
enum Change {
    Cut,
    Flip(u8),
    Remove(usize),
    Repeat(usize),
    Insert(&'static [u8]),
    Overwrite(&'static [u8]),
}

fn changes() -> impl Strategy<Value = Vec<(Index, u8, Change)>> {
    let change = prop_oneof![
        1 => Just(Change::Cut),
        3 => (0..8u8).prop_map(Change::Flip),
        1 => (1..24usize).prop_map(Change::Remove),
        1 => (1..80usize).prop_map(Change::Repeat),
        2 => select(TELLING).prop_map(Change::Insert),
        5 => select(TELLING).prop_map(Change::Overwrite),
    ];
    proptest::collection::vec((any::<Index>(), 0..3u8, change), 1..4)
}

fn apply(bytes: &mut Vec<u8>, (index, region, change): (Index, u8, Change)) {
    let length = bytes.len();
    if length == 0 {
        return;
    }
    // Headers and tables lie at a file's ends.
    let near = index.index(length.min(3000));
    let at = [index.index(length), near, length - 1 - near][usize::from(region)];
    let span = |count: usize| at..length.min(at + count);
    match change {
        Change::Cut => bytes.truncate(at),
        Change::Flip(bit) => bytes[at] ^= 1 << bit,
        Change::Remove(count) => drop(bytes.drain(span(count))),
        Change::Repeat(count) => drop(bytes.splice(at..at, bytes[span(count)].to_vec())),
        Change::Insert(new) => drop(bytes.splice(at..at, new.iter().copied())),
        Change::Overwrite(new) => drop(bytes.splice(span(new.len()), new.iter().copied())),
    }
}

/// `parse` takes the sound bytes, refuses some of the altered ones, and panics on none.
#[track_caller]
pub fn survives<T>(sound: &[u8], cases: u32, parse: impl Fn(&[u8]) -> Result<T>) {
    parse(sound).unwrap();
    let has_refused = Cell::new(false);
    let outcome = runner(cases).run(&changes(), |changes| {
        let mut bytes = sound.to_vec();
        changes.into_iter().for_each(|change| apply(&mut bytes, change));
        has_refused.set(parse(&bytes).is_err() || has_refused.get());
        Ok(())
    });
    outcome.unwrap();
    assert!(has_refused.get(), "every altered input was taken");
}
