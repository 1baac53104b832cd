//! The digest of what a package installs and declares, whatever its compression, file times and signature.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::package::{Package, WheelFacts};
use crate::model::{About, Constraint, Dependency, Digest, RecipeScripts, Relation, Relations, Scripts, Takeover};

impl Package {
    pub fn fingerprint(&self) -> Digest {
        Digest::of_value(&HashedPackage::of(self))
    }
}

/// What a fingerprint is the digest of. Repositories store fingerprints, so the names and the order of the fields
/// here and in the types below never change, and a new field must be skipped when it is empty.
#[derive(Serialize)]
struct HashedPackage<'a> {
    format: &'a str,
    name: &'a str,
    version: String,
    about: HashedAbout<'a>,
    prefix: &'a str,
    files: Digest,
    config: &'a BTreeSet<String>,
    #[serde(rename = "pins")]
    exact_depends: &'a BTreeSet<String>,
    depends: Vec<HashedDependency<'a>>,
    takes_over: &'a BTreeSet<String>,
    provides: &'a BTreeSet<String>,
    #[serde(skip_serializing_if = "Relations::is_empty")]
    relations: &'a Relations,
    #[serde(skip_serializing_if = "Takeover::is_empty")]
    takeover: &'a Takeover,
    scripts: HashedScripts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wheel: Option<HashedWheel<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<Digest>,
    #[serde(skip_serializing_if = "RecipeScripts::is_empty")]
    recipe_scripts: &'a RecipeScripts,
    #[serde(skip_serializing_if = "Option::is_none")]
    recipe_version: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<Digest>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    older_pins: &'a BTreeMap<String, String>,
}

#[derive(Serialize)]
struct HashedAbout<'a> {
    summary: &'a str,
    description: &'a str,
    license: &'a str,
    homepage: &'a Option<String>,
    maintainer: &'a str,
    vendor: &'a Option<String>,
}

#[derive(Serialize)]
struct HashedDependency<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<(Relation, &'a str)>,
}

#[derive(Serialize)]
struct HashedScripts<'a> {
    after_install: &'a Option<String>,
    before_removal: &'a Option<String>,
    after_removal: &'a Option<String>,
}

#[derive(Serialize)]
struct HashedWheel<'a> {
    platform: &'a Option<String>,
    extras: &'a BTreeMap<String, BTreeSet<String>>,
    scripts: &'a BTreeSet<String>,
    module: &'a str,
}

impl<'a> HashedPackage<'a> {
    /// The patterns have no `..`, so that a new field does not compile until it is hashed or left out here.
    fn of(package: &'a Package) -> Self {
        let Package {
            format,
            name,
            version,
            about: About { summary, description, recipe_version, license, homepage, maintainer, vendor },
            prefix,
            files,
            system,
            recipe_scripts,
            config,
            exact_depends,
            older_pins,
            depends,
            takes_over,
            provides,
            relations,
            takeover,
            // The scripts name them.
            alternatives: _,
            scripts: Scripts { after_install, before_removal, after_removal },
            wheel,
            file_time: _,
            // The name and the files' paths hold all that a client sees of it.
            debug: _,
            image,
        } = package;
        let depends = depends.iter().map(|Dependency { name, version }| HashedDependency {
            name,
            version: version.as_ref().map(|Constraint(relation, version)| (*relation, version.as_str())),
        });
        let wheel = wheel.as_ref().map(|WheelFacts { platform, extras, scripts, module }| HashedWheel {
            platform,
            extras,
            scripts,
            module,
        });
        Self {
            format: format.name(),
            name,
            version: version.native(),
            about: HashedAbout { summary, description, license, homepage, maintainer, vendor },
            prefix,
            files: files.digest(),
            config,
            exact_depends,
            depends: depends.collect(),
            takes_over,
            provides,
            relations,
            takeover,
            scripts: HashedScripts { after_install, before_removal, after_removal },
            wheel,
            system: (!system.is_empty()).then(|| system.digest()),
            recipe_scripts,
            recipe_version,
            image: image.as_ref().map(|image| image.digest()),
            older_pins,
        }
    }
}
