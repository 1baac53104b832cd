//! Checks a published repository.

mod rebuild;
mod repair;

use super::context::GlobalContext;
use crate::model::Result;
use crate::repo::Publication;
use crate::sign::Keyring;
use crate::store;
use crate::verify::{Verified, VerifyOptions, against, install};

pub fn verify(context: &GlobalContext<'_>, options: &VerifyOptions) -> Result<Verified> {
    let (storage, progress) = (store::open_storage(&context.out(), &options.web)?, context.progress);
    if options.rebuild {
        context.required_matrix()?;
    }
    let trust = options.trust.as_deref().map(Keyring::read).transpose()?;
    let repaired = options.repair.then(|| repair::repair(context, trust.as_ref(), options)).transpose()?;
    let mut report = Verified { repository: storage.location(), repaired, ..Verified::default() };
    let findings = &mut report.findings;
    let opened = findings.open(&*storage, options, trust.as_ref(), progress);
    let Some(repository) = storage.refusal().map_or(opened, Err)? else { return Ok(report) };
    report.signer = Some(repository.settings.signer.clone());

    let heads = findings.read_heads(&repository, options.channel)?;
    let names = heads.iter().flat_map(|(_, (_, snapshot))| snapshot.kinds());
    let filter =
        options.query.resolve(context.matrix_for(&options.query).as_ref(), Some(&repository.settings), names)?;
    let mut subrepos = findings.read_subrepos(&repository, &heads, &filter)?;
    findings.check_state(&repository, &heads, progress);
    findings.check_repository(&repository, &subrepos, progress);

    subrepos.retain(|published| matches!(published.publication, Publication::Channel(_)));
    // Damaged files would differ, and say nothing of the build.
    if options.rebuild && findings.problems.is_empty() {
        report.rebuild = Some(rebuild::rebuild(context, &repository, &subrepos, &filter, &options.flags)?);
    }
    subrepos.retain(|published| published.subrepo.kind.manager().is_some());
    if let Some(url) = &options.against {
        let other = store::open_storage(url, &options.web)?;
        let compared = against::compare(&repository, &subrepos, &*other, &options.section);
        report.against = Some(other.refusal().map_or(compared, Err)?);
    }
    if options.install {
        report.install = Some(install::try_all(&repository, &subrepos, &filter, &|| context.open_cache(), progress)?);
    }
    Ok(report)
}
