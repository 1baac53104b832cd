//! A choice among published packages: as it was typed, and as it applies to one repository.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobMatcher};

use super::families::Families;
use crate::model::{Error, Result, Target, VersionOrder, wording};
use crate::plan::{TargetWord, Targets, Words, support_hint};
use crate::repo::state::{PackageRecord, RepoSettings, Subrepo, SubrepoKind};
use crate::workspace::Matrix;

/// The selection flags as typed. A flag that is left out selects everything.
pub struct Query {
    pub gfx: Words,
    pub gpus: Words,
    pub distros: Words,
    pub names: Vec<GlobMatcher>,
    pub version: Option<String>,
}

impl Query {
    pub fn new(
        gfx: &[String],
        gpus: &[String],
        distros: &[String],
        names: &[String],
        version: Option<String>,
    ) -> Result<Self> {
        let glob = |name: &String| {
            Glob::new(name).map_err(|error| Error::input(error.to_string()).help("in a name, `*` stands for any text"))
        };
        let gfx = Words::parse("--gfx", gfx)?;
        gfx.named.iter().try_for_each(|word| word.parse::<Target>().map(drop))?;
        Ok(Self {
            gfx,
            gpus: Words::parse("--gpu", gpus)?,
            distros: Words::parse("--distro", distros)?,
            names: names.iter().map(|name| Ok(glob(name)?.compile_matcher())).collect::<Result<_>>()?,
            version,
        })
    }

    /// Whether it names a target, a GPU or a distro.
    pub fn names_cells(&self) -> bool {
        !(self.gfx.named.is_empty() && self.gpus.is_absent() && self.distros.named.is_empty())
    }

    /// Whether it has words that only a matrix may explain: a GPU or a distro's family.
    pub fn needs_matrix(&self) -> bool {
        !(self.gpus.is_absent() && self.distros.named.is_empty())
    }

    /// Applies it to a repository with these subrepos. Another tool's repository has no settings.
    pub fn resolve<'a>(
        &self,
        matrix: Option<&Matrix>,
        settings: Option<&RepoSettings>,
        subrepos: impl Iterator<Item = (&'a String, SubrepoKind)>,
    ) -> Result<Filter> {
        let mut gpus = matrix.map(|matrix| matrix.gpus.clone()).unwrap_or_default();
        gpus.extend(settings.into_iter().flat_map(|settings| settings.page.gpus.clone()));
        let unknown_gpu = |word: &str| {
            Error::input(format!("`{word}` is not a GPU of this repository")).help(match gpus.is_empty() {
                true => "it names no GPUs: pass `--gfx`, or run this in a workspace whose matrix has [gpus]".into(),
                false => wording::suggest(word, gpus.keys()),
            })
        };
        let targets = Targets::new(&self.gfx, &self.gpus, &gpus, str::parse, unknown_gpu)?;

        let (families, subrepos) = (Families::new(settings, matrix), subrepos.collect::<BTreeMap<_, _>>());
        let portable = subrepos.iter().filter(|(_, kind)| kind.manager().is_none()).map(|(&name, _)| name.clone());
        let portable = Portable(portable.collect());
        let mut distros = BTreeMap::new();
        for word in &self.distros.named {
            let ids = families.select(word, subrepos.keys().copied());
            if ids.is_empty() {
                let known: BTreeSet<&str> = subrepos.keys().flat_map(|id| [id.as_str(), families.of(id)]).collect();
                return Err(Error::input(format!("the repository has nothing for `{word}`"))
                    .help(wording::suggest(word, known)));
            } else if !ids.iter().any(|id| targets.reaches(portable.as_distro(id))) {
                return Err(Error::input(format!("no selected GPU is supported on `{word}`"))
                    .help(support_hint(&targets.words).unwrap_or_default()));
            }
            distros.insert(word.clone(), ids.into_iter().cloned().collect());
        }
        let (names, version) = (self.names.clone(), self.version.clone());
        Ok(Filter {
            targets,
            portable,
            distros,
            takes_all_distros: self.distros.takes_all(),
            names,
            version,
            release: None,
        })
    }
}

/// The subrepos that are no distro's. The name does not tell: where there are no images, a distro may be called `oci`.
#[derive(Clone)]
struct Portable(BTreeSet<String>);

impl Portable {
    fn as_distro<'a>(&self, subrepo: &'a str) -> Option<&'a str> {
        (!self.0.contains(subrepo)).then_some(subrepo)
    }
}

#[derive(Clone)]
pub struct Filter {
    targets: Targets,
    portable: Portable,
    /// Each word of `--distro`, with the subrepos that it names.
    distros: BTreeMap<String, BTreeSet<String>>,
    takes_all_distros: bool,
    pub names: Vec<GlobMatcher>,
    pub version: Option<String>,
    /// The product and the full version of the release that `version` names.
    release: Option<(String, String)>,
}

impl Filter {
    /// Lets the version also select the packages that its release has kept from earlier ones. `subrepos` are all of one
    /// publication's, since a release may have nothing new for a distro.
    pub fn select_release<'a>(&mut self, subrepos: impl IntoIterator<Item = &'a Subrepo>) {
        let records = subrepos.into_iter().flat_map(Subrepo::records);
        let named = records.filter(|record| self.version.as_ref().is_some_and(|version| record.has_version(version)));
        let built = named.filter_map(|record| Some((&record.built.as_ref()?.product, &record.identity.version)));
        let highest = built.max_by(|a, b| VersionOrder::Dpkg.compare(a.1, b.1));
        self.release = highest.map(|(product, version)| (product.clone(), version.clone()));
    }

    fn selected_release_of(&self, record: &PackageRecord) -> Option<&str> {
        let (built, (product, version)) = record.built.as_ref().zip(self.release.as_ref())?;
        (built.product == *product && record.is_in_release(version)).then_some(version)
    }

    /// The version of the release that a record is taken for.
    pub fn release_of<'a>(&'a self, record: &'a PackageRecord) -> &'a str {
        match self.version {
            Some(_) => self.selected_release_of(record).unwrap_or(&record.identity.version),
            None => record.last_release(),
        }
    }

    pub fn names_distro(&self, subrepo: &str) -> bool {
        self.distros.values().any(|ids| ids.contains(subrepo))
    }

    pub fn takes_distro(&self, subrepo: &str) -> bool {
        (self.takes_all_distros || self.names_distro(subrepo)) && self.targets.reaches(self.portable.as_distro(subrepo))
    }

    pub fn takes_all_targets(&self) -> bool {
        self.targets.takes_all
    }

    pub fn takes_target(&self, subrepo: &str, target: Target) -> bool {
        self.targets.takes(self.portable.as_distro(subrepo), target)
    }

    pub fn takes_target_anywhere(&self, target: Target) -> bool {
        self.targets.takes(None, target)
    }

    pub fn takes_name(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|glob| glob.is_match(name))
    }

    /// If targets are selected, packages that belong to no target are not taken.
    pub fn takes(&self, subrepo: &str, record: &PackageRecord) -> bool {
        self.takes_name(&record.identity.name)
            && (self.takes_all_targets() || record.target().is_some_and(|target| self.takes_target(subrepo, target)))
            && (self.version.as_ref().is_none_or(|version| record.has_version(version))
                || self.selected_release_of(record).is_some())
    }

    /// A word of `--distro` that names none of these subrepos.
    pub fn unused_distro(&self, used: &BTreeSet<&str>) -> Option<&String> {
        self.distros.iter().find(|(_, ids)| !ids.iter().any(|id| used.contains(id.as_str()))).map(|(word, _)| word)
    }

    /// Each target of these subrepos, with its subrepo.
    pub fn cells<'a>(subrepos: impl IntoIterator<Item = (&'a str, &'a Subrepo)>) -> BTreeSet<(&'a str, Target)> {
        let cells = |(name, subrepo): (&'a str, &'a Subrepo)| {
            subrepo.records().iter().filter_map(move |record| Some((name, record.target()?)))
        };
        subrepos.into_iter().flat_map(cells).collect()
    }

    /// Refuses a word of `--gfx` or `--gpu` that selects none of these cells.
    pub fn check_targets(&self, cells: &BTreeSet<(&str, Target)>) -> Result<()> {
        let is_used = |word: &TargetWord| {
            cells.iter().any(|(subrepo, target)| word.takes(self.portable.as_distro(subrepo), *target))
        };
        let Some(word) = self.targets.words.iter().find(|word| !is_used(word)) else { return Ok(()) };
        let known: BTreeSet<Target> = cells.iter().map(|(_, target)| *target).collect();
        let others = || match known.is_empty() {
            true => "`rockpkg repo list` shows the packages; none of those selected is for one target".into(),
            false => format!("the targets there are {}", wording::list(&known, ", ")),
        };
        Err(Error::input(format!("the selection has no package for {word}"))
            .help(support_hint([word]).unwrap_or_else(others)))
    }

    /// Refuses a name that fits none of these.
    pub fn check_names<'a>(&self, known: impl Iterator<Item = &'a String>) -> Result<()> {
        let known: Vec<&String> = known.collect();
        let Some(typed) = self.unused_name(&known) else { return Ok(()) };
        let help = wording::suggest(typed, BTreeSet::from_iter(known));
        Err(Error::input(format!("there is no package `{typed}`")).help(help))
    }

    pub fn unused_name(&self, used: &[&String]) -> Option<&str> {
        self.names.iter().find(|glob| !used.iter().any(|name| glob.is_match(name))).map(|glob| glob.glob().glob())
    }
}
