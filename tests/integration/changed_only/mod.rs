//! `build --changed-only`

mod choosing;
mod releases;

use crate::harness::{Repo, TARGETS, Workspace};

/// The per-target `blas`, and `app`, which depends on `lib`.
fn repo(formats: &[&str], distros: &[&str]) -> Repo {
    let workspace = Workspace::with_matrix(&TARGETS, distros);
    workspace.per_target("blas").matrix(&format!("[output]\nformats = {formats:?}"));
    workspace.prebuilt("lib", &[("share/lib.txt", "1")]).prebuilt("app", &[("share/app.txt", "1")]);
    workspace.append("recipes/app.toml", "[package]\ndepends = [\"lib\"]");
    Repo::of(workspace)
}

fn change(repo: &Repo, recipe: &str, text: &str) {
    repo.file(format!("recipes/{recipe}/share/{recipe}.txt"), text);
}

/// Builds with `--changed-only`. Returns the names of the new packages in one folder, without the product's.
#[track_caller]
fn publish(repo: &Repo, flags: &str, distro: &str) -> Vec<String> {
    let report = repo.rockpkg(&format!("build --changed-only --json {flags}")).ok().json_is("/held", [(); 0]).json();
    let packages = report["packages"].as_array().unwrap().iter();
    let new = packages.filter(|package| package["new"] == true && package["distro"] == distro);
    let mut names = Vec::from_iter(new.map(|package| package["name"].as_str().unwrap().replace("amdrocm-", "")));
    names.sort();
    names
}
