//! A published version never changes, so the same inputs must give the same bytes and fingerprint in every release.

use std::path::Path;

use super::support::{assert_golden, every_feature, records, run};
use crate::harness::{Execute, Workspace, tree};

/// The first digits of each package's fingerprint and SHA-256, which leaves out an rpm's signature. Then the names
/// that its compressed files are cached under.
fn digests(workspace: &Workspace, channel: &str) -> String {
    let folder = workspace.out().join(channel);
    let (records, mut text) = (records(&folder, "records"), format!("{:16} {:16} path\n", "fingerprint", "sha256"));
    for (path, sha256) in tree::packages(&folder) {
        let is_its = |(folder, record): &&(String, serde_json::Value)| {
            Path::new(folder).join(record["path"].as_str().unwrap()) == path
        };
        let fingerprint = records.iter().find(is_its).unwrap().1["own"]["fingerprint"].as_str().unwrap();
        text += &format!("{fingerprint:.16} {sha256:.16} {}\n", path.display());
    }
    let cache = workspace.path(".rockpkg/cache");
    for piece in tree::find(&cache.join("pieces"), "*") {
        text += &format!("\n{}", piece.strip_prefix(&cache).unwrap().display());
    }
    text
}

#[test]
fn packages_keep_their_bytes_and_fingerprints() {
    let workspace = every_feature();
    run(&workspace, "build --distro bookworm,rhel9").ok();
    assert_golden("packages", &digests(&workspace, "stable"));
}

#[test]
fn nightly_packages_with_other_compression_keep_theirs() {
    let workspace = every_feature();
    workspace.matrix("[output]\ncompression = \"gzip\"\nlevel = \"smallest\"\ntarball = \"zst\"");
    let flags = "build --channel nightly --date 2026-01-02 --release 2 --gfx gfx942 --distro bookworm,sles15";
    workspace.command().args(flags.split(' ')).env("SOURCE_DATE_EPOCH", "1700000000").run().ok();
    assert_golden("packages_nightly", &digests(&workspace, "nightly"));
}

/// A manifest's digest covers the configuration and every layer.
#[test]
fn images_keep_their_digests_and_fingerprints() {
    let workspace = every_feature();
    workspace.file("root/bin/sh", "not a shell").file("root/usr/share/motd", "hello");
    workspace.matrix("[output]\nformats = []\n[roots.small]\npath = \"root\"");
    for (name, keys) in [("plain", "base = 'scratch'"), ("rooted", "base = 'small'\ncompression = 'gzip'")] {
        workspace.matrix(&format!("[images.{name}]\n{keys}\ndistro = 'bookworm'\naudit.allow = ['libraries']"));
    }
    run(&workspace, "build").ok();
    let row = |record: &serde_json::Value| {
        let [fingerprint, sha256, path] =
            [&record["own"]["fingerprint"], &record["sha256"], &record["path"]].map(|text| text.as_str().unwrap());
        format!("{fingerprint:.16} {sha256:.16} {path}\n")
    };
    let records = records(&workspace.out().join("stable"), "records");
    let images = records.iter().filter(|(folder, _)| folder == "oci").map(|(_, record)| row(record));
    assert_golden("images", &images.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<String>());
}
