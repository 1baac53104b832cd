//! Reads anyone's deb.

use std::io::Read;

use deb822_fast::{Deb822, Paragraph};

use crate::archive::{ar, for_each_tar_entry};
use crate::inspect::identity::Identity;
use crate::model::{Dependency, Error, Result, limits};
use crate::sys::read_limited;

pub struct Deb {
    pub identity: Identity,
    /// The control file, without blank lines at its ends.
    pub control: String,
}

/// Reads the control file, and makes sure that the archive is whole.
pub fn read(input: impl Read) -> Result<Deb> {
    let (mut control, mut has_data) = (None, false);
    ar::for_each_member(input, |name, member| {
        has_data |= name.starts_with("data.tar");
        if name.starts_with("control.tar") {
            for_each_tar_entry(member, &limits::DEB_CONTROL_ARCHIVE, |entry| {
                if matches!(&*entry.path_bytes(), b"./control" | b"control") {
                    control = Some(read_limited(entry, &limits::DEB_CONTROL)?);
                }
                Ok(())
            })?;
        }
        Ok(true)
    })?;
    let control =
        control.filter(|_| has_data).ok_or_else(|| Error::input("it lacks a control file or a data archive"))?;
    let control = String::from_utf8_lossy(&control).trim().to_owned();
    if control.lines().any(|line| line.trim_ascii().is_empty()) {
        return Err(Error::input("its control file has a blank line, which would break the index"));
    }
    Ok(Deb { identity: identity(&paragraph(&control)?)?, control })
}

/// The absolute paths of its files and links.
pub fn file_paths(input: impl Read) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    ar::for_each_member(input, |name, member| {
        if name.starts_with("data.tar") {
            for_each_path(member, |path| paths.push(format!("/{path}")))?;
        }
        Ok(true)
    })?;
    Ok(paths)
}

/// Calls `visit` with the path of each file and link in a data archive, without a leading `/`.
pub(super) fn for_each_path(archive: impl Read, mut visit: impl FnMut(&str)) -> Result<()> {
    let mut length = 0;
    for_each_tar_entry(archive, &limits::ARCHIVE_UNPACKED, |entry| {
        if !entry.header().entry_type().is_dir() {
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            length += path.len() as u64;
            limits::PACKAGE_PATHS.check(length)?;
            visit(path.trim_start_matches("./").trim_start_matches('/'));
        }
        Ok(())
    })
}

pub fn paragraph(text: &str) -> Result<Paragraph> {
    let parsed: Deb822 = format!("{}\n", text.trim_end())
        .parse()
        .map_err(|error| Error::input(format!("its fields cannot be read: {error}")))?;
    parsed.into_iter().next().ok_or_else(|| Error::input("it has no fields"))
}

/// Field names are the same in any letter case.
pub fn field<'a>(paragraph: &'a Paragraph, name: &str) -> Option<&'a str> {
    paragraph
        .iter()
        .find(|(key, _)| key.trim_ascii_end().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim_ascii())
}

/// From a control file or an entry of an apt index.
pub fn identity(paragraph: &Paragraph) -> Result<Identity> {
    let required = |name| {
        field(paragraph, name).map(String::from).ok_or_else(|| Error::input(format!("it has no `{name}` field")))
    };
    let relations = |names: &[&str]| -> Result<Vec<Vec<Dependency>>> {
        let choices = names.iter().filter_map(|name| field(paragraph, name)).flat_map(|list| list.split(','));
        limits::DEB_RELATIONS.check(choices.clone().flat_map(|choice| choice.split('|')).count() as u64)?;
        choices
            .filter(|choice| !choice.trim().is_empty())
            .map(|choice| choice.split('|').map(dependency).collect())
            .collect()
    };
    Identity {
        name: required("Package")?,
        version: required("Version")?,
        arch: required("Architecture")?,
        depends: relations(&["Pre-Depends", "Depends"])?,
        provides: relations(&["Provides"])?.concat(),
        displaces: relations(&["Conflicts", "Replaces"])?
            .concat()
            .into_iter()
            .filter(|d| d.version.is_none())
            .map(|d| d.name)
            .collect(),
    }
    .checked()
}

/// `name:any (>= 1.2)`
fn dependency(text: &str) -> Result<Dependency> {
    let (name, constraint) = text.split_once('(').map_or((text, None), |(name, rest)| (name, rest.split(')').next()));
    let name = name.trim().split([':', ' ']).next().unwrap_or_default().into();
    // dpkg reads a missing operator as `=`, and `<` and `>` as `<=` and `>=`.
    let in_full = |text: &str| match text.trim().as_bytes() {
        [b'<' | b'>', b'<' | b'>' | b'=', ..] | [b'=', ..] => text.parse(),
        [sign @ (b'<' | b'>'), ..] => format!("{}={}", char::from(*sign), &text.trim()[1..]).parse(),
        _ => format!("= {text}").parse(),
    };
    Ok(Dependency { name, version: constraint.map(in_full).transpose()? })
}
