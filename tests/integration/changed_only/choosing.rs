//! Which packages keep their version.

use super::{change, publish, repo};
use crate::harness::{DISTROS, Manager, PREFIX, require};

const NEXT: &str = "--release next";

#[test]
fn a_night_without_a_change_publishes_nothing() {
    let repo = repo(&["deb", "rpm", "tarball", "wheel"], &DISTROS);
    repo.matrix("[images.sdk]\nbase = \"scratch\"");
    let night = |day: u32| format!("build --changed-only --channel nightly --date 2026-03-0{day}");
    repo.rockpkg(&night(1)).ok();
    repo.untouched_by(|| repo.rockpkg(&night(2)).ok().says("nothing changed").says("left at 7.14.0~a20260301-1"));
    let report = repo.rockpkg(&(night(3) + " --json")).ok().json_is("/snapshot", ());
    report.json_is("/packages/0/kept", "7.14.0~a20260301-1").json_is("/packages/0/new", false);
    assert!(repo.read("repo-out/nightly/state/head").contains("\"format\": 2"));
}

#[test]
fn a_hotfix_reaches_every_client_and_leaves_the_rest_installed() {
    require!("root", "apt-get", "dnf", "zypper");
    let repo = repo(&["deb", "rpm"], &DISTROS);
    repo.rockpkg("build").ok();
    let names = ["amdrocm-app", "amdrocm-blas7.14-gfx942"];
    let clients = Manager::ALL.map(|manager| repo.client(manager, "stable"));
    clients.iter().for_each(|client| drop(client.install(&names).ok()));
    change(&repo, "lib", "2");
    assert_eq!(publish(&repo, NEXT, "rhel9"), ["app", "app7.14", "lib", "lib7.14"]);
    change(&repo, "app", "3");
    assert_eq!(publish(&repo, NEXT, "debian12"), ["app", "app7.14"]);

    for (manager, upgraded) in Manager::ALL.into_iter().zip(clients) {
        let fresh = repo.client(manager, "stable");
        fresh.install(&names).ok();
        upgraded.upgrade().ok();
        for client in [upgraded, fresh] {
            let installed = client.installed("amdrocm");
            let versions = ["app7.14", "lib7.14", "blas7.14-gfx942"].map(|name| &installed[&format!("amdrocm-{name}")]);
            assert_eq!(versions, ["7.14.0-3", "7.14.0-2", "7.14.0-1"]);
            client.sh(&format!("cat {PREFIX}/share/app.txt {PREFIX}/share/lib.txt")).ok().prints("32");
        }
    }
    repo.rockpkg("verify --install --gfx gfx942 --json").ok().says("7.14.0-2");
}

#[test]
fn one_targets_change_leaves_the_others_packages_and_tarballs() {
    let repo = repo(&["deb", "tarball", "wheel"], &["debian12"]);
    let tuning = "echo \"$GFX\" >";
    repo.rockpkg("build").ok();
    repo.replace("recipes/blas.toml", tuning, "echo \"$GFX\" | sed s/942/new/ >");
    assert_eq!(publish(&repo, NEXT, "debian12"), ["blas", "blas7.14", "blas7.14-gfx942"]);
    assert_eq!(repo.listed("--distro tarball --gfx gfx90a"), ["amdrocm-gfx90a 7.14.0-1"]);
    // The wheels all pin each other through the top one.
    let wheels = repo.listed("--distro whl --version 7.14.0-2");
    assert!(wheels.len() > 5 && wheels.iter().all(|wheel| wheel.ends_with(" 7.14.0-2")), "{wheels:?}");
    repo.untouched_by(|| assert!(publish(&repo, "--release 2", "debian12").is_empty()));

    // The targets that are left out count as unchanged.
    repo.replace("recipes/blas.toml", "s/942/new/", "s/9/newer/");
    assert_eq!(publish(&repo, "--release 3 --gfx gfx942", "debian12"), ["blas", "blas7.14", "blas7.14-gfx942"]);
    repo.untouched_by(|| repo.rockpkg("build --changed-only --release 3").exits(1).says("--release next"));
    assert_eq!(publish(&repo, NEXT, "debian12"), ["blas", "blas7.14", "blas7.14-gfx90a"]);
    repo.rockpkg("verify").ok();
}

#[test]
fn a_fix_to_some_recipes_waits_for_those_that_pin_it() {
    let repo = repo(&["deb"], &["debian12"]);
    repo.rockpkg("build").ok();
    change(&repo, "lib", "2");
    let report = repo.rockpkg("build lib --changed-only --release next --json").ok().json();
    let command = report["held"][0]["command"].as_str().unwrap();
    repo.rockpkg(command.strip_prefix("rockpkg ").unwrap()).ok().never_says("not indexed");
    assert_eq!(
        repo.listed("amdrocm-app amdrocm-blas"),
        ["amdrocm-app 7.14.0-1", "amdrocm-app 7.14.0-2", "amdrocm-blas 7.14.0-1"]
    );
}

#[test]
fn a_final_release_keeps_no_candidate_and_no_other_channels_package() {
    let repo = repo(&["deb"], &["debian12"]);
    let all = publish(&repo, "--channel rc --rc 1", "debian12");
    assert!(publish(&repo, "--channel rc --rc 2", "debian12").is_empty());
    repo.rockpkg("repo promote rc staging --version 7.14.0~rc1").ok();
    assert_eq!(publish(&repo, "--channel staging", "debian12"), all);
    assert_eq!(publish(&repo, "--release 2", "debian12"), all);
}

#[test]
fn moved_files_and_successors_are_published_once() {
    require!("root", "apt-get", "dnf");
    let repo = repo(&["deb", "rpm"], &["debian12", "rhel9"]);
    repo.prebuilt("old", &[("share/old.txt", "1")]).file("recipes/lib/share/moving.txt", "1");
    repo.rockpkg("build").ok();
    let clients = [Manager::Apt, Manager::Dnf].map(|manager| repo.client(manager, "stable"));
    clients.iter().for_each(|client| drop(client.install(&["amdrocm-app", "amdrocm-old"]).ok()));
    fs_err::rename(repo.path("recipes/lib/share/moving.txt"), repo.path("recipes/app/share/moving.txt")).unwrap();
    fs_err::remove_file(repo.path("recipes/old.toml")).unwrap();
    repo.append("recipes/app.toml", "replaces = [\"old\"]");
    assert_eq!(publish(&repo, NEXT, "debian12"), ["app", "app7.14", "lib", "lib7.14", "old", "old7.14"]);
    repo.untouched_by(|| publish(&repo, NEXT, "debian12"));
    repo.replace("recipes/blas.toml", "#pragma once", "// new");
    assert_eq!(publish(&repo, NEXT, "debian12"), ["blas-dev7.14"]);
    for client in clients {
        client.upgrade().ok();
        client.sh(&format!("cd {PREFIX}/share; echo *")).ok().prints("app.txt lib.txt moving.txt");
    }
    repo.rockpkg("verify --rebuild").ok().never_says("not compared");
}

#[test]
fn a_debug_package_has_the_version_of_the_package_that_it_describes() {
    require!("cc", "objcopy");
    let repo = repo(&["deb"], &["debian12"]);
    repo.matrix("debug = true").file("recipes/tool/tool.c", "int main(void) { return 0; }\n");
    let run = "mkdir \"$DESTDIR$PREFIX/bin\"; cc $CFLAGS tool.c -o \"$DESTDIR$PREFIX/bin/tool\"";
    repo.local_recipe("tool", &format!("system = \"script\"\nrun = '{run}'"));
    repo.rockpkg("build").ok();
    // Only the source in the debug package changes.
    repo.append("recipes/tool/tool.c", "/* A comment. */");
    assert_eq!(publish(&repo, NEXT, "debian12"), ["tool", "tool7.14", "tool7.14-dbgsym"]);
}
