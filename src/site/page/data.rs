//! All that the page's script is told. It reads these field names.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use super::commands::{Condition, Method, PLACEHOLDERS, Words};
use super::listing::{Listing, Tables};
use super::table::Table;
use crate::model::{Channel, Digest, Distro, Result, VersionOrder, unless_damaged};
use crate::repo::{Publication, RepoSettings, Repository, Snapshot, SubrepoKind};
use crate::site::wheel_list;
use crate::workspace::Gpu;

#[derive(Serialize)]
pub struct PageData<'a> {
    /// `None` for a local path, which is not shown to visitors.
    pub address: Option<&'a str>,
    #[serde(skip)]
    pub wheel_list: Option<&'static str>,
    gpus: &'a BTreeMap<String, Gpu>,
    pub keys: Vec<PageKey>,
    pub publications: Vec<PagePublication>,
    pub subrepos: Table<PageSubrepo>,
    /// Subrepos with the same records share one.
    pub listings: Vec<Listing>,
    #[serde(flatten)]
    pub tables: Tables,
    /// The positions of the versions, from the oldest to the newest.
    version_order: Vec<usize>,
    /// By channel, or `snapshots/@SNAPSHOT@` for all named snapshots, and then by method.
    commands: BTreeMap<String, BTreeMap<&'static str, Vec<Variant>>>,
    texts: Table<String>,
}

#[derive(Serialize)]
pub struct PageKey {
    fingerprint: String,
    user: String,
    expires: Option<Timestamp>,
    role: &'static str,
    development: bool,
}

#[derive(Serialize)]
pub struct PagePublication {
    #[serde(skip)]
    pub publication: Publication,
    path: String,
    /// What a named snapshot was taken of, and when.
    taken: Option<(Channel, Timestamp)>,
    /// Each subrepo with its listing.
    pub subrepos: Vec<(usize, usize)>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct PageSubrepo {
    pub name: String,
    /// Only a distro has one.
    family: Option<String>,
    pub methods: Vec<Method>,
}

/// A method's commands under some conditions: a text for each step that it has.
#[derive(Serialize)]
struct Variant(&'static [Condition], BTreeMap<String, usize>);

impl<'a> PageData<'a> {
    pub fn read(repository: &'a Repository<'_>, base_url: &'a str) -> Result<Self> {
        let mut data = Self {
            address: Some(base_url).filter(|url| !url.starts_with("file:")),
            wheel_list: (!repository.storage.has_folder_pages()).then_some(wheel_list::NAME),
            gpus: &repository.settings.page.gpus,
            keys: keys(repository),
            publications: Vec::new(),
            subrepos: Table::default(),
            listings: Vec::new(),
            tables: Tables::default(),
            version_order: Vec::new(),
            commands: BTreeMap::new(),
            texts: Table::default(),
        };
        let mut known = HashMap::new();
        for (publication, (_, snapshot)) in repository.readable_heads(repository.publications())?.0 {
            data.add(repository, publication, &snapshot, &mut known)?;
        }
        let versions = &data.tables.versions;
        data.version_order = (0..versions.count()).collect();
        data.version_order.sort_by(|&a, &b| VersionOrder::Dpkg.compare(&versions[a].0, &versions[b].0));
        Ok(data)
    }

    /// `known` has the listing of each content so far.
    fn add(
        &mut self,
        repository: &Repository<'_>,
        publication: Publication,
        snapshot: &Snapshot,
        known: &mut HashMap<Digest, usize>,
    ) -> Result<()> {
        let (settings, mut subrepos) = (&repository.settings, Vec::new());
        for (name, stored) in &snapshot.subrepos {
            let methods = Method::all_for(stored.kind);
            if methods.is_empty() {
                continue;
            }
            let listing = match known.entry(Digest::of_value(&(&stored.records, &stored.unindexed))) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let Some(subrepo) = unless_damaged(repository.subrepo(&publication, stored))? else { continue };
                    self.listings.push(self.tables.listing(&subrepo, &settings.name));
                    *unknown.insert(self.listings.len() - 1)
                }
            };
            methods.iter().try_for_each(|&method| self.add_commands(settings, &publication, method))?;
            let family = matches!(stored.kind, SubrepoKind::Distro(_))
                .then(|| settings.families.get(name).map_or(Distro::family_of(name), String::as_str).into());
            subrepos.push((self.subrepos.add(PageSubrepo { name: name.clone(), family, methods }), listing));
        }
        let taken = matches!(publication, Publication::Named(_)).then_some((snapshot.channel, snapshot.time));
        self.publications.push(PagePublication { path: publication.to_string(), publication, taken, subrepos });
        Ok(())
    }

    fn add_commands(&mut self, settings: &RepoSettings, publication: &Publication, method: Method) -> Result<()> {
        let publication = match publication {
            Publication::Named(_) => &Publication::Named("@SNAPSHOT@".into()),
            channel => channel,
        };
        let words = Words { wheel_list: self.wheel_list, ..PLACEHOLDERS };
        let variants = self.commands.entry(publication.to_string()).or_default().entry(method.into()).or_default();
        for conditions in &method.variants()[variants.len()..] {
            let commands = serde_json::to_value(method.commands(settings, publication, &words, conditions)?)?;
            let steps = serde_json::from_value::<BTreeMap<String, String>>(commands)?.into_iter();
            let steps = steps.filter(|(_, text)| !text.is_empty()).map(|(step, text)| (step, self.texts.add(text)));
            variants.push(Variant(conditions, steps.collect()));
        }
        Ok(())
    }
}

fn keys(repository: &Repository<'_>) -> Vec<PageKey> {
    let settings = &repository.settings;
    let roles = [(Some(&settings.signer), "signs"), (settings.next_signer.as_ref(), "will sign")];
    let describe = |(fingerprint, role): (Option<&String>, _)| {
        let key = repository.keys.find(fingerprint?)?;
        let (user, expires, development) = (key.user(), key.expires(), key.is_development());
        Some(PageKey { fingerprint: key.fingerprint(), user, expires, role, development })
    };
    roles.into_iter().filter_map(describe).collect()
}
