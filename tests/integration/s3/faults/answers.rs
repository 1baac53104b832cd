//! Answers that do not say what the server did.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::harness::web::fetch;
use crate::harness::{Execute, Workspace};
use crate::s3::front::{Exchange, Front, error};
use crate::s3::support::{add, bucket, indexed_names, large_deb, on_bucket, verify, writes};

/// Gives the first attempt at each write to `first`, and its later ones to `later`.
fn by_attempt(
    first: impl Fn(&Exchange) -> Vec<u8>,
    later: impl Fn(&Exchange) -> Vec<u8>,
) -> impl Fn(&Exchange) -> Vec<u8> {
    let seen = Mutex::new(HashSet::new());
    move |exchange| {
        let start = &exchange.body[..exchange.body.len().min(4096)];
        let write = (exchange.request.method.clone(), exchange.request.path.clone(), start.to_vec());
        match exchange.is_write() {
            true if seen.lock().unwrap().insert(write) => first(exchange),
            true => later(exchange),
            false => exchange.forward(),
        }
    }
}

#[test]
fn writes_that_were_stored_and_answered_500_count_as_done() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let stored_but_failed = |exchange: &Exchange| {
        exchange.forward();
        error(500, "InternalError")
    };
    // Unlike SeaweedFS, others forget an upload that has ended.
    let forgetful = |exchange: &Exchange| match exchange.is("POST", "") && exchange.request.target.contains("uploadId=")
    {
        true => error(404, "NoSuchUpload"),
        false => exchange.forward(),
    };
    let front = Front::start(&bucket, by_attempt(stored_but_failed, forgetful));
    let run = |words: &str| front.before(on_bucket(&machine, &bucket, words)).run().ok().never_says("waiting");
    large_deb(&machine, "0123456789abcdef");
    run("repo add large.deb --distro debian12,debian13");
    let parts = writes(&bucket).into_iter().filter(|request| request.target.contains("partNumber="));
    assert!(parts.count() <= 4, "the file was uploaded again");
    front.before(add(&machine, &bucket, "small")).run().ok().never_says("waiting");
    run("repo remove large --distro debian12");
    run("repo prune --channel stable --grace 0s");

    assert_eq!(indexed_names(&bucket), ["small"]);
    let left = Vec::from_iter(bucket.paths().into_iter().filter(|path| path.contains("large") || path == ".lock"));
    assert!(left.len() == 1 && left[0].contains("debian13"), "{left:?}");
    let copy = fetch(&format!("{}/{}", bucket.url(), left[0]), &["--head"]);
    assert!(copy.header("cache-control").contains("immutable"), "{:?}", copy.headers);

    // Each download of it is cut once.
    let cutting = Front::start(&bucket, |exchange| {
        let mut answer = exchange.forward();
        answer.truncate(if exchange.header("range").is_some() { usize::MAX } else { 1 << 20 });
        answer
    });
    cutting.before(on_bucket(&machine, &bucket, "verify")).run().ok();
    assert!(bucket.take_requests().iter().any(|request| request.headers.contains_key("range")));
}

#[test]
fn writes_that_were_not_stored_and_answered_409_or_200_are_sent_again() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let not_stored = |exchange: &Exchange| match exchange.header("x-amz-copy-source") {
        Some(_) => error(200, "InternalError"),
        None if exchange.is_conditional() => error(409, "ConditionalRequestConflict"),
        None => exchange.forward(),
    };
    let front = Front::start(&bucket, by_attempt(not_stored, Exchange::forward));
    front.before(add(&machine, &bucket, "first")).run().ok();
    front.before(add(&machine, &bucket, "second")).args(["--distro", "debian13"]).run().ok();
    assert_eq!(indexed_names(&bucket), ["first", "second"]);
    verify(&bucket);
}

#[test]
fn a_long_listing_is_read_to_its_end_whatever_the_names() {
    let (_, bucket, machine) = (bucket!(), crate::harness::s3::Bucket::open(), Workspace::empty());
    add(&machine, &bucket, "first").run().ok();
    on_bucket(&machine, &bucket, "repo snapshot old").run().ok();
    bucket.put("snapshots/old/a%20%26%2B%25%C3%A9", b"an operator's");
    let front = Front::start(&bucket, |exchange| {
        let mut paged = exchange.clone();
        paged.request.target = exchange.request.target.replace("list-type=2", "list-type=2&max-keys=3");
        paged.forward_without(&[])
    });
    front.before(on_bucket(&machine, &bucket, "repo snapshot old --delete")).run().ok();
    assert!(bucket.take_requests().iter().any(|request| request.target.contains("continuation-token")));
    assert!(!bucket.paths().iter().any(|path| path.starts_with("snapshots/")), "{:#?}", bucket.paths());
}
