//! A deb's files, its control files, and each field of `control`.

use std::io::Read;

use super::compression::compressed;
use super::member::{Contents, Member, Role, text, words};
use super::tar;
use crate::archive::{ar, for_each_tar_entry};
use crate::model::{Digest, Result, limits};
use crate::sys::read_limited;

const SCRIPTS: [&str; 6] = ["preinst", "postinst", "prerm", "postrm", "config", "triggers"];

pub fn add(input: impl Read, found: &mut Contents) -> Result<()> {
    let mut position = 0;
    ar::for_each_member(input, |name, member| {
        match (position, name.split_once(".tar.")) {
            (1, Some(("control", ending))) => add_control_files(compressed(member, Some(ending))?, found)?,
            (2, Some(("data", ending))) => tar::add(compressed(member, Some(ending))?, "/", found)?,
            _ => found.add(format!("ar:{position}:{name}"), Member::of(Role::Field, Digest::of_reader(member)?.0))?,
        }
        position += 1;
        Ok(true)
    })
}

fn add_control_files(input: impl Read, found: &mut Contents) -> Result<()> {
    for_each_tar_entry(input, &limits::DEB_CONTROL_ARCHIVE, |entry| {
        let (name, mut member) = tar::describe(entry)?;
        member.role = if SCRIPTS.contains(&name.as_str()) { Role::Script } else { Role::Field };
        match name.as_str() {
            "control" => add_fields(&text(&read_limited(entry, &limits::DEB_CONTROL)?), found)?,
            _ => member.content += &Digest::of_reader(entry)?.0.to_string(),
        }
        found.add(format!("DEBIAN/{name}"), member)
    })
}

/// A parser would drop the lines that it takes for comments or for a second paragraph, so every line is kept.
fn add_fields(control: &str, found: &mut Contents) -> Result<()> {
    let lines: Vec<&str> = control.split_inclusive('\n').collect();
    for field in lines.chunk_by(|_, next| next.starts_with([' ', '\t'])).map(<[&str]>::concat) {
        let (name, value) = field.split_once(':').unwrap_or((&field, ""));
        let value = match name {
            // It follows from the files, and clients only show it.
            "Installed-Size" if value.trim().parse::<u64>().is_ok() => String::new(),
            "Description" => words(value),
            _ => value.into(),
        };
        found.add(format!("DEBIAN/control:{name}"), Member::of(Role::Field, value))?;
    }
    Ok(())
}
