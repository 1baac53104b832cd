//! How apt, dnf or zypper uses a subrepo: its `.sources` or `.repo` file, and the commands to type.

use std::collections::BTreeSet;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::commands::Commands;
use crate::model::{Channel, CpuArch, Manager, Result, template};
use crate::repo::{Publication, RepoSettings, StoredSubrepo};
use crate::sign::Keyring;

pub struct RepoClient<'a> {
    pub settings: &'a RepoSettings,
    pub base_url: &'a str,
    pub publication: &'a Publication,
    pub distro: &'a str,
    pub manager: Manager,
}

/// The version that some packages belong to.
#[derive(Serialize)]
pub struct Release<'a> {
    pub product: &'a str,
    pub series: &'a str,
    /// As debs and rpms spell it.
    pub version: &'a str,
}

impl RepoClient<'_> {
    fn id(&self) -> String {
        format!("{}-{}", self.settings.name, self.publication.to_string().replace('/', "-"))
    }

    fn folder(&self) -> &'static str {
        match self.manager {
            Manager::Apt => "/etc/apt/sources.list.d",
            Manager::Dnf => "/etc/yum.repos.d",
            Manager::Zypper => "/etc/zypp/repos.d",
        }
    }

    fn file_name(&self) -> String {
        format!("{}.{}", self.id(), if self.manager == Manager::Apt { "sources" } else { "repo" })
    }

    /// Where the client config lies in the repository.
    pub fn file_path(&self) -> String {
        self.publication.path(&format!("{}/{}", self.distro, self.file_name()))
    }

    pub fn file(&self, channel: Channel, stored: &StoredSubrepo) -> Result<String> {
        let architectures: BTreeSet<&String> =
            stored.indexes.iter().map(|index| &index.arch).filter(|arch| *arch != "src").collect();
        let values = context!(
            id => self.id(), folder => self.folder(), distro => self.distro, manager => self.manager.name(), channel => channel.name(),
            base_url => self.base_url, url => format!("{}/{}", self.base_url, self.publication.path(self.distro)),
            architectures => Serde(architectures), machine => CpuArch::NATIVE.machine, key => self.one_key_block()?,
        );
        template::render(if self.manager == Manager::Apt { "repo/sources" } else { "repo/repo" }, &values)
    }

    /// apt reads only the first armored block of a key that stands in a `.sources` file.
    fn one_key_block(&self) -> Result<String> {
        Keyring::parse(self.settings.keys.as_bytes())?.armored_as_one()
    }

    /// With a release, they also make the machine prefer this publication, whichever has the higher version.
    pub fn commands(&self, packages: &[String], release: Option<&Release<'_>>) -> Result<Commands> {
        self.render_commands(packages, release, false)
    }

    /// The commands for a plain copy of the folder, whose client config still has the original's address.
    pub fn commands_on_a_copy(&self, packages: &[String], release: Option<&Release<'_>>) -> Result<Commands> {
        self.render_commands(packages, release, true)
    }

    fn render_commands(&self, packages: &[String], release: Option<&Release<'_>>, is_copy: bool) -> Result<Commands> {
        let channel = match self.publication {
            Publication::Channel(channel) => Some(channel.name()),
            Publication::Named(_) => None,
        };
        let channels = Channel::ALL.map(Channel::name).join("\\|");
        let values = context!(
            is_copy, channel, release => Serde(release), id => self.id(), manager => self.manager.name(), base_url => self.base_url,
            packages => packages.join(" "), origin => &self.settings.origin, subrepo => self.publication.path(self.distro),
            source => format!("{}/{}", self.base_url, self.file_path()), folder => self.folder(), file => self.file_name(),
            // Every id of this repository, as `find` spells a regular expression.
            any_id => format!("{}-\\({channels}\\|snapshots-.*\\)", self.settings.name),
        );
        Commands::render(if self.manager == Manager::Apt { "repo/apt.sh" } else { "repo/rpm.sh" }, &values)
    }
}
