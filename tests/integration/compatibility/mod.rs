//! What a release stored opens, whole, in every later one. See `tests/fixtures/README.md`.

mod images;
mod kept;
mod parts;

use crate::harness::{Client, Execute, Manager, Run, Workspace, other_key, require, sh, with_each_manager};

pub fn stored(name: &str) -> Workspace {
    let workspace = Workspace::empty();
    let archive = format!("{}/tests/fixtures/{name}.tar.zst", env!("CARGO_MANIFEST_DIR"));
    sh("tar -xf \"$1\"").arg(archive).current_dir(workspace.root()).run().ok();
    workspace
}

/// With the key that the workspace has stored.
pub fn run(workspace: &Workspace, line: &str) -> Run {
    workspace.keyless().args(line.split(' ')).run()
}

fn versions(workspace: &Workspace, line: &str) -> Vec<(String, bool)> {
    let listing = run(workspace, &format!("repo list --json --distro debian12 {line}")).ok().json();
    let packages = listing["packages"].as_array().unwrap().iter();
    packages.map(|package| (package["version"].as_str().unwrap().into(), package["indexed"] == true)).collect()
}

#[test]
fn a_repository_of_format_1_is_read_whole() {
    require!("zstd");
    let workspace = stored("format-1");
    run(&workspace, "verify").ok().says("stable, staging, nightly, snapshots/first");
    let host = "amdrocm-kernels-host7.14";
    assert_eq!(
        versions(&workspace, &format!("{host} --channel stable")),
        [("7.14.0-1".into(), true), ("7.14.0-2".into(), false)]
    );
    assert_eq!(versions(&workspace, &format!("{host} --channel nightly")), [("7.14.0~a20260102-1".into(), true)]);
    assert_eq!(versions(&workspace, "foreign"), [("1:2.0-1".into(), true)]);
    run(&workspace, "repo history --channel stable --json")
        .ok()
        .json_is("/snapshots/2/action", "promote 7.14.0 from staging");
    run(&workspace, "repo diff snapshots/first stable").ok().says("foreign");
    run(&workspace, "key list").ok().says("signs the repository");
    run(&workspace, "mirror repo-out --trust repo-out/key.asc --out copy").ok();
    run(&workspace, "verify --out copy").ok();
}

/// The modulefiles, `env.sh` and the wheels' own files, which `docs/compatibility.md` lists.
fn is_corrected(path: &str) -> bool {
    path.contains("share/modulefiles/")
        || ["env.sh", "amdrocm_sdk/__init__.py", ".dist-info/RECORD", ".installed"]
            .iter()
            .any(|end| path.ends_with(end))
}

/// The scripts for alternatives have changed since, as have the files that `is_corrected` names. Every package that has
/// none of those gets this verdict.
fn rebuild(workspace: &Workspace, of_others: &str) -> Run {
    let report = run(workspace, "verify --rebuild --channel staging --json").exits(1).json();
    let packages = report["rebuild"]["packages"].as_array().unwrap();
    assert_eq!(packages.len(), 26);
    for package in packages {
        let (path, result) = (package["path"].as_str().unwrap(), package["result"].as_str().unwrap());
        let differing = package["differences"].as_array().unwrap().iter().map(|found| found["path"].as_str().unwrap());
        let differing: Vec<&str> = differing.filter(|path| !is_corrected(path)).collect();
        match path.rsplit_once('.').unwrap().1 {
            "deb" if path.contains("-gfx") => assert_eq!(differing, ["DEBIAN/postinst"]),
            "rpm" if path.contains("-gfx") => assert_eq!(differing, ["RPM/%post", "RPM/%posttrans"]),
            "deb" | "rpm" => assert_eq!(result, of_others, "{package}"),
            _ => assert!(differing.is_empty(), "{package}"),
        }
    }
    assert_eq!(report["rebuild"]["wrong_indexes"], serde_json::json!([]));
    let run = run(workspace, "verify --rebuild --channel staging").exits(1);
    run.says("gfx942_7.14.0-1_amd64.deb differs in 1 file and 1 install script")
        .says("check with the one that published it")
}

#[test]
fn packages_from_before_provenance_can_be_rebuilt() {
    require!("zstd");
    rebuild(&stored("format-1"), "same-files").says("cover 0 of 26").says("Built again: 12 with the same");
}

#[test]
fn stored_provenance_is_read_whole_and_outlives_the_key_that_signed_it() {
    require!("zstd");
    let workspace = stored("format-1-provenance");
    let covers_all = || run(&workspace, "verify --json").ok().json_is("/provenance/unattested", 0).json();
    let before = covers_all();
    rebuild(&workspace, "identical").says("cover 26 of 26");
    for step in [&[][..], &["--finish"]] {
        workspace.keyless().args(["key", "rotate"]).arg(other_key()).args(step).run().ok();
    }
    assert_eq!(covers_all()["provenance"], before["provenance"]);
}

fn a_repository_of_format_1_goes_on(manager: Manager) {
    require!("root", "zstd", manager.program());
    let workspace = stored("format-1");
    let build =
        |flags: &str| run(&workspace, &format!("build --base-url file://{} {flags}", workspace.out().display()));
    // The wheels of that release have changed since.
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    // The shared packages of the unindexed release still count as the same, and a pruned version still takes no other.
    build("--release 2 --gfx gfx90a").ok();
    workspace.file("recipes/kernels/share/host.txt", "changed");
    build("--channel nightly --date 2026-01-01").exits(1).says("a version never changes");
    run(&workspace, "verify").ok();

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-kernels"]).ok();
    assert_eq!(client.installed("amdrocm-kernels")["amdrocm-kernels7.14-gfx942"], "7.14.0-2");
}
with_each_manager!(a_repository_of_format_1_goes_on);
