//! `rockpkg.lock`: the exact packages and images that roots are made of. It holds no address.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Error, Result};
use crate::sys::atomic;
use crate::workspace::toml::Document;

pub const LOCK_FILE: &str = "rockpkg.lock";
const FORMAT: u32 = 1;
const HEADING: &str = "# Written by `rockpkg lock`. Commit it, and change it with `rockpkg lock --update`.\n";

/// What one layer's request was resolved to.
/// Lock files store these field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The pin applies while a layer of its root has this request.
    pub request: String,
    /// The digest of an image's manifest for our CPU architecture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<PinnedPackage>,
}

/// Lock files store these field names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedPackage {
    pub name: String,
    pub version: String,
    /// A conda package's build string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    pub sha256: Digest,
}

impl Pin {
    /// A required key that is missing.
    fn missing_key(&self) -> Option<&'static str> {
        match self.request.starts_with("image:") {
            true => self.sha256.is_none().then_some("sha256"),
            false => self.packages.is_empty().then_some("packages"),
        }
    }
}

impl PinnedPackage {
    /// The argument that makes apt or conda install exactly this package.
    pub fn spec(&self) -> String {
        let Self { name, version, build, .. } = self;
        build.as_ref().map_or_else(|| format!("{name}={version}"), |build| format!("{name}=={version}={build}"))
    }

    /// Its parts become arguments of apt and micromamba.
    fn is_plain(&self) -> bool {
        [&self.name, &self.version].into_iter().chain(&self.build).all(|word| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-._~:!".contains(c))
                && !word.contains("::")
        })
    }
}

/// By the name of their root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, Vec<Pin>>")]
pub struct Pins(pub BTreeMap<String, Vec<Pin>>);

impl TryFrom<BTreeMap<String, Vec<Pin>>> for Pins {
    type Error = String;

    fn try_from(roots: BTreeMap<String, Vec<Pin>>) -> Result<Self, String> {
        if let Some((pin, key)) = roots.values().flatten().find_map(|pin| Some((pin, pin.missing_key()?))) {
            return Err(format!("the pin of {:?} has no `{key}`", pin.request));
        }
        match roots.values().flatten().flat_map(|pin| &pin.packages).find(|package| !package.is_plain()) {
            Some(package) => Err(format!("{:?} is not a package's name and version", package.spec())),
            None => Ok(Self(roots)),
        }
    }
}

/// Lock files store these field names.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    version: u32,
    #[serde(default)]
    roots: Pins,
}

/// Read first, since another version may have other keys.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Pins {
    /// Images with one name in two registries have the same request, so `skip` counts the earlier layers with this
    /// request.
    pub fn get(&self, root: &str, request: &str, skip: usize) -> Option<&Pin> {
        self.0.get(root)?.iter().filter(|pin| pin.request == request).nth(skip)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if the workspace has no lock file.
    pub fn read(workspace: &Path) -> Result<Option<Self>> {
        let path = workspace.join(LOCK_FILE);
        if !path.exists() {
            return Ok(None);
        }
        let unreadable = |error: Error| {
            error
                .within(format!("{LOCK_FILE} cannot be read"))
                .help("restore it from version control, or write it anew with `rockpkg lock --update`")
        };
        match Document::read_generated::<Versioned>(&path).map_err(unreadable)?.version {
            FORMAT => Ok(Some(Document::read_generated::<LockFile>(&path).map_err(unreadable)?.roots)),
            other => Err(Error::input(format!("{LOCK_FILE} has version {other}, and this rockpkg reads {FORMAT}"))
                .help("use a newer rockpkg, or write it anew with `rockpkg lock --update`")),
        }
    }

    pub fn write(&self, workspace: &Path) -> Result<()> {
        let file = LockFile { version: FORMAT, roots: self.clone() };
        let text = toml::to_string(&file).map_err(|error| Error::from_cause(&error))?;
        atomic::write(&workspace.join(LOCK_FILE), format!("{HEADING}{text}").as_bytes())
    }
}
