//! Cuts and alters valid input at random.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::runner::seeded_runner;
use crate::model::Result;

/// Boundary values of numeric fields, and characters with a meaning in one of the formats.
#[rustfmt::skip]
const EDGE_VALUES: &[&[u8]] = &[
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
        2 => select(EDGE_VALUES).prop_map(Change::Insert),
        5 => select(EDGE_VALUES).prop_map(Change::Overwrite),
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

/// Asserts that `parse` accepts the valid bytes, refuses some mutations of them, and never panics.
#[track_caller]
pub fn survives<T>(valid: &[u8], cases: u32, parse: impl Fn(&[u8]) -> Result<T>) {
    parse(valid).unwrap();
    let has_refused = Cell::new(false);
    let outcome = seeded_runner(cases).run(&changes(), |changes| {
        let mut bytes = valid.to_vec();
        changes.into_iter().for_each(|change| apply(&mut bytes, change));
        has_refused.set(parse(&bytes).is_err() || has_refused.get());
        Ok(())
    });
    outcome.unwrap();
    assert!(has_refused.get(), "every altered input was taken");
}
