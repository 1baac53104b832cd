//! Puts a build's goods into a draft. Only what no shelf of the repository has yet is packed, once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::compressors::Compressors;
use super::goods::Good;
use crate::model::{Context, Digest, Error, Format, Progress, Result};
use crate::pack::wheel;
use crate::plan::Plan;
use crate::repo::{Draft, Listing, Own, Publisher, Record, Shelf};
use crate::store::Upload;

pub struct Packer<'a> {
    pub plan: &'a Plan<'a>,
    pub publisher: &'a Publisher<'a>,
    pub compressors: &'a Compressors<'a>,
    pub progress: &'a dyn Progress,
}

pub struct Shelved<'g> {
    pub good: &'g Good,
    pub path: String,
    pub is_new: bool,
    /// The channel's record of it, if its file is lost.
    lost: Option<Arc<Record>>,
    fingerprint: Digest,
}

impl Shelved<'_> {
    fn needs_file(&self) -> bool {
        self.is_new || self.lost.is_some()
    }
}

type Stock = HashMap<Digest, (Arc<Record>, Upload)>;

impl Packer<'_> {
    pub fn shelve<'g>(&self, draft: &mut Draft<'_>, goods: &'g [Good]) -> Result<Vec<Shelved<'g>>> {
        let mut shelved = Vec::new();
        for of_shelf in goods.chunk_by(|a, b| a.shelf == b.shelf) {
            let shelf = draft.open(&of_shelf[0].shelf, of_shelf[0].kind)?;
            if shelf.kind.manager().is_some() {
                self.check_series(shelf, of_shelf)?;
            }
            for good in self.with_their_pins(shelf, of_shelf) {
                shelved.extend(self.place(draft, good)?);
            }
        }
        let mut stock = self.published_copies(draft, &shelved)?;
        let unpacked = shelved.iter().filter(|item| item.needs_file() && !stock.contains_key(&item.fingerprint));
        let unpacked: BTreeMap<Digest, &Shelved<'_>> = unpacked.map(|item| (item.fingerprint, item)).collect();
        self.progress.phase("pack", unpacked.len());
        let pack = |(fingerprint, item): (Digest, &Shelved<'_>)| {
            Ok((fingerprint, self.pack(item).context(|| crate::model::path::name(&item.path))?))
        };
        let unpacked: Vec<_> = unpacked.into_iter().collect();
        stock.extend(unpacked.into_par_iter().with_max_len(1).map(pack).collect::<Result<Vec<_>>>()?);
        let blocked = shelved.chunk_by(|a, b| a.good.shelf == b.good.shelf).flat_map(|items| {
            let coming = items.iter().filter(|item| item.is_new).map(|item| &*stock[&item.fingerprint].0);
            draft.shelves[&items[0].good.shelf].blocked_upgrades(coming)
        });
        blocked.collect::<BTreeSet<_>>().iter().for_each(|warning| self.progress.warn(warning));
        for item in shelved.iter_mut().filter(|item| item.needs_file()) {
            let (record, source) = stock[&item.fingerprint].clone();
            item.is_new = draft.add(&item.good.shelf, record, source)?;
        }
        Ok(shelved)
    }

    /// Any set of series must install together, so two may not put one recipe's files into one prefix.
    fn check_series(&self, shelf: &Shelf, goods: &[Good]) -> Result<()> {
        let (series, prefix) = (self.plan.version.product.series(), &self.plan.prefix);
        let clashes = |own: &&Own| {
            own.series != series
                && own.prefix == *prefix
                && own.product == self.plan.matrix.name
                && !own.is_meta
                && goods.iter().any(|good| good.recipe == own.recipe)
        };
        match shelf.records().iter().filter_map(|record| record.own.as_ref()).find(clashes) {
            Some(own) => Err(Error::input(format!(
                "series {} is published with the same prefix, {prefix}, so {series} could not be installed beside it",
                own.series
            ))
            .help(
                "put {{ series }} into `prefix` under [product], or retire the other series with `rockpkg repo remove`",
            )),
            None => Ok(()),
        }
    }

    /// Leaves out each package that pins one which is neither among the goods nor on the shelf.
    fn with_their_pins<'g>(&self, shelf: &Shelf, goods: &'g [Good]) -> Vec<&'g Good> {
        let version = self.plan.version.native();
        let on_shelf =
            shelf.records().iter().map(|record| &record.identity).filter(|identity| identity.version == version);
        let on_shelf: HashSet<&String> = on_shelf.map(|identity| &identity.name).collect();
        let mut kept: Vec<&Good> = goods.iter().collect();
        loop {
            let (names, before) = (kept.iter().map(|good| &good.package.name).collect::<HashSet<_>>(), kept.len());
            kept.retain(|good| good.package.pins.iter().all(|pin| names.contains(pin) || on_shelf.contains(pin)));
            if kept.len() == before {
                return kept;
            }
        }
    }

    fn place<'g>(&self, draft: &mut Draft<'_>, good: &'g Good) -> Result<Option<Shelved<'g>>> {
        let (path, fingerprint) = (good.path(self.plan), good.package.fingerprint());
        let is_new = draft.shelves[&good.shelf].get(&path).is_none();
        let lost =
            draft.has_lost(&good.shelf, &path)?.then(|| draft.shelves[&good.shelf].get(&path).cloned()).flatten();
        let Err(refusal) = draft.check_unchanged(&good.shelf, &path, None, Some(fingerprint)) else {
            return Ok(Some(Shelved { good, path, is_new, lost, fingerprint }));
        };
        if !good.is_for_every_target {
            return Err(refusal);
        }
        // The matrix has gained a target, which joins this package from the next release on.
        let published = draft.in_every_channel(&good.shelf).find_map(|(_, shelf)| shelf.get(&path)?.fingerprint());
        Ok(published.map(|fingerprint| Shelved { good, path, is_new, lost: None, fingerprint }))
    }

    /// Files that another distro or channel has already, and that are linked instead of packed.
    fn published_copies(&self, draft: &mut Draft<'_>, shelved: &[Shelved<'_>]) -> Result<Stock> {
        let new: HashMap<Digest, &str> = shelved
            .iter()
            .filter(|item| item.needs_file())
            .map(|item| (item.fingerprint, item.path.as_str()))
            .collect();
        for distro in self.plan.matrix.distros.iter().filter(|_| !new.is_empty()) {
            if let Some(kind) = draft.kind_of(&distro.id) {
                draft.open(&distro.id, kind)?;
            }
        }
        let mut stock = Stock::new();
        for name in draft.shelves.keys() {
            for (area, shelf) in draft.in_every_channel(name) {
                for (fingerprint, path) in &new {
                    let copy = area.path(&format!("{name}/{path}"));
                    if let Some(record) = shelf.get(path).filter(|record| record.fingerprint() == Some(*fingerprint))
                        && !stock.contains_key(fingerprint)
                        && self.is_there(&copy, record.size)?
                    {
                        stock.insert(*fingerprint, (record.clone(), Upload::Published(copy)));
                    }
                }
            }
        }
        Ok(stock)
    }

    /// A bucket's objects appear whole, and are not asked for their size.
    fn is_there(&self, path: &str, size: u64) -> Result<bool> {
        match self.publisher.site.local_path(path) {
            Some(local) => Ok(local.metadata().is_ok_and(|file| file.len() == size)),
            None => Ok(self.publisher.site.open(path)?.is_some()),
        }
    }

    fn pack(&self, item: &Shelved<'_>) -> Result<(Arc<Record>, Upload)> {
        let (good, package) = (item.good, &item.good.package);
        let file = self.publisher.site.new_scratch_file(&format!("packed-{}", item.fingerprint))?;
        crate::pack::write_file(&file, package, self.compressors.of(package.format), Some(self.publisher.signer))?;
        item.lost.iter().try_for_each(|published| published.sign_as_before(&file))?;
        let record = match package.format {
            Format::Deb | Format::Rpm => Record::of_package(&file, package.format)?,
            Format::Tarball | Format::Wheel => {
                let (sha256, size) = Digest::of_reader(fs_err::File::open(&file)?)?;
                let listing = if package.format == Format::Wheel {
                    Listing::Wheel(wheel::metadata(package))
                } else {
                    Listing::Checksum
                };
                Record { listing, ..Record::of_download(good.identity(), item.path.clone(), sha256, size) }
            }
        };
        let own = Own {
            fingerprint: item.fingerprint,
            product: self.plan.matrix.name.clone(),
            series: self.plan.version.product.series(),
            prefix: package.prefix.clone(),
            summary: package.about.summary.clone(),
            recipe: good.recipe.clone(),
            target: good.target,
            is_meta: good.is_meta,
            rpm_signature: (package.format == Format::Rpm).then(|| Record::signature_of(&file)).transpose()?,
        };
        self.progress.tick();
        Ok((Record { own: Some(own), ..record }.into(), Upload::Scratch(file)))
    }
}
