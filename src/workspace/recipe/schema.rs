//! A recipe as written. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::test::schema::{TestTable, one_or_several};
use crate::workspace::slurm::SlurmTable;
use crate::workspace::toml::{Text, schema_of};

/// A rockpkg recipe. With no [build] table it is a metapackage.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "rockpkg recipe")]
pub struct RecipeFile {
    /// One line that says what it is.
    pub summary: Text,
    /// More words, in as many paragraphs as you like.
    pub description: Option<Text>,
    /// Upstream's own version, for descriptions, the SBOM and the install page, and as {{ recipe_version }}.
    pub version: Option<Text>,
    /// An SPDX expression, such as "MIT". Only a metapackage may go without.
    pub license: Option<Text>,
    /// The project's web address.
    pub homepage: Option<Text>,
    /// Where the code comes from.
    pub source: Option<Source>,
    /// How it is compiled.
    pub build: Option<Build>,
    /// Its dependencies, and which file goes into which package.
    #[serde(default)]
    pub package: Package,
    /// Commands that must succeed with the finished files before they are published. For several, repeat [[test]].
    #[serde(default)]
    #[schemars(transform = one_or_several)]
    pub test: Vec<TestTable>,
    /// Exceptions to the checks that run before packing.
    #[serde(default)]
    pub audit: Audit,
    /// Its names for pip.
    #[serde(default)]
    pub wheel: Wheel,
    /// What its modulefile sets.
    #[serde(default)]
    pub module: Module,
    /// What its tasks ask of Slurm, where that is not what the matrix says.
    #[serde(default)]
    pub slurm: SlurmTable,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A folder or archive, relative to the recipe.
    pub path: Option<Text>,
    /// The address of an archive. Needs `sha256`.
    pub url: Option<Text>,
    /// A git repository. Needs `rev`.
    pub git: Option<Text>,
    /// The name of a Debian source package. Needs `sha256`, that of its upstream tarball.
    pub debian: Option<Text>,
    /// The name of a Python package. Needs `sha256`, which picks the sdist or wheel.
    pub pypi: Option<Text>,
    /// A folder of TheRock artifacts, unpacked or as archives.
    pub artifacts: Option<Text>,
    /// The checksum of what is downloaded.
    pub sha256: Option<Text>,
    /// For `git`: the full id of a commit.
    pub rev: Option<Text>,
    /// For `git`: whether to fetch submodules. Default: true.
    pub submodules: Option<bool>,
    /// For `git` with `subdir`: more folders of the repository that the build reads.
    #[serde(default)]
    pub include: Vec<Text>,
    /// For `debian`: the suite. Default: that of the root, else this machine's.
    pub suite: Option<Text>,
    /// For `artifacts`: the artifacts to take. Default: the recipe's name.
    #[serde(default)]
    pub names: Vec<Text>,
    /// For `artifacts`: the components to take. Default: "lib", "run", "dev" and "doc".
    #[serde(default)]
    pub components: Vec<Text>,
    /// An archive inside the source that is unpacked and takes its place.
    pub unpack: Option<Text>,
    /// The folder of the source to build in.
    pub subdir: Option<Text>,
    /// Patch files, relative to the recipe, applied with `patch -p1` at the top of the source.
    #[serde(default)]
    pub patches: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Build {
    /// "cmake", "meson", "autotools", "python", "script", or "prebuilt" if the source is the prefix's content.
    pub system: Text,
    /// Whether it is built once for each GPU target. Default: false.
    #[serde(default)]
    pub per_target: bool,
    /// Targets that it is not built for.
    #[serde(default)]
    pub skip_targets: Vec<Text>,
    /// Recipes that are built first, and whose files this build finds in $NEEDS.
    #[serde(default)]
    pub needs: Vec<Text>,
    /// CMake variables, Meson options or configure's arguments, such as { with-zlib = true }; for `python`, pip's
    /// config settings; for `script`, environment variables.
    #[serde(default)]
    pub options: BTreeMap<Text, Text>,
    /// Environment variables of the build.
    #[serde(default)]
    pub env: BTreeMap<Text, Text>,
    /// For `script`: run by `sh -e` in the source, with $DESTDIR, $PREFIX, $GFX and $JOBS.
    /// For the others: run likewise after the install step. After CMake or Meson, a change to it compiles nothing
    /// unless it uses $build.
    pub run: Option<Text>,
    /// The GPU compiler, such as "hipcc", or "clang" for the newest clang. It is tried on each
    /// target before anything is built, and the build finds it in $GPU_COMPILER.
    pub compiler: Option<Text>,
    /// More programs, or absolute paths, that the build needs. `doctor` looks for them, and a change
    /// in one builds the recipe again.
    #[serde(default)]
    pub tools: Vec<Text>,
    /// For `cmake`: whether targets are built in turn in one folder, which compiles host code once. Default: true.
    pub reuse_folder: Option<bool>,
    /// false compiles this recipe without ccache, even where that is installed. Default: true.
    pub ccache: Option<bool>,
    /// false leaves this recipe out of `debug` under the matrix's [output]. Default: true.
    pub debug: Option<bool>,
    /// For `python`: the interpreter, and the packages from the index.
    pub python: Option<Python>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Python {
    /// The Python that builds and runs it, such as "python3.11". Default: "python3".
    pub interpreter: Option<Text>,
    /// Packages from the index that are installed with it.
    #[serde(default)]
    pub dependencies: Vec<PythonPackage>,
    /// Packages from the index that only the build uses, such as its backend.
    #[serde(default)]
    pub build_dependencies: Vec<PythonPackage>,
    /// The names of declared dependencies that an `external` package supplies, or that it runs without.
    #[serde(default)]
    pub provided: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("type" = ["object", "string"]))]
pub struct PythonPackage {
    /// Its name, with or without a version: "pyyaml==6.0.2".
    pub name: Text,
    /// The checksum of its wheel or sdist. Of several, each root takes the one that fits its Python.
    #[serde(default)]
    #[schemars(extend("type" = ["array", "string"]))]
    pub sha256: Vec<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// Other recipes, or one part of one: "krylov", "krylov:host", "krylov:dev".
    #[serde(default)]
    pub depends: Vec<Text>,
    /// Packages from other repositories.
    #[serde(default)]
    pub external: Vec<External>,
    /// Recipes, also ones that are gone, or packages of other repositories, whose place it takes on a client.
    #[serde(default)]
    pub replaces: Vec<Related>,
    /// Recipes, or packages of other repositories, that it cannot be installed with.
    #[serde(default)]
    pub conflicts: Vec<Related>,
    /// Recipes and names that it stands in for, and the sonames of its public libraries outside `lib`.
    #[serde(default)]
    pub provides: Vec<Related>,
    /// Recipes, or packages of other repositories, that are installed with it unless the user declines.
    #[serde(default)]
    pub recommends: Vec<Related>,
    /// Patterns of files that keep the user's edits across upgrades.
    #[serde(default)]
    pub config: Vec<Text>,
    /// Patterns of files that go into no package.
    #[serde(default)]
    pub exclude: Vec<Text>,
    /// Modes other than 644 and 755, by pattern: "etc/secret.conf" = "600".
    #[serde(default)]
    pub modes: BTreeMap<Text, Text>,
    /// Paths outside the prefix, each from a path inside it: "/etc/profile.d/x.sh" = "share/x.sh".
    #[serde(default)]
    pub system: BTreeMap<Text, Text>,
    /// Commands for `sh -e` that dpkg and rpm run as root, with $PREFIX.
    #[serde(default)]
    pub scripts: Scripts,
    /// The package for developers. A recipe that is not per target has one only if this table is there.
    pub dev: Option<Files>,
    /// The package that all targets share.
    pub host: Option<Files>,
    /// Each target's own package.
    pub target: Option<Files>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Scripts {
    /// Once the package is installed where it was not.
    pub after_install: Option<Text>,
    /// Once it has taken the place of another version of itself, or of the same one.
    pub after_upgrade: Option<Text>,
    /// Before it is removed, but not for an upgrade. A failure keeps it installed.
    pub before_remove: Option<Text>,
    /// Once it is removed, but not for an upgrade.
    pub after_remove: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Files {
    /// Patterns relative to the prefix, such as "include/**".
    pub files: Option<Vec<Text>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("type" = ["object", "string"]))]
pub struct External {
    /// Its name in both formats.
    pub name: Option<Text>,
    /// Its name as a deb.
    pub deb: Option<Text>,
    /// Its name as an rpm.
    pub rpm: Option<Text>,
    /// A constraint such as ">= 1.2".
    pub version: Option<Text>,
    /// The libraries that it brings, by soname.
    #[serde(default)]
    pub provides: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("type" = ["object", "string"]))]
pub struct Related {
    /// What a plain string means: a recipe if there is or was one, and else a name.
    pub recipe: Option<Text>,
    /// Its name in both formats.
    pub name: Option<Text>,
    /// Its name as a deb.
    pub deb: Option<Text>,
    /// Its name as an rpm.
    pub rpm: Option<Text>,
    /// A constraint such as "< 1.2".
    pub version: Option<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    /// Checks whose errors become warnings: "gpu-code", "glibc", "libraries", "build-paths", "links", "modes".
    #[serde(default)]
    pub allow: Vec<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Wheel {
    /// The wheel of the files that all targets share. Default: "<product>-<recipe>".
    pub name: Option<Text>,
    /// An extra of the product's wheel that pulls that one in.
    pub extra: Option<Text>,
    /// Each target's wheel is this, then "-<gfx>". Default: `name`.
    pub target_name: Option<Text>,
    /// With "device", the extras "device-<gfx>" and "device-all" pull those in.
    pub target_extra: Option<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Module {
    /// Environment variables. Where one names the prefix, it follows a tarball to wherever that is unpacked.
    #[serde(default)]
    pub env: BTreeMap<Text, Text>,
}

pub fn recipe_schema() -> serde_json::Value {
    schema_of::<RecipeFile>()
}
