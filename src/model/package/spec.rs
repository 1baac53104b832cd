//! Package names, and a package that is ready to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::dependency::{Constraint, Dependency, Relation};
use super::version::Version;
use crate::model::digest::Digest;
use crate::model::error::{Error, Result};
use crate::model::files::FileList;
use crate::model::platform::{Format, Target};

/// Which of a recipe's packages this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// The main package of a recipe that is the same for every target.
    Whole,
    Host,
    Dev,
    Target(Target),
    /// Pulls in every target's package.
    EveryTarget,
    /// Has no series in its name, and pulls in the newest.
    Newest,
}

impl Part {
    pub fn target(self) -> Option<Target> {
        if let Self::Target(target) = self { Some(target) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageName {
    pub recipe: String,
    pub part: Part,
}

impl PackageName {
    pub fn new(recipe: &str, part: Part) -> Self {
        Self { recipe: recipe.into(), part }
    }

    pub fn spell(&self, product: &str, series: &str, format: Format) -> String {
        let stem = format!("{product}-{}", self.recipe);
        match self.part {
            Part::Whole | Part::EveryTarget => format!("{stem}{series}"),
            Part::Host => format!("{stem}-host{series}"),
            Part::Dev if format == Format::Rpm => format!("{stem}-devel{series}"),
            Part::Dev => format!("{stem}-dev{series}"),
            Part::Target(target) => format!("{stem}{series}-{target}"),
            Part::Newest => stem,
        }
    }

    /// Checks a word that goes into names that both dpkg and rpm must take, and into URLs.
    pub fn checked_word(text: &str, what: &str) -> Result<String> {
        let word = text.trim().to_lowercase();
        let allowed = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
        if word.len() <= 64 && word.starts_with(|c: char| c.is_ascii_alphanumeric()) && word.chars().all(allowed) {
            return Ok(word);
        }
        let mended: String = word.chars().map(|c| if allowed(c) { c } else { '-' }).take(64).collect();
        let example = Some(mended.trim_matches(['-', '.'])).filter(|mended| !mended.is_empty()).unwrap_or("example");
        Err(Error::input(format!("`{}` cannot be a {what}", text.escape_debug()))
            .help(format!("use up to 64 letters, digits, `-` and `.`, such as `{example}`")))
    }
}

/// The words on a package.
#[derive(Clone, Debug, Default)]
pub struct About {
    pub summary: String,
    pub description: String,
    pub license: String,
    pub homepage: Option<String>,
    pub maintainer: String,
    pub vendor: Option<String>,
}

/// `sh` code that runs at the same moments in both formats. It finds the installed prefix in `$prefix`.
#[derive(Clone, Debug, Default)]
pub struct Scripts {
    /// After an install or upgrade. It may run twice.
    pub after_install: Option<String>,
    /// Before a removal that is not part of an upgrade.
    pub before_removal: Option<String>,
    /// After a removal or upgrade.
    pub after_removal: Option<String>,
}

/// What only a wheel has.
#[derive(Clone, Debug, Default)]
pub struct WheelFacts {
    /// `None` if it holds no code for a CPU.
    pub platform: Option<String>,
    /// The wheels that each extra pulls in.
    pub extras: BTreeMap<String, BTreeSet<String>>,
    /// Console scripts, and the Python module that starts their programs.
    pub scripts: BTreeSet<String>,
    pub module: String,
}

#[derive(Clone, Debug)]
pub struct Package {
    pub format: Format,
    pub name: String,
    pub version: Version,
    pub about: About,
    /// The absolute folder that `files` are relative to, or empty for `/`.
    pub prefix: String,
    pub files: Arc<FileList>,
    /// Files that keep the user's edits across upgrades.
    pub config: BTreeSet<String>,
    /// Our own packages that it needs, at its own version.
    pub exact_depends: BTreeSet<String>,
    pub depends: BTreeSet<Dependency>,
    /// Our packages whose older versions may hold files that are now in this one.
    pub takes_over: BTreeSet<String>,
    pub provides: BTreeSet<String>,
    pub scripts: Scripts,
    pub wheel: Option<WheelFacts>,
    pub file_time: u32,
}

impl Package {
    /// Files alone, below `/`, with no dependencies and no scripts.
    pub fn plain(format: Format, name: String, version: Version, about: About, files: FileList) -> Self {
        Self {
            format,
            name,
            version,
            about,
            prefix: String::new(),
            files: files.into(),
            config: BTreeSet::new(),
            exact_depends: BTreeSet::new(),
            depends: BTreeSet::new(),
            takes_over: BTreeSet::new(),
            provides: BTreeSet::new(),
            scripts: Scripts::default(),
            wheel: None,
            file_time: version.file_time(),
        }
    }

    /// Names what the package installs and says, whatever its compression, file times and signature.
    pub fn fingerprint(&self) -> Digest {
        Digest::of_value(&HashedPackage::of(self))
    }

    /// Everything that it needs, our own packages first.
    pub fn all_dependencies(&self) -> impl Iterator<Item = Dependency> {
        let exact_depends =
            self.exact_depends.iter().map(|name| Dependency::versioned(name, Relation::Exactly, self.version.native()));
        exact_depends.chain(self.depends.iter().cloned())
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
    scripts: HashedScripts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wheel: Option<HashedWheel<'a>>,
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
            about: About { summary, description, license, homepage, maintainer, vendor },
            prefix,
            files,
            config,
            exact_depends,
            depends,
            takes_over,
            provides,
            scripts: Scripts { after_install, before_removal, after_removal },
            wheel,
            file_time: _,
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
            scripts: HashedScripts { after_install, before_removal, after_removal },
            wheel,
        }
    }
}
