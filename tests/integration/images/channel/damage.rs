//! `verify`, `verify --repair`, and a build that meets lost files.

use std::path::PathBuf;

use super::support::{blob, parts, stored_tags, two_nights};
use crate::harness::{Repo, Server, tree};

const REBUILD: &str = "build --channel nightly --date 2026-01-02";

/// The newest gfx942 image's manifest by its digest, then its configuration, shared layer and own layer.
fn files_of_newest(repo: &Repo) -> Vec<PathBuf> {
    let in_nightly = |digest: &String| blob(&repo.out(), "nightly", digest);
    let manifest = in_nightly(&stored_tags(&repo.out(), "nightly")["7.14-gfx942"]);
    [vec![manifest.clone()], parts(&manifest).iter().map(in_nightly).collect()].concat()
}

fn every_kind_of_file(repo: &Repo) -> Vec<PathBuf> {
    let derived = ["sdk/manifests/7.14-gfx942", "sdk/manifests/7.14.0a20260101-gfx90a", "sdk/tags/list", "CHECKSUMS"];
    [files_of_newest(repo), derived.map(|path| repo.out().join("nightly/oci").join(path)).into()].concat()
}

#[test]
fn each_lost_or_changed_file_is_named_in_a_folder_and_over_http_and_then_repaired() {
    let repo = two_nights();
    let (server, tags) = (Server::start(&repo.out()), stored_tags(&repo.out(), "nightly"));
    for file in every_kind_of_file(&repo) {
        let name = file.strip_prefix(repo.out()).unwrap().to_str().unwrap();
        for (is_lost, out) in [(true, server.url()), (false, "repo-out".into())] {
            if is_lost {
                fs_err::remove_file(&file).unwrap()
            } else {
                tree::damage(&file)
            }
            repo.rockpkg(&format!("verify --out {out}")).exits(1).says(name);
            repo.rockpkg("verify --repair").ok();
            assert_eq!(stored_tags(&repo.out(), "nightly"), tags);
        }
    }
}

#[test]
fn a_build_restores_a_lost_folder_of_images_and_makes_no_snapshot() {
    let repo = two_nights();
    repo.rockpkg("repo prune --channel nightly --keep 1 --grace 0").ok();
    let tags = stored_tags(&repo.out(), "nightly");
    fs_err::remove_dir_all(repo.out().join("nightly/oci")).unwrap();
    repo.rockpkg(REBUILD).ok().says("nothing changed").says("restored what was lost");
    assert_eq!(stored_tags(&repo.out(), "nightly"), tags);
    repo.rockpkg("verify").ok();
}

#[test]
fn a_lost_blob_comes_from_another_publication_with_no_workspace_or_is_named() {
    let repo = two_nights();
    let files = files_of_newest(&repo);
    repo.rockpkg("repo snapshot copy --channel nightly").ok();
    fs_err::remove_file(repo.path("arch-matrix.toml")).unwrap();
    files.iter().for_each(|file| fs_err::remove_file(file).unwrap());
    repo.rockpkg_keyless("verify --repair").ok();

    let name = files[3].file_name().unwrap().to_str().unwrap();
    tree::damage(&files[3]);
    fs_err::remove_file(blob(&repo.out(), "snapshots/copy", name)).unwrap();
    repo.rockpkg("verify --repair").exits(1).says(name).says("cannot restore these");
    repo.untouched_by(|| repo.rockpkg("repo promote nightly dev --version 7.14.0a20260102").exits(1).says(name));
}

#[test]
fn a_lost_layer_that_a_build_would_now_compress_otherwise_is_an_error() {
    let repo = two_nights();
    fs_err::remove_file(&files_of_newest(&repo)[3]).unwrap();
    repo.replace("arch-matrix.toml", "base =", "compression = \"gzip\"\nbase =");
    repo.untouched_by(|| repo.rockpkg(REBUILD).exits(1).says("cannot be made again byte for byte"));
}

#[test]
fn a_withdrawn_tag_that_a_plain_copy_kept_is_a_problem_and_is_deleted() {
    let repo = two_nights();
    let tag = "repo-out/nightly/oci/sdk/manifests/7.14.0a20260102-gfx942";
    let manifest = repo.read(tag);
    repo.rockpkg("repo rollback --channel nightly").ok();
    repo.file(tag, manifest).file("repo-out/nightly/oci/README", "the operator's own");
    repo.rockpkg("verify").exits(1).says("7.14.0a20260102-gfx942 is still served");
    repo.rockpkg("verify --repair").ok();
    assert!(!repo.path(tag).exists() && repo.path("repo-out/nightly/oci/README").exists());
}

#[test]
fn a_lost_head_of_a_channel_of_images_is_signed_again_in_its_format() {
    let repo = two_nights();
    fs_err::remove_file(repo.out().join("nightly/state/head")).unwrap();
    repo.rockpkg(REBUILD).exits(1).says("state/head is missing");
    repo.rockpkg("verify --repair").ok();
    assert!(repo.read("repo-out/nightly/state/head").contains("\"format\": 2"));
}
