//! Jobs that publish to one bucket at once, stall or die.

use std::process::{Child, Command};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use super::support::{add, bucket, finish, indexed_names, push, repo_of, start, verify};
use crate::harness::s3::Bucket;
use crate::harness::{Execute, Request, Workspace};

fn is_commit(request: &Request) -> bool {
    request.method == "PUT" && request.path == "stable/state/head"
}

/// Starts a job and keeps its commit waiting, until the sender says whether it goes on to the server.
fn start_and_stall(bucket: &Bucket, command: Command) -> (Child, mpsc::Sender<bool>) {
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
    let gate = Mutex::new(Some((arrive, released)));
    bucket.on_request(move |request| {
        let first = gate.lock().unwrap().take_if(|_| is_commit(request));
        first.is_none_or(|(arrive, released)| arrive.send(()).is_ok() && released.recv() == Ok(true))
    });
    let mut job = start(command);
    while arrived.recv_timeout(Duration::from_millis(100)).is_err() {
        assert!(job.try_wait().unwrap().is_none(), "{}", finish(job));
    }
    (job, release)
}

#[test]
fn pushes_and_direct_jobs_at_once_lose_no_package() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let repos = [repo_of(&["pushed1"]), repo_of(&["pushed2"])];
    let pushes = repos.iter().map(|repo| push(repo, &bucket));
    let commands: Vec<Command> = pushes.chain(["added1", "added2"].map(|name| add(&machine, &bucket, name))).collect();
    for job in commands.into_iter().map(start).collect::<Vec<_>>() {
        finish(job).ok();
    }
    assert_eq!(indexed_names(&bucket), ["added1", "added2", "pushed1", "pushed2"]);

    // A stale copy takes nothing away, and brings back nothing that was removed.
    super::support::on_bucket(&machine, &bucket, "repo remove pushed1").run().ok();
    push(&repos[0], &bucket).arg("--json").run().ok().json_is("/exact", false);
    assert_eq!(indexed_names(&bucket), ["added1", "added2", "pushed2"]);
    verify(&bucket);
}

fn a_dead_jobs_lock_lapses(seconds: Option<&str>, notice: &str) {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    add(&machine, &bucket, "first").run().ok();
    let mut doomed = add(&machine, &bucket, "doomed");
    doomed.envs(seconds.map(|seconds| ("ROCKPKG_S3_LOCK_SECONDS", seconds)));
    let (mut job, release) = start_and_stall(&bucket, doomed);
    job.kill().and(job.wait()).unwrap();
    drop(release);
    assert!(bucket.paths().contains(&".lock".into()));
    verify(&bucket);

    add(&machine, &bucket, "next").run().ok().says(notice);
    assert_eq!(indexed_names(&bucket), ["doomed", "first", "next"], "the commit that was under way is made");
    assert!(!bucket.paths().contains(&".lock".into()));
}

#[test]
fn a_killed_jobs_lock_lapses() {
    a_dead_jobs_lock_lapses(Some("4"), "lapses in 4 s");
}

#[test]
#[ignore = "waits for half a minute"]
fn a_killed_jobs_lock_lapses_at_the_default_time() {
    a_dead_jobs_lock_lapses(None, "lapses in 30 s");
}

#[test]
fn a_job_that_lost_its_lock_cannot_undo_the_next_ones_work() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    add(&machine, &bucket, "first").run().ok();
    let mut slow = add(&machine, &bucket, "slow");
    slow.env("ROCKPKG_S3_LOCK_SECONDS", "4");
    let (job, release) = start_and_stall(&bucket, slow);
    let signal = |signal| rustix::process::kill_process(rustix::process::Pid::from_child(&job), signal).unwrap();
    signal(rustix::process::Signal::STOP);
    let quick = add(&machine, &bucket, "quick").run();
    signal(rustix::process::Signal::CONT);
    release.send(true).unwrap();

    quick.ok();
    finish(job).exits(1).says("another job changed").says("run the same command again");
    assert_eq!(indexed_names(&bucket), ["first", "quick", "slow"]);
    add(&machine, &bucket, "slow").run().ok();
    assert_eq!(indexed_names(&bucket), ["first", "quick", "slow"]);
    verify(&bucket);
}

#[test]
fn a_living_job_keeps_its_lock_beyond_the_lifetime() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let mut slow = add(&machine, &bucket, "slow");
    slow.env("ROCKPKG_S3_LOCK_SECONDS", "4");
    let (holder, release) = start_and_stall(&bucket, slow);
    let waiter = start(add(&machine, &bucket, "waiter"));
    // The waiter looks at most five times a second.
    let mut looks = 0;
    bucket.take_requests();
    while looks < 22 && !bucket.paths().iter().any(|path| path.contains("waiter")) {
        std::thread::sleep(Duration::from_millis(500));
        looks +=
            bucket.take_requests().iter().filter(|request| request.method == "GET" && request.path == ".lock").count();
    }
    release.send(true).unwrap();
    finish(holder).ok();
    finish(waiter).ok().says("waiting for another job");
    assert_eq!(indexed_names(&bucket), ["slow", "waiter"]);
}
