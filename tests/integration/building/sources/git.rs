//! The source `git`.

use crate::building::support::{COPY_ALL, contents, names, packed, tool, workspace};
use crate::harness::{Execute, Workspace, require, sh, tree};

/// Runs a script in the repository `folder`, commits, and returns the commit.
pub fn commit(workspace: &Workspace, folder: &str, script: &str) -> String {
    let script = format!(
        r#"mkdir -p "$1"; cd "$1"; git init -q; git config uploadpack.allowFilter true
        {script}
        git add .; git -c user.name=Test -c user.email=test@example.org commit -qm change; git rev-parse HEAD"#
    );
    sh(&script).arg(workspace.path(folder)).env("GIT_CONFIG_GLOBAL", "/dev/null").run().ok().stdout.trim().into()
}

fn source(workspace: &Workspace, rev: &str) -> String {
    format!("git = \"file://{}\"\nrev = \"{rev}\"", workspace.path("origin").display())
}

#[test]
fn the_pinned_commit_is_built_and_then_kept_for_offline_builds() {
    require!("git");
    let workspace = workspace();
    let pinned = commit(&workspace, "origin", "echo pinned >word");
    commit(
        &workspace,
        "origin",
        "git -c user.name=Test -c user.email=test@example.org tag -am one v1; echo later >word",
    );
    tool(&workspace, &source(&workspace, "v1"), COPY_ALL);
    workspace.run(["build"]).exits(2).says("not a full commit id").says(&format!("rev = \"{pinned}\""));
    tool(&workspace, &source(&workspace, &"1".repeat(40)), COPY_ALL);
    workspace.run(["build"]).exits(1).says("111111111111").says("tool.toml:5");

    tool(&workspace, &source(&workspace, &pinned), COPY_ALL);
    workspace.run(["build", "--offline"]).exits(1).says("`--offline` forbids");
    workspace.build(&[]);
    assert_eq!(names(&contents(&workspace, "tool7.14")), ["word"]);
    assert_eq!(packed(&workspace, "word"), "pinned\n");

    fs_err::remove_dir_all(workspace.path("origin")).unwrap();
    workspace.replace("recipes/tool.toml", "cp -r", "cp word copy; cp -r").build(&["--offline", "--release", "2"]);
    assert_eq!(packed(&workspace, "copy"), "pinned\n");
}

#[test]
fn a_subfolder_comes_without_the_rest_of_the_repository() {
    require!("git");
    let workspace = workspace();
    let files = "for name in projects/tool projects/huge shared; do mkdir -p $name; echo $name >$name/word; done";
    let rev = commit(&workspace, "origin", files);
    // With its content gone from the origin, any fetch that asks for the other project fails.
    let forget = r#"cd "$1"; rm -f ".git/objects/$(git rev-parse HEAD:projects/huge/word | sed 's|..|&/|')""#;
    sh(forget).arg(workspace.path("origin")).run().ok();
    tool(&workspace, &source(&workspace, &rev), COPY_ALL);
    workspace.run(["build"]).exits(1);

    let part = format!("{}\nsubdir = \"projects/tool\"\ninclude = [\"shared\"]", source(&workspace, &rev));
    tool(&workspace, &part, "system = \"script\"\nrun = 'cat word ../../shared/word >\"$DESTDIR$PREFIX/both\"'");
    workspace.build(&[]);
    assert_eq!(packed(&workspace, "both"), "projects/tool\nshared\n");
}

#[test]
fn submodules_come_at_their_recorded_commit_unless_they_are_switched_off() {
    require!("git");
    let workspace = workspace();
    commit(&workspace, "library", "echo recorded >word");
    let add = "mkdir tool; touch tool/own; git -c protocol.file.allow=always submodule -q add ../library tool/library";
    let rev = commit(&workspace, "origin", add);
    commit(&workspace, "library", "echo later >word");
    let part = format!("{}\nsubdir = \"tool\"", source(&workspace, &rev));
    tool(&workspace, &part, COPY_ALL);
    workspace.build(&[]);
    assert_eq!(names(&contents(&workspace, "tool7.14")), ["library/word", "own"]);
    assert_eq!(packed(&workspace, "library/word"), "recorded\n");

    tool(&workspace, &format!("{part}\nsubmodules = false"), COPY_ALL);
    workspace.build(&["--release", "2"]);
    assert_eq!(names(&contents(&workspace, "tool7.14")), ["own"]);
}

#[test]
fn a_damaged_checkout_in_the_cache_is_fetched_again() {
    require!("git");
    let workspace = workspace();
    // Noise is stored as it is, so only a checksum can show that a byte of it changed.
    let rev = commit(&workspace, "origin", "head -c 1047552 /dev/urandom >noise");
    tool(&workspace, &source(&workspace, &rev), COPY_ALL);
    workspace.build(&[]);
    tree::damage(&tree::find_one(&workspace.path(".rockpkg/cache/downloads"), "git-*"));
    workspace.replace("recipes/tool.toml", "cp -r", "cp -R").build(&["--release", "2"]);
    let packed = contents(&workspace, "tool7.14").join("noise");
    assert_eq!(tree::sha256(&packed), tree::sha256(&workspace.path("origin/noise")));
}
