//! Tests that are written wrongly.

use super::support::add_test;
use crate::building::support::{Journal, noted_recipe, workspace_for};

#[test]
fn a_wrong_test_is_refused_before_anything_is_compiled() {
    let workspace = workspace_for(&["gfx942"]);
    for (table, complaint) in [
        ("[test]\ngpu = true", "`run`"),
        ("[test]\nrun = \" \"", "this test runs nothing"),
        ("[test]\nrun = \"true\"\ngpus = true", "did you mean `gpu`?"),
        ("[test]\nrun = \"true\"\ndepends = [\"solvr:dev\"]", "did you mean `solver`?"),
        ("[test]\nrun = \"true\"\nfiles = [\"gone.c\"]", "gone.c does not exist"),
        ("[test]\nrun = \"true\"\nfiles = [\"a/x.c\", \"b/x.c\"]", "would be copied to `x.c`"),
        ("[test]\nrun = \"true\"\nfiles = [\"..\"]", "gives no name"),
        ("[test]\nrun = \"true\"\nname = \"a/b\"", "test's name"),
        ("[[test]]\nrun = \"true\"\n[[test]]\nrun = \"false\"", "two tests named `test`"),
    ] {
        noted_recipe(&workspace, "solver", "");
        workspace.append("recipes/solver.toml", table).run(["build"]).exits(2).says(complaint).says("solver.toml");
    }
    noted_recipe(&workspace, "solver", "");
    workspace.run(["test"]).exits(2).says("no recipe has a test");
    workspace.run(["test", "solver"]).exits(2).says("the recipe `solver` has no test");
    assert!(Journal::of(&workspace).take().is_empty());

    add_test(&workspace, "solver", "true", "tools = [\"no-such-checker\"]");
    workspace.run(["doctor"]).exits(1).says("no-such-checker");
    workspace.run(["build"]).exits(1).says("`no-such-checker` is not in the root `host`");
}

#[test]
fn a_test_may_be_saved_with_a_byte_order_mark_and_crlf() {
    let workspace = workspace_for(&["gfx942"]);
    workspace.prebuilt("notes", &[("share/notes.txt", "")]);
    add_test(&workspace, "notes", "cd \"$PREFIX/share\"\ntest -e notes.txt", "");
    workspace
        .file("recipes/notes.toml", format!("\u{feff}{}", workspace.read("recipes/notes.toml").replace('\n', "\r\n")));
    workspace.run(["test"]).ok().says("1 test passed");
}
