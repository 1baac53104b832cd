//! What a build made, where it is, and how to install it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::build::TaskReport;
use crate::model::{Digest, Error, Format, Manager, Result, Target, image_prefix};
use crate::pack::Artifact;
use crate::plan::{Overview, Plan};
use crate::repo::keys::KeyInfo;
use crate::repo::{Added, Draft, ImageSummary, Publisher, Stranded, UnindexedVersion};
use crate::site::{Commands, ContainerTool, Image, Release, RepoClient, container, names_to_install};
use crate::testing::TestReport;

#[derive(Serialize)]
#[serde(untagged)]
pub enum BuildReport {
    Published(Box<Built>),
    Unpublished(Box<Unpublished>),
}

impl BuildReport {
    pub(super) fn tasks(&mut self) -> &mut [TaskReport] {
        match self {
            Self::Published(report) => &mut report.tasks,
            Self::Unpublished(report) => &mut report.tasks,
        }
    }

    pub fn failure(&mut self) -> &mut Option<Error> {
        match self {
            Self::Published(report) => &mut report.failure,
            Self::Unpublished(report) => &mut report.failure,
        }
    }
}

/// A build that ends before anything is packed. `--json` prints these field names.
#[derive(Serialize)]
pub struct Unpublished {
    #[serde(flatten)]
    pub overview: Overview,
    pub tasks: Vec<TaskReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestReport>,
    pub packages: Vec<Unpacked>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Unpacked {
    pub name: String,
    pub format: Format,
    /// A distro's id, or the folder of tarballs or wheels.
    pub distro: String,
    pub target: Option<Target>,
    /// The number of its files and links.
    pub files: usize,
    pub installed_size: u64,
}

pub fn unpacked(artifacts: &[Artifact]) -> Result<Vec<Unpacked>> {
    let describe = |Artifact { package, subrepo, target, .. }: &Artifact| {
        let of_image = package.image.as_ref().map(|image| image.files()).transpose()?;
        let files = || of_image.as_ref().unwrap_or(&package.files).iter().filter(|entry| !entry.is_folder());
        Ok(Unpacked {
            name: package.name.clone(),
            format: package.format,
            distro: subrepo.clone(),
            target: *target,
            files: files().count(),
            installed_size: files().map(|entry| entry.size()).sum(),
        })
    };
    artifacts.iter().map(describe).collect()
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Built {
    #[serde(flatten)]
    pub overview: Overview,
    pub repository: String,
    pub base_url: String,
    /// The id of the channel's new snapshot, or `None` if nothing changed.
    pub snapshot: Option<u64>,
    pub key: KeyInfo,
    pub tasks: Vec<TaskReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestReport>,
    pub packages: Vec<Published>,
    /// The paths of this run's SBOM and statement, if it published anything.
    pub provenance: Vec<String>,
    #[serde(rename = "held")]
    pub unindexed: Vec<UnindexedVersion>,
    pub stranded: Vec<Stranded>,
    pub install: Vec<Instructions>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pull: Vec<PullInstructions>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Published {
    pub name: String,
    pub format: Format,
    /// A distro's id, or the folder of tarballs or wheels.
    pub distro: String,
    pub target: Option<Target>,
    /// The path in the repository.
    pub path: String,
    pub size: u64,
    pub sha256: Digest,
    pub new: bool,
    /// The earlier version that `--changed-only` left it at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    pub indexed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageSummary>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Instructions {
    pub distro: String,
    pub manager: Manager,
    /// Its `install` is one plain command, which scripts add flags to.
    #[serde(flatten)]
    pub commands: Commands,
    /// Installs too, and first moves what the machine has from the repository's other channels to this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switch: Option<String>,
}

/// The commands for podman. `--json` prints these field names.
#[derive(Serialize)]
pub struct PullInstructions {
    pub image: String,
    #[serde(flatten)]
    pub commands: Commands,
}

pub fn unindexed(
    plan: &Plan<'_>,
    draft: &Draft<'_>,
    artifacts: &[Artifact],
    changed_only: bool,
) -> Vec<UnindexedVersion> {
    let is_selected = |name: &String| artifacts.iter().any(|artifact| artifact.subrepo == *name);
    let mut all = UnindexedVersion::of(plan.channel, draft.subrepos.iter().filter(|(name, _)| is_selected(name)));
    let is_part = |found: &&mut UnindexedVersion| plan.is_partial() && found.version == plan.version.native();
    for found in all.iter_mut().filter(is_part) {
        let records = found.distros.iter().flat_map(|distro| draft.subrepos[distro].records());
        let targets = records.filter_map(|record| record.target());
        let targets = targets.filter(|target| plan.matrix.targets.contains_key(target)).collect();
        found.complete_with_all_recipes(&targets);
    }
    let of_this_run = all.iter_mut().filter(|found| changed_only && found.version == plan.version.native());
    of_this_run.filter_map(|found| found.command.as_mut()).for_each(|command| *command += " --changed-only");
    all
}

pub fn files(plan: &Plan<'_>, draft: &Draft<'_>, added: &[Added<'_>]) -> Vec<Published> {
    let published = |item: &Added<'_>| {
        let (artifact, subrepo) = (item.artifact, &draft.subrepos[&item.artifact.subrepo]);
        subrepo.get(&item.path).map(|record| Published {
            name: artifact.package.name.clone(),
            format: artifact.package.format,
            distro: artifact.subrepo.clone(),
            target: artifact.target,
            path: draft.publication.path(&format!("{}/{}", artifact.subrepo, item.path)),
            size: record.size,
            sha256: record.sha256,
            new: item.is_new,
            kept: (artifact.package.version != plan.version).then(|| record.identity.version.clone()),
            indexed: !subrepo.unindexed.contains(&item.path),
            image: ImageSummary::of(record),
        })
    };
    added.iter().filter_map(published).collect()
}

pub fn instructions(
    plan: &Plan<'_>,
    publisher: &Publisher<'_>,
    draft: &Draft<'_>,
    added: &[Added<'_>],
) -> Result<Vec<Instructions>> {
    let (series, version) = (plan.version.product.series(), plan.version.native());
    let release = Release { product: &plan.matrix.name, series: &series, version: &version };
    let has_others = publisher.repository.listed()?.iter().any(|other| *other != draft.publication);
    let mut all = Vec::new();
    for column in &plan.columns {
        let (distro, manager) = (column.distro.id.as_str(), column.distro.manager);
        let Some(subrepo) = draft.subrepos.get(distro) else { continue };
        let records =
            added.iter().filter(|item| item.artifact.subrepo == distro && !subrepo.unindexed.contains(&item.path));
        let records: Vec<_> = records.filter_map(|item| subrepo.get(&item.path)).map(AsRef::as_ref).collect();
        let target = records.iter().filter_map(|record| record.target()).min();
        let names = names_to_install(subrepo.kind.version_order(), &records, target);
        if !names.is_empty() {
            let client = RepoClient {
                settings: &publisher.repository.settings,
                base_url: &publisher.base_url,
                publication: &draft.publication,
                distro,
                manager,
            };
            let (mut commands, mut switch) = (client.commands(&names, None)?, None);
            if has_others {
                let preferring = client.commands(&names, Some(&release))?;
                (commands.add, switch) = (preferring.add, Some(preferring.install));
            }
            all.push(Instructions { distro: distro.into(), manager, commands, switch });
        }
    }
    Ok(all)
}

/// For each image, with the first of this run's targets.
pub fn pull_instructions(
    plan: &Plan<'_>,
    publisher: &Publisher<'_>,
    draft: &Draft<'_>,
    added: &[Added<'_>],
) -> Result<Vec<PullInstructions>> {
    let mut files = files(plan, draft, added);
    files.sort_by_key(|file| (file.target.is_none(), file.target));
    let mut first = BTreeMap::new();
    for (file, image) in files.iter().filter(|file| file.indexed).filter_map(|file| Some((file, file.image.as_ref()?)))
    {
        first.entry(&image.name).or_insert((&image.tag, file.target));
    }
    let base_url = &publisher.base_url;
    let folder = publisher.storage.local_path("").filter(|_| base_url.starts_with("file:"));
    let folder =
        folder.map(|folder| fs_err::canonicalize(folder).map(|folder| folder.display().to_string())).transpose()?;
    let instructions = |(name, (tag, target)): (&String, (&String, Option<Target>))| {
        let image = Image {
            settings: &publisher.repository.settings,
            base_url,
            prefix: &image_prefix(base_url),
            publication: &draft.publication,
            image: name,
            tag,
            is_multiarch: target.is_none(),
            is_plain_http: !base_url.starts_with("https:"),
            folder: folder.as_deref(),
        };
        Ok(PullInstructions { image: name.clone(), commands: container(ContainerTool::Podman, &image)? })
    };
    first.into_iter().map(instructions).collect()
}
