//! What is compiled again and why, and looking after the cache.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::support::{Journal, contents, noted_recipe, workspace, workspace_for};
use crate::harness::{Execute, Run, Workspace, require, sh, tree};

const NOTHING: [&str; 0] = [];

fn cache_folder(workspace: &Workspace, name: &str) -> PathBuf {
    workspace.path(".rockpkg/cache").join(name)
}

#[test]
fn a_new_version_channel_description_or_place_compiles_nothing() {
    let workspace = workspace();
    let journal = Journal::of(&workspace);
    noted_recipe(&workspace, "tool", "");
    workspace.build(&["--gfx", "gfx942"]);
    assert_eq!(journal.take(), ["tool-gfx942"]);
    workspace.build(&[]);
    assert_eq!(journal.take(), ["tool-gfx90a"]);

    workspace.build(&["--version", "7.14.1"]);
    workspace.build(&["--channel", "nightly"]);
    workspace.replace("recipes/tool.toml", "license =", "description = \"New words.\"\nlicense =");
    workspace.build(&["--release", "2"]);
    let moved = Workspace::empty();
    tree::copy(workspace.root(), moved.root());
    moved.build(&["--release", "3"]);
    assert_eq!(journal.take(), NOTHING);
}

#[test]
fn plan_says_why_each_task_will_run() {
    require!("patch");
    let workspace = workspace_for(&["gfx942"]);
    noted_recipe(&workspace, "tool", "true");
    let helper = workspace.path("helper");
    workspace.file("helper", "1").file("recipes/tool/word", "one\n");
    workspace.file("recipes/word.patch", "--- a/word\n+++ b/word\n@@ -1 +1 @@\n-one\n+two\n");
    workspace.replace(
        "recipes/tool.toml",
        "[build]",
        &format!("patches = [\"word.patch\"]\n[build]\ntools = [{helper:?}]"),
    );
    workspace.run(["plan"]).ok().stdout_has("never built");
    workspace.build(&[]);
    let toolchain = format!("the toolchain changed ({})", helper.display());
    for (file, old, new, reason) in [
        ("recipes/tool.toml", "\ntrue", "\nfalse", "the recipe changed"),
        ("recipes/tool/word", "one", "other", "the source changed"),
        ("recipes/word.patch", "two", "three", "the patches changed"),
        ("helper", "1", "22", &toolchain),
    ] {
        workspace.replace(file, old, new).run(["plan"]).ok().stdout_has(reason);
        workspace.replace(file, new, old).run(["plan"]).ok().stdout_has("cached").never_says("changed");
    }
    assert_eq!(Journal::of(&workspace).take().len(), 1);
}

#[test]
fn a_damaged_or_half_written_entry_is_built_again() {
    let workspace = workspace_for(&["gfx942"]);
    let journal = Journal::of(&workspace);
    noted_recipe(&workspace, "tool", "");
    workspace.build(&[]);
    journal.take();
    type Harm = fn(&Path);
    let cut_short = |path: &Path| drop(sh(r#"truncate -s 80 "$1""#).arg(path).run().ok());
    let remove = |path: &Path| fs_err::remove_file(path).unwrap();
    let harms: [(&str, Harm); 4] =
        [("objects", tree::damage), ("objects", remove), ("builds", tree::damage), ("builds", cut_short)];
    for (folder, harm) in harms {
        harm(&tree::find_one(&cache_folder(&workspace, folder), "*"));
        workspace.run(["plan"]).ok().stdout_has("its cache entry is damaged");
        workspace.build(&["--release", "next"]);
        assert_eq!(journal.take(), ["tool-gfx942"]);
        let file = contents(&workspace, "tool7.14-gfx942").join("tool-gfx942.txt");
        assert_eq!(fs_err::read_to_string(file).unwrap(), "gfx942\n");
    }
}

#[test]
fn processes_that_share_a_cache_build_each_task_once() {
    let workspace = workspace();
    noted_recipe(&workspace, "tool", "sleep 0.5");
    let start = |out: &str| {
        let mut command = workspace.command();
        command.args(["build", "--out", out]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let outs = ["one", "two", "three", "four"];
    for child in outs.map(start) {
        Run::new("rockpkg build", child.wait_with_output().unwrap()).ok();
    }
    assert_eq!(Journal::of(&workspace).take(), ["tool-gfx90a", "tool-gfx942"]);
    let pool = |out: &str| workspace.path(out).join("stable/debian12/pool");
    assert!(!tree::find(&pool("one"), "*gfx942*.deb").is_empty());
    outs.iter().for_each(|out| tree::assert_matches(&pool(out), &tree::listing(&pool("one"))));
}

#[test]
fn the_cache_is_listed_and_pruned_by_age_and_by_size_least_recently_used_first() {
    let workspace = workspace();
    let journal = Journal::of(&workspace);
    noted_recipe(&workspace, "tool", r#"yes $GFX | head -c 1000000 >"$DESTDIR$PREFIX/large-$GFX""#);
    let age = |time: &str| {
        sh(r#"find "$1" -type f -exec touch -d "$2" {} +"#)
            .arg(cache_folder(&workspace, "builds"))
            .arg(time)
            .run()
            .ok();
    };
    let list = || workspace.run(["cache", "list"]).ok();
    let prune = |flags: &[&str]| workspace.run([&["cache", "prune"], flags].concat()).ok();
    workspace.build(&[]);
    age("40 days ago");
    workspace.build(&["--gfx", "gfx942"]);
    prune(&["--max-size", "1G"]);
    prune(&["--older-than", "30d", "--dry-run"]).says("tool-gfx90a").never_says("tool-gfx942");
    list().stdout_has("tool-gfx90a").stdout_has("tool-gfx942");
    prune(&["--older-than", "30d"]);
    list().stdout_has("tool-gfx942").never_says("tool-gfx90a");
    workspace.run(["plan"]).ok().stdout_has("no longer in the cache");
    journal.take();
    workspace.build(&[]);
    assert_eq!(journal.take(), ["tool-gfx90a"]);

    age("2 days ago");
    workspace.build(&["--gfx", "gfx90a"]);
    prune(&["--max-size", "1500K"]);
    list().stdout_has("tool-gfx90a").never_says("tool-gfx942");
    let objects = tree::find(&cache_folder(&workspace, "objects"), "*");
    assert!(objects.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() < 1_500_000);
    workspace.build(&[]);
    assert_eq!(journal.take(), ["tool-gfx942"]);
}
