//! A build sees no folder above it, and no program gets a credential that it does not need.

use std::path::{Path, PathBuf};

use super::support::{COPY_ALL, packed, reporting, tool, workspace};
use crate::harness::{Execute, Workspace, find_program, require, scratch, sh};

const FIX: &str = "diff --git a/word b/word\n--- a/word\n+++ b/word\n@@ -1 +1 @@\n-one\n+two\n";

fn script(workspace: &Workspace, run: &str) {
    workspace.local_recipe("tool", &format!("system = \"script\"\nrun = '''\n{run}\n'''"));
}

fn patching_checkout() -> Workspace {
    let workspace = workspace();
    sh(r#"git init -q "$1""#).arg(workspace.root()).run().ok();
    script(&workspace, r#"git apply fix.diff; cp word "$DESTDIR$PREFIX""#);
    workspace.file("recipes/tool/word", "one\n").file("recipes/tool/fix.diff", FIX);
    workspace
}

#[test]
fn git_apply_patches_the_source_in_a_workspace_that_is_a_checkout() {
    require!("git");
    let workspace = patching_checkout();
    workspace.build(&[]);
    assert_eq!(packed(&workspace, "word"), "two\n");
}

#[test]
fn a_scratch_folder_in_a_checkout_gets_a_warning_and_git_still_does_not_find_that() {
    require!("git");
    let workspace = patching_checkout();
    workspace.run(["plan", "--save", "night"]).ok();
    let task = workspace.run(["task", "tool@host", "--plan", "night", "--scratch", "scratch"]).ok();
    workspace.build(&["--plan", "night"]);
    assert_eq!(packed(&workspace, "word"), "two\n");
    task.stderr_has("the build of tool@host may read");
}

#[test]
fn cargo_finds_neither_the_manifest_nor_the_settings_of_the_workspace() {
    let workspace = workspace();
    workspace.file("Cargo.toml", "[workspace]\n").file(".cargo/config.toml", "not = toml");
    script(&workspace, &format!(r#"{:?} locate-project --workspace >"$DESTDIR$PREFIX/found""#, env!("CARGO")));
    workspace.file("recipes/tool/Cargo.toml", "[package]\nname = \"tool\"\n").file("recipes/tool/src/lib.rs", "");
    workspace.build(&[]);
    assert!(packed(&workspace, "found").contains("/src/Cargo.toml"));
}

#[test]
fn a_build_runs_in_the_cache_or_in_tmpdir_and_a_failed_one_stays_there_until_it_is_pruned() {
    let (workspace, disk, temporary) = (workspace(), scratch(), scratch());
    script(&workspace, &format!("pwd >{:?}; head -c 100000 /dev/zero >large; false", workspace.path("where")));
    let run = |words: &[&str]| workspace.command().args(words).env("TMPDIR", temporary.path()).run();
    let build = |flags: &[&str]| {
        run(&[&["build"], flags].concat()).exits(1);
        PathBuf::from(workspace.read("where").trim())
    };
    assert!(build(&["--cache", disk.path().to_str().unwrap()]).starts_with(disk.path()));

    let folder = build(&[]);
    assert!(folder.starts_with(temporary.path()), "{folder:?}");
    assert_eq!(build(&[]), folder);
    assert_eq!(workspace.path(".rockpkg/cache/work/tool.host.1/src").canonicalize().unwrap(), folder);
    assert!(run(&["cache", "list", "--json"]).ok().json()["size"].as_u64().unwrap() > 100_000);
    // Neither its name nor a link from the cache makes a folder ours.
    let theirs = temporary.path().join("rockpkg-work-theirs");
    fs_err::create_dir_all(theirs.join("tool.host.2")).unwrap();
    workspace.symlink(".rockpkg/cache/work/tool.host.2", theirs.join("tool.host.2"));
    workspace.run(["cache", "prune", "--max-size", "0"]).ok();
    let left = || temporary.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    assert_eq!(left(), [theirs.as_path()]);

    // What a deleted cache left goes with the next build.
    build(&[]);
    fs_err::remove_dir_all(workspace.path(".rockpkg/cache")).unwrap();
    workspace.local_recipe("other", COPY_ALL).file("recipes/other/file", "");
    fs_err::remove_file(workspace.path("recipes/tool.toml")).unwrap();
    run(&["build"]).ok();
    assert_eq!(left(), [theirs.as_path()]);
    assert!(theirs.join("tool.host.2").is_dir());
}

/// Builds with credentials set, and returns the names of those that `program` got.
fn credentials_of(workspace: &Workspace, program: &str, real: &Path) -> Vec<String> {
    let spy = format!("#!/bin/sh\nenv >>{:?}\nexec {real:?} \"$@\"\n", workspace.path("seen"));
    workspace.file("seen", "").script(format!("bin/{program}"), spy);
    let path = format!("{}:{}", workspace.path("bin").display(), std::env::var("PATH").unwrap());
    let names =
        ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "FORGE_TOKEN", "ROCKPKG_KEY", "SIGNING_KEY", "SLURM_JWT"];
    workspace.command().arg("build").env("PATH", path).envs(names.map(|name| (name, "hush"))).run();
    let seen = workspace.read("seen");
    assert!(seen.contains("PATH="), "{program} did not run");
    names.into_iter().filter(|name| seen.contains(&format!("{name}=hush"))).map(String::from).collect()
}

#[test]
fn patch_gets_no_credential_and_git_and_micromamba_get_only_logins() {
    require!("git", "patch");
    let patched = workspace();
    patched.file("recipes/tool/word", "one\n").file("recipes/fix.diff", FIX);
    tool(&patched, "path = \"tool\"\npatches = [\"fix.diff\"]", COPY_ALL);
    assert_eq!(credentials_of(&patched, "patch", &find_program("patch").unwrap()), [""; 0]);
    assert_eq!(packed(&patched, "word"), "two\n");

    let cloned = workspace();
    tool(&cloned, &format!("git = {:?}\nrev = \"{}\"", cloned.path("origin"), "1".repeat(40)), COPY_ALL);
    assert_eq!(credentials_of(&cloned, "git", &find_program("git").unwrap()), ["FORGE_TOKEN"]);

    let rooted = reporting("true", "[[roots.made.layers]]\nconda = [\"bash\"]");
    assert_eq!(credentials_of(&rooted, "micromamba", Path::new("/bin/false")), ["FORGE_TOKEN"]);
}
