//! `--out s3://...`: the bucket is the only copy.

use super::support::{bucket, is_package, on_bucket, verify};
use crate::harness::{Execute, Manager, Workspace, require, web};

#[test]
fn fresh_machines_build_promote_and_prune_without_downloading_packages() {
    let bucket = bucket!();
    let on_fresh_machine = |words: &str| {
        let machine = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
        machine.prebuilt("notes", &[("share/notes.txt", "hello")]);
        let run = on_bucket(&machine, &bucket, words).run().ok();
        assert!(!machine.out().exists());
        run
    };
    on_fresh_machine("build --channel staging");
    on_fresh_machine("build --channel staging --version 7.14.1");
    let before = bucket.paths();
    on_fresh_machine("build --channel staging --version 7.14.1");
    assert_eq!(bucket.paths(), before);
    on_fresh_machine("repo promote staging stable --version 7.14.1");
    on_fresh_machine("repo snapshot frozen");
    on_fresh_machine("repo prune --channel staging --keep 1 --grace 0s");

    let is_download = |request: &crate::harness::Request| request.method == "GET" && is_package(&request.path);
    let downloads: Vec<_> = bucket.take_requests().into_iter().filter(is_download).collect();
    assert!(downloads.is_empty(), "{downloads:#?}");
    let packages: Vec<String> = bucket.paths().into_iter().filter(|path| is_package(path)).collect();
    assert!(packages.iter().all(|path| path.contains("7.14.1")), "{packages:#?}");
    verify(&bucket).says("stable").says("staging").says("snapshots/frozen");

    require!("root", "apt-get");
    let client = web::client(Manager::Apt, &bucket.url(), "amdrocm");
    client.install(&["amdrocm-notes"]).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-notes7.14"], "7.14.1-1");
}
