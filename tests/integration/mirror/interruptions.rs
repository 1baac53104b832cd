//! A mirror run that is killed, or meets a full disk, leaves the old content or the new, and the next run finishes.

use std::path::Path;

use super::foreign_repo::ForeignRepo;
use super::support::{Mirror, repo_of};
use crate::harness::faults::{self, Fault, Step};
use crate::harness::{Execute, Foreign, Manager, Run, other_key, require, sh, tree};

/// Which of a run's steps are tried.
type Choice = fn(Vec<Step>) -> Vec<Step>;

/// Every kill that clients could notice, and a sample of the other steps.
fn some(steps: Vec<Step>) -> Vec<Step> {
    let is_chosen = |(index, step): &(usize, Step)| step.is_visible && step.fault == Fault::Kill || index % 13 == 0;
    steps.into_iter().enumerate().filter(is_chosen).map(|(_, step)| step).collect()
}

/// `old` is behind its upstream. `content` says what a mirror offers, and `verify` holds that command's flags.
fn survives(choose: Choice, old: &Mirror, flags: &str, verify: &str, content: impl Fn(&Mirror) -> String + Sync) {
    let fresh = || {
        let mirror = Mirror::of(&old.url, &old.machine.path("trusted.asc"));
        tree::copy(&old.out(), &mirror.out());
        mirror
    };
    let new = fresh();
    let steps = choose(faults::steps(&new.command(flags), &new.out()));
    let contents = [content(old), content(&new)];
    assert_ne!(contents[0], contents[1]);
    faults::each(&steps, |step| {
        let mirror = fresh();
        let run = step.run(&mirror.command(flags))?;
        // The fault strikes each thread, so it can also strike the write of the message itself.
        let is_explained = run.mentions("No space left") || step.call == "write" && !run.mentions("error");
        assert!(matches!(run.code, None | Some(0)) || run.code == Some(1) && is_explained, "{run}");
        mirror.verify(verify).ok();
        assert!(contents.contains(&content(&mirror)), "{}", content(&mirror));
        mirror.run(flags).ok();
        mirror.verify(verify).ok();
        assert_eq!((content(&mirror), mirror.files("*.{deb,rpm}")), (contents[1].clone(), new.files("*.{deb,rpm}")));
        Some(())
    });
}

fn of_rockpkg(choose: Choice, flags: &str) {
    require!("strace", "rpmbuild");
    let upstream = repo_of(&["tool"]);
    upstream.publish(Manager::Dnf, &[Foreign::new("tool", "1-1")]);
    let old = Mirror::of(upstream.out().display(), &upstream.out().join("key.asc"));
    old.run(flags).ok();
    let newer = Foreign::new("tool", "2-1");
    upstream.add(&[upstream.deb(newer), upstream.rpm(newer)], "--distro debian12,rhel9").ok();
    upstream.rockpkg("repo remove tool --version 1-1").ok();
    survives(choose, &old, &format!("{flags} --grace 0s"), "", |mirror| mirror.packages().join("\n"));
}

fn of_reprepro(choose: Choice) {
    require!("strace", "gpg", "reprepro");
    let foreign = ForeignRepo::new();
    let publish = |version| foreign.reprepro(&[&Foreign::new("tool", version).deb(&foreign.0.path("made"))]);
    publish("1-1");
    let old = foreign.mirror_at(foreign.public().display());
    old.run("--suite lab --arch amd64 --component main").ok();
    publish("2-1");
    let index = |mirror: &Mirror| mirror.machine.read("repo-out/dists/lab/main/binary-amd64/Packages");
    let section = "--suite lab --arch amd64 --component main";
    survives(choose, &old, &format!("{section} --grace 0s"), &format!("{section} --trust trusted.asc"), index);
}

fn subset() -> String {
    format!("tool --key {}", other_key().display())
}

#[test]
fn an_exact_mirror_survives_kills_and_a_full_disk() {
    of_rockpkg(some, "");
}

#[test]
fn a_mirror_of_another_tool_survives_kills_and_a_full_disk() {
    of_reprepro(some);
}

#[test]
fn a_subset_survives_kills_and_a_full_disk() {
    of_rockpkg(|steps| some(steps).into_iter().step_by(3).collect(), &subset());
}

#[test]
#[ignore = "takes minutes"]
fn exact_mirrors_survive_both_faults_at_every_step() {
    of_rockpkg(|steps| steps, "");
    of_reprepro(|steps| steps);
}

#[test]
#[ignore = "takes minutes"]
fn a_subset_survives_both_faults_at_every_step() {
    of_rockpkg(|steps| steps, &subset());
}

/// Runs the mirror with a copy of its folder on a file system of this size, and brings back the result.
fn on_small_disk(mirror: &Mirror, size: &str, disk: &Path) -> Run {
    let script = r#"size=$1 disk=$2 out=$3; shift 3
        mount -t tmpfs -o "size=$size" tmpfs "$disk"; cp -a "$out/." "$disk"; mount --bind "$disk" "$out"
        "$@" || status=$?
        umount "$out"; rm -r "$out"; cp -a "$disk" "$out"; exit "${status:-0}""#;
    let (job, mut command) = (mirror.command(""), sh(r#"exec unshare --mount sh -ec "$@""#));
    command.args([script, "sh", size]).arg(disk).arg(mirror.out()).arg(job.get_program()).args(job.get_args());
    command.current_dir(mirror.machine.root()).run()
}

#[test]
fn a_disk_that_really_fills_leaves_the_old_content() {
    require!("root");
    let upstream = repo_of(&["tool"]);
    let (mirror, _server) = Mirror::over_http(&upstream.out());
    mirror.run("").ok();
    let noise = hex::encode((0..1 << 18).map(|_| rand::random()).collect::<Vec<u8>>());
    upstream.publish(Manager::Apt, &[Foreign { content: Some(&noise), ..Foreign::new("large", "1-1") }]);

    let disk = crate::harness::scratch();
    on_small_disk(&mirror, "200k", disk.path()).exits(1).says("No space left");
    mirror.verify("").ok();
    assert_eq!(mirror.packages(), ["debian12 tool 1-1"]);
    on_small_disk(&mirror, "2m", disk.path()).ok();
    mirror.verify("").ok();
    assert_eq!(mirror.packages().len(), 2);
}
