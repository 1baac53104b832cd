//! The ways to install from a subrepo, and the commands of each.

use serde::Serialize;

use crate::model::{Format, Manager, Result};
use crate::repo::{Publication, RepoSettings, SubrepoKind};
use crate::site::instructions::{self, Commands, ContainerTool, Image, PythonTool, Release, RepoClient, Wheels};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "&str")]
pub enum Method {
    Manager(Manager),
    Tarball,
    Python(PythonTool),
    Spack,
    Container(ContainerTool),
}

/// What commands differ in, beyond their words. The page's script knows these by their names.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// The page is not at the address that the client configs name.
    Copy,
    /// We built none of the packages.
    Added,
    Prerelease,
    Multiarch,
    /// The page came over plain HTTP.
    Http,
    /// The page was opened as a file.
    File,
}

/// The words that go into commands.
pub struct Words<'a> {
    pub base: &'a str,
    pub registry: &'a str,
    pub subrepo: &'a str,
    pub version: &'a str,
    pub portable: &'a str,
    pub target: &'a str,
    pub product: &'a str,
    pub series: &'a str,
    pub image: &'a str,
    pub names: &'a str,
    pub unpacked: &'a str,
    pub sha256: &'a str,
    pub top_wheel: &'a str,
    pub wheels: &'a str,
    /// The page with all wheels, where it stands in for the index.
    pub wheel_list: Option<&'a str>,
}

/// The script fills these in, and `@SNAPSHOT@`, `@FOLDER@` and `@TRUST@`.
pub const PLACEHOLDERS: Words<'static> = Words {
    base: "@BASE@",
    registry: "@REGISTRY@",
    subrepo: "@SUBREPO@",
    version: "@VERSION@",
    portable: "@PORTABLE@",
    target: "@TARGET@",
    product: "@PRODUCT@",
    series: "@SERIES@",
    image: "@IMAGE@",
    names: "@NAMES@",
    unpacked: "@UNPACKED@",
    sha256: "@SHA256@",
    top_wheel: "@TOP@",
    wheels: "@WHEELS@",
    wheel_list: None,
};

impl Method {
    /// The usual one is first.
    pub fn all_for(kind: SubrepoKind) -> Vec<Self> {
        use ContainerTool::{Apptainer, Docker, Podman};
        match kind {
            SubrepoKind::Distro(manager) => vec![Self::Manager(manager)],
            SubrepoKind::Portable(Format::Tarball) => vec![Self::Tarball, Self::Spack],
            SubrepoKind::Portable(Format::Wheel) => [PythonTool::Pip, PythonTool::Uv].map(Self::Python).into(),
            SubrepoKind::Portable(Format::Image) => [Podman, Apptainer, Docker].map(Self::Container).into(),
            _ => Vec::new(),
        }
    }

    /// Each set of conditions that has commands of its own, the largest first.
    pub fn variants(self) -> &'static [&'static [Condition]] {
        use Condition::{Added, Copy, File, Http, Multiarch, Prerelease};
        match self {
            Self::Manager(_) => &[&[Copy, Added], &[Copy], &[Added], &[]],
            Self::Spack => &[&[Copy], &[]],
            Self::Tarball => &[&[]],
            Self::Python(_) => &[&[Prerelease], &[]],
            Self::Container(_) => &[&[File, Multiarch], &[Http, Multiarch], &[File], &[Http], &[Multiarch], &[]],
        }
    }

    pub fn commands(
        self,
        settings: &RepoSettings,
        publication: &Publication,
        words: &Words<'_>,
        conditions: &[Condition],
    ) -> Result<Commands> {
        let (holds, base_url) = (|condition| conditions.contains(&condition), words.base);
        let url = &format!("{base_url}/{publication}/{}", words.subrepo);
        match self {
            Self::Manager(manager) => {
                let client = RepoClient { settings, base_url, publication, distro: words.subrepo, manager };
                let release = Release { product: words.product, series: words.series, version: words.version };
                let (names, release) = ([words.names.into()], (!holds(Condition::Added)).then_some(&release));
                match holds(Condition::Copy) {
                    true => client.commands_on_a_copy(&names, release),
                    false => client.commands(&names, release),
                }
            }
            Self::Tarball => instructions::tarball(url, words.names, words.unpacked, words.sha256),
            Self::Python(tool) => {
                let (top, wanted, all_names) = (words.top_wheel, words.names, words.wheels);
                let is_prerelease = holds(Condition::Prerelease);
                instructions::wheels(
                    tool,
                    &Wheels { index_url: url, list: words.wheel_list, top, wanted, all_names, is_prerelease },
                )
            }
            Self::Spack => {
                let is_copy = holds(Condition::Copy);
                instructions::spack(settings, base_url, publication, words.portable, words.target, is_copy)
            }
            Self::Container(tool) => {
                let image = Image {
                    settings,
                    base_url,
                    prefix: words.registry,
                    publication,
                    image: words.image,
                    tag: words.names,
                    is_multiarch: holds(Condition::Multiarch),
                    is_plain_http: holds(Condition::Http) || holds(Condition::File),
                    folder: holds(Condition::File).then_some("@FOLDER@"),
                };
                instructions::container(tool, &image)
            }
        }
    }
}

/// The names that links to the page use.
impl From<Method> for &str {
    fn from(method: Method) -> Self {
        match method {
            Method::Manager(manager) => manager.name(),
            Method::Tarball => "tarball",
            Method::Python(PythonTool::Pip) => "pip",
            Method::Python(PythonTool::Uv) => "uv",
            Method::Spack => "spack",
            Method::Container(ContainerTool::Podman) => "podman",
            Method::Container(ContainerTool::Docker) => "docker",
            Method::Container(ContainerTool::Apptainer) => "apptainer",
        }
    }
}
