//! Makes a Python script or module find the prefix from its own place.

use std::ops::Range;

use super::mentions::{Edits, Mention, line_before, through, through_unescaped};

/// Only a plain string that starts with the prefix is changed. It becomes a sum, in the same line.
pub fn edits(file: &str, text: &str, mentions: &[Mention]) -> Edits {
    let (tokens, mut edits) = (strings_and_comments(text.as_bytes()), Edits::default());
    let top = format!("__import__('os').path.realpath(__file__).rsplit('/', {})[0]", file.split('/').count());
    for Mention { range, follows } in mentions {
        let index = tokens.partition_point(|token| token.end <= range.start);
        match tokens.get(index).filter(|token| token.start < range.start) {
            Some(token) if text[token.start..].starts_with('#') => {}
            Some(token) if *follows && token.start + 1 == range.start && stands_alone(text, token) => {
                let quote = &text[token.start..range.start];
                edits.replacements.push((token.start..range.end, format!("({top} + {quote}")));
                edits.replacements.push((token.end..token.end, ")".into()));
            }
            _ => edits.is_partial = true,
        }
    }
    edits
}

/// Not so a string with a letter such as `b` or `f`, one that is joined to its neighbour, or a pattern.
fn stands_alone(text: &str, token: &Range<usize>) -> bool {
    let (before, after) = (&text[..token.start], &text[token.end..]);
    let Some(line_before) = line_before(text, token.start).map(str::trim_start) else { return false };
    let is_opened = match line_before {
        "" => before.trim_end().ends_with([',', '(', '[', '{']),
        _ => !before.ends_with(char::is_alphanumeric) && !before.trim_end().ends_with(['"', '\'']),
    };
    let is_statement = line_before.matches(['(', '[', '{']).count() == 0 && !line_before.is_empty();
    let next = if is_statement { after.trim_start_matches([' ', '\t']) } else { after.trim_start() };
    let is_joined =
        next.trim_start_matches(['f', 'r']).starts_with(['"', '\'', '\\']) || !is_statement && next.starts_with('#');
    is_opened && !is_joined && !line_before.starts_with("case ")
}

fn strings_and_comments(text: &[u8]) -> Vec<Range<usize>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(skipped) = memchr::memchr3(b'#', b'"', b'\'', &text[at..]) {
        let (start, rest) = (at + skipped, &text[at + skipped..]);
        let length = match rest {
            [b'#', ..] => through(rest, 0, b"\n"),
            [a, b, c, ..] if a == b && b == c => through_unescaped(rest, 3, &rest[..3]),
            _ => through_unescaped(rest, 1, &rest[..1]),
        };
        at = start + length;
        tokens.push(start..at);
    }
    tokens
}
