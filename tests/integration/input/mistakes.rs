//! Errors as they are shown: each underlines its place and suggests the mend.

use insta::assert_snapshot;

use super::{MATRIX, RECIPE, demo, refused};
use crate::harness::{Server, Workspace, require, scratch, write};

/// The error alone, without the progress before it or the paths and ports of this run.
#[track_caller]
fn shown(workspace: &Workspace, flags: &[&str]) -> String {
    let stderr = refused(workspace, flags).stderr.replace(workspace.root().to_str().unwrap(), "WORKSPACE");
    stderr.lines().skip_while(|line| !line.starts_with("error")).collect::<Vec<_>>().join("\n")
}

#[test]
fn an_unknown_key_is_underlined() {
    assert_snapshot!("unknown_key_in_matrix", shown(demo().replace(MATRIX, "maintainer", "maintaner"), &[]));
    assert_snapshot!("unknown_key_in_recipe", shown(demo().append(RECIPE, "per-targets = true"), &[]));
}

#[test]
fn a_missing_key_is_asked_for() {
    assert_snapshot!("missing_key", shown(demo().replace(MATRIX, "glibc = \"2.34\"\n", ""), &[]));
}

#[test]
fn an_unknown_target_is_underlined() {
    assert_snapshot!("unknown_target_in_matrix", shown(demo().replace(MATRIX, "gfx942", "gfx924"), &[]));
    let skipping = "per-target = true\nskip-targets = [\"gfx924\"]";
    assert_snapshot!("unknown_target_in_recipe", shown(demo().append(RECIPE, skipping), &[]));
    assert_snapshot!("target_outside_the_matrix", shown(&demo(), &["--gfx", "gfx1201"]));
}

#[test]
fn an_unknown_distro_is_underlined() {
    let excluding = "[matrix]\nexclude = [{ target = \"gfx90a\", distro = \"sels15\" }]";
    assert_snapshot!("unknown_distro_in_matrix", shown(demo().replace(MATRIX, "[matrix]", excluding), &[]));
    assert_snapshot!("unknown_family", shown(demo().replace(MATRIX, "\"debian\"", "\"debain\""), &[]));
    assert_snapshot!("unknown_distro_flag", shown(&demo(), &["--distro", "rehl9"]));
}

#[test]
fn a_missing_recipe_is_underlined() {
    let meta = "summary = \"Everything\"\n\n[package]\ndepends = [\"demo\", \"dmeo\"]\n";
    assert_snapshot!("missing_recipe", shown(demo().recipe("everything", meta), &[]));
}

#[test]
fn a_missing_source_folder_is_underlined() {
    refused(demo().replace(RECIPE, "path = \"demo\"", "path = \"absent\""), &[]).says("recipes/demo.toml:5:8");
}

#[test]
fn an_unknown_variable_is_underlined() {
    assert_snapshot!("unknown_variable", shown(demo().replace(RECIPE, "of a test", "of {{ seires }}"), &[]));
    refused(&demo(), &["--var", "unused=1"]).says("nothing uses the variable `unused`");
}

#[test]
fn a_build_cycle_is_spelled_out() {
    let workspace = Workspace::new();
    for (name, need) in [("blas", "solver"), ("solver", "sparse"), ("sparse", "blas")] {
        workspace.local_recipe(name, &format!("system = \"script\"\nrun = \"true\"\nneeds = [\"{need}\"]"));
    }
    assert_snapshot!("build_cycle", shown(&workspace, &[]));
}

#[test]
fn a_wrong_checksum_is_underlined_beside_the_true_one() {
    let (workspace, downloads) = (demo(), scratch());
    write(downloads.path().join("demo.tar.gz"), "other bytes");
    let server = Server::start(downloads.path());
    let source = format!("url = \"{}/demo.tar.gz\"\nsha256 = \"{}\"", server.url(), "0".repeat(64));
    workspace.replace(RECIPE, "path = \"demo\"", &source);
    assert_snapshot!("wrong_checksum", shown(&workspace, &[]).replace(&server.url(), "SERVER"));
}

/// LLVM dropped gfx940 in version 21, and refuses it in the words that an old one has for a new target.
#[test]
fn a_compiler_that_lacks_a_target_is_underlined_before_anything_is_built() {
    require!("clang");
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx940"], &["debian12"]);
    let witness = workspace.path("ran");
    let build = format!(
        "run = \"touch {}\"\n\nsystem = \"script\"\nper-target = true\ncompiler = \"clang\"",
        witness.display()
    );
    workspace.local_recipe("demo", &build);
    let clang = crate::harness::compile::newest_clang().unwrap();
    assert_snapshot!("compiler_too_old", shown(&workspace, &[]).replace(clang.to_str().unwrap(), "CLANG"));
    assert!(!witness.exists());
}

#[test]
fn a_control_character_is_refused_naming_recipe_and_field() {
    assert_snapshot!("control_character", shown(demo().replace(RECIPE, "of a test", "\\nEssential: yes"), &[]));
    for (field, value) in
        [("description", "a\\u001bb"), ("homepage", "https://a\\u0000b"), ("description", "a\\uffffb")]
    {
        let workspace = demo();
        workspace.replace(RECIPE, "license =", &format!("{field} = \"{value}\"\nlicense ="));
        refused(&workspace, &[]).says(&format!("`{field}` in {RECIPE} holds the control character"));
    }
    refused(demo().replace(MATRIX, "Test <", "Test\\r<"), &[]).says("`product.maintainer` in arch-matrix.toml holds");
}

#[test]
fn a_control_character_from_a_variable_is_refused_and_the_index_stays_as_it_was() {
    let workspace = demo();
    workspace.replace(RECIPE, "a test", "{{ owner }}").build(&["--var", "owner=a test"]);
    let before = crate::harness::tree::listing(&workspace.out());
    workspace.run(["build", "--release", "2", "--var", "owner=us\nEssential: yes"]).exits(2).says("on one line");
    crate::harness::tree::assert_matches(&workspace.out(), &before);
}
