//! Images in stored repositories.

use super::{run, stored};
use crate::harness::{Workspace, require, tree};
use crate::images::channel::support::{names, pulled, stored_tags, tags_of};

fn format_of(workspace: &Workspace, file: &str) -> u32 {
    let text = workspace.read(format!("repo-out/{file}"));
    text.split_once("\"format\": ").unwrap().1.split(',').next().unwrap().parse().unwrap()
}

#[test]
fn a_repository_of_format_1_takes_images_and_only_that_channel_changes_its_format() {
    require!("root", "zstd", "skopeo");
    let workspace = stored("format-1-provenance");
    let (out, packages) = (workspace.out(), tree::packages(&workspace.out()));
    workspace.matrix("[output]\nformats = [\"deb\"]");
    run(&workspace, "build --channel nightly --date 2026-01-03").ok();
    assert_eq!(format_of(&workspace, "nightly/state/head"), 1);

    workspace.matrix("[images.sdk]\nbase = \"scratch\"\ndistro = \"debian12\"\nrecipes = [\"kernels\"]");
    run(&workspace, "build --channel nightly --date 2026-01-03").ok();
    assert_eq!(names(&pulled(&out, "nightly")), tags_of(&["7.14", "7.14.0a20260103"]));
    let formats = ["nightly/state/head", "stable/state/head", "state/repository"];
    assert_eq!(formats.map(|file| format_of(&workspace, file)), [2, 1, 1]);

    run(&workspace, "repo rollback --channel nightly").ok();
    assert!(stored_tags(&out, "nightly").is_empty());
    run(&workspace, "verify").ok();
    let now = tree::packages(&out);
    assert!(packages.iter().all(|(path, digest)| now.get(path) == Some(digest)));
}
