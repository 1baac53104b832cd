//! A job whose requests are held up until the next job has come and gone.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use crate::harness::s3::Bucket;
use crate::harness::{Execute, Foreign, Workspace, require};
use crate::s3::front::{Exchange, Front};
use crate::s3::support::{add, bucket, finish, indexed_names, large_deb, on_bucket, start, verify};

/// From the first request that `stalls`, all of `slow`'s requests wait, its renewals too, until `next` has taken the
/// lock over and ended. Then they all arrive, and must change nothing that `next` left.
#[track_caller]
fn overtake(bucket: &Bucket, mut slow: Command, stalls: fn(&Exchange) -> bool, mut next: Command) {
    let (gate, is_stalled, (arrive, arrived)) = (Arc::new(OnceLock::new()), AtomicBool::new(false), mpsc::channel());
    let opened = gate.clone();
    let front = Front::start(bucket, move |exchange| {
        let is_first = stalls(exchange) && !is_stalled.swap(true, Ordering::SeqCst);
        let tell = || is_first.then(|| arrive.send(()));
        tell();
        if is_stalled.load(Ordering::SeqCst) {
            opened.wait();
        }
        let answer = exchange.forward();
        tell();
        answer
    });
    slow.env("ROCKPKG_S3_LOCK_SECONDS", "4");
    let mut job = start(front.before(slow));
    while arrived.recv_timeout(Duration::from_millis(100)).is_err() {
        assert!(job.try_wait().unwrap().is_none(), "it never stalled: {}", finish(job));
    }
    next.run().ok().says("lapses in 4 s");
    let left = bucket.objects();
    gate.set(()).unwrap();
    arrived.recv().unwrap();
    let (run, found) = (finish(job), bucket.objects());
    let changed = Vec::from_iter(left.iter().filter(|object| !found.contains(object)));
    assert!(changed.is_empty(), "{changed:#?}\n{run}");
    run.exits(1).says("another job changed").says("run the same command again");
    verify(bucket);
}

fn add_rpm(machine: &Workspace, bucket: &Bucket, content: &str, distros: &str) -> Command {
    let mut command = on_bucket(machine, bucket, &format!("repo add --distro {distros}"));
    command.arg(Foreign { content: Some(content), ..Foreign::new("tool", "1-1") }.rpm(&machine.path(content)));
    command
}

#[test]
fn a_late_upload_or_copy_leaves_the_next_jobs_rpm() {
    require!("rpmbuild");
    let upload: fn(&Exchange) -> bool = |exchange| exchange.is("PUT", ".rpm");
    let copy: fn(&Exchange) -> bool = |exchange| exchange.is("PUT", ".rpm") && exchange.body.is_empty();
    for (stalls, distro) in [(upload, "rhel8"), (copy, "rhel9")] {
        let (bucket, machine) = (bucket!(), Workspace::empty());
        let slow = add_rpm(&machine, &bucket, "slow", "rhel8,rhel9");
        overtake(&bucket, slow, stalls, add_rpm(&machine, &bucket, "next", distro));
    }
}

#[test]
fn the_late_end_of_an_upload_in_parts_leaves_the_next_jobs_file() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    large_deb(&machine, "0123456789abcdef");
    let mut next = on_bucket(&machine, &bucket, "repo add --distro debian12");
    next.arg(Foreign { arch: Some("all"), ..Foreign::new("large", "1-1") }.deb(&machine.path("made")));
    let is_end = |exchange: &Exchange| exchange.is("POST", ".deb") && !exchange.body.is_empty();
    overtake(&bucket, on_bucket(&machine, &bucket, "repo add large.deb --distro debian12"), is_end, next);
}

#[test]
fn a_late_release_file_leaves_the_next_jobs() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let (slow, next) = (add(&machine, &bucket, "slow"), add(&machine, &bucket, "next"));
    overtake(&bucket, slow, |exchange| exchange.is("PUT", "Packages.gz"), next);
    assert_eq!(indexed_names(&bucket), ["next", "slow"]);
}

#[test]
fn a_late_deletion_leaves_a_file_that_the_next_job_put_back() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    add(&machine, &bucket, "back").arg(Foreign::new("kept", "1-1").deb(&machine.path("made"))).run().ok();
    on_bucket(&machine, &bucket, "repo remove back").run().ok();
    let is_deletion = |exchange: &Exchange| {
        exchange.is("DELETE", ".deb") || String::from_utf8_lossy(&exchange.body).contains(".deb</Key>")
    };
    overtake(
        &bucket,
        on_bucket(&machine, &bucket, "repo prune --channel stable --grace 0s"),
        is_deletion,
        add(&machine, &bucket, "back"),
    );
    assert_eq!(indexed_names(&bucket), ["back", "kept"]);
}

#[test]
fn a_late_commit_never_lists_files_that_the_next_job_pruned() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    add(&machine, &bucket, "first").run().ok();
    let prune = on_bucket(&machine, &bucket, "repo prune --channel stable --grace 0s");
    overtake(&bucket, add(&machine, &bucket, "slow"), |exchange| exchange.is("PUT", "state/head"), prune);
    assert_eq!(indexed_names(&bucket), ["first", "slow"]);
}

#[test]
fn a_renewal_that_is_never_answered_does_not_cost_a_job_its_lock() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let (is_uploading, has_hung, (arrive, arrived)) = (AtomicBool::new(false), AtomicBool::new(false), mpsc::channel());
    let front = Front::start(&bucket, move |exchange| {
        if exchange.is("PUT", ".deb") && !is_uploading.swap(true, Ordering::SeqCst) {
            arrive.send(()).unwrap();
            std::thread::sleep(Duration::from_secs(12));
        }
        let is_due = exchange.is("PUT", ".lock") && is_uploading.load(Ordering::SeqCst);
        let answer = exchange.forward();
        if is_due && !has_hung.swap(true, Ordering::SeqCst) {
            std::thread::sleep(Duration::from_secs(40));
        }
        answer
    });
    let mut slow = front.before(add(&machine, &bucket, "slow"));
    slow.env("ROCKPKG_S3_LOCK_SECONDS", "8");
    let job = start(slow);
    arrived.recv_timeout(Duration::from_secs(300)).unwrap();
    add(&machine, &bucket, "waiter").run().ok().says("waiting for another job");
    finish(job).ok();
    assert_eq!(indexed_names(&bucket), ["slow", "waiter"]);
}
