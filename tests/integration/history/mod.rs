//! Keeping a repository over the years, with `rockpkg repo`.

mod adding;
mod comparing;
mod epochs;
mod odd_debs;
mod promoting;
mod pruning;
mod removing;
mod rolling_back;
mod selecting;
mod snapshots;

use crate::harness::{Repo, TARGETS, Workspace};

/// A workspace with the per-target recipe `blas`, and these formats for these distros.
fn with_recipe(formats: &[&str], distros: &[&str]) -> Repo {
    let workspace = Workspace::with_matrix(&TARGETS, distros);
    workspace.per_target("blas").matrix(&format!("[output]\nformats = {formats:?}"));
    Repo::of(workspace)
}
