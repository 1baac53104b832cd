//! Which of a set of packages meet a dependency.

use std::collections::{BTreeSet, HashMap};

use crate::inspect::Identity;
use crate::model::{Dependency, VersionOrder};
use crate::repo::state::PackageRecord;

/// A package is identified by its position in `packages`.
pub struct ProvidesIndex<'a> {
    order: VersionOrder,
    pub packages: Vec<&'a Identity>,
    by_name: HashMap<&'a str, Vec<(usize, Option<&'a str>)>>,
}

impl<'a> ProvidesIndex<'a> {
    pub fn new(order: VersionOrder, packages: impl IntoIterator<Item = &'a Identity>) -> Self {
        let packages: Vec<&Identity> = packages.into_iter().collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, package) in packages.iter().enumerate().filter(|(_, package)| package.arch != "src") {
            by_name.entry(package.name.as_str()).or_default().push((index, Some(package.version.as_str())));
            for provided in &package.provides {
                by_name
                    .entry(provided.name.as_str())
                    .or_default()
                    .push((index, provided.version.as_ref().map(|version| version.1.as_str())));
            }
        }
        Self { order, packages, by_name }
    }

    /// Also knows which rpm has a path that one of them requires.
    pub fn of_records(order: VersionOrder, records: impl IntoIterator<Item = &'a PackageRecord>) -> Self {
        let records: Vec<&PackageRecord> = records.into_iter().collect();
        let mut provides = Self::new(order, records.iter().map(|record| &record.identity));
        let names = records.iter().flat_map(|record| record.identity.depends.iter().flatten());
        let paths: BTreeSet<&str> =
            names.map(|wanted| wanted.name.as_str()).filter(|name| name.starts_with('/')).collect();
        for (index, record) in records.iter().enumerate().filter(|_| !paths.is_empty()) {
            for path in record.index_entry.files().filter_map(|(path, _)| paths.get(&*path).copied()) {
                provides.by_name.entry(path).or_default().push((index, None));
            }
        }
        provides
    }

    pub fn meeting<'s>(&'s self, user: &'s Identity, wanted: &'s Dependency) -> impl Iterator<Item = usize> + 's {
        // To rpm, what is provided with no version is provided at every version.
        let admits = |version: Option<&str>| {
            version.map_or(wanted.version.is_none() || self.order == VersionOrder::Rpm, |version| {
                wanted.admits(self.order, version)
            })
        };
        let candidates = self.by_name.get(wanted.name.as_str()).into_iter().flatten();
        candidates
            .filter(move |(index, version)| user.installs_beside(self.packages[*index]) && admits(*version))
            .map(|(index, _)| *index)
    }

    pub fn meets(&self, user: &Identity, choices: &[Dependency]) -> bool {
        choices.iter().any(|wanted| self.meeting(user, wanted).next().is_some())
    }

    /// These packages and all that they need, taking the newest package where several would do.
    pub fn closure(&self, start: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        self.closure_beside(start, |_| false)
    }

    /// Like `closure`, but skips each dependency that an `is_present` package meets.
    pub fn closure_beside(
        &self,
        start: impl IntoIterator<Item = usize>,
        is_present: impl Fn(usize) -> bool,
    ) -> BTreeSet<usize> {
        let mut chosen: BTreeSet<usize> = start.into_iter().collect();
        let mut left: Vec<usize> = chosen.iter().copied().collect();
        while let Some(user) = left.pop().map(|index| self.packages[index]) {
            for choices in user.depends.iter().flat_map(|choices| plain_choices(choices)) {
                if !choices
                    .iter()
                    .any(|wanted| self.meeting(user, wanted).any(|index| chosen.contains(&index) || is_present(index)))
                {
                    left.extend(
                        choices
                            .iter()
                            .find_map(|wanted| self.best(user, wanted))
                            .inspect(|&index| chosen.extend([index])),
                    );
                }
            }
        }
        chosen
    }

    fn best(&self, user: &Identity, wanted: &Dependency) -> Option<usize> {
        self.meeting(user, wanted).max_by(|&a, &b| {
            let [a, b] = [a, b].map(|index| self.packages[index]);
            (a.name == wanted.name)
                .cmp(&(b.name == wanted.name))
                .then_with(|| self.order.compare(&a.version, &b.version))
        })
    }
}

/// An rpm's rich dependency is a choice if `or` is its only operator. With any other operator, as in
/// `(a if b)`, every package that it names is taken as needed.
fn plain_choices(choices: &[Dependency]) -> Vec<Vec<Dependency>> {
    let rich = match choices {
        [rich] if rich.name.starts_with('(') => &rich.name,
        _ => return vec![choices.to_vec()],
    };
    let mut words = rich.split_whitespace().map(|word| {
        let word = word.trim_start_matches('(');
        let unopened = word.matches(')').count().saturating_sub(word.matches('(').count());
        word.get(..word.len() - unopened).unwrap_or(word)
    });
    let (mut named, mut is_choice) = (Vec::<Dependency>::new(), true);
    while let Some(word) = words.next() {
        match (word, named.last_mut()) {
            ("" | "or", _) => {}
            ("and" | "if" | "else" | "unless" | "with" | "without", _) => is_choice = false,
            ("<" | "<=" | "=" | ">=" | ">", Some(last)) => {
                last.version = words.next().and_then(|version| format!("{word} {version}").parse().ok())
            }
            _ => named.push(Dependency::on(word)),
        }
    }
    if is_choice { vec![named] } else { named.into_iter().map(|wanted| vec![wanted]).collect() }
}
