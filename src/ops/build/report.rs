//! What a build made, where it is, and how to install it.

use serde::Serialize;

use super::shelve::Shelved;
use crate::model::{Digest, Error, Format, Manager, Result, Target};
use crate::ops::Held;
use crate::ops::keys::KeyInfo;
use crate::ops::plan::{Overview, TaskReport};
use crate::plan::Plan;
use crate::repo::instructions::{Client, Commands};
use crate::repo::{Draft, Publisher};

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
    pub packages: Vec<Published>,
    /// The paths of this run's SBOM and statement, if it published anything.
    pub provenance: Vec<String>,
    #[serde(rename = "held")]
    pub held: Vec<Held>,
    pub install: Vec<Instructions>,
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
    /// In the repository.
    pub path: String,
    pub size: u64,
    pub sha256: Digest,
    pub new: bool,
    pub indexed: bool,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Instructions {
    pub distro: String,
    pub manager: Manager,
    #[serde(flatten)]
    pub commands: Commands,
}

pub fn files(draft: &Draft<'_>, shelved: &[Shelved<'_>]) -> Vec<Published> {
    let published = |item: &Shelved<'_>| {
        let (good, shelf) = (item.good, &draft.shelves[&item.good.shelf]);
        shelf.get(&item.path).map(|record| Published {
            name: good.package.name.clone(),
            format: good.package.format,
            distro: good.shelf.clone(),
            target: good.target,
            path: draft.area.path(&format!("{}/{}", good.shelf, item.path)),
            size: record.size,
            sha256: record.sha256,
            new: item.is_new,
            indexed: !shelf.held.contains(&item.path),
        })
    };
    shelved.iter().filter_map(published).collect()
}

pub fn instructions(
    plan: &Plan<'_>,
    publisher: &Publisher<'_>,
    draft: &Draft<'_>,
    shelved: &[Shelved<'_>],
) -> Result<Vec<Instructions>> {
    let mut all = Vec::new();
    for column in &plan.columns {
        let (distro, manager) = (column.distro.id.as_str(), column.distro.manager);
        let Some(shelf) = draft.shelves.get(distro) else { continue };
        let records = shelved.iter().filter(|item| item.good.shelf == distro && !shelf.held.contains(&item.path));
        let records: Vec<_> = records.filter_map(|item| shelf.get(&item.path)).map(AsRef::as_ref).collect();
        let target = records.iter().filter_map(|record| record.target()).min();
        let names = crate::repo::instructions::names_to_install(&records, target);
        if !names.is_empty() {
            let client = Client {
                settings: &publisher.repository.settings,
                base_url: &publisher.base_url,
                area: &draft.area,
                distro,
                manager,
            };
            all.push(Instructions { distro: distro.into(), manager, commands: client.commands(&names)? });
        }
    }
    Ok(all)
}
