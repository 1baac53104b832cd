//! When a test runs, and what its result decides.

use super::support::{add_test, statuses};
use crate::building::support::{Journal, assert_nothing_published, noted_recipe, workspace, workspace_for};
use crate::harness::{Execute, TARGETS, Workspace, tree};

#[test]
fn a_test_runs_again_only_when_what_it_sees_changes_and_never_recompiles() {
    let workspace = workspace_for(&["gfx942"]);
    let (journal, recipe) = (Journal::of(&workspace), "recipes/solver.toml");
    noted_recipe(&workspace, "solver", "");
    workspace.append(recipe, "[package]\ndepends = [\"data\"]").file("recipes/input.txt", "1");
    workspace.prebuilt("data", &[("share/data.txt", "1")]).prebuilt("other", &[("share/other.txt", "1")]);
    let tool = workspace.script("tool", "1").path("tool");
    add_test(&workspace, "solver", &journal.note("tested"), &format!("files = [\"input.txt\"]\ntools = [{tool:?}]"));
    let after = |workspace: &Workspace| (workspace.build(&["--release", "next"]), journal.take()).1;
    assert_eq!(after(&workspace), ["solver-gfx942", "tested"]);

    workspace.build(&["--channel", "nightly"]).says("0 tests passed, 1 cached");
    assert!(after(workspace.file("recipes/other/share/other.txt", "2")).is_empty());
    assert_eq!(after(workspace.file("recipes/solver/unused.c", "")), ["solver-gfx942"]);
    assert_eq!(after(workspace.replace(recipe, "echo tested", "echo  tested")), ["tested"]);
    for file in ["recipes/input.txt", "recipes/data/share/data.txt", "tool"] {
        assert_eq!(after(workspace.script(file, "2")), ["tested"], "{file}");
    }

    workspace.keyless().args(["test", "solver"]).run().ok().says("solver-gfx942@host+test passed");
    assert_eq!(journal.take(), ["tested"]);
    for record in tree::find(&workspace.path(".rockpkg/cache/test-results"), "*") {
        workspace.file(record, "{");
    }
    assert_eq!(after(&workspace), ["tested"]);
    workspace.run(["cache", "prune", "--max-size", "0"]).ok();
    assert_eq!(tree::find(&workspace.path(".rockpkg/cache/test-results"), "*").len(), 0);
}

#[test]
fn a_failure_publishes_nothing_shows_the_line_and_is_not_cached() {
    let workspace = workspace();
    workspace.per_target("solver");
    let mended = workspace.path("mended");
    add_test(&workspace, "solver", &format!("echo kept >clue\n[ $GFX = gfx90a ] || test -e {mended:?}\nexit"), "");
    let run = workspace.run(["build"]).exits(1).says("the test solver-gfx942@host+test failed (exit status: 1)");
    let run = run.says("|| test -e").says("run it again: rockpkg test solver --gfx gfx942");
    run.never_says("gfx90a@host+test failed");
    assert_nothing_published(&workspace);
    assert_eq!(workspace.read(".rockpkg/cache/work/solver-gfx942.host.test.1/test/clue"), "kept\n");

    workspace.run(["log", "solver", "--gfx", "gfx942"]).ok().stdout_has("==> solver-gfx942@host+test (failed) <== ");
    let shell = |flags: &[&str]| {
        let script = ["--", "sh", "-c", "echo $GFX $(ls) $(cat $PREFIX/share/solver/tuning*)"];
        workspace.command().args(["shell", "solver"]).args(flags).args(script).run()
    };
    shell(&["--test"]).ok().prints("gfx942 clue gfx942");
    shell(&["--test=test", "--fresh"]).ok().prints("gfx942 gfx942");
    shell(&["--test=tset"]).exits(2).says("did you mean `test`?");
    workspace.run(["build", "--no-publish", "-v"]).exits(1).says("look around in it: rockpkg shell --test solver");

    workspace.build(&["--skip-tests", "--out", "untested"]).says("2 skipped").says("since `--skip-tests` was given");
    workspace.run(["test", "--gfx", "gfx942"]).exits(1).stdout_has("solver-gfx942@host+test failed");
    let run = workspace.file("mended", "").build(&["--json"]);
    assert_eq!(statuses(&run), ["solver-gfx90a@host+test cached", "solver-gfx942@host+test passed"]);
    assert_eq!(tree::packages(&workspace.out()), tree::packages(&workspace.path("untested")));
    assert!(!workspace.path(".rockpkg/cache/work/solver-gfx942.host.test.1").exists());
}

#[test]
fn keep_going_withholds_what_failed_and_all_that_holds_or_needs_it() {
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12"]);
    workspace.per_target("solver").prebuilt("notes", &[("share/notes.txt", "")]);
    workspace.recipe("sdk", "summary = \"All\"\n[package]\ndepends = [\"solver\"]");
    add_test(&workspace, "solver", "[ $GFX = gfx90a ]", "");
    workspace.run(["build", "--keep-going"]).exits(1).stdout_has("1 test passed, 1 failed");
    assert_eq!(tree::find(&workspace.out(), "{*gfx942*,*multiarch*,*solver7.14_*}.{deb,whl,gz}").len(), 0);
    for name in ["amdrocm-sdk7.14-gfx90a_*.deb", "amdrocm-notes7.14_*.deb", "*-gfx90a.tar.gz", "*solver_gfx90a*.whl"] {
        workspace.published("stable", name);
    }
    workspace.run(["verify"]).ok();

    workspace.replace("recipes/solver.toml", "= gfx90a", "= none");
    workspace.run(["build", "--keep-going", "--out", "second"]).exits(1).says("2 tests did not pass");
    assert_eq!(tree::find(&workspace.path("second"), "{*solver*,*sdk*}.{deb,whl}").len(), 0);
    tree::find_one(&workspace.path("second"), "amdrocm-notes7.14_*.deb");

    workspace.replace("recipes/solver.toml", "= none", "").build(&[]);
    workspace.published("stable", "amdrocm-sdk7.14_*.deb");
    workspace.run(["verify"]).ok();
}

#[test]
fn the_closing_table_has_one_row_for_distros_with_the_same_packages() {
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12", "debian13", "ubuntu2404", "rhel9", "rhel10"]);
    let exclude = "[matrix]\nexclude = [{ target = \"gfx90a\", distro = \"debian13\" }]";
    workspace.replace("arch-matrix.toml", "[matrix]", exclude).matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    let lines = workspace.per_target("solver").build(&[]).lines();
    let rows = lines.iter().filter(|line| line.starts_with("deb ") || line.starts_with("rpm "));
    let mut folders = Vec::from_iter(rows.map(|row| row.rsplit('/').next().unwrap()));
    folders.sort();
    assert_eq!(folders, ["debian13", "{debian12,ubuntu2404}", "{rhel9,rhel10}"], "{lines:#?}");
}
