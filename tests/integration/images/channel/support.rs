//! A small repository of images, and what clients find in one.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{Containers, Execute, Repo, Serving, TARGETS, Workspace, scratch, shared, tree};

/// Each tag, with its manifest's digest.
pub type Tags = BTreeMap<String, String>;

pub const IMAGES: &str = "[images.sdk]\nbase = \"scratch\"\ndistro = \"debian12\"\nrecipes = [\"blas\", \"notes\"]";

/// A workspace that makes images alone. The shared layer holds the file that `night` changes.
pub fn workspace() -> Repo {
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12"]);
    workspace.per_target("blas").prebuilt("notes", &[("share/notes.txt", "first")]);
    workspace.matrix("[output]\nformats = []").matrix(IMAGES);
    workspace.matrix("[gpus]\nmi210 = { name = \"AMD Instinct MI210\", family = \"instinct\", target = \"gfx90a\" }");
    workspace.matrix("mi300x = { name = \"AMD Instinct MI300X\", family = \"instinct\", target = \"gfx942\" }");
    Repo::of(workspace)
}

/// Changes the shared layer, and returns the command that builds that day of January.
pub fn night(repo: &Repo, day: u32) -> String {
    repo.file("recipes/notes/share/notes.txt", format!("night {day}"));
    format!("build --channel nightly --date 2026-01-{day:02}")
}

pub fn copy_of(folder: &Path) -> Repo {
    let repo = Repo::new();
    tree::copy(folder, repo.root());
    repo
}

/// A copy of a workspace that has published the nights 1 and 2.
pub fn two_nights() -> Repo {
    copy_of(&shared("images-of-two-nights", |folder| {
        let repo = workspace();
        for day in [1, 2] {
            repo.rockpkg(&format!("{} --base-url http://127.0.0.1", night(&repo, day))).ok();
        }
        tree::copy(repo.root(), folder);
    }))
}

/// The tags of these versions or series, for each target and for all.
pub fn tags_of(versions: &[&str]) -> BTreeSet<String> {
    let of_version = |version| ["gfx90a", "gfx942", "multiarch"].map(|target| format!("{version}-{target}"));
    versions.iter().flat_map(of_version).collect()
}

pub fn names(tags: &Tags) -> BTreeSet<String> {
    tags.keys().cloned().collect()
}

pub fn blob(out: &Path, publication: &str, digest: &str) -> PathBuf {
    out.join(publication).join("oci/blobs/sha256").join(digest)
}

pub fn blobs(out: &Path, publication: &str) -> BTreeSet<String> {
    let files = tree::find(&blob(out, publication, ""), "*");
    files.iter().map(|file| file.file_name().unwrap().to_str().unwrap().into()).collect()
}

pub fn inode(file: &Path) -> u64 {
    file.metadata().unwrap().ino()
}

fn json(file: &Path) -> Value {
    serde_json::from_slice(&fs_err::read(file).unwrap()).unwrap()
}

/// The digests of a manifest's configuration, shared layer and other layers.
pub fn parts(manifest: &Path) -> Vec<String> {
    let manifest = json(manifest);
    let descriptors = [&manifest["config"]].into_iter().chain(manifest["layers"].as_array().unwrap());
    descriptors.map(|descriptor| descriptor["digest"].as_str().unwrap().replace("sha256:", "")).collect()
}

/// The blobs that these tags need.
pub fn needed(out: &Path, publication: &str, tags: &Tags) -> BTreeSet<String> {
    tags.values().flat_map(|digest| parts(&blob(out, publication, digest))).chain(tags.values().cloned()).collect()
}

/// The tags of `sdk` in a folder. Fails if one lacks a blob, or if the list of tags has one that is not there.
#[track_caller]
pub fn stored_tags(out: &Path, publication: &str) -> Tags {
    let folder = out.join(publication).join("oci/sdk");
    let tag = |file: &PathBuf| (file.file_name().unwrap().to_str().unwrap().into(), tree::sha256(file));
    let tags: Tags = tree::find(&folder.join("manifests"), "*").iter().map(tag).collect();
    for digest in needed(out, publication, &tags) {
        assert_eq!(tree::sha256(&blob(out, publication, &digest)), digest);
    }
    for list in tree::find(&folder.join("tags"), "list").iter().map(|file| json(file)) {
        assert!(list["tags"].as_array().unwrap().iter().all(|tag| tags.contains_key(tag.as_str().unwrap())), "{list}");
    }
    tags
}

/// Has skopeo list the tags of `sdk`, which must be those in the folder, and copy one image whole.
#[track_caller]
pub fn pulled(out: &Path, publication: &str) -> Tags {
    let (serving, containers, tags) = (Serving::start(out), Containers::new(), stored_tags(out, publication));
    let name = format!("docker://{}/{publication}/sdk", serving.host());
    let listed = containers.skopeo().args(["list-tags", "--tls-verify=false", &name]).run().ok();
    listed.json_is("/Tags", Vec::from_iter(names(&tags)));
    if let Some((tag, digest)) = tags.last_key_value() {
        let copy = scratch();
        let ends = [format!("{name}:{tag}"), format!("dir:{}", copy.path().display())];
        containers.skopeo().args(["copy", "--quiet", "--src-tls-verify=false"]).args(ends).run().ok();
        assert_eq!(tree::sha256(&copy.path().join("manifest.json")), *digest);
    }
    tags
}
