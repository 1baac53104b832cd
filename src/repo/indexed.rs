//! The rule of what is indexed: the newest version of every name must be installable from newest
//! versions alone. Our packages pin each other exactly, and apt looks only at the newest.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::{Record, Shelf};
use crate::model::{Dependency, Format};

/// A pin that the newest versions do not meet.
#[derive(Clone, Debug)]
pub struct BrokenPin<'a> {
    pub record: &'a Record,
    pub pin: &'a Dependency,
}

/// Packages that are stored but not indexed, and the pins that indexing them would break.
pub struct HeldBack<'a> {
    pub records: Vec<&'a Record>,
    pub breaks: Vec<BrokenPin<'a>>,
}

/// The newest record of each name and architecture.
struct Newest<'a> {
    format: Format,
    /// Every name on the shelf. Another tool's pin on any other name is for another repository to meet.
    names: HashSet<&'a str>,
    by_name: HashMap<&'a str, Vec<&'a Record>>,
    pinned_by: HashMap<&'a str, BTreeSet<&'a str>>,
}

fn pins(record: &Record) -> impl Iterator<Item = &Dependency> {
    let choices = record.identity.depends.iter().filter(|choices| choices.len() == 1);
    choices.flatten().filter(|dependency| dependency.is_pinned() && record.identity.arch != "src")
}

/// rpm spells a pin on one architecture `name(x86-64)`.
fn pinned_name(pin: &Dependency) -> &str {
    pin.name.strip_suffix("-64)").and_then(|rest| rest.rsplit_once('(')).map_or(&pin.name, |(name, _)| name)
}

impl<'a> Newest<'a> {
    fn of(shelf: &'a Shelf) -> Self {
        let mut pinned_by = HashMap::<_, BTreeSet<_>>::new();
        for record in shelf.records() {
            pins(record)
                .for_each(|pin| pinned_by.entry(pinned_name(pin)).or_default().extend([record.identity.name.as_str()]));
        }
        let names = shelf.records().iter().map(|record| record.identity.name.as_str()).collect();
        let mut newest = Self { format: shelf.kind.format(), names, by_name: HashMap::new(), pinned_by };
        shelf.indexed().for_each(|record| newest.add(record));
        newest
    }

    fn add(&mut self, record: &'a Record) {
        let known = self.by_name.entry(&record.identity.name).or_default();
        match known.iter_mut().find(|other| other.identity.arch == record.identity.arch) {
            Some(other) if self.format.compare(&record.identity.version, &other.identity.version).is_gt() => {
                *other = record
            }
            Some(_) => {}
            None => known.push(record),
        }
    }

    fn is_met(&self, record: &Record, pin: &Dependency) -> bool {
        let is_ours = record
            .own
            .as_ref()
            .is_some_and(|own| pin.name.starts_with(&own.product) && pin.admits(self.format, &record.identity.version));
        let fits = |other: &&&Record| record.identity.installs_beside(&other.identity);
        let mut newest = self.by_name.get(pinned_name(pin)).into_iter().flatten().filter(fits);
        !is_ours && !self.names.contains(pinned_name(pin))
            || newest.any(|other| pin.admits(self.format, &other.identity.version))
    }

    fn broken(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<BrokenPin<'a>> {
        let records = names.into_iter().filter_map(|name| self.by_name.get(name)).flatten();
        records
            .flat_map(|&record| {
                pins(record).filter(|pin| !self.is_met(record, pin)).map(move |pin| BrokenPin { record, pin })
            })
            .collect()
    }

    /// Adds the records if that breaks no pin that holds now. Otherwise changes nothing, and returns those pins.
    fn try_to_add(&mut self, group: &[&'a Record]) -> Vec<BrokenPin<'a>> {
        let names: BTreeSet<&str> = group.iter().map(|record| record.identity.name.as_str()).collect();
        let affected: BTreeSet<&str> =
            names.iter().filter_map(|name| self.pinned_by.get(name)).flatten().chain(&names).copied().collect();
        let broken_before: HashSet<_> =
            self.broken(affected.clone()).iter().map(|broken| std::ptr::from_ref(broken.pin)).collect();
        let before: Vec<_> =
            names.iter().map(|&name| (name, self.by_name.get(name).cloned().unwrap_or_default())).collect();
        group.iter().for_each(|record| self.add(record));
        let mut breaks = self.broken(affected);
        breaks.retain(|broken| !broken_before.contains(&std::ptr::from_ref(broken.pin)));
        if !breaks.is_empty() {
            self.by_name.extend(before);
        }
        breaks
    }
}

/// Held records in the groups that stand or fall together, oldest first: all of one of our
/// versions, and whatever is pinned to each other.
fn groups(shelf: &Shelf) -> Vec<Vec<&Record>> {
    let format = shelf.kind.format();
    let held: Vec<&Record> = shelf.held.iter().filter_map(|path| shelf.get(path)).map(Arc::as_ref).collect();
    let mut leader: Vec<usize> = (0..held.len()).collect();
    fn find(leader: &mut [usize], mut index: usize) -> usize {
        while leader[index] != index {
            leader[index] = leader[leader[index]];
            index = leader[index];
        }
        index
    }
    let (mut by_name, mut by_version) = (HashMap::<&str, Vec<usize>>::new(), HashMap::new());
    held.iter().enumerate().for_each(|(index, record)| by_name.entry(&record.identity.name).or_default().push(index));
    for (index, record) in held.iter().enumerate() {
        let same_version =
            record.own.as_ref().map(|own| *by_version.entry((&own.product, &record.identity.version)).or_insert(index));
        let pinned = pins(record).flat_map(|pin| {
            by_name
                .get(pinned_name(pin))
                .into_iter()
                .flatten()
                .filter(|&&other| pin.admits(format, &held[other].identity.version))
        });
        for &other in pinned.chain(&same_version) {
            let own_leader = find(&mut leader, index);
            leader[own_leader] = find(&mut leader, other);
        }
    }
    let mut groups = BTreeMap::<usize, Vec<&Record>>::new();
    held.iter()
        .enumerate()
        .for_each(|(index, record)| groups.entry(find(&mut leader, index)).or_default().push(record));
    let mut groups: Vec<Vec<&Record>> = groups.into_values().collect();
    groups.sort_by(|a, b| format.compare(&a[0].identity.version, &b[0].identity.version));
    groups
}

impl Shelf {
    /// Indexes every held group that can be. What is indexed already stays so.
    pub fn settle(&mut self) {
        if self.held.is_empty() {
            return;
        }
        let (mut newest, mut waiting) = (Newest::of(self), groups(self));
        // A newer version that gets in can make room for an older one that could not.
        loop {
            let before = waiting.len();
            waiting.retain(|group| !newest.try_to_add(group).is_empty());
            if waiting.len() == before {
                break;
            }
        }
        self.held = waiting.concat().into_iter().map(|record| record.path.clone()).collect();
    }

    /// The newest indexed record of each name and architecture.
    pub fn newest(&self) -> Vec<&Record> {
        let mut newest: Vec<&Record> = Newest::of(self).by_name.into_values().flatten().collect();
        newest.sort_by_key(|record| &record.path);
        newest
    }

    pub fn held_back(&self) -> Vec<HeldBack<'_>> {
        if self.held.is_empty() {
            return Vec::new();
        }
        let mut newest = Newest::of(self);
        let why = |records: Vec<_>| HeldBack { breaks: newest.try_to_add(&records), records };
        groups(self).into_iter().map(why).collect()
    }
}

/// Where the indexed packages break the rule. Publishing never causes this, but a removal could.
pub fn broken_pins(shelf: &Shelf) -> Vec<BrokenPin<'_>> {
    let newest = Newest::of(shelf);
    newest.broken(newest.names.iter().copied().collect::<BTreeSet<_>>())
}
