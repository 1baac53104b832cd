//! A stored channel whose last night has kept packages, and whose first nights have expired.

use super::{run, stored, versions};
use crate::harness::require;

#[test]
fn a_repository_of_format_4_is_read_whole_and_goes_on() {
    require!("zstd");
    let workspace = stored("format-4");
    assert!(workspace.read("repo-out/nightly/state/head").contains("\"format\": 4"));
    run(&workspace, "verify").ok().says("stable, staging, nightly, snapshots/first");
    let last_night = |target: &str| {
        versions(&workspace, &format!("amdrocm-kernels7.14-{target} --channel nightly --version 7.14.0~a20260103"))
    };
    assert_eq!(last_night("gfx90a"), [("7.14.0~a20260102-1".into(), true)]);
    assert_eq!(last_night("gfx942"), [("7.14.0~a20260103-1".into(), true)]);
    let history = run(&workspace, "repo history --channel nightly --json").ok();
    history.json_is("/snapshots/3/id", 1).json_is("/snapshots/3/expired", true);
    run(&workspace, "mirror repo-out --trust repo-out/key.asc --out copy").ok();
    run(&workspace, "verify --out copy").ok();

    workspace.file("recipes/kernels/share/host.txt", "other");
    run(&workspace, "build --channel nightly --date 2026-01-01").exits(1).says("already published");
    run(&workspace, "build --channel nightly --date 2026-01-04 --changed-only").ok();
    run(&workspace, "verify").ok();
}
