//! Lost and damaged files: `verify` sees them, `--repair` or the same command mends them, and nothing starts afresh.

use std::path::Path;

use crate::harness::{Client, Execute, Foreign, Manager, Repo, Workspace, other_key, require, sh, shared, tree};

/// Two releases in `stable`, a nightly and a named snapshot, in every format, with the workspace and its cache.
fn published() -> Repo {
    let folder = shared("published", |folder| {
        let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
        workspace.per_target("blas").build(&["--base-url", "http://127.0.0.1/repository"]);
        workspace.build(&["--channel", "nightly", "--date", "2026-01-01"]);
        workspace.run(["repo", "snapshot", "paper"]).ok();
        workspace.build(&["--release", "2"]);
        tree::copy(workspace.root(), folder);
    });
    let repo = Repo::new();
    tree::copy(&folder, repo.root());
    repo
}

fn remove(repo: &Repo, path: impl AsRef<Path>) {
    sh(r#"rm -r "$1""#).arg(repo.out().join(path)).run().ok();
}

fn sums(repo: &Repo) -> Vec<String> {
    tree::find(&repo.out(), "*.{deb,rpm,whl,tar.gz}").iter().map(|file| tree::sha256(file)).collect()
}

#[test]
fn verify_sees_the_loss_of_every_file() {
    let repo = published();
    let files = tree::find(&repo.out(), "*").into_iter().filter(|file| file.is_file());
    let files = files.filter(|file| !file.ends_with(".lock") && !file.ends_with(".areas"));
    let mut unseen = Vec::new();
    for file in files
        .filter(|file| !file.starts_with(repo.out().join("nightly")) && !file.starts_with(repo.out().join("snapshots")))
    {
        fs_err::rename(&file, repo.path("aside")).unwrap();
        let run = repo.rockpkg_keyless("verify --channel stable");
        if run.code != Some(1) && !run.mentions("was interrupted") {
            unseen.push(file.strip_prefix(repo.out()).unwrap().display().to_string());
        }
        fs_err::rename(repo.path("aside"), &file).unwrap();
    }
    // The indexes of release 1, which nothing lists any more.
    unseen.retain(|path| !path.contains("/by-hash/") && !path.ends_with(".xml.gz"));
    assert_eq!(unseen, Vec::<String>::new());
    repo.rockpkg_keyless("verify").ok();
}

#[test]
fn verify_sees_the_loss_of_a_whole_channel_or_snapshot_or_of_its_state() {
    for (lost, publication) in [
        (&["stable"][..], "stable"),
        (&["snapshots/paper"], "snapshots/paper"),
        (&["nightly/state"], "nightly"),
        // The last release kept no list of publications.
        (&["nightly/state", ".areas"], "nightly"),
        (&["snapshots/paper/state", ".areas"], "snapshots/paper"),
    ] {
        let repo = published();
        lost.iter().for_each(|path| remove(&repo, path));
        for words in ["verify", "verify --repair"] {
            repo.rockpkg(words).exits(1).says(&format!("{publication}/state/head is missing"));
        }
    }

    let repo = published();
    remove(&repo, "stable");
    repo.untouched_by(|| repo.rockpkg("build").exits(1).says("if you deleted it on purpose"));
    repo.rockpkg("mirror repo-out --trust repo-out/key.asc --out copy").exits(1).says("stable/state/head is missing");
    repo.replace("repo-out/.areas", "stable\n", "");
    repo.rockpkg("build").ok();
    repo.rockpkg("verify").ok();
}

#[test]
fn verify_sees_a_ready_file_or_a_page_that_is_cut_short_but_takes_an_edited_address() {
    let repo = published();
    let [sources, repo_file] =
        ["debian12/amdrocm-stable.sources", "rhel9/amdrocm-stable.repo"].map(|file| format!("stable/{file}"));
    for file in [&sources, &repo_file, "index.html", "key.asc"] {
        let whole = repo.read(format!("repo-out/{file}"));
        repo.file(format!("repo-out/{file}"), &whole[..whole.len() - 30]);
        repo.rockpkg("verify").exits(1).says(&format!("{file} is missing or cut short"));
        repo.rockpkg("verify --repair").ok();
        assert_eq!(repo.read(format!("repo-out/{file}")), whole);
    }
    repo.replace(&format!("repo-out/{sources}"), "/repository/", "/copy/");
    repo.rockpkg("verify").ok();
}

#[test]
fn the_same_build_restores_its_packages_byte_for_byte_and_all_that_clients_read() {
    require!("root", "dnf");
    let repo = published();
    let (before, history) = (sums(&repo), repo.rockpkg("repo history").stdout);
    let lost = "{*7.14.0-2*.deb,*7.14.0-2*.rpm,*post2*.whl*,*post2*.tar.gz,InRelease,repomd.xml,*.xml.gz,*.sources,SHA256SUMS}";
    let lost = tree::find(&repo.out().join("stable"), lost).into_iter().chain([
        "key.asc".into(),
        "index.html".into(),
        "state/site.json".into(),
    ]);
    lost.filter(|file| !file.to_str().unwrap().contains("provenance")).for_each(|file| remove(&repo, file));
    repo.rockpkg("build --release 2").ok().says("restored what was lost");
    repo.rockpkg("verify").ok();
    assert_eq!((sums(&repo), repo.rockpkg("repo history").stdout), (before, history));
    assert!(repo.read("repo-out/stable/debian12/amdrocm-stable.sources").contains("http://127.0.0.1/repository"));

    repo.rockpkg(&format!("build --release 2 --base-url file://{}", repo.out().display())).ok().never_says("restored");
    Client::new(Manager::Dnf).with(&repo.out(), "stable").install(&["amdrocm-blas"]).ok();
}

#[test]
fn adding_a_package_again_restores_it() {
    require!("dpkg-deb", "rpmbuild");
    let (repo, package) = (Repo::new(), Foreign::new("t-tool", "1-1"));
    let files = [repo.deb(package), repo.rpm(package)];
    repo.add(&files, "--distro debian12,rhel9").ok();
    tree::find(&repo.out(), "*.{deb,rpm}").iter().for_each(|file| remove(&repo, file));
    repo.rockpkg("verify --repair").exits(1).says("t-tool_1-1_amd64.deb is missing").says("`repo add`");
    // A signature holds its time, in seconds, so the rpm comes back with other bytes.
    std::thread::sleep(std::time::Duration::from_secs(1));
    repo.add(&files, "--distro debian12,rhel9").ok();
    repo.rockpkg("verify").ok();
}

#[test]
fn repair_mends_from_the_state_from_other_copies_and_from_the_cache() {
    let repo = published();
    let before = sums(&repo);
    // Damage in place reaches every hard link, so only the cache has these.
    tree::find(&repo.out().join("stable"), "amdrocm-blas-host*.{deb,rpm}").iter().for_each(|file| tree::damage(file));
    tree::find(&repo.out().join("nightly"), "{*.whl,*.tar.gz,*.metadata,*.xml.gz,Packages.gz,*.repo}")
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
        remove(&repo, path);
    }
    for file in ["stable/state/head", "nightly/state/head", "nightly/state/published", "state"] {
        remove(&repo, file);
    }
    repo.rockpkg("verify").exits(1).says("state/repository is missing");
    repo.rockpkg_keyless("verify --repair").exits(2).says("`--key`");

    // No signed release file vouches for a head of `stable` any more, nor has another head been left to show the key.
    repo.rockpkg("verify --repair").exits(2).says("has signed no channel");
    let sound = published();
    fs_err::copy(sound.out().join("stable/state/head"), repo.out().join("stable/state/head")).unwrap();
    repo.rockpkg("verify --repair").ok().says("Restored state/repository").says("no problems").says("snapshots/paper");
    assert_eq!(sums(&repo), before);
    for file in ["index.html", "key.asc", "stable/rhel9/amdrocm-stable.repo", "nightly/rhel9/amdrocm-nightly.repo"] {
        assert_eq!(repo.read(format!("repo-out/{file}")), sound.read(format!("repo-out/{file}")), "{file}");
    }
    repo.untouched_by(|| repo.rockpkg("verify --repair --json").ok().json_is("/repaired", serde_json::json!([])));
}

#[test]
fn repair_names_what_it_cannot_mend_and_signs_nothing_that_no_signature_vouches_for() {
    let repo = published();
    let deb = repo.published("nightly", "amdrocm-blas-host*.deb");
    remove(&repo, &deb);
    fs_err::remove_dir_all(repo.path(".rockpkg/cache/builds")).unwrap();
    remove(&repo, "stable/state/head");
    remove(&repo, "stable/debian12/dists/stable/InRelease");
    let run =
        repo.rockpkg("verify --repair").exits(1).says("`--repair` cannot restore these").never_says("started blas");
    run.says(deb.file_name().unwrap().to_str().unwrap()).says("stable/state/head is missing");

    let repo = published();
    remove(&repo, "state/repository");
    repo.append(
        "repo-out/key.asc",
        &repo.keyless().args(["key", "export", "--out", "none", "--key"]).arg(other_key()).run().ok().stdout,
    );
    repo.rockpkg("verify --repair").exits(2).says("no signed file lists it").says("`--trust`");
    repo.rockpkg("verify --repair --trust repo-out/key.asc").ok();
}

#[test]
fn lost_state_is_never_taken_for_a_new_repository_or_channel() {
    for (lost, mend) in [
        (&["state/repository"][..], "verify --repair"),
        (&["stable/state"], "verify --repair"),
        (&["state", "stable/state", "nightly/state"], "restore its state"),
    ] {
        let repo = published();
        lost.iter().for_each(|path| remove(&repo, path));
        for words in ["build --release 3", "repo snapshot paper", "repo prune --grace 0s"] {
            let run = repo.untouched_by(|| repo.rockpkg(words).fails());
            assert!(run.mentions(mend) || !words.starts_with("build"), "{run}");
        }
    }
}

#[test]
fn one_channels_damage_stops_no_other() {
    for damaged in ["head", "objects/*"] {
        let repo = published();
        let files = sh(&format!("ls nightly/state/{damaged}")).current_dir(repo.out()).run().ok().lines();
        files.iter().for_each(|file| tree::damage(&repo.out().join(file)));
        repo.rockpkg("build --release next").ok().says("`nightly` is damaged").says("7.14.0-3");
        repo.rockpkg("repo promote stable staging --version 7.14.0").ok();
        repo.rockpkg("verify --channel stable").ok();
        repo.rockpkg("build --channel nightly").exits(1).says("verify --repair");
    }
}

#[test]
fn a_new_address_passes_over_a_damaged_channel_and_fails_at_one_that_it_cannot_write() {
    const MOVE: &str = "build --release 2 --base-url http://127.0.0.1/moved";
    let repo = published();
    let head = repo.read("repo-out/nightly/state/head");
    let objects = tree::find(&repo.out().join("nightly/state/objects"), "*");
    let is_snapshot = |file: &Path| head.contains(file.file_prefix().unwrap().to_str().unwrap());
    objects.iter().filter(|file| !is_snapshot(file)).for_each(|file| remove(&repo, file));
    repo.rockpkg(MOVE).ok().says("`nightly` is damaged, and is left as it is");
    assert!(repo.read(repo.published("snapshots/paper", "*.repo")).contains("/moved/"));

    let repo = published();
    fs_err::rename(repo.out().join("nightly/rhel9"), repo.path("elsewhere")).unwrap();
    repo.symlink("repo-out/nightly/rhel9", repo.path("elsewhere"));
    repo.rockpkg(MOVE).exits(1).says("is a symbolic link").never_says("is damaged");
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
        let repo = Repo::new();
        repo.file(format!("repo-out/{own}"), "mine");
        repo.add(&[repo.deb(Foreign::new("t-tool", "1-1"))], "--distro debian12").exits(2).says("move");
        assert_eq!(repo.read(format!("repo-out/{own}")), "mine");
    }
    let repo = Repo::new();
    repo.file("repo-out/README.md", "mine").file("elsewhere/thesis", "mine");
    repo.publish(Manager::Apt, &[Foreign::new("t-tool", "1-1")]);
    repo.rockpkg("repo snapshot old").ok();
    remove(&repo, "snapshots/old");
    repo.symlink("repo-out/snapshots/old", repo.path("elsewhere"))
        .symlink("repo-out/stable/debian12/pool/main/u", repo.path("elsewhere"));
    repo.rockpkg("repo snapshot old --delete").ok();
    repo.add(&[repo.deb(Foreign::new("u-tool", "1-1"))], "--distro debian12").exits(1).says("is a symbolic link");
    assert_eq!(Vec::from_iter(tree::listing(&repo.path("elsewhere")).into_keys()), ["thesis"]);
}
