//! Packages of other repositories that a recipe requires.

use super::interpolator::Interpolator;
use super::schema;
use crate::model::{Constraint, Dependency, Format, Result};
use crate::workspace::names::{deb_name, rpm_name};
use crate::workspace::toml::Text;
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

pub(super) fn names_a_target(external: &schema::External) -> bool {
    [&external.name, &external.deb, &external.rpm, &external.version]
        .into_iter()
        .flatten()
        .any(|text| Variables::uses(text, "gfx"))
}

impl Interpolator<'_> {
    /// An error about an empty table points at `summary`.
    pub fn external(&self, external: &schema::External, summary: &Text) -> Result<External> {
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
            let text = external.version.iter().chain(&external.provides).next().unwrap_or(summary);
            return Err(self
                .document()
                .error(text, "an external package has no name")
                .help("give `name`, or `deb` and `rpm`"));
        }
        Ok(resolved)
    }
}
