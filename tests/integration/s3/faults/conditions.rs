//! Servers that spell conditions otherwise or ignore them, and what `doctor` says of each.

use crate::harness::s3::Bucket;
use crate::harness::{Execute, Run, Workspace};
use crate::s3::front::{Exchange, Front, error};
use crate::s3::support::{add, bucket, indexed_names, on_bucket, push, repo_of, verify};

/// With the bucket as the repository or as the cache, as `flag` says. It must leave the bucket as it was.
#[track_caller]
fn doctor(bucket: &Bucket, front: &Front, flag: &str) -> Run {
    let (machine, before) = (Workspace::with_matrix(&["gfx942"], &["debian12"]), bucket.objects());
    let mut command = machine.prebuilt("notes", &[("share/notes.txt", "hello")]).command();
    command.envs(bucket.environment()).args(["doctor", flag, &bucket.location()]);
    let run = front.before(command).run();
    assert_eq!(bucket.objects(), before, "{run}");
    run
}

#[test]
fn a_server_that_matches_etags_only_with_quotes_or_only_without_takes_publishes() {
    for (refuses_quotes, finding) in [(true, "given ETags without quotes"), (false, "honours conditional writes")] {
        let (bucket, machine) = (bucket!(), Workspace::empty());
        let front = Front::start(&bucket, move |exchange| match exchange.header("if-match") {
            Some(etag) if etag.starts_with('"') == refuses_quotes => error(412, "PreconditionFailed"),
            _ => exchange.forward(),
        });
        bucket.put(".lock", b"2 dead");
        front.before(add(&machine, &bucket, "first")).run().ok().says("lapses in 2 s");
        front.before(add(&machine, &bucket, "second")).run().ok();
        assert_eq!(indexed_names(&bucket), ["first", "second"]);
        assert!(!bucket.paths().contains(&".lock".into()));
        verify(&bucket);
        doctor(&bucket, &front, "--out").ok().says(finding).never_says("on a copy");
    }
}

#[test]
fn a_server_without_conditional_writes_gets_no_repository_and_doctor_says_so() {
    type Respond = fn(&Exchange) -> Vec<u8>;
    let servers: [(Respond, &str); 4] = [
        (|exchange| exchange.forward_without(&["if-match"]), "ignores conditional writes (If-Match)"),
        (|exchange| exchange.forward_without(&["if-none-match"]), "ignores conditional writes (If-None-Match)"),
        (
            |exchange| if exchange.is_conditional() { error(501, "NotImplemented") } else { exchange.forward() },
            "has no conditional writes",
        ),
        (
            |exchange| exchange.header("if-match").map_or_else(|| exchange.forward(), |_| error(412, "Precondition")),
            "refuses a conditional write whose condition holds",
        ),
    ];
    let (_, repo) = (bucket!(), repo_of(&["first"]));
    for (respond, finding) in servers {
        let bucket = Bucket::open();
        let front = Front::start(&bucket, respond);
        front.before(push(&repo, &bucket)).run().exits(1).says(finding).says("use a server that honours");
        assert_eq!(bucket.paths(), [""; 0]);
        doctor(&bucket, &front, "--out").exits(1).says(finding).says("not ready to build: see repository");
        doctor(&bucket, &front, "--cache").ok().says(finding).says("no harm to a cache");
    }
}

#[test]
fn a_server_with_conditions_on_a_plain_put_alone_and_no_signed_addresses_takes_publishes() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    let front = Front::start(&bucket, |exchange| {
        let is_plain = exchange.is("PUT", "") && exchange.header("x-amz-copy-source").is_none();
        match exchange.header("authorization") {
            None => error(403, "AccessDenied"),
            _ if exchange.is_conditional() && !is_plain => error(501, "NotImplemented"),
            _ => exchange.forward(),
        }
    });
    front.before(add(&machine, &bucket, "first")).args(["--channel", "staging"]).run().ok();
    for words in ["repo promote staging stable --version 1-1", "repo snapshot old", "repo snapshot old --delete"] {
        front.before(on_bucket(&machine, &bucket, words)).run().ok();
    }
    assert_eq!(indexed_names(&bucket), ["first"]);
    assert!(!bucket.paths().iter().any(|path| path == ".lock" || path.starts_with("snapshots/")));
    doctor(&bucket, &front, "--out").ok().says("on a copy it does not");
}

#[test]
fn doctor_tells_a_bucket_that_may_only_be_read_from_one_that_cannot_be_read() {
    let bucket = bucket!();
    let denied = || error(403, "AccessDenied");
    let front = Front::start(&bucket, move |exchange| if exchange.is_write() { denied() } else { exchange.forward() });
    doctor(&bucket, &front, "--out").exits(1).says("AccessDenied").says("rights");
    doctor(&bucket, &front, "--cache").ok().says("enough for `plan`");
    let front =
        Front::start(&bucket, move |exchange| if exchange.is("DELETE", "") { denied() } else { exchange.forward() });
    doctor(&bucket, &front, "--out").exits(1).says("cannot delete");
    // A worker's rights, for which Amazon denies even a read of a missing key.
    doctor(&bucket, &Front::start(&bucket, move |_| denied()), "--cache").ok().says("which no job needs");
    let front = Front::start(&bucket, |_| error(403, "InvalidAccessKeyId"));
    doctor(&bucket, &front, "--cache").exits(1).says("see cache bucket");
}

#[test]
fn a_policy_that_demands_encryption_headers_is_met_by_every_write() {
    let (_, machine) = (bucket!(), Workspace::empty());
    let bucket = Bucket::open();
    let headers = ["x-amz-server-side-encryption", "x-amz-server-side-encryption-aws-kms-key-id"];
    let front = Front::start(&bucket, move |exchange| match headers.map(|name| exchange.header(name)) {
        found if exchange.is("PUT", "") && found != [Some("aws:kms"), Some("alias/repo")] => error(403, "AccessDenied"),
        _ => exchange.forward_without(&headers),
    });
    let publish = || front.before(add(&machine, &bucket, "first"));
    publish().run().exits(1).says("AccessDenied");
    publish().env("AWS_SERVER_SIDE_ENCRYPTION", "aws:kms").env("AWS_SSE_KMS_KEY_ID", "alias/repo").run().ok();
    assert_eq!(indexed_names(&bucket), ["first"]);
}
