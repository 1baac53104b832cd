//! Debug packages in a repository's history and indexes.

use super::support::{built, can_be_built, copy_of};
use crate::harness::{Execute, Manager, Repo, require, sh, tree};

fn debug_debs(repo: &Repo, channel: &str) -> Vec<String> {
    let mut listed = repo.listed(&format!("--channel {channel} --distro debian12"));
    listed.retain(|line| line.contains("-dbgsym "));
    listed.iter().map(|line| line.replace("amdrocm-", "").replace("-dbgsym", "")).collect()
}

#[test]
fn a_debug_package_is_promoted_pruned_and_removed_with_its_package() {
    if !can_be_built() {
        return;
    }
    let repo = copy_of(&built());
    let names = ["solver-host7.14", "solver7.14-gfx90a", "solver7.14-gfx942", "tool7.14"];
    let at = |release: u32| names.map(|name| format!("{name} 7.14.0-{release}"));
    assert_eq!(debug_debs(&repo, "stable"), at(1));
    repo.rockpkg("build --release 2 --channel staging").ok();
    repo.rockpkg("repo promote staging stable --version 7.14.0").ok();
    assert_eq!(debug_debs(&repo, "stable").len(), 8);
    repo.rockpkg("repo prune --channel stable --keep 1").ok();
    assert_eq!(debug_debs(&repo, "stable"), at(2));
    repo.rockpkg("repo remove --channel stable --gfx gfx90a").ok();
    repo.rockpkg("repo remove --channel stable amdrocm-tool amdrocm-tool7.14").ok();
    assert_eq!(debug_debs(&repo, "stable"), ["solver-host7.14 7.14.0-2", "solver7.14-gfx942 7.14.0-2"]);

    // A release without debug packages is indexed, and the older ones go with their packages.
    repo.replace("recipes/tool.toml", "[build]", "[build]\ndebug = false");
    repo.rockpkg("build --release 3 --channel staging").ok().never_says("unindexed");
    repo.rockpkg("repo prune --channel staging --keep 1").ok();
    assert_eq!(debug_debs(&repo, "staging"), at(3)[..3]);
    repo.rockpkg("verify").ok();
}

#[test]
fn debug_packages_follow_a_renamed_recipe_and_a_new_prefix() {
    require!("root", "apt-get", "zypper");
    if !can_be_built() {
        return;
    }
    let repo = copy_of(&built());
    // The client files get the copy's address.
    repo.rockpkg("build").ok();
    let clients = [(Manager::Apt, "dbgsym"), (Manager::Zypper, "debuginfo")].map(|(manager, ending)| {
        let client = repo.client(manager, "stable");
        let [tool, solver] = ["tool7.14", "solver-host7.14"].map(|name| format!("amdrocm-{name}-{ending}"));
        let of_target = format!("amdrocm-solver7.14-gfx942-{ending}");
        client.install(&["amdrocm-tool7.14", &tool, &solver, &of_target]).ok();
        (client, ending)
    });
    fs_err::rename(repo.path("recipes/tool.toml"), repo.path("recipes/utility.toml")).unwrap();
    repo.rockpkg("build --release 2").ok();
    repo.replace("arch-matrix.toml", "/opt/rocm/core-{{ series }}", "/opt/moved");
    repo.rockpkg("build --release 3").ok();
    repo.rockpkg("verify").ok();
    for (client, ending) in clients {
        client.upgrade().ok();
        let installed = client.installed("amdrocm");
        assert!(installed.contains_key(&format!("amdrocm-utility7.14-{ending}")), "{installed:?}");
        assert!(installed.values().all(|version| version == "7.14.0-3"), "{installed:?}");
        client.sh("cd /usr/src/debug/opt; echo * */*").ok().prints("moved moved/solver moved/utility");
    }
}

#[test]
fn a_rebuild_in_another_folder_gives_the_same_debug_packages() {
    if !can_be_built() {
        return;
    }
    let report = copy_of(&built()).rockpkg("verify --rebuild *-dbgsym *-debuginfo --json").ok().json();
    let packages = report["rebuild"]["packages"].as_array().unwrap();
    assert!(packages.iter().all(|package| package["result"] == "identical"), "{packages:#?}");
    for name in ["tool7.14-dbgsym", "host7.14-debuginfo", "gfx942-dbgsym", "gfx942-debuginfo"] {
        assert!(packages.iter().any(|package| package["path"].as_str().unwrap().contains(name)), "{name}");
    }
}

#[test]
fn no_index_lists_a_source_file() {
    require!("gzip");
    if !can_be_built() {
        return;
    }
    let indexes = tree::find(&built().join("repo-out/stable"), "{*.xml.gz,Packages.gz,Contents*.gz}");
    sh(r#"gzip -dc "$@""#).args(indexes).run().ok().says("tool7.14-debuginfo").never_says("/usr/src/debug");
}

#[test]
#[ignore = "installs each target with three package managers"]
fn verify_installs_and_removes_the_debug_packages() {
    require!("root", "apt-get", "dnf", "zypper");
    if can_be_built() {
        let report = copy_of(&built()).rockpkg("verify --install --json").ok().stdout;
        assert!(report.contains("\"passed\"") && !report.contains("not-tried"), "{report}");
    }
}
