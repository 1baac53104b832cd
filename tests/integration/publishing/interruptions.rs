//! A job that is killed, or meets a full disk, leaves the old or the new content, and the next run finishes it.

use std::process::Command;

use crate::harness::faults::{self, Fault, Step};
use crate::harness::{Execute, Foreign, Manager, Repo, Workspace, other_key, require, sh, tree};

/// So that copies of a repository are the same repository.
const BASE_URL: &str = "--base-url http://127.0.0.1/repository";

fn job(repo: &Repo, words: &str) -> Command {
    let mut command = repo.command();
    command.args(words.split(' '));
    command
}

fn package_files(repo: &Repo) -> Vec<String> {
    tree::listing(&repo.out()).into_keys().filter(|path| path.ends_with(".deb") || path.ends_with(".rpm")).collect()
}

/// Tries the steps that `choose` picks, each on a copy of `start`.
fn survives(start: &Repo, words: &str, choose: fn(Vec<Step>) -> Vec<Step>) {
    start.rockpkg("verify").ok();
    let root = start.root();
    let copy = || {
        let repo = Repo::new();
        tree::copy(root, repo.root());
        repo
    };
    let whole = copy();
    let steps = choose(faults::steps(&job(&whole, words), &whole.out()));
    let (old, new, files) = (start.listed(""), whole.listed(""), package_files(&whole));
    assert_ne!(old, new);
    faults::each(&steps, |step| {
        let repo = copy();
        let run = step.run(&job(&repo, words))?;
        // A link that fails is made as a copy, so the job may succeed all the same.
        let has_succeeded = run.code == Some(0);
        if step.fault == Fault::FullDisk && !has_succeeded {
            run.exits(1).says("No space left on device");
        }
        repo.rockpkg("verify").ok();
        let found = repo.listed("");
        assert!(found == new || found == old && !has_succeeded, "{found:?}");

        repo.rockpkg(words).ok();
        repo.rockpkg("verify").ok().never_says("interrupted");
        assert_eq!((repo.listed(""), package_files(&repo)), (new.clone(), files.clone()));
        Some(())
    });
}

/// A kill before each change that a client can see, and a full disk at every eighth call.
fn sample(steps: Vec<Step>) -> Vec<Step> {
    let (kills, full): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.fault == Fault::Kill);
    let kills = kills.into_iter().filter(|step| step.is_visible && !step.call.contains("dir"));
    kills.chain(full.into_iter().step_by(8)).collect()
}

fn all(steps: Vec<Step>) -> Vec<Step> {
    steps
}

/// With these versions in `stable` for apt and dnf, and version 3 in `next`.
fn published_repo(versions: &[&str]) -> Repo {
    let repo = Repo::new();
    for package in versions.iter().map(|version| Foreign::new("t-tool", version)) {
        repo.deb(package);
        repo.rpm(package);
    }
    repo.add(&["made"], &format!("--distro debian12,rhel9 {BASE_URL}")).ok();
    Foreign::new("t-tool", "3-1").deb(&repo.path("next"));
    Foreign::new("t-tool", "3-1").rpm(&repo.path("next"));
    repo
}

const ADD: &str = "repo add next --distro debian12,rhel9";
const PRUNE: &str = "repo prune --channel stable --keep 1 --grace 0s";

#[test]
fn a_publish_survives_a_kill_before_each_visible_change() {
    require!("strace", "dpkg-deb", "rpmbuild");
    survives(&published_repo(&["1-1"]), ADD, sample);
}

#[test]
fn a_prune_survives_a_kill_before_each_visible_change() {
    require!("strace", "dpkg-deb", "rpmbuild");
    survives(&published_repo(&["1-1", "2-1"]), PRUNE, sample);
}

#[test]
#[ignore = "takes minutes"]
fn a_publish_and_a_prune_survive_both_faults_at_every_system_call() {
    require!("strace", "dpkg-deb", "rpmbuild");
    survives(&published_repo(&["1-1"]), ADD, all);
    survives(&published_repo(&["1-1", "2-1"]), PRUNE, all);
}

#[test]
#[ignore = "takes minutes"]
fn a_new_channel_and_a_rotation_survive_a_kill_before_each_visible_change() {
    require!("strace", "dpkg-deb", "rpmbuild");
    let repo = published_repo(&["1-1"]);
    repo.symlink("new.asc", other_key());
    survives(&repo, "repo promote stable staging --version 1", sample);
    survives(&repo, "key rotate new.asc", sample);
}

#[test]
fn a_publish_to_a_disk_that_is_really_full_does_no_harm_and_finishes_once_there_is_room() {
    require!("root", "dpkg-deb", "rpmbuild");
    let repo = published_repo(&["1-1"]);
    // Each round frees three more pages, and so gets further.
    let script = r#"mkdir small; mount -t tmpfs -o size=1m tmpfs small; cp -a repo-out small
        export ROCKPKG_OUT=small/repo-out
        cat /dev/zero >small/filler || :
        until "$@" repo add next --distro debian12,rhel9; do
            "$@" verify; test -s small/filler; truncate -s -12288 small/filler
        done
        "$@" verify; "$@" repo list"#;
    let (rockpkg, shell) = (repo.command(), sh(script));
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh"]).args(shell.get_args()).current_dir(repo.root());
    let run = command.arg(rockpkg.get_program()).args(rockpkg.get_args()).run().ok();
    run.says("No space left on device").says("free some space").stdout_has("t-tool 3-1");
}

#[test]
fn a_build_that_stopped_between_its_packages_and_its_index_is_finished_by_the_next() {
    require!("strace", "root", "apt-get");
    let [rehearsal, repo] = [(); 2].map(|()| {
        let workspace = Workspace::with_matrix(&["gfx90a", "gfx942"], &["debian12"]);
        workspace.per_target("blas").matrix("[output]\nformats = [\"deb\"]");
        workspace.recipe("hpc", "summary = \"All of it\"\nlicense = \"MIT\"\n[package]\ndepends = [\"blas\"]");
        Repo::of(workspace)
    });
    let steps = faults::steps(&job(&rehearsal, "build"), &rehearsal.out());
    let is_first_index =
        |step: &&Step| step.fault == Fault::Kill && step.call == "linkat" && step.seen.contains("by-hash");
    assert_eq!(steps.iter().find(is_first_index).unwrap().run(&job(&repo, "build")).unwrap().code, None);
    assert_eq!(package_files(&repo), package_files(&rehearsal));
    assert!(tree::find(&repo.out(), "InRelease").is_empty());

    repo.rockpkg("build").ok();
    assert_eq!(repo.listed(""), rehearsal.listed(""));
    let metapackages =
        ["amdrocm-hpc", "amdrocm-hpc7.14", "amdrocm-hpc7.14-gfx90a", "amdrocm-hpc7.14-gfx942", "amdrocm-blas"];
    repo.client(Manager::Apt, "stable").install(&metapackages).ok();
}
