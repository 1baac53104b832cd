//! pip and uv, with a bucket as their server.

use super::support::{bucket, on_bucket, push, verify};
use crate::harness::s3::Bucket;
use crate::harness::web::fetch;
use crate::harness::{Execute, Repo, tree};
use crate::portable::python::{self, Installer, Venv};

/// The arguments of the install page's command for pip, up to the wheels' names.
#[track_caller]
fn shown_source(bucket: &Bucket, publication: &str) -> Vec<String> {
    let page = fetch(&format!("{}/index.html", bucket.url()), &[]).text().replace("&#x2f;", "/");
    let own = format!("{}/{publication}/whl/", bucket.url());
    let line = page.lines().find(|line| line.contains("pip install") && line.contains(&own)).expect(&page);
    line.split_once("pip install")
        .unwrap()
        .1
        .split_whitespace()
        .filter(|word| *word != "\\")
        .map(String::from)
        .collect()
}

/// What the page's command installs when it names no version.
#[track_caller]
fn installed(installer: Installer, bucket: &Bucket, publication: &str) -> Vec<String> {
    let (venv, source) = (Venv::new(installer), shown_source(bucket, publication));
    let words = ["install"].into_iter().chain(source.iter().map(String::as_str)).chain(["amdrocm-notes"]);
    venv.installer(&Vec::from_iter(words)).ok();
    venv.installed().into_iter().filter(|wheel| wheel.contains("notes")).collect()
}

#[test]
fn wheels_install_from_a_bucket_however_they_came_there() {
    let (bucket, repo) = (bucket!(), Repo::of(python::wheels_only()));
    if !python::is_available() {
        return;
    }
    let run = |bucket: &Bucket, words: &str| on_bucket(&repo, bucket, words).run();
    repo.prebuilt("notes", &[("share/notes.txt", "hello")]);
    repo.rockpkg("build").ok();
    repo.rockpkg("repo snapshot old").ok();
    push(&repo, &bucket).run().ok();
    assert_eq!(installed(Installer::Uv, &bucket, "stable"), ["amdrocm-notes 7.14.0"]);

    // As 0.4.0 left it.
    let lists = ["stable/whl/all.html", "snapshots/old/whl/all.html"];
    let make_old = || {
        lists.iter().for_each(|list| bucket.delete(list));
        bucket.put("index.html", repo.read("repo-out/index.html").as_bytes());
    };
    for words in
        [&format!("repo push {} --out repo-out", bucket.location()), &format!("build --out {}", bucket.location())]
    {
        make_old();
        verify(&bucket);
        repo.command().envs(bucket.environment()).args(words.split(' ')).run().ok();
        assert!(lists.iter().all(|list| bucket.paths().contains(&list.to_string())), "{words}");
        assert!(shown_source(&bucket, "snapshots/old").contains(&"--find-links".into()));
    }

    run(&bucket, "build --version 7.14.1").ok();
    run(&bucket, "build --version 7.14.2").ok();
    run(&bucket, "repo remove * --version 7.14.2").ok();
    run(&bucket, "repo prune --channel stable --keep 1 --grace 0s").ok();
    assert_eq!(installed(Installer::Pip, &bucket, "stable"), ["amdrocm-notes 7.14.1"]);
    assert!(!fetch(&format!("{}/{}", bucket.url(), lists[0]), &[]).text().contains("7.14.0"));

    bucket.delete(lists[0]);
    run(&bucket, "verify").exits(1).says(lists[0]);
    run(&bucket, "verify --repair").ok();

    let (copy, mirror) = (Bucket::new(), format!("mirror {} --trust repo-out/key.asc", bucket.url()));
    run(&copy, &mirror).ok();
    assert_eq!(installed(Installer::Uv, &copy, "snapshots/old"), ["amdrocm-notes 7.14.0"]);
    verify(&copy);

    let to_folder = format!("mirror {} --trust repo-out/key.asc --out copy", bucket.location());
    repo.keyless().envs(bucket.environment()).args(to_folder.split(' ')).run().ok();
    repo.rockpkg_keyless("verify --out copy").ok();
    assert!(
        tree::find(&repo.path("copy"), "all.html").is_empty() && repo.read("copy/index.html").contains("--index-url")
    );
}
