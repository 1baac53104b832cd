//! Killed at any moment, every tag that is served has its blobs, and the next run finishes the job.

use super::support::{blobs, copy_of, night, stored_tags, two_nights};
use crate::harness::faults::{self, Fault, Step};
use crate::harness::{Execute, Repo, require};

/// Tries every `stride`th kill before a change that clients can see, each on a copy of `start`.
fn survives(start: &Repo, words: &str, out: &str, stride: usize) {
    let job = |repo: &Repo| {
        let mut command = repo.command();
        command.args(words.split(' ')).arg("--out").arg(repo.path(out));
        command
    };
    let content = |repo: &Repo| (stored_tags(&repo.path(out), "nightly"), blobs(&repo.path(out), "nightly"));
    let (root, whole) = (start.root(), copy_of(start.root()));
    let mut steps = faults::steps(&job(&whole), &whole.path(out));
    steps.retain(|step| step.fault == Fault::Kill && step.is_visible && !step.call.contains("dir"));
    let (old, new) = (content(start), content(&whole));
    assert_ne!(old.0, new.0);
    faults::each(&steps.into_iter().step_by(stride).collect::<Vec<Step>>(), |step| {
        let repo = copy_of(root);
        step.run(&job(&repo))?;
        let (tags, _) = content(&repo);
        assert!(tags.iter().all(|(tag, digest)| [&old.0, &new.0].iter().any(|known| known.get(tag) == Some(digest))));
        assert!(old.0.keys().filter(|tag| new.0.contains_key(*tag)).all(|tag| tags.contains_key(tag)));
        let verified = repo.rockpkg(&format!("verify --out {out}"));
        if verified.code != Some(0) {
            verified.says("has 1 problem").says("clients still get what it takes away");
        }

        job(&repo).run().ok();
        repo.rockpkg(&format!("verify --out {out}")).ok().never_says("interrupted");
        assert_eq!(content(&repo), new);
        Some(())
    });
}

fn each_job_survives(stride: usize) {
    let repo = two_nights();
    survives(&repo, "repo prune --channel nightly --keep 1 --grace 0", "repo-out", stride);
    survives(&repo, "repo rollback --channel nightly", "repo-out", stride);
    let mirror = "mirror repo-out --trust repo-out/key.asc --grace 0";
    repo.rockpkg(&format!("{mirror} --out copy")).ok();
    let build = night(&repo, 3);
    repo.rockpkg(&format!("{build} --no-publish")).ok();
    survives(&repo, &build, "repo-out", stride);
    repo.rockpkg(&build).ok();
    repo.rockpkg("repo prune --channel nightly --keep 2 --grace 0").ok();
    survives(&repo, mirror, "copy", stride);
}

#[test]
fn jobs_on_images_survive_a_kill_before_some_visible_changes() {
    require!("strace");
    each_job_survives(3);
}

#[test]
#[ignore = "takes a minute"]
fn jobs_on_images_survive_a_kill_before_each_visible_change() {
    require!("strace");
    each_job_survives(1);
}
