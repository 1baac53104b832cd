//! `SHA256SUMS` and its signature, for files that no package manager checks.

use super::{ReleaseContext, ReleaseFiles, pip};
use crate::model::Result;
use crate::repo::state::{Subrepo, SubrepoKind};

pub const SUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.asc";

pub fn sums(subrepo: &Subrepo) -> String {
    subrepo.indexed().map(|record| format!("{}  {}\n", record.sha256, record.path)).collect()
}

/// A subrepo of wheels has pip's pages too.
pub fn release_files(subrepo: &Subrepo, signature: Vec<u8>) -> Vec<(String, Vec<u8>)> {
    let pages = if subrepo.kind == SubrepoKind::Pip { pip::pages(subrepo) } else { Vec::new() };
    [pages, vec![(SIGNATURE.into(), signature), (SUMS.into(), sums(subrepo).into_bytes())]].concat()
}

pub fn release_folders(context: &ReleaseContext<'_>) -> Result<ReleaseFiles> {
    let subrepo = context.repository.subrepo(context.publication, context.stored)?;
    Ok(vec![(String::new(), release_files(&subrepo, context.signer.detached(sums(&subrepo).as_bytes())?))])
}
