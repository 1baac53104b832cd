//! Mirrors some packages with their dependencies, as a repository of the operator's own.
//!
//! Each run adds what it selects, and takes out only what this source gave earlier and has dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use super::{Mirror, Source};
use crate::inspect::Identity;
use crate::model::{Channel, Checksum, Context, Error, Format, Result, Target};
use crate::ops::families::Families;
use crate::ops::repo::push::Copied;
use crate::ops::repo::{add, prune, publishing};
use crate::ops::{Filter, Query, Setup};
use crate::repo::copy::{Ledger, Mirrored, Transfer};
use crate::repo::{Draft, Naming, Offers, Publisher, Record, ShelfKind, package_shelves};
use crate::store::{Promised, Site, Upload, transfers};

struct Offered {
    identity: Identity,
    file: Promised,
    target: Option<Target>,
    /// What a rockpkg source knows of it.
    record: Option<Arc<Record>>,
}

/// What the source has for one shelf of ours.
struct Supply {
    channel: Channel,
    distro: String,
    kind: ShelfKind,
    date: Timestamp,
    packages: Vec<Offered>,
}

pub fn mirror(
    setup: &Setup<'_>,
    mirror: &Mirror,
    query: &Query,
    source: &Source<'_>,
    site: &dyn Site,
) -> Result<Copied> {
    let ((filter, supplies), place) = (supplies(setup, mirror, query, source)?, source.place());
    let offered =
        || supplies.iter().flat_map(|supply| supply.packages.iter().map(|package| (supply.distro.as_str(), package)));
    filter.check_names(offered().map(|(_, package)| &package.identity.name))?;
    filter.check_targets(&offered().filter_map(|(distro, package)| Some((distro, package.target?))).collect())?;
    let naming = match source {
        Source::Ours(repository) => {
            Naming { name: repository.settings.name.clone(), origin: repository.settings.origin.clone() }
        }
        Source::Foreign(_) => Naming::of(None),
    };
    let distros: Vec<String> = supplies.iter().map(|supply| supply.distro.clone()).collect();
    publishing(setup, site, Some(&naming), &distros, mirror.dry_run, |publisher| {
        let mut report = Copied { exact: false, ..Copied::new(place.location(), site.location(), mirror.dry_run) };
        let mut ledger = Ledger::load(site)?;
        if let Source::Ours(repository) = source {
            publisher.record_families(repository.settings.families.clone())?;
        }
        let mut intake =
            Intake { publisher, transfer: Transfer::new(place, site, setup.progress), taken: HashMap::new() };
        let key = |supply: &Supply| {
            format!(
                "{} {} {}/{}",
                place.location(),
                mirror.section.suite.as_deref().unwrap_or("-"),
                supply.channel,
                supply.distro
            )
        };

        // Every channel is fetched before any is switched.
        let mut drafts = Vec::new();
        for of_channel in supplies.chunk_by(|a, b| a.channel == b.channel) {
            let mut draft = publisher.draft(of_channel[0].channel)?;
            draft.open_all()?;
            for supply in of_channel {
                let before = ledger.mirrored.remove(&key(supply));
                mirror.check_age(place, supply.date, before.as_ref().map(|before| before.date))?;
                let mut files = before.map(|before| before.files).unwrap_or_default();
                let wanted = supply.follow(&mut draft, &filter, &mut files)?;
                let new = wanted.iter().filter(|package| !intake.taken.contains_key(&package.file.checksum));
                new.for_each(|package| report.moved.count(Some(package.file.size.unwrap_or(0))));
                setup.progress.phase("copy", 0);
                intake.add(&mut draft, supply, &wanted, mirror.dry_run)?;
                files.extend(
                    wanted.iter().map(|package| (supply.path_of(&draft, package), package.file.checksum.clone())),
                );
                ledger.mirrored.insert(key(supply), Mirrored { date: supply.date, files });
            }
            drafts.push(draft);
        }
        for draft in &mut drafts {
            let action = format!("mirror {}", place.location());
            report.changes.push(prune::conclude_and_sweep(publisher, draft, &action, mirror.grace, mirror.dry_run)?);
        }
        if !mirror.dry_run {
            if let Source::Ours(repository) = source {
                ledger.keys.insert(place.location(), repository.settings.keys.clone());
            }
            ledger.save(site)?;
            intake.transfer.finish()?;
        }
        Ok(report)
    })
}

fn supplies(setup: &Setup<'_>, mirror: &Mirror, query: &Query, source: &Source<'_>) -> Result<(Filter, Vec<Supply>)> {
    let mut supplies = Vec::new();
    let filter = match source {
        Source::Ours(repository) => {
            let mut heads = repository.sound_channels()?;
            let areas = repository.selected_areas(mirror.channel)?;
            heads.retain(|area, _| areas.contains(area));
            let known = heads.values().flat_map(|(_, snapshot)| snapshot.shelves.keys());
            let filter = query.resolve(setup, Some(&repository.settings), known)?;
            for (area, (_, snapshot)) in &heads {
                // The source's provenance tells of rpms under its signature, not under ours.
                for (distro, stored) in
                    package_shelves(&snapshot.shelves).filter(|(distro, _)| filter.takes_distro(distro))
                {
                    let offered = |record: &Arc<Record>| Offered {
                        identity: record.identity.clone(),
                        file: record.promised(area.path(&format!("{distro}/{}", record.path))),
                        target: record.target(),
                        record: Some(record.clone()),
                    };
                    let packages = repository.shelf(area, stored)?.indexed().map(offered).collect();
                    supplies.push(Supply {
                        channel: snapshot.channel,
                        distro: distro.clone(),
                        kind: stored.kind,
                        date: snapshot.time,
                        packages,
                    });
                }
            }
            filter
        }
        Source::Foreign(catalog) => {
            let help = "name the distro that these packages are for, such as `--distro debian13` or `--distro rhel9`";
            let matrix = setup.matrix_if_sound();
            let families = Families::new(None, matrix.as_ref());
            let named =
                add::shelves(std::iter::empty(), matrix.as_ref(), &families, &query.distros, &[catalog.format])?;
            let Some((distro, &kind)) = named.first_key_value().filter(|_| named.len() == 1) else {
                return Err(Error::input("a part of another tool's repository needs one `--distro`").help(help));
            };
            if kind.format() != catalog.format {
                return Err(
                    Error::input(format!("{distro} does not take {} packages", catalog.format.name())).help(help)
                );
            }
            let listed = catalog.packages()?.into_iter().filter(|listed| !listed.file.path.ends_with(".udeb"));
            let packages = listed.map(|listed| Offered {
                target: Target::named_in(&listed.identity.name),
                identity: listed.identity,
                file: listed.file,
                record: None,
            });
            supplies.push(Supply {
                channel: mirror.channel.unwrap_or_default(),
                distro: distro.clone(),
                kind,
                date: catalog.date,
                packages: packages.collect(),
            });
            query.resolve(setup, None, named.keys())?
        }
    };
    Ok((filter, supplies))
}

impl Supply {
    /// A package that would pull in another target is left out, unless it is named in full.
    fn select(&self, filter: &Filter) -> BTreeSet<usize> {
        let offers = Offers::new(self.kind.format(), self.packages.iter().map(|package| &package.identity));
        let fits = |index: usize| {
            let holds_every_target =
                self.kind.manager().is_none() && self.packages[index].identity.name.ends_with("-multiarch");
            self.packages[index].target.map_or(!holds_every_target, |target| filter.takes_target(&self.distro, target))
        };
        let is_wanted = |&index: &usize| {
            let name = &self.packages[index].identity.name;
            filter.names.iter().any(|glob| glob.glob().glob() == name)
                || filter.takes_name(name)
                    && (filter.takes_all_targets() || fits(index) && offers.closure([index]).into_iter().all(fits))
        };
        offers.closure((0..self.packages.len()).filter(is_wanted).collect::<Vec<_>>())
    }

    /// Its path on our shelf, which must be open.
    fn path_of(&self, draft: &Draft<'_>, package: &Offered) -> String {
        let upstream = || package.record.as_ref().map(|record| record.path.clone());
        draft.path_of(&self.distro, &package.identity).or_else(upstream).unwrap_or_default()
    }

    /// Takes out of the draft what the source has dropped, and returns what it lacks. `files` is what the source has given.
    fn follow(
        &self,
        draft: &mut Draft<'_>,
        filter: &Filter,
        files: &mut BTreeMap<String, Checksum>,
    ) -> Result<Vec<&Offered>> {
        draft.open(&self.distro, self.kind)?;
        let paths: Vec<String> = self.packages.iter().map(|package| self.path_of(draft, package)).collect();
        let shelf = draft.open(&self.distro, self.kind)?;
        let still_there: BTreeSet<&String> = paths.iter().collect();
        let mut dropped: BTreeSet<String> = files.keys().filter(|path| !still_there.contains(path)).cloned().collect();
        shelf.doom_dependents(&mut dropped, |record| files.contains_key(&record.path));
        shelf.spare_dependencies(&mut dropped);
        shelf.remove(&dropped);
        files.retain(|path, _| !dropped.contains(path));
        let mut lacking = Vec::new();
        for index in self.select(filter) {
            let (package, path) = (&self.packages[index], &paths[index]);
            if draft.shelves[&self.distro].get(path).is_none()
                || files
                    .insert(path.clone(), package.file.checksum.clone())
                    .is_some_and(|old| old != package.file.checksum)
                || draft.has_lost(&self.distro, path)?
            {
                lacking.push(package);
            }
        }
        Ok(lacking)
    }
}

struct Intake<'a> {
    publisher: &'a Publisher<'a>,
    transfer: Transfer<'a>,
    /// By the source's checksum, since distros share packages. A dry run has no records.
    taken: HashMap<Checksum, Option<(Arc<Record>, Upload)>>,
}

impl Intake<'_> {
    fn add(&mut self, draft: &mut Draft<'_>, supply: &Supply, wanted: &[&Offered], dry_run: bool) -> Result<()> {
        let new: BTreeMap<&Checksum, &Offered> =
            wanted.iter().map(|&package| (&package.file.checksum, package)).collect();
        let new: Vec<&Offered> =
            new.into_values().filter(|package| !self.taken.contains_key(&package.file.checksum)).collect();
        if dry_run {
            self.taken.extend(new.iter().map(|package| (package.file.checksum.clone(), None)));
            return Ok(());
        }
        let fetched =
            transfers(&new, |package| self.transfer.fetch(&package.file)).into_iter().collect::<Result<Vec<_>>>()?;
        let take = |(package, local): (&&Offered, std::path::PathBuf)| {
            let taken = match (&package.record, supply.kind.format()) {
                // We sign the index, so a deb's or rpm's entry comes from the package and not from the source's word.
                (Some(record), Format::Tarball | Format::Wheel) => (record.clone(), Upload::Scratch(local)),
                (known, format) => {
                    let (record, source) = self
                        .publisher
                        .take_in(&local, format, &format!("taken-{}", package.file.checksum))
                        .context(|| &package.file.path)?;
                    (Record { own: known.as_ref().and_then(|known| known.own.clone()), ..record }.into(), source)
                }
            };
            Ok((package.file.checksum.clone(), Some(taken)))
        };
        let taken = new.par_iter().zip(fetched).map(take).collect::<Result<Vec<_>>>()?;
        self.taken.extend(taken);
        for (record, source) in wanted.iter().filter_map(|package| self.taken[&package.file.checksum].clone()) {
            draft.add(&supply.distro, record, source)?;
        }
        Ok(())
    }
}
