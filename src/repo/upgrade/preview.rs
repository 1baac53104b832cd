//! What a build would take over, and for which paths, without taking the lock or changing anything.

use std::collections::{BTreeSet, HashMap};

use super::backfill::InChannel;
use super::current;
use super::steps::Upgrades;
use crate::model::{Channel, Result, Silent, Takeover};
use crate::pack::{Artifact, MovedPaths};
use crate::plan::{Plan, Release};
use crate::repo::publish::{Draft, next_release};
use crate::repo::state::{Publication, Repository};
use crate::store::WritableStorage;

pub struct Preview {
    /// The version that the artifacts now have.
    pub version: String,
    pub moved: MovedPaths,
}

impl Preview {
    /// Gives the artifacts their takeovers. With no `release`, they are taken for the newest one that is published if
    /// they are the same as that, and else for the next. `None` if there is no repository.
    pub fn of(
        mut plan: Plan<'_>,
        release: Option<Release>,
        storage: &dyn WritableStorage,
        artifacts: &mut Vec<Artifact>,
    ) -> Result<Option<Self>> {
        let Some(repository) = Repository::find(storage, None)? else { return Ok(None) };
        let (planned, next) = (plan.version.release, next_release(&plan, Some(&repository))?);
        let releases = match release {
            None if plan.channel != Channel::Dev => planned.max(next.saturating_sub(1))..=next,
            Some(Release::Next) => next..=next,
            _ => planned..=planned,
        };
        let mut found = None;
        for release in releases {
            plan.version.release = release;
            artifacts.retain(|artifact| !artifact.package.takeover.is_transitional);
            for Artifact { package, .. } in artifacts.iter_mut() {
                (package.version, package.file_time, package.takeover) =
                    (plan.version, plan.file_time(), Takeover::default());
            }
            let mut draft = Draft::new(storage, &repository, Publication::Channel(plan.channel), plan.channel)?;
            let mut upgrades = Upgrades::derive(&plan, &repository, &mut draft, artifacts, &Silent)?;
            found =
                Some(Self { version: plan.version.native(), moved: moved_paths(&mut upgrades, &draft, artifacts)? });
            let is_unchanged = |artifact: &Artifact| {
                let (path, fingerprint) = (artifact.path(plan.matrix), artifact.package.fingerprint());
                artifact.is_for_every_target
                    || draft.check_unchanged(&artifact.subrepo, &path, None, Some(fingerprint)).is_ok()
            };
            if artifacts.iter().all(is_unchanged) {
                break;
            }
        }
        Ok(found)
    }
}

fn moved_paths(upgrades: &mut Upgrades<'_>, draft: &Draft<'_>, artifacts: &[Artifact]) -> Result<MovedPaths> {
    let mut moved = MovedPaths::new();
    for of_subrepo in artifacts.chunk_by(|a, b| a.subrepo == b.subrepo) {
        let takers = of_subrepo.iter().filter(|artifact| !artifact.package.takeover.is_empty());
        let mut owners = HashMap::<String, BTreeSet<&String>>::new();
        for taker in takers {
            for owned in current::paths(taker) {
                owners.entry(owned.path.to_string()).or_default().insert(&taker.package.name);
            }
        }
        if owners.is_empty() {
            continue;
        }
        let name = &of_subrepo[0].subrepo;
        let subrepos: Vec<InChannel<'_>> = draft.in_every_channel(name).collect();
        for log in upgrades.read_logs(name, &subrepos, true)? {
            for (entry, owned) in log.entries().flat_map(|entry| entry.added.iter().map(move |owned| (entry, owned))) {
                for &new in owners.get(owned.path.as_str()).into_iter().flatten().filter(|new| ***new != entry.name) {
                    moved
                        .entry([name.clone(), new.clone(), entry.name.clone()])
                        .or_default()
                        .insert(owned.path.to_string());
                }
            }
        }
    }
    Ok(moved)
}
