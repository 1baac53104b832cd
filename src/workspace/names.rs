//! Checks the names of debs, rpms and wheels.

use crate::model::{Error, Result};

const EXTERNAL_HELP: &str =
    "give one plain name; a table takes more: { deb = \"libfoo1\", rpm = \"foo-libs\", version = \">= 1.2\" }";

pub fn deb_name(name: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "+-.".contains(c);
    match name.len() >= 2 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(allowed) {
        true => Ok(name.into()),
        false => Err(Error::input(format!("`{name}` is not the name of a deb")).help(EXTERNAL_HELP)),
    }
}

/// rpm also takes paths and capabilities such as `pkgconfig(zlib)`.
pub fn rpm_name(name: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "+-._/():".contains(c);
    match name.starts_with(|c: char| c.is_ascii_alphanumeric() || "/_".contains(c)) && name.chars().all(allowed) {
        true => Ok(name.into()),
        false => Err(Error::input(format!("`{name}` is not the name of an rpm")).help(EXTERNAL_HELP)),
    }
}

/// In the normal form of PEP 503.
pub fn python_name(typed: &str) -> Result<String> {
    let words: Vec<&str> = typed.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    match typed.starts_with(|c: char| c.is_ascii_alphanumeric())
        && words.concat().chars().all(|c| c.is_ascii_alphanumeric())
    {
        true => Ok(words.join("-").to_lowercase()),
        false => {
            Err(Error::input(format!("`{typed}` cannot name a wheel or an extra")).help("use letters, digits and `-`"))
        }
    }
}
