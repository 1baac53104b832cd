//! Finds the paths in a file that start with the prefix, and tells which of them are to follow it.

use std::collections::HashSet;
use std::ops::Range;

use crate::model::{FileList, path};

/// Every prefix has these, whether or not a recipe installs into them.
const USUAL_FOLDERS: [&str; 9] = ["", "bin", "sbin", "lib", "lib64", "libexec", "include", "share", "etc"];

/// The prefix, at the start of one path in a text.
pub struct Mention {
    pub range: Range<usize>,
    pub follows: bool,
}

/// The changes to a text.
#[derive(Default)]
pub struct Edits {
    /// No two overlap.
    pub replacements: Vec<(Range<usize>, String)>,
    /// Whether the prefix stays in a place where it has an effect.
    pub is_partial: bool,
}

pub struct Prefix<'a> {
    pub text: &'a str,
    /// Every path that a recipe installs.
    pub installed: HashSet<&'a str>,
    /// The links among those.
    pub links: FileList,
}

fn is_in_path(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._+-".contains(byte)
}

impl Prefix<'_> {
    /// Where it starts a path, which may be joined to a flag such as `-I`.
    pub fn places_in(&self, bytes: &[u8]) -> Vec<usize> {
        let starts_a_path = |at: &usize| {
            let lead = bytes[..*at].iter().rev().take(64).take_while(|byte| is_in_path(byte)).count();
            let is_first = match &bytes[at - lead..*at] {
                [] => !matches!(bytes[..*at].last(), Some(b'}' | b')')),
                [b'-', flag @ ..] => flag.iter().all(u8::is_ascii_alphabetic),
                // The default in `${NAME-/opt/x}`.
                [.., b'-'] => bytes[..at - lead].ends_with(b"${"),
                _ => false,
            };
            is_first && bytes.get(at + self.text.len()).is_none_or(|next| *next == b'/' || !is_in_path(next))
        };
        memchr::memmem::find_iter(bytes, self.text).filter(starts_a_path).collect()
    }

    /// `is_shared` says that other packages than ours may have files in the prefix. Those stay where they are.
    pub fn mentions_in(&self, text: &str, is_shared: bool) -> Vec<Mention> {
        let mention = |at: usize| {
            let range = at..at + self.text.len();
            let rest = &text[range.end..];
            let (below, after) = rest.split_at(rest.bytes().take_while(is_in_path).count());
            // A variable or a wildcard completes the last name.
            let below = if after.starts_with(['$', '*', '?', '{', '[', '%']) { path::folder(below) } else { below };
            Mention { range, follows: !is_shared || self.holds(below) }
        };
        self.places_in(text.as_bytes()).into_iter().map(mention).collect()
    }

    pub fn holds(&self, below: &str) -> bool {
        let end = self.links.resolve(below);
        end.is_some_and(|end| USUAL_FOLDERS.contains(&end.as_str()) || self.installed.contains(end.as_str()))
    }

    /// The rest of an absolute path that lies in the prefix.
    pub fn strip<'p>(&self, absolute: &'p str) -> Option<&'p str> {
        let rest = absolute.strip_prefix(self.text)?;
        (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_matches('/'))
    }
}

/// What leads from a file's folder to a path in the prefix: `/../lib`, or nothing for that folder itself.
pub fn way(file: &str, to: &str) -> String {
    let relative = path::relative(file, &path::join(to, "_"));
    match path::folder(&relative) {
        "" => String::new(),
        folder => format!("/{folder}"),
    }
}

/// The text of a position's line up to it. `None` if that is very long, which keeps the search linear.
pub fn line_before(text: &str, at: usize) -> Option<&str> {
    let from = at.saturating_sub(4096);
    let start = memchr::memrchr(b'\n', &text.as_bytes()[from..at]).map(|newline| from + newline + 1);
    start.or((from == 0).then_some(0)).map(|start| &text[start..at])
}

/// The kind of the span that a position lies in. `spans` has the start of each, in order.
pub fn kind_at<T: Copy>(spans: &[(usize, T)], at: usize) -> Option<T> {
    spans[..spans.partition_point(|(start, _)| *start <= at)].last().map(|(_, kind)| *kind)
}

/// The length of `rest` up to and with the first `end` after `skip` bytes, or all of it.
pub fn through(rest: &[u8], skip: usize, end: &[u8]) -> usize {
    let found = rest.get(skip..).and_then(|inner| memchr::memmem::find(inner, end));
    found.map_or(rest.len(), |at| skip + at + end.len())
}

/// As `through`, where a backslash hides the next byte.
pub fn through_unescaped(rest: &[u8], mut skip: usize, end: &[u8]) -> usize {
    while skip < rest.len() && !rest[skip..].starts_with(end) {
        skip += if rest[skip] == b'\\' { 2 } else { 1 };
    }
    rest.len().min(skip + end.len())
}
