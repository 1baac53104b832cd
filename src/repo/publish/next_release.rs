//! The release number that `--release next` stands for.

use super::publisher::Publisher;
use crate::model::{Digest, NamePattern, Result, unless_damaged};
use crate::pack::Artifact;
use crate::plan::Plan;
use crate::repo::state::Repository;

/// One more than the highest release that any channel has ever held of the plan's version.
pub fn next_release(plan: &Plan<'_>, repository: Option<&Repository<'_>>) -> Result<u32> {
    let (lead, series) = (plan.version.upstream() + "-", plan.version.product.series());
    let mut next = plan.version.release;
    let Some(repository) = repository else { return Ok(next) };
    for (publication, (_, snapshot)) in repository.readable_channels()? {
        for subrepo in unless_damaged(repository.subrepos(&publication, &snapshot))?.unwrap_or_default().values() {
            let ours =
                subrepo.ever_published().filter(|(name, _)| NamePattern::could_spell(name, &plan.matrix.name, &series));
            let releases = ours.filter_map(|(_, version)| version.strip_prefix(&lead)?.parse::<u32>().ok());
            next = releases.map(|release| release.saturating_add(1)).fold(next, u32::max);
        }
    }
    Ok(next)
}

impl Publisher<'_> {
    /// Gives the plan and its artifacts the next free release. A rerun of an interrupted build with the same
    /// packages keeps that build's release.
    pub fn take_next_release(&mut self, plan: &mut Plan<'_>, artifacts: &mut [Artifact]) -> Result<()> {
        let fingerprints = artifacts.iter().map(|artifact| (&artifact.subrepo, artifact.package.fingerprint()));
        let is_published = self.begin_once(plan.channel, Digest::of_value(&Vec::from_iter(fingerprints)))?.is_some();
        plan.version.release = next_release(plan, Some(&self.repository))? - u32::from(is_published);
        for Artifact { package, .. } in artifacts {
            (package.version, package.file_time) = (plan.version, plan.file_time());
        }
        Ok(())
    }
}
