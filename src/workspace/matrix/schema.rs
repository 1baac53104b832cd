//! `arch-matrix.toml` as written. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::workspace::roots::RootTable;
use crate::workspace::slurm::SlurmTable;
use crate::workspace::toml::{Text, schema_of};

pub const MATRIX_FILE: &str = "arch-matrix.toml";

/// A rockpkg workspace: the product, and the GPU targets and distros that it is built for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "arch-matrix.toml")]
pub struct MatrixFile {
    /// The [product] table, with `name`, `version`, `prefix` and `maintainer`.
    pub product: Product,
    /// More variables for recipes. `--var KEY=VALUE` overrides one.
    #[serde(default)]
    pub vars: BTreeMap<Text, Text>,
    /// Which files are made, and how they are compressed.
    #[serde(default)]
    pub output: Output,
    /// The [matrix] table, with `targets`.
    pub matrix: Cells,
    /// A table for each distro release, such as [distros.rhel9].
    pub distros: BTreeMap<Text, Distro>,
    /// The deb that holds each library: "libnuma.so.1" = "libnuma1".
    #[serde(default)]
    pub libraries: BTreeMap<Text, Text>,
    /// File systems to compile in, other than this machine's.
    #[serde(default)]
    pub roots: BTreeMap<Text, RootTable>,
    /// A table for each container image, such as [images.sdk]. It is made for each target, and for all.
    #[serde(default)]
    pub images: BTreeMap<Text, Image>,
    /// GPU products, for `--gpu` and the install page.
    #[serde(default)]
    pub gpus: BTreeMap<Text, Gpu>,
    /// What each task of `build --on slurm` asks for.
    #[serde(default)]
    pub slurm: SlurmTable,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Product {
    /// The first word of every package name, such as "amdrocm".
    pub name: Text,
    /// Three numbers, such as "7.14.0". The first two are the series.
    pub version: Text,
    /// Counts the packagings of one version, from 1.
    pub release: Option<Text>,
    /// Where the files are installed, such as "/opt/rocm/core-{{ series }}".
    pub prefix: Text,
    /// Who answers for the packages: "Release Team <release@example.org>".
    pub maintainer: Text,
    /// apt's Origin and rpm's Vendor.
    pub vendor: Option<Text>,
    /// The folder of recipes. Default: "recipes".
    pub recipes: Option<Text>,
    /// How debs and rpms are named. Default: "{{ product }}-{{ recipe }}-{{ part }}{{ series }}-{{ gfx }}".
    pub package_names: Option<Text>,
    /// A sentence that every build prints.
    pub notice: Option<Text>,
    /// The wheel whose extras pull in the others, such as "rocm". Default: `name`.
    pub wheel: Option<Text>,
    /// The folder of modulefiles in the prefix, or false for none. Default: "share/modulefiles".
    pub modulefiles: Option<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// Any of "deb", "rpm", "tarball" and "wheel". Default: all. Images are made for [images], whatever this says.
    pub formats: Option<Vec<Text>>,
    /// Inside debs, rpms and images: "zstd", "gzip" for the oldest clients, or "xz", for which images take zstd.
    /// Default: "zstd", or "xz" with `level = "smallest"`.
    pub compression: Option<Text>,
    /// "fast" (default), or "smallest", which takes many times as long.
    pub level: Option<Text>,
    /// The tarballs' compression: "gz" (default) or "zst".
    pub tarball: Option<Text>,
    /// The distro whose build goes into tarballs and wheels. Default: the one with the lowest glibc.
    pub portable: Option<Text>,
    /// Whether host code gets -dbgsym and -debuginfo packages, with its sources. Default: false.
    #[serde(default)]
    pub debug: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cells {
    /// The GPU targets, such as ["gfx90a", "gfx942"].
    pub targets: Vec<Text>,
    /// Cells that are not built.
    #[serde(default)]
    pub exclude: Vec<Exclusion>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exclusion {
    /// One target or several.
    pub target: Vec<Text>,
    /// One distro id or family, or several.
    pub distro: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Distro {
    /// "ubuntu", "debian", "rhel", "oracle", "rocky", "sles", or another name with a `manager`.
    pub family: Text,
    /// "apt", "dnf" or "zypper". Default: the family's.
    pub manager: Option<Text>,
    /// Its glibc version, such as "2.34".
    pub glibc: Text,
    /// The newest GLIBCXX symbol version of its libstdc++, such as "3.4.29". Known distros have a default.
    pub glibcxx: Option<Text>,
    /// The newest CXXABI symbol version of its libstdc++, such as "1.3.13".
    pub cxxabi: Option<Text>,
    /// The newest GCC symbol version of its libgcc_s, such as "7.0.0".
    pub gcc: Option<Text>,
    /// The newest GOMP symbol version of its libgomp, such as "5.0.1".
    pub gomp: Option<Text>,
    /// The newest OMP symbol version of its libgomp, such as "5.0.1".
    pub omp: Option<Text>,
    /// Where its payloads are compiled: "host" (default), or a name under [roots].
    pub root: Option<Text>,
    /// Like the top-level [libraries], for this distro alone. false says that it lacks one.
    #[serde(default)]
    pub libraries: BTreeMap<Text, Text>,
}

/// Each image is a table with a name, such as [images.sdk].
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Image {
    /// What it starts from: "HOST/NAME:TAG", "oci:DIR", "oci-archive:FILE", a name under [roots], or "scratch".
    pub base: Text,
    /// The distro whose build it holds. Default: the one that goes into tarballs.
    pub distro: Option<Text>,
    /// What is installed, spelled as in `depends`, with all that it depends on. Default: every package.
    pub recipes: Option<Vec<Text>>,
    /// Of its layers: "zstd", or "gzip" for old clients. Default: `compression` under [output].
    pub compression: Option<Text>,
    /// The address of its sources, for a label. Default: a recipe's `homepage`.
    pub source: Option<Text>,
    /// Exceptions to the audit of this image.
    #[serde(default)]
    pub audit: ImageAudit,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageAudit {
    /// Checks whose errors become warnings: "glibc", "libraries".
    #[serde(default)]
    pub allow: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    /// The product's full name, such as "AMD Instinct MI300X".
    pub name: Text,
    /// Its device family, such as "instinct".
    pub family: Text,
    /// Its target, such as "gfx942".
    pub target: Text,
    /// The distro ids or families that it is supported on. Default: all.
    pub distros: Option<Vec<Text>>,
}

pub fn matrix_schema() -> serde_json::Value {
    schema_of::<MatrixFile>()
}
