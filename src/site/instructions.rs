//! How a client uses a subrepo: its `.sources` or `.repo` file, and the commands to type.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use crate::model::{Channel, CpuArch, Manager, Result, Target, VersionOrder, template};
use crate::repo::{BuiltDetails, Exclusions, PackageRecord, ProvidesIndex, Publication, RepoSettings, StoredSubrepo};
use crate::sign::Keyring;

pub struct RepoClient<'a> {
    pub settings: &'a RepoSettings,
    pub base_url: &'a str,
    pub publication: &'a Publication,
    pub distro: &'a str,
    pub manager: Manager,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Commands {
    pub add: String,
    pub install: String,
    pub remove: String,
    /// Takes the repository off the machine again.
    pub forget: String,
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

    pub fn commands(&self, packages: &[String]) -> Result<Commands> {
        self.render_commands(packages, false)
    }

    /// The commands for a plain copy of the folder, whose client config still has the original's address.
    pub fn commands_on_a_copy(&self, packages: &[String]) -> Result<Commands> {
        self.render_commands(packages, true)
    }

    fn render_commands(&self, packages: &[String], is_copy: bool) -> Result<Commands> {
        Commands::render("repo/commands.sh", |step| {
            context!(
                step, is_copy, manager => self.manager.name(), base_url => self.base_url, packages => packages.join(" "),
                subrepo => self.publication.path(self.distro), source => format!("{}/{}", self.base_url, self.file_path()),
                destination => format!("{}/{}", self.folder(), self.file_name()),
            )
        })
    }
}

impl Commands {
    /// Renders a template that has a part for each step.
    pub(super) fn render(name: &str, values: impl Fn(&str) -> minijinja::Value) -> Result<Self> {
        let render = |step| template::render(name, &values(step)).map(|text| text.trim_end().to_owned());
        Ok(Self {
            add: render("add")?,
            install: render("install")?,
            remove: render("remove")?,
            forget: render("forget")?,
        })
    }
}

/// The packages of one version that a user with one target would install: the target's
/// metapackages, or if it has none, the packages that no other pulls in.
pub fn names_to_install(order: VersionOrder, records: &[&PackageRecord], target: Option<Target>) -> Vec<String> {
    let fitting = |is_wanted: &dyn Fn(&BuiltDetails) -> bool| -> Vec<&PackageRecord> {
        records.iter().copied().filter(|record| record.built.as_ref().is_some_and(is_wanted)).collect()
    };
    let mut chosen = fitting(&|built| {
        built.is_meta && !built.takeover.is_transitional && built.target.is_some() && built.target == target
    });
    if chosen.is_empty() {
        let mut all = fitting(&|built| {
            !built.is_meta && built.debug.is_none() && (built.target.is_none() || built.target == target)
        });
        // A recipe that is a metapackage. The package for a recipe's newest series needs only its own recipe's.
        let recipe_of = |record: &PackageRecord| record.built.as_ref().and_then(|built| built.recipe.clone());
        let recipes: BTreeMap<&String, _> =
            all.iter().map(|record| (&record.identity.name, recipe_of(record))).collect();
        let gathers = |record: &&PackageRecord| {
            let mut needed = record.identity.depends.iter().flatten().filter_map(|needed| recipes.get(&needed.name));
            needed.any(|recipe| *recipe != recipe_of(record))
        };
        let metas = fitting(&|built| built.is_meta && !built.takeover.is_transitional && built.target.is_none());
        let metas: Vec<_> = metas.into_iter().filter(gathers).collect();
        all.extend(metas);
        let needed: BTreeSet<&String> =
            all.iter().flat_map(|record| record.identity.depends.iter().flatten()).map(|needed| &needed.name).collect();
        chosen = all.iter().copied().filter(|record| !needed.contains(&record.identity.name)).collect();
    }
    installable_together(order, records, &chosen)
}

/// Of two that exclude each other, the one that says so stays, since it may be the other's replacement.
fn installable_together(order: VersionOrder, records: &[&PackageRecord], chosen: &[&PackageRecord]) -> Vec<String> {
    let provides = ProvidesIndex::new(order, records.iter().map(|record| &record.identity));
    let (exclusions, name) = (Exclusions::new(records, &provides), |at: usize| records[at].identity.name.as_str());
    let position = |wanted: &&PackageRecord| records.iter().position(|record| record.path == wanted.path);
    let (mut positions, excluded) = (Vec::from_iter(chosen.iter().filter_map(position)), exclusions.excluded());
    positions.sort_by_cached_key(|&at| provides.closure([at]).into_iter().any(|at| excluded.contains(name(at))));
    let first = exclusions.installable_sets(&positions).into_iter().next().unwrap_or_default();
    first.into_iter().map(|at| name(at).to_owned()).collect()
}
