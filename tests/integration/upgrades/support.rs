//! Workspaces whose recipes are rewritten for each release.

use std::path::Path;

use crate::harness::{Client, DISTROS, Execute, Manager, PREFIX, Repo, Workspace, available, sh};

pub fn has_every_client() -> bool {
    available(&["root", "apt-get", "dnf", "zypper", "rpm", "rpmbuild"])
}

pub fn repo_for(targets: &[&str], distros: &[&str]) -> Repo {
    let workspace = Workspace::with_matrix(targets, distros);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    Repo::of(workspace)
}

pub fn repo() -> Repo {
    repo_for(&["gfx942"], &DISTROS)
}

pub fn drop_recipe(workspace: &Workspace, name: &str) {
    sh("rm -rf \"$1\" \"$1.toml\"").arg(workspace.path("recipes").join(name)).run().ok();
}

/// Writes a recipe anew. Each of its files holds the recipe's name, and `package` follows its `[package]` line.
pub fn recipe(workspace: &Workspace, name: &str, paths: &[&str], package: &str) {
    drop_recipe(workspace, name);
    workspace.prebuilt(name, &Vec::from_iter(paths.iter().map(|path| (*path, name))));
    workspace.append(&format!("recipes/{name}.toml"), &format!("[package]\n{package}"));
}

/// A client of `stable` for each manager, with these packages.
pub fn clients_with(repo: &Repo, names: &[&str]) -> [Client; 3] {
    Manager::ALL.map(|manager| {
        let client = repo.client(manager, "stable");
        client.install(names).ok();
        client
    })
}

/// `path:content` of each file in the prefix, with links followed. The targets' own copies are left out.
pub fn files_of(client: &Client) -> Vec<String> {
    let script = format!(
        r#"cd {PREFIX}; find . -path ./targets -prune -o ! -type d -printf '%P\n' | sort |
        while read -r path; do echo "$path:$(cat "$path")"; done"#
    );
    client.sh(&script).ok().lines()
}

pub fn deb_field(deb: &Path, field: &str) -> String {
    sh("dpkg-deb --field \"$1\" \"$2\"").arg(deb).arg(field).run().ok().stdout.trim().into()
}
