//! The matrix's `[roots]` as written. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::workspace::toml::Text;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Root")]
pub struct RootTable {
    /// A Debian suite to bootstrap, such as "trixie".
    pub debian: Option<Text>,
    /// A folder that holds a root file system.
    pub path: Option<Text>,
    /// A tar archive of a root file system: a path, or a URL with `sha256`.
    pub tarball: Option<Text>,
    /// An OCI image: "HOST/NAME:TAG", "oci:DIR" or "oci-archive:FILE".
    pub image: Option<Text>,
    /// Parts that are laid over each other, in order.
    #[serde(default)]
    pub layers: Vec<Layer>,
    /// The checksum of `tarball`.
    pub sha256: Option<Text>,
    /// Packages to install in a `debian` root.
    #[serde(default)]
    pub packages: Vec<Text>,
    /// More apt repositories for a `debian` root.
    #[serde(default)]
    pub repositories: Vec<Repository>,
    /// Symbolic links that are made last: "/bin/sh" = "bash".
    #[serde(default)]
    pub links: BTreeMap<Text, Text>,
    /// Environment variables of every build in this root.
    #[serde(default)]
    pub env: BTreeMap<Text, Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// Packages of conda-forge, such as "cmake" or "clang=22", with their dependencies. Needs micromamba.
    #[serde(default)]
    pub conda: Vec<Text>,
    /// Debs, as "name" or "name=version", unpacked without their scripts and dependencies.
    #[serde(default)]
    pub debs: Vec<Text>,
    /// A Debian suite to bootstrap, such as "trixie".
    pub debian: Option<Text>,
    /// A folder.
    pub path: Option<Text>,
    /// A tar or zip archive: a path, or a URL with `sha256`.
    pub tarball: Option<Text>,
    /// An OCI image: "HOST/NAME:TAG", "oci:DIR" or "oci-archive:FILE".
    pub image: Option<Text>,
    /// The folder of the root that it goes into. Default: "/".
    pub into: Option<Text>,
    /// The checksum of `tarball`.
    pub sha256: Option<Text>,
    /// The Debian suite that `debs` come from.
    pub suite: Option<Text>,
    /// Packages to install in a `debian` layer.
    #[serde(default)]
    pub packages: Vec<Text>,
    /// More apt repositories for `debs` or `debian`.
    #[serde(default)]
    pub repositories: Vec<Repository>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    /// The repository's address.
    pub url: Text,
    /// Its suite, such as "stable".
    pub suite: Text,
    /// Default: "main".
    #[serde(default)]
    pub components: Vec<Text>,
    /// A file with the public key that signs it.
    pub key: Text,
}
