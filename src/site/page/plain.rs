//! The commands for a browser that runs no script: the usual choice, by each subrepo of each publication.

use serde::Serialize;

use super::commands::{Condition, Method, Words};
use super::data::{PageData, PagePublication};
use super::listing::{Install, Series};
use super::offer::{Gpus, TARGET};
use crate::model::{Result, image_prefix};
use crate::repo::{Publication, RepoSettings};

/// Stands for an address that the page may not show.
const UNKNOWN_ADDRESS: &str = "https://ADDRESS";

/// The template reads these field names.
#[derive(Serialize)]
pub struct Section {
    path: String,
    blocks: Vec<Block>,
}

/// The template reads these field names.
#[derive(Serialize)]
struct Block {
    method: Method,
    /// The commands name the first. The others have the same packages.
    subrepos: Vec<String>,
    version: String,
    gpus: Gpus,
    commands: String,
}

pub fn sections(settings: &RepoSettings, data: &PageData<'_>) -> Result<Vec<Section>> {
    data.publications.iter().map(|publication| section(settings, data, publication)).collect()
}

fn section(settings: &RepoSettings, data: &PageData<'_>, of: &PagePublication) -> Result<Section> {
    let mut groups = Vec::<((Method, usize), Vec<String>)>::new();
    for &(subrepo, listing) in &of.subrepos {
        let (key, name) = ((data.subrepos[subrepo].methods[0], listing), data.subrepos[subrepo].name.clone());
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, names)) => names.push(name),
            None => groups.push((key, vec![name])),
        }
    }
    groups.sort_by_key(|((method, _), _)| !matches!(method, Method::Manager(_)));
    let mut blocks = Vec::new();
    for ((method, listing), subrepos) in groups {
        let Some(series @ Series { installs, .. }) = data.listings[listing].series.first() else { continue };
        // What is for all GPUs suits every visitor.
        let for_all = installs.iter().find(|install| install.0 == Gpus::All);
        for &install in for_all.map_or(&installs[..], std::slice::from_ref) {
            let commands = commands(settings, data, &of.publication, method, &subrepos[0], series, install)?;
            let version = data.tables.versions[install.1].0.clone();
            blocks.push(Block { method, subrepos: subrepos.clone(), version, gpus: install.0, commands });
        }
    }
    Ok(Section { path: of.publication.to_string(), blocks })
}

fn commands(
    settings: &RepoSettings,
    data: &PageData<'_>,
    publication: &Publication,
    method: Method,
    subrepo: &str,
    series: &Series,
    Install(gpus, version, offer): Install,
) -> Result<String> {
    let (base, offer) = (data.address.unwrap_or(UNKNOWN_ADDRESS), &data.tables.offers[offer]);
    let ((version, portable), product) = (&data.tables.versions[version], &offer.products[0]);
    let names = &product.names.join(" ").replace("@PORTABLE@", portable).replace(TARGET, gpus.into());
    let words = Words {
        base,
        registry: &image_prefix(base),
        subrepo,
        version,
        portable,
        target: gpus.into(),
        product: &series.product,
        series: &series.name,
        image: &product.id,
        names,
        unpacked: names.rsplit_once(".tar.").map_or(names, |(stem, _)| stem),
        sha256: &offer.sha256.map(|digest| digest.to_string()).unwrap_or_default(),
        top_wheel: offer.wheels.first().map_or("", String::as_str),
        wheels: &offer.wheels.join(" "),
        wheel_list: data.wheel_list,
    };
    let conditions = [
        (Condition::Copy, data.address.is_none()),
        (Condition::Added, version.is_empty()),
        (Condition::Prerelease, version.contains('~')),
        (Condition::Multiarch, gpus == Gpus::All),
        (Condition::Http, base.starts_with("http:")),
    ];
    let conditions = Vec::from_iter(conditions.into_iter().filter_map(|(condition, holds)| holds.then_some(condition)));
    let all = method.commands(settings, publication, &words, &conditions)?;
    let steps = [all.add, all.check, all.install, all.run];
    let host = base.strip_prefix("http://").and_then(|rest| rest.split('/').next());
    let trust = host.map(|host| format!(" --trusted-host {host}")).unwrap_or_default();
    Ok(Vec::from_iter(steps.into_iter().filter(|step| !step.is_empty())).join("\n").replace("@TRUST@", &trust))
}
