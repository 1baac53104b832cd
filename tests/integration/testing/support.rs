//! Recipes with tests, and what became of those.

use crate::harness::{Run, Workspace};

/// Adds a test to a recipe. `keys` follow its `run`.
pub fn add_test(workspace: &Workspace, recipe: &str, run: &str, keys: &str) {
    workspace.append(&format!("recipes/{recipe}.toml"), &format!("[[test]]\nrun = '''\n{run}\n'''\n{keys}"));
}

/// Each test's id and status, from a `--json` answer.
#[track_caller]
pub fn statuses(run: &Run) -> Vec<String> {
    let line = |test: &serde_json::Value| format!("{} {}", test["id"], test["status"]).replace('"', "");
    run.json()["tests"].as_array().unwrap().iter().map(line).collect()
}
