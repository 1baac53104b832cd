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

#[test]
fn a_repository_of_format_2_is_read_whole() {
    require!("root", "zstd", "skopeo");
    let workspace = stored("format-2");
    let out = workspace.out();
    run(&workspace, "verify").ok().says("stable, staging, nightly, snapshots/first");
    let (first, stable) = (pulled(&out, "snapshots/first"), stored_tags(&out, "stable"));
    assert_eq!(names(&first), tags_of(&["7.14", "7.14.0"]));
    assert_eq!(stable["7.14-gfx942"], stable["7.14.0.post2-gfx942"]);
    assert_eq!(names(&stored_tags(&out, "nightly")), tags_of(&["7.14", "7.14.0a20260102"]));
    let listed = run(&workspace, "repo list amdrocm-sdk-gfx90a --channel stable --json").ok();
    listed.json_is("/packages/0/sha256", &*first["7.14.0-gfx90a"]).json_is("/packages/0/image/tag", "7.14.0-gfx90a");
    run(&workspace, "repo diff --channel staging").ok().says("- amdrocm-sdk-gfx90a");
    for (copy, flags) in [("exact", ""), ("part", " --gfx gfx942 --distro oci --channel stable")] {
        run(&workspace, &format!("mirror repo-out --trust repo-out/key.asc --out {copy}{flags}")).ok();
        assert_eq!(stored_tags(&workspace.path(copy), "stable")["7.14-gfx942"], stable["7.14-gfx942"]);
    }
}

#[test]
fn a_repository_of_format_2_goes_on() {
    require!("root", "zstd", "skopeo");
    let workspace = stored("format-2");
    let out = workspace.out();
    workspace.matrix("[output]\nformats = []").file("recipes/kernels/share/host.txt", "changed");
    run(&workspace, "build --channel nightly --date 2026-01-01").exits(1).says("a version never changes");
    run(&workspace, "build --channel nightly --date 2026-01-03").ok();
    assert_eq!(names(&pulled(&out, "nightly")), tags_of(&["7.14", "7.14.0a20260102", "7.14.0a20260103"]));
    run(&workspace, "repo rollback --channel staging").ok();
    assert_eq!(stored_tags(&out, "staging"), stored_tags(&out, "snapshots/first"));
    run(&workspace, "verify").ok();
}
