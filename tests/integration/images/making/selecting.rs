//! Which images a run makes, and which packages they hold.

use serde_json::json;

use super::support::{Image, on_base, switched, tags, workspace};
use crate::harness::{TARGETS, Workspace, require};

#[test]
fn plan_shows_the_images_of_the_selected_distros_targets_and_recipes() {
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12", "rhel9"]);
    workspace
        .matrix("[images.sdk]\nbase = \"127.0.0.1:1/library/debian:12\"\ndistro = \"debian\"\nrecipes = \"solver\"");
    workspace.matrix("[images.everything]\nbase = \"scratch\"").per_target("solver").per_target("other");
    let planned = |flags: &[&str]| workspace.run([&["plan", "--json"], flags].concat()).ok().json()["images"].clone();
    let names =
        |flags: &[&str]| Vec::from_iter(planned(flags).as_array().into_iter().flatten().map(|one| one["name"].clone()));
    let tags = ["7.14.0-gfx90a", "7.14.0-gfx942", "7.14.0-multiarch"];
    let expected = json!([
        { "name": "everything", "base": "scratch", "distro": "rhel9", "recipes": ["other", "solver"], "tags": tags },
        { "name": "sdk", "base": "library/debian:12", "distro": "debian12", "recipes": ["solver"], "tags": tags },
    ]);
    assert_eq!(planned(&[]), expected);
    assert_eq!(planned(&["--gfx", "gfx942"])[1]["tags"], json!(["7.14.0-gfx942"]));
    assert_eq!(names(&["--distro", "rhel9"]), ["everything"]);
    assert_eq!(names(&["--distro", "debian12"]), ["everything", "sdk"]);
    assert_eq!(names(&["solver"]), ["sdk"]);
    assert_eq!(names(&["other"]), [""; 0]);
    workspace.run(["plan"]).ok().says("library/debian:12").says("7.14.0-multiarch");
    // Nothing listens at that address, and these need no base.
    workspace.build(&["other", "--no-publish"]);
    workspace.append("recipes/solver.toml", "[test]\nrun = 'true'").run(["test", "--locked", "--gfx", "gfx942"]).ok();
    workspace.run(["files", "other"]).ok().says("host.txt");
}

#[test]
fn a_build_of_one_recipe_gives_the_image_that_a_build_of_all_does() {
    require!("zstd");
    let workspace = workspace("base = \"scratch\"\nrecipes = [\"suite\"]");
    workspace.per_target("solver").per_target("other");
    workspace.recipe("suite", "summary = \"A suite\"\n[package]\ndepends = [\"solver\"]");
    workspace.run(["plan", "suite"]).ok().says("IMAGE").never_says("PACKAGE");
    let unpublished = workspace.build(&["suite", "--no-publish", "--json"]).json();
    assert_eq!(
        (&unpublished["packages"][2]["name"], &unpublished["packages"][2]["files"]),
        (&json!("amdrocm-sdk-multiarch"), &json!(3))
    );
    assert!(!workspace.out().exists());

    workspace.build(&["suite", "--gfx", "gfx942"]);
    assert_eq!(tags(&workspace), ["7.14.0-gfx942"]);
    let image = Image::published(&workspace, "stable/sdk:7.14.0-gfx942");
    assert_eq!([image.names(0), image.names(1)], [["host.txt"], ["tuning-gfx942.txt"]]);
    workspace.build(&[]);
    assert_eq!(tags(&workspace), ["7.14.0-gfx90a", "7.14.0-gfx942", "7.14.0-multiarch"]);
    workspace.build(&[]).says("nothing changed");
}

#[test]
fn a_failed_build_or_test_withholds_only_the_images_that_would_hold_it() {
    for failing in ["[test]\nrun = '[ $GFX != gfx90a ]'", ""] {
        let workspace = workspace("base = \"scratch\"\nrecipes = [\"solver\"]");
        switched(&workspace, "solver", "");
        workspace.append("recipes/solver.toml", failing).local_recipe("broken", "system = \"script\"\nrun = \"false\"");
        if failing.is_empty() {
            workspace.replace("recipes/solver.toml", "cd ", "[ $GFX != gfx90a ]; cd ");
        }
        workspace.run(["build", "--keep-going"]).exits(1);
        assert_eq!(tags(&workspace), ["7.14.0-gfx942"]);
    }
}

#[test]
fn what_an_image_goes_without_is_said() {
    require!("umoci");
    let workspace = on_base("");
    workspace.prebuilt("tool", &[("share/tool.txt", "hello")]);
    let tables =
        "[package]\nexternal = [\"libnuma1\", \"hip-runtime\"]\n[package.scripts]\nafter-install = \"ldconfig\"";
    workspace.append("recipes/tool.toml", tables);
    let run = workspace.build(&["--no-publish"]).says("goes without the `after-install` script of tool");
    run.says("its base must hold hip-runtime").never_says("libnuma1");
}

#[test]
fn a_distro_may_be_called_oci_unless_the_matrix_has_images() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.replace("arch-matrix.toml", "[distros.debian12]", "[distros.oci]").per_target("solver");
    workspace.build(&[]).says("Install on oci");
    workspace.published("stable/oci", "amdrocm-solver7.14-gfx942_*.deb");
    workspace.run(["verify"]).ok();
    workspace.run(["repo", "list", "--distro", "oci"]).ok().says("amdrocm-solver7.14-gfx942");
    workspace.matrix("[images.sdk]\nbase = \"scratch\"").run(["plan"]).exits(2).says("give [distros.oci] another id");
}
