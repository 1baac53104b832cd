//! Packages of other repositories that a recipe requires.

use super::file;
use super::interpolator::Interpolator;
use crate::model::{Constraint, Dependency, Error, Format, Result};
use crate::workspace::toml::document::Text;
use crate::workspace::variables::Variables;

#[derive(Clone, Debug)]
pub struct External {
    deb: Option<String>,
    rpm: Option<String>,
    version: Option<Constraint>,
    pub provides: Vec<String>,
    pub per_target: bool,
}

impl External {
    pub fn dependency(&self, format: Format) -> Option<Dependency> {
        let name = if format == Format::Rpm { &self.rpm } else { &self.deb };
        Some(Dependency { name: name.clone()?, version: self.version.clone() })
    }
}

pub(super) fn names_a_target(external: &file::External) -> bool {
    [&external.name, &external.deb, &external.rpm, &external.version]
        .into_iter()
        .flatten()
        .any(|text| Variables::uses(text, "gfx"))
}

impl Interpolator<'_> {
    pub fn external(&self, external: &file::External) -> Result<External> {
        let name = |own: &Option<Text>, check: fn(&str) -> Result<String>| {
            own.as_ref().or(external.name.as_ref()).map(|text| self.checked(text, check)).transpose()
        };
        let resolved = External {
            deb: name(&external.deb, deb_name)?,
            rpm: name(&external.rpm, rpm_name)?,
            version: external.version.as_ref().map(|text| self.checked(text, str::parse)).transpose()?,
            provides: external.provides.iter().map(|text| self.text(text)).collect::<Result<_>>()?,
            per_target: names_a_target(external),
        };
        if resolved.deb.is_none() && resolved.rpm.is_none() {
            let text = external.version.iter().chain(&external.provides).next().unwrap_or(&self.recipe().file.summary);
            return Err(self
                .document()
                .error(text, "an external package has no name")
                .help("give `name`, or `deb` and `rpm`"));
        }
        Ok(resolved)
    }
}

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
