//! Makes a Python script or module find the prefix from its own place.

use std::ops::Range;

use super::mentions::{Edits, Mention, line_before, through, through_unescaped};

/// Strings with nothing between them, which Python reads as one.
struct Literal {
    range: Range<usize>,
    /// Where the first one's text starts, after its letters and quotes.
    text: usize,
}

/// Only a string that starts with the prefix is changed. It becomes a sum, in the same lines.
pub fn edits(file: &str, text: &str, mentions: &[Mention]) -> Edits {
    let (literals, mut edits) = (literals(text.as_bytes()), Edits::default());
    let top = format!("__import__('os').path.realpath(__file__).rsplit('/', {})[0]", file.split('/').count());
    for Mention { range, follows } in mentions {
        let index = literals.partition_point(|literal| literal.range.end <= range.start);
        // Outside of strings, a path can only be in a comment.
        let Some(literal) = literals.get(index).filter(|literal| literal.range.start < range.start) else { continue };
        let Range { start, end } = literal.range;
        let is_pattern = || line_before(text, start).is_some_and(|line| line.trim_start().starts_with("case "));
        if *follows && literal.text == range.start && !text[start..range.start].contains(['b', 'B']) && !is_pattern() {
            edits.replacements.push((start..range.end, format!("({top} + {}", &text[start..range.start])));
            edits.replacements.push((end..end, ")".into()));
        } else {
            edits.is_partial = true;
        }
    }
    edits
}

fn literals(text: &[u8]) -> Vec<Literal> {
    let (mut literals, mut at) = (Vec::<Literal>::new(), 0);
    let (mut depth, mut follows_string) = (0usize, false);
    while at < text.len() {
        let rest = &text[at..];
        let word = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let letters = if word <= 2 && rest[..word].iter().all(|byte| b"bfruBFRU".contains(byte)) { word } else { 0 };
        let quotes = match &rest[letters..] {
            [a @ (b'"' | b'\''), b, c, ..] if a == b && b == c => 3,
            [b'"' | b'\'', ..] => 1,
            _ => 0,
        };
        at += match rest {
            _ if quotes > 0 => {
                let length = through_unescaped(rest, letters + quotes, &rest[letters..letters + quotes]);
                match literals.last_mut().filter(|_| follows_string) {
                    Some(last) => last.range.end = at + length,
                    None => literals.push(Literal { range: at..at + length, text: at + letters + quotes }),
                }
                follows_string = true;
                length
            }
            [b'#', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'\\', ..] => through(rest, 0, b"\n"),
            [b' ' | b'\t' | b'\r', ..] => 1,
            [b'\n', ..] if depth > 0 => 1,
            _ => {
                depth += usize::from(b"([{".contains(&rest[0]));
                depth = depth.saturating_sub(usize::from(b")]}".contains(&rest[0])));
                follows_string = false;
                word.max(1)
            }
        };
    }
    literals
}
