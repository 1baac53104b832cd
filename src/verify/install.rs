//! Installs, upgrades and removes the published packages with this machine's apt, dnf and zypper, each time in
//! a throwaway overlay of this machine's own file system.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use minijinja::context;
use minijinja::value::Serde;
use rayon::prelude::*;
use serde::Serialize;

use super::published::PublishedSubrepo;
use super::trial::{Need, Trial};
use crate::archive::{ChunkCache, Codec, Compression, Effort};
use crate::inspect;
use crate::inspect::{Identity, deb};
use crate::model::{
    About, BUILD_ID_FOLDER, CpuArch, DEBUG_SOURCE_FOLDER, Dependency, Error, Event, Fault, FileList, Format, Manager,
    Progress, Result, Target, Version, VersionOrder, template, wording,
};
use crate::pack::{Package, write_file};
use crate::repo::{Filter, ProvidesIndex, Repository};
use crate::sign::{Access, NewKey, Signer};
use crate::site::RepoClient;
use crate::store::cache::Cache;
use crate::sys::process;

/// Where the overlay sees a repository that is a folder.
const MOUNT: &str = "/run/rockpkg-repository";

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum InstallResult {
    #[serde(rename = "passed")]
    Passed,
    #[serde(rename = "failed")]
    Failed,
    #[serde(rename = "not-tried")]
    NotTried,
}

/// `--json` prints these field names.
#[derive(Clone, Serialize)]
pub struct InstallTest {
    pub channel: String,
    pub distro: String,
    pub target: Option<Target>,
    pub result: InstallResult,
    pub why: Option<String>,
    /// The earlier release whose upgrade was part of the trial.
    pub upgraded_from: Option<String>,
    /// The distro with the same packages and client that it was tried as.
    pub same_as: Option<String>,
}

impl InstallTest {
    pub fn name(&self) -> String {
        format!(
            "{}/{}{}",
            self.channel,
            self.distro,
            self.target.map(|target| format!(" {target}")).unwrap_or_default()
        )
    }
}

pub fn try_all(
    repository: &Repository<'_>,
    subrepos: &[PublishedSubrepo<'_>],
    filter: &Filter,
    open_cache: &(dyn Fn() -> Result<Cache> + Sync),
    progress: &dyn Progress,
) -> Result<Vec<InstallTest>> {
    let mut alike = BTreeMap::<_, Vec<&PublishedSubrepo<'_>>>::new();
    for published in subrepos {
        let targets: BTreeSet<Option<Target>> = published.subrepo.indexed().map(|record| record.target()).collect();
        let cells = targets.iter().filter(|target| target.is_some() || targets.len() == 1);
        for &target in cells.filter(|target| target.is_none_or(|target| filter.takes_target(published.name, target))) {
            alike
                .entry((
                    published.publication,
                    published.subrepo.kind.manager().map(Manager::name),
                    published.content_id(),
                    target,
                ))
                .or_default()
                .push(published);
        }
    }
    let installed = installed_debs();
    let debs = ProvidesIndex::new(VersionOrder::Dpkg, &installed);
    let machine = Machine { open_cache, repository, debs, stand_in_key: std::sync::OnceLock::new() };
    progress.phase("install", alike.len());
    let attempt = |(key, group): (&(_, _, _, Option<Target>), &Vec<&PublishedSubrepo<'_>>)| {
        let cell = |published: &PublishedSubrepo<'_>| InstallTest {
            channel: published.publication.to_string(),
            distro: published.name.into(),
            target: key.3,
            result: InstallResult::NotTried,
            why: None,
            upgraded_from: None,
            same_as: None,
        };
        let (step, started) = (cell(group[0]).name(), Instant::now());
        let trial = Trial::new(&group[0].subrepo, key.3, |need| machine.meets(group[0], need));
        let (result, why) = machine.attempt(group[0], &trial)?;
        let from = trial.upgrade.map(|upgrade| upgrade.from).filter(|_| result != InstallResult::NotTried);
        let outcome = ["passed", "FAILED", "skipped"][result as usize];
        progress.report(Event::Finished { step: &step, outcome, took: Some(started.elapsed()) });
        let same_as =
            |published: &PublishedSubrepo<'_>| (published.name != group[0].name).then(|| group[0].name.into());
        Ok(group
            .iter()
            .map(|published| InstallTest {
                result,
                why: why.clone(),
                upgraded_from: from.clone(),
                same_as: same_as(published),
                ..cell(published)
            })
            .collect::<Vec<_>>())
    };
    let mut cells = alike.par_iter().map(attempt).collect::<Result<Vec<_>>>()?.concat();
    cells.sort_by(|a, b| (&a.channel, &a.distro, a.target).cmp(&(&b.channel, &b.distro, b.target)));
    Ok(cells)
}

struct Machine<'a> {
    open_cache: &'a (dyn Fn() -> Result<Cache> + Sync),
    repository: &'a Repository<'a>,
    debs: ProvidesIndex<'a>,
    stand_in_key: std::sync::OnceLock<Result<Signer>>,
}

impl Machine<'_> {
    fn meets(&self, published: &PublishedSubrepo<'_>, (user, choices): &Need<'_>) -> bool {
        match published.subrepo.kind.manager() {
            Some(Manager::Apt) => self.debs.meets(user, choices),
            _ => choices.iter().any(machine_provides),
        }
    }

    fn attempt(&self, published: &PublishedSubrepo<'_>, trial: &Trial<'_>) -> Result<(InstallResult, Option<String>)> {
        let not_tried = |why: String| Ok((InstallResult::NotTried, Some(why)));
        let (subrepo, storage) = (&published.subrepo, self.repository.storage);
        let Some(manager) = subrepo.kind.manager() else { return not_tried("it has no package manager".into()) };
        let programs = ["unshare", if manager == Manager::Apt { "apt-get" } else { manager.name() }];
        if let Some(program) = programs.into_iter().find(|program| process::find(program).is_none()) {
            return not_tried(format!("`{program}` is not installed"));
        } else if !rustix::process::geteuid().is_root() {
            return not_tried("a throwaway root needs root rights".into());
        }
        let folder = storage.local_path("");
        let Some(base_url) = folder.as_ref().map(|_| format!("file://{MOUNT}")).or(storage.public_url()) else {
            return not_tried(match storage.location().starts_with("s3://") {
                true => "clients cannot read s3:// addresses; name the bucket's web address with `--out`".into(),
                false => "clients are given no credentials or certificates; mirror it, and verify the mirror".into(),
            });
        };

        let Trial { wanted, outside, .. } = trial;
        let lacking = outside.iter().filter(|need| !self.meets(published, need));
        let lacking: BTreeSet<String> = lacking.map(|(_, choices)| wording::list(*choices, " or ")).collect();
        if wanted.is_empty() {
            return not_tried("it has no package for this CPU".into());
        } else if !lacking.is_empty() {
            return not_tried(format!("this machine lacks {}", wording::some_of(lacking, 3)));
        }

        let cache = (self.open_cache)()?;
        let work = cache.temporary_folder()?;
        let client = RepoClient {
            settings: &self.repository.settings,
            base_url: &base_url,
            publication: published.publication,
            distro: published.name,
            manager,
        };
        fs_err::write(work.path().join("client-config"), client.file(published.snapshot.channel, published.stored)?)?;
        fs_err::write(work.path().join("key.asc"), &self.repository.settings.keys)?;
        if manager != Manager::Apt {
            self.write_stand_in(
                &work.path().join("base.rpm"),
                outside.iter().map(|(_, choices)| choices[0].name.clone()),
                &cache,
            )?;
        }
        let has_debug = wanted.iter().any(|record| record.debug().is_some());
        let prefixes: BTreeSet<&str> = wanted
            .iter()
            .filter_map(|record| record.built.as_ref())
            .map(|built| built.prefix.as_str())
            .filter(|prefix| !prefix.is_empty())
            .chain([BUILD_ID_FOLDER, DEBUG_SOURCE_FOLDER].into_iter().filter(|_| has_debug))
            .collect();
        let values = context!(
            manager => manager.name(), mount => MOUNT, prefixes => Serde(prefixes),
            folder => folder.as_ref().map(fs_err::canonicalize).transpose()?.map(|folder| folder.display().to_string()),
            rounds => Serde(&trial.rounds), upgrade => Serde(&trial.upgrade),
        );
        for script in ["enter.sh", "trial.sh"] {
            fs_err::write(work.path().join(script), template::render(&format!("verify/{script}"), &values)?)?;
        }
        run_in_overlay(work.path(), folder.is_some())
    }

    /// An rpm with no files that stands for the distro, in a database that is otherwise empty.
    fn write_stand_in(&self, file: &Path, provides: impl Iterator<Item = String>, cache: &Cache) -> Result<()> {
        let new_key = || Signer::new(NewKey { bits: 2048, ..NewKey::DEVELOPMENT }.generate()?, &Access::default());
        let signer = self.stand_in_key.get_or_init(new_key).as_ref().map_err(Clone::clone)?;
        let version = Version::from_native("1.0.0-1").ok_or_else(|| Error::job("the stand-in has no version"))?;
        let about = About { summary: "Stands for the distro".into(), license: "MIT".into(), ..About::default() };
        let package = Package {
            provides: provides.collect(),
            ..Package::plain(Format::Rpm, "rockpkg-stand-in".into(), version, about, FileList::default())
        };
        write_file(
            file,
            &package,
            &ChunkCache::new(cache, Compression { codec: Codec::Gzip, effort: Effort::Fast }),
            Some(signer),
        )
    }
}

/// Runs the scripts that were written to `work`.
fn run_in_overlay(work: &Path, is_offline: bool) -> Result<(InstallResult, Option<String>)> {
    let mut command = process::command("unshare");
    command
        .args(["--mount", "--pid", "--fork", "--kill-child"])
        .args(is_offline.then_some("--net"))
        .args(["sh", "enter.sh"])
        .current_dir(work);
    match process::output(&mut command, &[]) {
        Ok(_) => Ok((InstallResult::Passed, None)),
        Err(error) if error.fault == Fault::Interrupted => Err(error),
        Err(error) if work.join("entered").exists() => Ok((InstallResult::Failed, error.quote.clone())),
        Err(error) => Ok((
            InstallResult::NotTried,
            Some(format!(
                "no overlay can be mounted here: {}",
                error.quote.as_deref().unwrap_or_default().lines().next().unwrap_or_default()
            )),
        )),
    }
}

fn installed_debs() -> Vec<Identity> {
    let status = fs_err::read_to_string("/var/lib/dpkg/status").unwrap_or_default();
    let entries = status.split("\n\n").filter_map(|text| deb::paragraph(text).ok());
    entries
        .filter(|entry| deb::field(entry, "Status").is_some_and(|status| status.ends_with(" installed")))
        .filter_map(|entry| deb::identity(&entry).ok())
        .collect()
}

/// Whether this machine has the path, the Python, or the library and symbol version that an rpm requires.
fn machine_provides(required: &Dependency) -> bool {
    match (required.name.as_str(), &required.version) {
        ("python(abi)", Some(version)) => return Path::new(&format!("/usr/bin/python{}", version.1)).exists(),
        ("python3", _) => return Path::new("/usr/bin/python3").exists(),
        _ => {}
    }
    let Some((soname, version)) = required.name.strip_suffix(")(64bit)").and_then(|rest| rest.split_once('(')) else {
        // Distros differ on which programs are in `bin` and which in `sbin`.
        let is_there = |path: &str| Path::new(path).exists() || Path::new(&path.replace("/sbin/", "/bin/")).exists();
        return required.name == "rtld(GNU_HASH)" || required.name.starts_with('/') && is_there(&required.name);
    };
    let library = CpuArch::NATIVE
        .library_folders
        .iter()
        .find_map(|folder| fs_err::File::open(Path::new(folder).join(soname)).ok());
    let elf = library.and_then(|file| inspect::facts(file).ok()??.elf);
    elf.is_some_and(|elf| version.is_empty() || elf.defined_versions.iter().any(|defined| defined == version))
}
