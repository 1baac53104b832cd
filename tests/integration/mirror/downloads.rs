//! Servers that redirect, stall, cut off and send too much.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::support::{Mirror, fetched_packages, public, repo_of};
use crate::harness::{Reply, Request};

#[test]
fn a_redirect_is_followed_as_given() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    let target = "/signed/a%3Bb~c%7E.deb?disposition=attachment%3B%20name%3Dx~1";
    server.on_request(move |request| match request {
        _ if request.target == target => Reply::File("stable/debian12/pool/main/f/first/first_1-1_amd64.deb".into()),
        _ if request.path.contains("first_") => Reply::Redirect(target.into()),
        _ => Reply::Normal,
    });
    mirror.run("").ok();
    assert!(server.take_requests().iter().any(|request| request.target == target));
    mirror.verify("").ok();
}

#[test]
fn only_the_file_that_was_cut_off_is_fetched_again() {
    let upstream = repo_of(&["a1", "a2", "a3", "a4"]);
    for honours_range in [true, false] {
        let (mirror, server) = Mirror::over_http(&upstream.out());
        let is_third = |request: &Request| request.path.contains("a3_");
        server.on_request(move |request| if is_third(request) { Reply::CutOff(50) } else { Reply::Normal });
        mirror.run("").exits(1).says("a3_1-1_amd64.deb");
        assert_eq!(mirror.files("{*Release,a3*}"), [""; 0]);

        server.on_request(move |_| if honours_range { Reply::Normal } else { Reply::IgnoreRange });
        let attempts = fetched_packages(&server).iter().filter(|name| name.starts_with("a3")).count();
        mirror.run("").ok();
        let asked: Vec<Request> =
            server.take_requests().into_iter().filter(|request| request.path.ends_with(".deb")).collect();
        assert!(asked.len() == 1 && is_third(&asked[0]), "{asked:#?}");
        assert_eq!(asked[0].headers["range"], format!("bytes={}-", 50 * attempts));
        mirror.verify("").ok();
        assert!(!mirror.out().join(".partial").exists());
    }
}

#[test]
fn a_wrong_beginning_from_an_earlier_run_is_thrown_away() {
    let upstream = repo_of(&["first"]);
    let (mirror, _server) = Mirror::over_http(&upstream.out());
    let checksum = crate::harness::tree::sha256(&upstream.published("stable", "*.deb"));
    mirror.machine.file(format!("repo-out/.partial/{checksum}"), "not how it begins");
    mirror.run("").ok();
    mirror.verify("").ok();
}

#[test]
fn passing_faults_are_retried() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    let seen = [(); 3].map(|()| AtomicBool::new(false));
    server.on_request(move |request| {
        let faults =
            [("state/repository", Reply::CutOff(100)), ("InRelease", Reply::Status(503)), (".deb", Reply::HangUp)];
        let mut due = faults.into_iter().zip(&seen).filter(|((end, _), _)| request.path.ends_with(end));
        due.find(|(_, seen)| !seen.swap(true, Ordering::SeqCst)).map_or(Reply::Normal, |((_, reply), _)| reply)
    });
    mirror.run("").ok();
    mirror.verify("").ok();
}

#[test]
fn a_server_cannot_send_more_than_the_index_promised() {
    let upstream = repo_of(&["first"]);
    let (mut mirror, server) = Mirror::over_http(&upstream.out());
    server.on_request(
        |request| if request.path.ends_with(".deb") { Reply::Body(vec![0; 1 << 20]) } else { Reply::Normal },
    );
    mirror.url = mirror.url.replace("://", "://reader:hunter2@");
    mirror.run("").exits(1).says("sent more than").never_says("hunter2");
    assert_eq!(public(&mirror.out()).len(), 0);
}

#[test]
fn packages_are_fetched_side_by_side() {
    let upstream = repo_of(&["a1", "a2", "a3"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    let (waiting, arrived) = (Mutex::new(0), Condvar::new());
    // No package is given until all three have been asked for.
    server.on_request(move |request| {
        if !request.path.ends_with(".deb") {
            return Reply::Normal;
        }
        let mut count = waiting.lock().unwrap();
        *count += 1;
        arrived.notify_all();
        let (_count, wait) = arrived.wait_timeout_while(count, Duration::from_secs(60), |count| *count < 3).unwrap();
        if wait.timed_out() { Reply::Status(404) } else { Reply::Normal }
    });
    mirror.run("").ok();
}
