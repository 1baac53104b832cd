//! Reads the entries of an apt index or release file as apt does, which is more lenient than dpkg.

use std::io::BufRead;

use super::release::IndexReader;
use crate::model::{Checksum, Error, Result};

/// One entry.
pub struct Fields<'t>(Vec<(&'t str, &'t str)>);

impl<'t> Fields<'t> {
    /// Reads up to the first empty line.
    pub fn parse(text: &'t str) -> Result<Self> {
        let line_end = |text: &str| memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let (mut fields, mut rest) = (Vec::new(), text.trim_start_matches(['\r', '\n']));
        while rest.starts_with([' ', '\t']) {
            rest = &rest[line_end(rest)..];
        }
        while !rest.is_empty() && !rest.trim_start_matches('\r').starts_with('\n') {
            // There are no comments: a line with no colon becomes part of the next field's name.
            let colon = memchr::memchr(b':', rest.as_bytes()).ok_or_else(|| {
                Error::job(format!("the line `{:.80}` is no field", rest[..line_end(rest)].trim().escape_debug()))
            })?;
            let (name, value) = (&rest[..colon], &rest[colon + 1..]);
            let mut end = line_end(value);
            while value[end..].starts_with([' ', '\t']) {
                end += line_end(&value[end..]);
            }
            fields.push((name.trim_ascii_end(), value[..end].trim_ascii()));
            rest = &value[end..];
        }
        Ok(Self(fields))
    }

    /// Names are the same in any letter case, and the last of two counts. An empty field is none.
    pub fn get(&self, name: &str) -> Option<&'t str> {
        self.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value).filter(|v| !v.is_empty())
    }

    /// From the last to the first.
    pub fn iter(&self) -> impl Iterator<Item = (&'t str, &'t str)> {
        self.0.iter().rev().copied()
    }

    /// The checksum, size and name of each file that a field lists, and whether no word is left over.
    pub fn rows(&self, name: &str) -> (Vec<[&'t str; 3]>, bool) {
        let words: Vec<&str> = self.get(name).unwrap_or_default().split_ascii_whitespace().collect();
        let (rows, rest) = words.as_chunks();
        (rows.to_vec(), rest.is_empty())
    }
}

/// apt compares checksums as text.
pub fn checksum(algorithm: &str, digits: &str) -> Result<Checksum> {
    let checksum = Checksum::new(algorithm, digits)?;
    match digits.bytes().any(|c| c.is_ascii_uppercase()) {
        true => Err(Error::job(format!("apt does not take the capital letters of `{digits}`"))),
        false => Ok(checksum),
    }
}

pub fn for_each_entry(mut text: IndexReader<'_>, mut visit: impl FnMut(&Fields<'_>) -> Result<()>) -> Result<()> {
    let mut entry = Vec::new();
    loop {
        let start = entry.len();
        let is_end = text.read_until(b'\n', &mut entry)? == 0;
        if entry[start..].iter().all(|byte| matches!(byte, b'\r' | b'\n')) {
            if !entry.trim_ascii().is_empty() {
                visit(&Fields::parse(&String::from_utf8_lossy(&entry))?)?;
            }
            entry.clear();
            text.get_mut().restart();
        }
        if is_end {
            return Ok(());
        }
    }
}
