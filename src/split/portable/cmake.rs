//! Makes a CMake file find the prefix from its own place.

use super::mentions::{Edits, Mention, kind_at, through, through_unescaped, way};
use crate::model::{Digest, Result, template};

#[derive(Clone, Copy, PartialEq)]
enum Span {
    Code,
    Comment,
    /// `[[...]]`, in which no variable is expanded.
    Bracket,
}

pub fn edits(file: &str, text: &str, mentions: &[Mention]) -> Result<Edits> {
    let (spans, mut edits) = (spans(text.as_bytes()), Edits::default());
    let Some(first) = mentions.first() else { return Ok(edits) };
    // One project may find several products or series.
    let variable = format!("_rockpkg_prefix_{}", Digest::of(&text[first.range.clone()]).short());
    for Mention { range, follows } in mentions {
        match kind_at(&spans, range.start) {
            Some(Span::Comment) => {}
            Some(Span::Code) if *follows => edits.replacements.push((range.clone(), format!("${{{variable}}}"))),
            _ => edits.is_partial = true,
        }
    }
    if !edits.replacements.is_empty() {
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        let values = minijinja::context!(variable, way => way(file, ""));
        edits.replacements.push((start..start, template::render("portable/prefix.cmake", &values)?));
    }
    Ok(edits)
}

fn spans(text: &[u8]) -> Vec<(usize, Span)> {
    let (mut spans, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let (span, length) = match rest {
            [b'\\', ..] => (Span::Code, 2),
            [b'"', ..] => (Span::Code, through_unescaped(rest, 1, b"\"")),
            [b'#', comment @ ..] => {
                (Span::Comment, bracket(comment).map_or_else(|| through(rest, 0, b"\n"), |length| length + 1))
            }
            _ => bracket(rest).map_or((Span::Code, 1), |length| (Span::Bracket, length)),
        };
        if spans.last().is_none_or(|(_, last)| *last != span) {
            spans.push((at, span));
        }
        at += length;
    }
    spans
}

/// The length of the `[=[...]=]` that `rest` starts with.
fn bracket(rest: &[u8]) -> Option<usize> {
    let signs = rest.strip_prefix(b"[")?.iter().take_while(|byte| **byte == b'=').count();
    let end = format!("]{}]", "=".repeat(signs));
    (rest.get(signs + 1) == Some(&b'[')).then(|| through(rest, signs + 2, end.as_bytes()))
}
