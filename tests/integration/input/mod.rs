//! What users type: mistakes, selections, versions, and TOML as it is really saved.

mod long_text;
mod mistakes;
mod selection;
mod typing;
mod versions;

use crate::harness::{Run, Workspace, tree};
use serde_json::Value;

const MATRIX: &str = "arch-matrix.toml";
const RECIPE: &str = "recipes/demo.toml";

/// A workspace with one small recipe, `demo`.
fn demo() -> Workspace {
    let workspace = Workspace::new();
    workspace.prebuilt("demo", &[("share/demo.txt", "demo")]);
    workspace
}

#[track_caller]
fn plan(workspace: &Workspace, flags: &[&str]) -> Value {
    workspace.run([&["plan", "--json"], flags].concat()).ok().json()
}

/// Builds, and expects the input to be blamed and nothing to be published.
#[track_caller]
fn refused(workspace: &Workspace, flags: &[&str]) -> Run {
    let run = workspace.run([&["build"], flags].concat()).exits(2).prints("");
    assert_eq!(tree::find(&workspace.out(), "[!.]*"), [] as [std::path::PathBuf; 0], "{run}");
    run
}
