//! The install page. Every command on it is made here; its script only picks among them, and puts
//! the page's own address where they say `@BASE@`.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::instructions;
use super::instructions::{Commands, RepoClient};
use crate::model::{Channel, Digest, Distro, Error, Format, Result, Target, Version, template, unless_damaged};
use crate::repo::{
    Exclusions, IndexEntry, PackageRecord, ProvidesIndex, Publication, Repository, Subrepo, SubrepoKind,
};

const BASE: &str = "@BASE@";

/// The page's script reads these field names.
#[derive(Serialize)]
struct Method {
    channel: Channel,
    /// A distro's id, or the folder of tarballs or wheels.
    subrepo: String,
    family: String,
    method: &'static str,
    /// An index into the page's listings, which distros share.
    listing: usize,
    /// A package manager's commands for the original address and for a copy. `@PACKAGES@` marks where the names go.
    commands: Option<[Commands; 2]>,
}

/// The page's script reads these field names.
#[derive(Serialize)]
struct Listing {
    installs: Vec<Install>,
    /// Name, version, size, summary and path of the newest of each name.
    packages: Vec<(String, String, u64, String, String)>,
}

/// The page's script reads these field names.
#[derive(Default, Serialize)]
struct Install {
    target: Option<Target>,
    version: String,
    names: Vec<String>,
    /// Other packages that users ask for by name.
    optional: Vec<String>,
    /// The debug packages of all that `names` pull in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    debug: Vec<String>,
    commands: Option<Commands>,
}

/// The page's script reads these field names.
#[derive(Serialize)]
struct PageKey {
    fingerprint: String,
    user: String,
    expires: Option<Timestamp>,
    role: &'static str,
    development: bool,
}

pub fn render(repository: &Repository<'_>, base_url: &str) -> Result<String> {
    let settings = &repository.settings;
    let (mut methods, mut listings, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    for (publication, (_, snapshot)) in repository.readable_channels()? {
        for (name, stored) in &snapshot.subrepos {
            let Some(method) = method_of(stored.kind) else { continue };
            let content_id = Digest::of_value(&(&stored.records, &stored.unindexed, snapshot.channel));
            if let Entry::Vacant(unknown) = known.entry(content_id) {
                let Some(subrepo) = unless_damaged(repository.subrepo(&publication, stored))? else { continue };
                unknown.insert(listings.len());
                listings.push(listing(&publication, name, &subrepo)?);
            }

            let commands = stored.kind.manager().map(|manager| {
                let client = RepoClient { settings, base_url: BASE, publication: &publication, distro: name, manager };
                let names = ["@PACKAGES@".to_owned()];
                Ok::<_, Error>([client.commands(&names, None)?, client.commands_on_a_copy(&names, None)?])
            });
            methods.push(Method {
                channel: snapshot.channel,
                subrepo: name.clone(),
                family: Distro::family_of(name).into(),
                method,
                listing: known[&content_id],
                commands: commands.transpose()?,
            });
        }
    }
    let roles = [(Some(&settings.signer), "signs"), (settings.next_signer.as_ref(), "will sign")];
    let keys = roles.into_iter().filter_map(|(fingerprint, role)| {
        let key = repository.keys.find(fingerprint?)?;
        Some(PageKey {
            fingerprint: key.fingerprint(),
            user: key.user(),
            expires: key.expires(),
            role,
            development: key.is_development(),
        })
    });
    let data = serde_json::json!({
        // A local path is not shown to visitors.
        "address": Some(base_url).filter(|url| !url.starts_with("file:")),
        "gpus": settings.page.gpus,
        "keys": keys.collect::<Vec<_>>(),
        "methods": methods,
        "listings": listings,
    });
    let source = |name| String::from_utf8_lossy(template::source(name));
    let values = context!(
        name => &settings.name, notice => Serde(&settings.page.notice), style => source("site/page.css"), script => source("site/page.js"),
        // No text of a recipe can end the script element.
        data => data.to_string().replace('<', "\\u003c"),
    );
    template::render("site/index.html", &values)
}

/// The page's name for the way to install from a subrepo, if it has commands for that.
fn method_of(kind: SubrepoKind) -> Option<&'static str> {
    match kind {
        SubrepoKind::Distro(manager) => Some(manager.name()),
        SubrepoKind::Portable(Format::Wheel) => Some("pip"),
        SubrepoKind::Portable(Format::Tarball) => Some("tarball"),
        _ => None,
    }
}

fn listing(publication: &Publication, name: &str, subrepo: &Subrepo) -> Result<Listing> {
    let newest = subrepo.newest();
    let row = |record: &&PackageRecord| {
        let summary = record.built.as_ref().map_or_else(String::new, |built| match &built.recipe_version {
            Some(version) => format!("{} · upstream version {version}", built.summary),
            None => built.summary.clone(),
        });
        (record.identity.name.clone(), record.identity.version.clone(), record.size, summary, record.path.clone())
    };
    let mut versions = BTreeMap::<Option<Target>, &String>::new();
    for (record, built) in newest.iter().filter_map(|record| Some((record, record.built.as_ref()?))) {
        let version = versions.entry(built.target).or_insert(&record.identity.version);
        *version =
            std::cmp::max_by(*version, &record.identity.version, |a, b| subrepo.kind.version_order().compare(a, b));
    }
    if versions.len() > 1 {
        versions.remove(&None);
    }
    let install = |(target, version): (Option<Target>, &String)| {
        let fits = |record: &&PackageRecord| {
            record.identity.version == *version
                && record.built.as_ref().is_some_and(|built| built.target.is_none() || built.target == target)
        };
        let records: Vec<&PackageRecord> = subrepo.indexed().map(AsRef::as_ref).filter(fits).collect();
        let (url, mut install) = (
            format!("{BASE}/{publication}/{name}"),
            Install { target, version: version.clone(), ..Install::default() },
        );
        match subrepo.kind {
            SubrepoKind::Portable(Format::Tarball) => {
                install.commands = records
                    .iter()
                    .find(|record| record.target() == target)
                    .map(|record| tarball_commands(&url, record))
                    .transpose()?
            }
            SubrepoKind::Portable(Format::Wheel) => install.commands = Some(pip_commands(&url, &records, target)?),
            _ => {
                install.names = instructions::names_to_install(subrepo.kind.version_order(), &records, target);
                install.optional = optional_names(subrepo, &records, &install.names);
                install.debug = debug_names(subrepo, &records, &install.names);
            }
        }
        Ok(install)
    };
    let mut installs = versions.into_iter().map(install).collect::<Result<Vec<_>>>()?;
    if installs.is_empty() && subrepo.kind.manager().is_some() && !newest.is_empty() {
        installs.push(Install::default());
    }
    Ok(Listing { installs, packages: newest.iter().map(row).collect() })
}

/// The names without a series whose packages are the same for every target, are not installed anyway, and can be
/// installed beside `chosen`.
fn optional_names(subrepo: &Subrepo, records: &[&PackageRecord], chosen: &[String]) -> Vec<String> {
    let provides = ProvidesIndex::new(subrepo.kind.version_order(), records.iter().map(|record| &record.identity));
    let recipe = |index: usize| records[index].built.as_ref().and_then(|built| built.recipe.as_ref());
    let chosen: Vec<usize> =
        (0..records.len()).filter(|&index| chosen.contains(&records[index].identity.name)).collect();
    let (installed, exclusions) = (provides.closure(chosen.iter().copied()), Exclusions::new(records, &provides));
    let of_targets = (0..records.len()).filter(|&index| records[index].target().is_some());
    let taken: BTreeSet<_> = installed.into_iter().chain(of_targets).map(recipe).collect();
    let per_target: BTreeSet<_> = subrepo
        .indexed()
        .filter_map(|record| record.built.as_ref().filter(|built| built.target.is_some())?.recipe.as_ref())
        .collect();
    let is_optional = |index: &usize| {
        let is_seriesless = records[*index]
            .built
            .as_ref()
            .zip(recipe(*index))
            .is_some_and(|(built, recipe)| records[*index].identity.name == format!("{}-{recipe}", built.product));
        is_seriesless
            && !taken.contains(&recipe(*index))
            && recipe(*index).is_some_and(|recipe| !per_target.contains(recipe))
            && exclusions.installable_sets(&[&chosen[..], &[*index]].concat()).len() == 1
    };
    (0..records.len()).filter(is_optional).map(|index| records[index].identity.name.clone()).collect()
}

fn debug_names(subrepo: &Subrepo, records: &[&PackageRecord], chosen: &[String]) -> Vec<String> {
    let provides = ProvidesIndex::new(subrepo.kind.version_order(), records.iter().map(|record| &record.identity));
    let installed =
        provides.closure((0..records.len()).filter(|&index| chosen.contains(&records[index].identity.name)));
    let installed: BTreeSet<&String> = installed.into_iter().map(|index| &records[index].identity.name).collect();
    let debug = records.iter().filter(|record| record.debug().is_some_and(|debug| installed.contains(&debug.of)));
    debug.map(|record| record.identity.name.clone()).collect()
}

fn tarball_commands(url: &str, record: &PackageRecord) -> Result<Commands> {
    let folder = record.path.rsplit_once(".tar.").map_or(record.path.as_str(), |(stem, _)| stem);
    instructions::tarball(url, &record.path, folder, &record.sha256.to_string())
}

fn pip_commands(url: &str, wheels: &[&PackageRecord], target: Option<Target>) -> Result<Commands> {
    // pip would read any other sign as part of a requirement, such as an address to install from.
    let is_word = |extra: &str| extra.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_offered = |extra: &&str| {
        is_word(extra) && !extra.ends_with("-all") && Target::named_in(extra).is_none_or(|named| Some(named) == target)
    };
    let requirement = |record: &&PackageRecord| {
        let IndexEntry::Wheel(metadata) = &record.index_entry else { return None };
        let fields = metadata.lines().take_while(|line| !line.is_empty());
        let extras: Vec<&str> =
            fields.filter_map(|line| line.strip_prefix("Provides-Extra: ")).filter(is_offered).collect();
        (!extras.is_empty()).then(|| format!("{}[{}]", record.identity.name, extras.join(",")))
    };
    let names: Vec<String> = wheels.iter().map(|record| record.identity.name.clone()).collect();
    let wanted = wheels.iter().find_map(requirement).map_or_else(|| names.clone(), |top| vec![top]);
    let is_prerelease = wheels.iter().any(|record| Version::is_prerelease(&record.identity.version));
    let words =
        |words: &[String]| Vec::from_iter(words.iter().map(|word| crate::model::wording::shell_word(word))).join(" ");
    let top = wanted[0].split('[').next().unwrap_or_default();
    let wheels =
        instructions::Wheels { index_url: url, top, wanted: &words(&wanted), all_names: &words(&names), is_prerelease };
    instructions::wheels(instructions::PythonTool::Pip, &wheels)
}
