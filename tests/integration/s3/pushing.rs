//! `repo push`.

use super::support::{add, bucket, indexed_names, is_package, large_deb, on_bucket, push, repo_of, verify, writes};
use crate::harness::s3::Bucket;
use crate::harness::web::fetch;
use crate::harness::{Execute, Foreign, Manager, Workspace, other_key, require, tree};

#[test]
fn a_push_sends_what_changed_in_publish_order_with_cache_headers() {
    require!("rpmbuild");
    let (bucket, repo) = (bucket!(), repo_of(&["first"]));
    repo.publish(Manager::Dnf, &[Foreign::new("first", "1-1")]);
    push(&repo, &bucket).arg("--dry-run").run().ok();
    assert_eq!(bucket.paths(), [""; 0]);

    // An exact copy needs no key.
    repo.keyless().envs(bucket.environment()).args(["repo", "push", &bucket.location()]).run().ok();
    let stage = |path: &str| match path.rsplit('/').next().unwrap() {
        name if is_package(name) => Some(0),
        name if name.len() >= 64 => Some(1),
        "head" => Some(2),
        "InRelease" | "Release" | "repomd.xml" | "repomd.xml.asc" => Some(3),
        _ => None,
    };
    let sent = writes(&bucket);
    let mut stages: Vec<_> = sent.iter().filter_map(|request| stage(&request.path)).collect();
    stages.dedup();
    assert_eq!(stages, [0, 1, 2, 3], "{sent:#?}");
    for request in &sent {
        let life = if matches!(stage(&request.path), Some(0 | 1)) { "max-age=31536000" } else { "max-age=0" };
        let answer = fetch(&format!("{}/{}", bucket.url(), request.path), &[]);
        assert!(answer.header("cache-control").contains(life), "{}: {:?}", request.path, answer.headers);
    }
    verify(&bucket);

    push(&repo, &bucket).arg("--json").run().ok().json_is("/copied_files", 0);
    assert_eq!(writes(&bucket).len(), 0);

    repo.add(&[repo.deb(Foreign::new("second", "1-1"))], "--distro debian12,debian13").ok();
    repo.rockpkg("repo remove first --distro debian12").ok();
    push(&repo, &bucket).arg("--json").run().ok().json_is("/exact", true);
    let sent = writes(&bucket);
    let packages = sent.iter().filter(|request| is_package(&request.path));
    let are_copies: Vec<bool> = packages.map(|request| request.headers.contains_key("x-amz-copy-source")).collect();
    assert_eq!(are_copies, [false, true], "the second distro's file is copied within the bucket");
    assert!(sent.iter().all(|request| !request.path.contains("rhel9")), "{sent:#?}");
    assert_eq!(indexed_names(&bucket), ["second"]);

    let has_first = || bucket.paths().iter().any(|path| path.ends_with("first_1-1_amd64.deb"));
    assert!(has_first());
    push(&repo, &bucket).args(["--grace", "0s"]).run().ok();
    assert!(!has_first() && !bucket.paths().contains(&".lock".into()));
    verify(&bucket);
}

#[test]
fn a_large_file_goes_in_parts_and_only_once_though_its_etag_is_no_md5() {
    let (bucket, machine) = (bucket!(), Workspace::empty());
    large_deb(&machine, "0123456789abcdef");
    machine.run(["repo", "add", "large.deb", "--distro", "debian12"]).ok();

    push(&machine, &bucket).run().ok();
    let parts: Vec<_> = writes(&bucket).into_iter().filter(|request| request.target.contains("partNumber=")).collect();
    assert_eq!(parts.len(), 2);
    let answer = fetch(&format!("{}/{}", bucket.url(), parts[0].path), &[]);
    assert!(
        answer.header("etag").contains("-2") && answer.header("cache-control").contains("immutable"),
        "{:?}",
        answer.headers
    );
    assert!(answer.body == fs_err::read(machine.path("large.deb")).unwrap());

    bucket.take_requests();
    push(&machine, &bucket).run().ok();
    assert!(bucket.take_requests().iter().all(|request| !is_package(&request.path)));
}

#[test]
fn a_push_that_was_cut_off_leaves_the_old_index_and_the_next_one_finishes() {
    let (bucket, repo) = (bucket!(), repo_of(&["first"]));
    push(&repo, &bucket).run().ok();
    repo.publish(Manager::Apt, &[Foreign::new("second", "1-1")]);
    let package = repo.published("stable", "second_*");
    tree::damage(&package);
    push(&repo, &bucket).run().exits(1).says("second_1-1_amd64.deb is damaged");
    tree::damage(&package);

    bucket.on_request(|request| !(request.method == "PUT" && request.path.ends_with("Packages.gz")));
    push(&repo, &bucket).args(["--retry-for", "0"]).run().exits(1).says("Packages.gz");
    assert_eq!(indexed_names(&bucket), ["first"]);
    verify(&bucket);

    bucket.on_request(|_| true);
    bucket.take_requests();
    push(&repo, &bucket).run().ok();
    assert!(writes(&bucket).iter().all(|request| !is_package(&request.path)));
    assert_eq!(indexed_names(&bucket), ["first", "second"]);
    verify(&bucket);
}

#[test]
fn a_development_key_reaches_a_bucket_only_when_allowed() {
    let (bucket, workspace) = (bucket!(), Workspace::with_matrix(&["gfx942"], &["debian12"]));
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).keyless().arg("build").run().ok();
    let run = |words: &[&str]| workspace.keyless().envs(bucket.environment()).args(words).arg(bucket.location()).run();
    run(&["repo", "push"]).exits(2).says("development key").says("--allow-dev-key");
    run(&["build", "--out"]).exits(2).says("--allow-dev-key");
    assert_eq!(bucket.paths(), [""; 0]);
    run(&["repo", "push", "--allow-dev-key"]).ok();
    assert_eq!(indexed_names(&bucket), ["amdrocm-notes", "amdrocm-notes7.14"]);
}

#[test]
fn a_push_never_replaces_another_keys_repository_or_a_versions_content() {
    let (bucket, ours) = (bucket!(), repo_of(&["first"]));
    add(&ours, &bucket, "tool").run().ok();
    ours.publish(Manager::Apt, &[Foreign { content: Some("other bytes"), ..Foreign::new("tool", "1-1") }]);
    let theirs = crate::harness::Repo::new();
    let package = theirs.deb(Foreign::new("other", "1-1"));
    theirs
        .rockpkg_keyless(&format!("repo add {} --distro debian12 --key {}", package.display(), other_key().display()))
        .ok();

    bucket.take_requests();
    push(&theirs, &bucket).run().exits(2).says("signed by another key");
    push(&ours, &bucket).run().fails().says("tool");
    assert_eq!(writes(&bucket).len(), 0);
}

#[test]
fn a_private_bucket_is_mirrored_with_credentials() {
    let (_, repo, bucket) = (bucket!(), repo_of(&["first"]), Bucket::private());
    push(&repo, &bucket).run().ok();
    assert_eq!(fetch(&format!("{}/key.asc", bucket.url()), &[]).status, 403);
    let mirror = format!("mirror {} --trust repo-out/key.asc --out copy", bucket.location());
    repo.keyless().envs(bucket.environment()).args(mirror.split(' ')).run().ok();
    repo.rockpkg_keyless("verify --out copy").ok();
    on_bucket(&repo, &bucket, "repo list")
        .env("AWS_SECRET_ACCESS_KEY", "hunter2")
        .run()
        .exits(1)
        .says("credentials")
        .never_says("hunter2");
}

#[test]
fn a_push_deletes_a_deleted_snapshot_and_never_brings_one_back() {
    let (bucket, repo) = (bucket!(), repo_of(&["first"]));
    let has = |name: &str| bucket.paths().iter().any(|path| path.starts_with(&format!("snapshots/{name}/")));
    repo.rockpkg("repo snapshot a").ok();
    repo.rockpkg("repo snapshot ab").ok();
    push(&repo, &bucket).run().ok();
    repo.rockpkg("repo snapshot a --delete").ok();
    push(&repo, &bucket).arg("--json").run().ok().json_is("/exact", true);
    assert!(!has("a") && has("ab"));

    on_bucket(&repo, &bucket, "repo snapshot ab --delete").run().ok();
    push(&repo, &bucket).run().ok();
    assert!(!has("ab"));
    verify(&bucket);
}
