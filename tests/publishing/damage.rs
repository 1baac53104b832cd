//! Lost and damaged files: `verify` sees them, `--repair` or the same command mends them, and nothing starts afresh.

use std::path::Path;

use crate::harness::{Client, Depot, Execute, Foreign, Manager, Workspace, other_key, require, sh, shared, tree};

/// Two releases in `stable`, a nightly and a named snapshot, in every format, with the workspace and its cache.
fn published() -> Depot {
    let folder = shared("published", |folder| {
        let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
        workspace.per_target("blas").build(&["--base-url", "http://127.0.0.1/repository"]);
        workspace.build(&["--channel", "nightly", "--date", "2026-01-01"]);
        workspace.run(["repo", "snapshot", "paper"]).ok();
        workspace.build(&["--release", "2"]);
        tree::copy(workspace.root(), folder);
    });
    let depot = Depot::new();
    tree::copy(&folder, depot.root());
    depot
}

fn remove(depot: &Depot, path: impl AsRef<Path>) {
    sh(r#"rm -r "$1""#).arg(depot.out().join(path)).run().ok();
}

fn sums(depot: &Depot) -> Vec<String> {
    tree::find(&depot.out(), "*.{deb,rpm,whl,tar.gz}").iter().map(|file| tree::sha256(file)).collect()
}

#[test]
fn verify_sees_the_loss_of_every_file() {
    let depot = published();
    let files = tree::find(&depot.out(), "*").into_iter().filter(|file| file.is_file());
    let files = files.filter(|file| !file.ends_with(".lock") && !file.ends_with(".areas"));
    let mut unseen = Vec::new();
    for file in files.filter(|file| {
        !file.starts_with(depot.out().join("nightly")) && !file.starts_with(depot.out().join("snapshots"))
    }) {
        fs_err::rename(&file, depot.path("aside")).unwrap();
        let run = depot.rockpkg_keyless("verify --channel stable");
        if run.code != Some(1) && !run.mentions("was interrupted") {
            unseen.push(file.strip_prefix(depot.out()).unwrap().display().to_string());
        }
        fs_err::rename(depot.path("aside"), &file).unwrap();
    }
    // The indexes of release 1, which nothing lists any more.
    unseen.retain(|path| !path.contains("/by-hash/") && !path.ends_with(".xml.gz"));
    assert_eq!(unseen, Vec::<String>::new());
    depot.rockpkg_keyless("verify").ok();
}

#[test]
fn verify_sees_the_loss_of_a_whole_channel_or_snapshot_or_of_its_state() {
    for (lost, area) in [
        (&["stable"][..], "stable"),
        (&["snapshots/paper"], "snapshots/paper"),
        (&["nightly/state"], "nightly"),
        // The last release kept no list of areas.
        (&["nightly/state", ".areas"], "nightly"),
        (&["snapshots/paper/state", ".areas"], "snapshots/paper"),
    ] {
        let depot = published();
        lost.iter().for_each(|path| remove(&depot, path));
        for words in ["verify", "verify --repair"] {
            depot.rockpkg(words).exits(1).says(&format!("{area}/state/head is missing"));
        }
    }

    let depot = published();
    remove(&depot, "stable");
    depot.untouched_by(|| depot.rockpkg("build").exits(1).says("if you deleted it on purpose"));
    depot.rockpkg("mirror repo-out --trust repo-out/key.asc --out copy").exits(1).says("stable/state/head is missing");
    depot.replace("repo-out/.areas", "stable\n", "");
    depot.rockpkg("build").ok();
    depot.rockpkg("verify").ok();
}

#[test]
fn verify_sees_a_ready_file_or_a_page_that_is_cut_short_but_takes_an_edited_address() {
    let depot = published();
    let [sources, repo] =
        ["debian12/amdrocm-stable.sources", "rhel9/amdrocm-stable.repo"].map(|file| format!("stable/{file}"));
    for file in [&sources, &repo, "index.html", "key.asc"] {
        let whole = depot.read(format!("repo-out/{file}"));
        depot.file(format!("repo-out/{file}"), &whole[..whole.len() - 30]);
        depot.rockpkg("verify").exits(1).says(&format!("{file} is missing or cut short"));
        depot.rockpkg("verify --repair").ok();
        assert_eq!(depot.read(format!("repo-out/{file}")), whole);
    }
    depot.replace(&format!("repo-out/{sources}"), "/repository/", "/copy/");
    depot.rockpkg("verify").ok();
}

#[test]
fn the_same_build_restores_its_packages_byte_for_byte_and_all_that_clients_read() {
    require!("root", "dnf");
    let depot = published();
    let (before, history) = (sums(&depot), depot.rockpkg("repo history").stdout);
    let lost = "{*7.14.0-2*.deb,*7.14.0-2*.rpm,*post2*.whl*,*post2*.tar.gz,InRelease,repomd.xml,*.xml.gz,*.sources,SHA256SUMS}";
    let lost = tree::find(&depot.out().join("stable"), lost).into_iter().chain([
        "key.asc".into(),
        "index.html".into(),
        "state/site.json".into(),
    ]);
    lost.filter(|file| !file.to_str().unwrap().contains("provenance")).for_each(|file| remove(&depot, file));
    depot.rockpkg("build --release 2").ok().says("restored what was lost");
    depot.rockpkg("verify").ok();
    assert_eq!((sums(&depot), depot.rockpkg("repo history").stdout), (before, history));
    assert!(depot.read("repo-out/stable/debian12/amdrocm-stable.sources").contains("http://127.0.0.1/repository"));

    depot
        .rockpkg(&format!("build --release 2 --base-url file://{}", depot.out().display()))
        .ok()
        .never_says("restored");
    Client::new(Manager::Dnf).with(&depot.out(), "stable").install(&["amdrocm-blas"]).ok();
}

#[test]
fn adding_a_package_again_restores_it() {
    require!("dpkg-deb", "rpmbuild");
    let (depot, package) = (Depot::new(), Foreign::new("t-tool", "1-1"));
    let files = [depot.deb(package), depot.rpm(package)];
    depot.add(&files, "--distro debian12,rhel9").ok();
    tree::find(&depot.out(), "*.{deb,rpm}").iter().for_each(|file| remove(&depot, file));
    depot.rockpkg("verify --repair").exits(1).says("t-tool_1-1_amd64.deb is missing").says("`repo add`");
    depot.add(&files, "--distro debian12,rhel9").ok();
    depot.rockpkg("verify").ok();
}

#[test]
fn repair_mends_from_the_state_from_other_copies_and_from_the_cache() {
    let depot = published();
    let before = sums(&depot);
    // Damage in place reaches every hard link, so only the cache has these.
    tree::find(&depot.out().join("stable"), "amdrocm-blas-host*.{deb,rpm}").iter().for_each(|file| tree::damage(file));
    tree::find(&depot.out().join("nightly"), "{*.whl,*.tar.gz,*.metadata,*.xml.gz,Packages.gz,*.repo}")
        .iter()
        .for_each(|file| tree::damage(file));
    for path in [
        "snapshots/paper/debian12",
        "snapshots/paper/provenance",
        "stable/spack",
        "stable/debian12/dists",
        "index.html",
        "key.asc",
    ] {
        remove(&depot, path);
    }
    for file in ["stable/state/head", "nightly/state/head", "nightly/state/published", "state"] {
        remove(&depot, file);
    }
    depot.rockpkg("verify").exits(1).says("state/repository is missing");
    depot.rockpkg_keyless("verify --repair").exits(2).says("`--key`");

    // No signed entry point vouches for a head of `stable` any more, nor has another head been left to show the key.
    depot.rockpkg("verify --repair").exits(2).says("has signed no channel");
    let sound = published();
    fs_err::copy(sound.out().join("stable/state/head"), depot.out().join("stable/state/head")).unwrap();
    depot.rockpkg("verify --repair").ok().says("Restored state/repository").says("no problems").says("snapshots/paper");
    assert_eq!(sums(&depot), before);
    for file in ["index.html", "key.asc", "stable/rhel9/amdrocm-stable.repo", "nightly/rhel9/amdrocm-nightly.repo"] {
        assert_eq!(depot.read(format!("repo-out/{file}")), sound.read(format!("repo-out/{file}")), "{file}");
    }
    depot.untouched_by(|| depot.rockpkg("verify --repair --json").ok().json_is("/repaired", serde_json::json!([])));
}

#[test]
fn repair_names_what_it_cannot_mend_and_signs_nothing_that_no_signature_vouches_for() {
    let depot = published();
    let deb = depot.published("nightly", "amdrocm-blas-host*.deb");
    remove(&depot, &deb);
    fs_err::remove_dir_all(depot.path(".rockpkg/cache/builds")).unwrap();
    remove(&depot, "stable/state/head");
    remove(&depot, "stable/debian12/dists/stable/InRelease");
    let run = depot.rockpkg("verify --repair").exits(1).says("`--repair` cannot mend these").never_says("started blas");
    run.says(deb.file_name().unwrap().to_str().unwrap()).says("stable/state/head is missing");

    let depot = published();
    remove(&depot, "state/repository");
    depot.append(
        "repo-out/key.asc",
        &depot.keyless().args(["key", "export", "--out", "none", "--key"]).arg(other_key()).run().ok().stdout,
    );
    depot.rockpkg("verify --repair").exits(2).says("nothing signed vouches for it").says("`--trust`");
    depot.rockpkg("verify --repair --trust repo-out/key.asc").ok();
}

#[test]
fn lost_state_is_never_taken_for_a_new_repository_or_channel() {
    for (lost, mend) in [
        (&["state/repository"][..], "verify --repair"),
        (&["stable/state"], "verify --repair"),
        (&["state", "stable/state", "nightly/state"], "restore its state"),
    ] {
        let depot = published();
        lost.iter().for_each(|path| remove(&depot, path));
        for words in ["build --release 3", "repo snapshot paper", "repo prune --grace 0s"] {
            let run = depot.untouched_by(|| depot.rockpkg(words).fails());
            assert!(run.mentions(mend) || !words.starts_with("build"), "{run}");
        }
    }
}

#[test]
fn one_channels_damage_stops_no_other() {
    for damaged in ["head", "objects/*"] {
        let depot = published();
        let files = sh(&format!("ls nightly/state/{damaged}")).current_dir(depot.out()).run().ok().lines();
        files.iter().for_each(|file| tree::damage(&depot.out().join(file)));
        depot.rockpkg("build --release next").ok().says("`nightly` is damaged").says("7.14.0-3");
        depot.rockpkg("repo promote stable staging --version 7.14.0").ok();
        depot.rockpkg("verify --channel stable").ok();
        depot.rockpkg("build --channel nightly").exits(1).says("verify --repair");
    }
}

#[test]
fn a_folder_with_files_of_its_own_is_not_taken_over_and_no_link_is_followed() {
    require!("dpkg-deb");
    for own in [
        ".incoming/upload",
        ".partial/download",
        ".lock",
        "index.html",
        "stable/notes.tar.gz",
        "snapshots/monday/photo",
    ] {
        let depot = Depot::new();
        depot.file(format!("repo-out/{own}"), "mine");
        depot.add(&[depot.deb(Foreign::new("t-tool", "1-1"))], "--distro debian12").exits(2).says("move");
        assert_eq!(depot.read(format!("repo-out/{own}")), "mine");
    }
    let depot = Depot::new();
    depot.file("repo-out/README.md", "mine").file("elsewhere/thesis", "mine");
    depot.stock(Manager::Apt, &[Foreign::new("t-tool", "1-1")]);
    depot.rockpkg("repo snapshot old").ok();
    remove(&depot, "snapshots/old");
    depot
        .symlink("repo-out/snapshots/old", depot.path("elsewhere"))
        .symlink("repo-out/stable/debian12/pool/main/u", depot.path("elsewhere"));
    depot.rockpkg("repo snapshot old --delete").ok();
    depot.add(&[depot.deb(Foreign::new("u-tool", "1-1"))], "--distro debian12").exits(1).says("is a symbolic link");
    assert_eq!(Vec::from_iter(tree::listing(&depot.path("elsewhere")).into_keys()), ["thesis"]);
}
