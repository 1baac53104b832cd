//! Makes shell text find the prefix from its own place: scripts, and files to source.

use minijinja::context;

use super::mentions::{Edits, Mention, kind_at, through, through_unescaped};
use crate::model::{Result, path, template};

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Run,
    Sourced,
}

#[derive(Clone, Copy, PartialEq)]
enum Span {
    Bare,
    DoubleQuoted,
    SingleQuoted,
    Comment,
    /// `$'...'`, or a here-document in which no variable is expanded.
    Literal,
}

/// The words of a script's `#!` line, if that names a shell of the Bourne family.
pub fn shell_of(text: &str) -> Option<Vec<&str>> {
    let words: Vec<&str> = text.lines().next()?.strip_prefix("#!")?.split_whitespace().collect();
    let program = words.iter().map(|word| path::name(word)).find(|name| *name != "env")?;
    ["sh", "bash", "dash", "ksh", "zsh"].contains(&program).then_some(words)
}

pub fn edits(file: &str, text: &str, mentions: &[Mention], usage: Usage) -> Result<Edits> {
    let is_remark = |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let start: usize = text.split_inclusive('\n').take_while(is_remark).map(str::len).sum();
    // Such a script starts another language's interpreter on itself, which would not understand our lines.
    let is_polyglot = ["''", "\"\"", "\"exec\"", "\"true\""].iter().any(|word| text[start..].starts_with(word))
        || text[..start].ends_with("\\\n");
    let (spans, mut edits) = (spans(text.as_bytes()).filter(|_| !is_polyglot).unwrap_or_default(), Edits::default());
    for Mention { range, follows } in mentions {
        let variable = match kind_at(&spans, range.start) {
            Some(Span::Comment) => continue,
            Some(Span::Bare) if *follows => r#""${rockpkg_prefix}""#,
            Some(Span::DoubleQuoted) if *follows => "${rockpkg_prefix}",
            Some(Span::SingleQuoted) if *follows => r#"'"${rockpkg_prefix}"'"#,
            _ => {
                edits.is_partial = true;
                continue;
            }
        };
        edits.replacements.push((range.clone(), variable.into()));
    }
    if let Some((first, _)) = edits.replacements.first() {
        let values = context!(
            file, depth => file.split('/').count(),
            fallback => if usage == Usage::Sourced { &text[first.clone()] } else { "" },
        );
        edits.replacements.push((start..start, template::render("portable/prefix.sh", &values)?));
    }
    Ok(edits)
}

/// `None` if the quotes do not pair up, which means that the text was misread.
fn spans(text: &[u8]) -> Option<Vec<(usize, Span)>> {
    let (mut spans, mut open, mut documents, mut at) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let (rest, is_quoted) = (&text[at..], open.last() == Some(&b'"'));
        let plain = if is_quoted { Span::DoubleQuoted } else { Span::Bare };
        let (span, length) = match rest {
            _ if !documents.is_empty() && !is_quoted && text[at - 1] == b'\n' => {
                let (end, span): (Vec<u8>, Span) = documents.remove(0);
                (span, document_length(rest, &end)?)
            }
            [b'\\', ..] => (plain, 2),
            [b'$', b'(', b'(', ..] => (plain, through(rest, 3, b"))")),
            [b'$', b'(', ..] => {
                open.push(b'(');
                (plain, 2)
            }
            [sign @ (b'"' | b'`'), ..] => {
                if open.pop_if(|last| last == sign).is_none() {
                    open.push(*sign);
                }
                (plain, 1)
            }
            _ if is_quoted => (plain, 1),
            [b'(', ..] => {
                open.push(b'(');
                (plain, 1)
            }
            [b')', ..] => {
                open.pop_if(|last| *last == b'(');
                (plain, 1)
            }
            [b'$', b'\'', ..] => (Span::Literal, through_unescaped(rest, 2, b"'")),
            [b'\'', inner @ ..] => (Span::SingleQuoted, memchr::memchr(b'\'', inner)? + 2),
            [b'#', ..] if at == 0 || b" \t\n;(".contains(&text[at - 1]) => (Span::Comment, through(rest, 0, b"\n")),
            [b'<', b'<', b'<', ..] => (plain, 3),
            [b'<', b'<', after @ ..] => {
                documents.push(document_end(after));
                (plain, 2)
            }
            _ => (plain, 1),
        };
        if spans.last().is_none_or(|(_, last)| *last != span) {
            spans.push((at, span));
        }
        at += length;
    }
    open.is_empty().then_some(spans)
}

/// The word that ends a here-document, from the text after its `<<`, and how the document is read.
fn document_end(after: &[u8]) -> (Vec<u8>, Span) {
    let word = after.strip_prefix(b"-").unwrap_or(after).trim_ascii_start();
    let word = &word[..word.iter().take_while(|byte| !b" \t\n;&|<>()".contains(byte)).count()];
    let end: Vec<u8> = word.iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect();
    let span = if end.len() == word.len() { Span::DoubleQuoted } else { Span::Literal };
    (end, span)
}

fn document_length(rest: &[u8], end: &[u8]) -> Option<usize> {
    let mut length = 0;
    for line in rest.split_inclusive(|byte| *byte == b'\n') {
        length += line.len();
        if line.trim_ascii() == end {
            return Some(length);
        }
    }
    None
}
