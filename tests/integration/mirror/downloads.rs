//! Servers that redirect, stall, cut off and send too much.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::support::{Mirror, fetched_packages, public, repo_of};
use crate::harness::{Reply, Request, tree};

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
        mirror.run("--retry-for 0").exits(1).says("a3_1-1_amd64.deb");
        assert_eq!(mirror.files("{*Release,a3*}"), [""; 0]);

        server.on_request(move |_| if honours_range { Reply::Normal } else { Reply::IgnoreRange });
        server.take_requests();
        mirror.run("").ok();
        let asked: Vec<Request> =
            server.take_requests().into_iter().filter(|request| request.path.ends_with(".deb")).collect();
        assert!(asked.len() == 1 && is_third(&asked[0]), "{asked:#?}");
        assert_eq!(asked[0].headers["range"], "bytes=50-");
        mirror.verify("").ok();
        assert!(!mirror.out().join(".partial").exists());
    }
}

/// The `Range` of each request for a path that ends so, or "" where it has none.
fn ranges(requests: &[Request], ending: &str) -> Vec<String> {
    let fitting = requests.iter().filter(|request| request.path.ends_with(ending));
    fitting.map(|request| request.headers.get("range").cloned().unwrap_or_default()).collect()
}

#[test]
fn a_wrong_beginning_from_an_earlier_run_is_thrown_away() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    server.on_request(|request| if request.path.ends_with(".deb") { Reply::CutOff(20) } else { Reply::Normal });
    mirror.run("--retry-for 0").exits(1);
    let partial = tree::find_one(&mirror.out().join(".partial"), "*");
    tree::damage(&partial);
    let resumed = format!("bytes={}-", partial.metadata().unwrap().len());

    server.behave();
    server.take_requests();
    mirror.run("").ok();
    assert_eq!(ranges(&server.take_requests(), ".deb"), [&resumed, ""]);
    assert_eq!(tree::packages(&mirror.out()), tree::packages(&upstream.out()));
    mirror.verify("").ok();
}

#[test]
fn passing_faults_are_retried() {
    const FAULTY: [&str; 3] = ["state/repository", "InRelease", ".deb"];
    let upstream = repo_of(&["first"]);
    let requests_with = |faults: fn() -> [Reply; 3]| {
        let (mirror, server) = Mirror::over_http(&upstream.out());
        let seen = FAULTY.map(|_| AtomicBool::new(false));
        server.on_request(move |request| match FAULTY.iter().position(|ending| request.path.ends_with(ending)) {
            Some(index) if !seen[index].swap(true, Ordering::SeqCst) => faults().into_iter().nth(index).unwrap(),
            _ => Reply::Normal,
        });
        mirror.run("").ok();
        mirror.verify("").ok();
        assert_eq!(tree::packages(&mirror.out()), tree::packages(&upstream.out()));
        let requests = server.take_requests();
        FAULTY.map(|ending| ranges(&requests, ending).len())
    };
    let usual = requests_with(|| FAULTY.map(|_| Reply::Normal));
    let retried = requests_with(|| [Reply::CutOff(100), Reply::Status(503), Reply::HangUp]);
    assert_eq!(retried, usual.map(|count| count + 1), "each fault costs one more request");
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
    assert_eq!(fetched_packages(&server), ["a1_1-1_amd64.deb", "a2_1-1_amd64.deb", "a3_1-1_amd64.deb"]);
}
