//! Only our own files are removed or overwritten, and no link that a build left is followed.

use std::path::Path;

use super::support::{Journal, contents, names, noted_recipe, workspace};
use crate::harness::{Execute, Run, Workspace, require, rockpkg, scratch, sh, tree, write};

/// Somebody's files, in folders that a cache has too.
const THEIRS: [&str; 7] = [
    "builds/house.txt",
    "downloads/film.mkv",
    "logs/diary.log",
    "objects/3d/teapot.obj",
    "plans/night",
    "tmp/thesis/chapter.tex",
    "work/report.v.2/draft.txt",
];

fn fill(folder: &Path) {
    THEIRS.iter().for_each(|name| write(folder.join(name), "theirs"));
}

#[track_caller]
fn assert_untouched(folder: &Path) {
    for name in THEIRS {
        assert_eq!(fs_err::read_to_string(folder.join(name)).unwrap(), "theirs");
    }
}

fn with_cache(workspace: &Workspace, cache: &Path, words: &str) -> Run {
    workspace.command().arg("--cache").arg(cache).args(words.split(' ')).run()
}

const PRUNE_ALL: &str = "cache prune --max-size 0";

fn tool() -> Workspace {
    let workspace = workspace();
    noted_recipe(&workspace, "tool", "");
    workspace
}

#[test]
fn a_folder_that_is_no_cache_is_not_pruned_and_no_command_that_looks_changes_it() {
    let (workspace, folder) = (tool(), scratch());
    fill(folder.path());
    let before = tree::listing(folder.path());
    for look in ["plan", "doctor", "cache list"] {
        with_cache(&workspace, folder.path(), look).ok().never_says("film.mkv");
    }
    with_cache(&workspace, folder.path(), PRUNE_ALL).exits(2).says("is not a cache of rockpkg");
    tree::assert_matches(folder.path(), &before);
}

#[test]
fn a_build_keeps_its_cache_apart_from_the_files_that_a_folder_already_has() {
    let (workspace, folder) = (tool(), scratch());
    fill(folder.path());
    let run = |words| with_cache(&workspace, folder.path(), words).ok();
    run("build");
    run("plan --save night").says("0 of 2 tasks will run");
    run(PRUNE_ALL).says("tool-gfx942");
    assert_untouched(folder.path());
    run("plan").says("2 of 2 tasks will run");
}

#[test]
fn a_new_or_empty_folder_or_disk_becomes_a_cache() {
    let (workspace, folder) = (tool(), scratch());
    for (name, made) in [("new", ""), ("empty", "empty"), ("disk", "disk/lost+found")] {
        fs_err::create_dir_all(folder.path().join(made)).unwrap();
        let cache = folder.path().join(name);
        with_cache(&workspace, &cache, PRUNE_ALL).ok();
        with_cache(&workspace, &cache, "build").ok();
        assert_eq!(names(&cache.join("builds")).len(), 2);
        write(cache.join("tmp/leftover"), "");
        with_cache(&workspace, &cache, PRUNE_ALL).ok();
        assert!(!cache.join("builds").exists() && !cache.join("tmp/leftover").exists());
    }
}

#[test]
fn a_cache_with_no_mark_keeps_its_builds_and_loses_only_its_own_entries() {
    for is_among_other_files in [false, true] {
        let workspace = tool();
        let (cache, journal) = (workspace.path(".rockpkg/cache"), Journal::of(&workspace));
        workspace.build(&[]);
        journal.take();
        sh(r#"rm -f "$1"/.rockpkg-cache"#).arg(&cache).run().ok();
        if is_among_other_files {
            fill(&cache);
            workspace.run(["plan", "--save", "night"]).exits(2).says("is not a plan");
        }
        workspace.build(&[]);
        assert!(journal.take().is_empty());
        assert_eq!(cache.join(".rockpkg-cache").exists(), !is_among_other_files);
        workspace.run(PRUNE_ALL.split(' ')).ok().says("tool-gfx942");
        workspace.run(["plan"]).ok().says("2 of 2 tasks will run");
        if is_among_other_files {
            assert_untouched(&cache);
        }
    }
}

#[test]
fn a_link_in_place_of_one_of_the_caches_folders_leads_to_no_removal() {
    let (workspace, folder) = (tool(), scratch());
    let cache = workspace.path(".rockpkg/cache");
    workspace.build(&["--gfx", "gfx90a"]);
    fill(folder.path());
    write(folder.path().join("work/tool.host.1/notes"), "theirs");
    let link =
        r#"for name in downloads logs objects plans tmp work; do rm -rf "$1/$name"; ln -s "$2/$name" "$1"; done"#;
    sh(link).arg(&cache).arg(folder.path()).run().ok();
    workspace.build(&[]);
    let before = tree::listing(folder.path());
    workspace.run(PRUNE_ALL.split(' ')).ok().stderr_has("is a link, so nothing in it is removed");
    tree::assert_matches(folder.path(), &before);
    assert_untouched(folder.path());
    assert!(folder.path().join("work/tool.host.1/notes").exists());
}

/// Its two targets are built in one folder, and each runs `last` there as its last step.
fn reusing(last: &str) -> Workspace {
    let workspace = workspace();
    noted_recipe(&workspace, "base", r#"mkdir "$DESTDIR$PREFIX/share"; echo $GFX >"$DESTDIR$PREFIX/share/$GFX.txt""#);
    let run = format!("cp \"$NEEDS/share/$GFX.txt\" \"$DESTDIR$PREFIX/tool-$GFX.txt\"\ncd \"$HOME/..\"\n{last}");
    let build = "system = \"cmake\"\nper-target = true\nneeds = [\"base\"]";
    workspace.local_recipe("tool", &format!("{build}\nrun = '''\n{run}\n'''\n[audit]\nallow = [\"gpu-code\"]"));
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(tool NONE)\ninstall(CODE \"\")\n";
    workspace.file("recipes/tool/CMakeLists.txt", project);
    workspace
}

#[test]
fn no_link_that_a_build_left_in_a_reused_folder_is_followed() {
    require!("cmake");
    let mut followed = Vec::new();
    for (name, to) in [
        ("build.sh", "CMakeCache.txt"),
        ("needs/tool-link", "."),
        ("needs/base-gfx942.txt", "CMakeCache.txt"),
        ("needs/share", "."),
        ("needs", "."),
        ("build", "."),
        ("src", "."),
        ("home", "."),
        ("tmp", "."),
    ] {
        let theirs = scratch();
        ["CMakeCache.txt", "gfx90a.txt"].iter().for_each(|name| write(theirs.path().join(name), "theirs"));
        let before = tree::listing(theirs.path());
        let workspace = reusing(&format!("rm -rf {name}; ln -s {}/{to} {name}", theirs.path().display()));
        if workspace.run(["build"]).code != Some(0) || tree::listing(theirs.path()) != before {
            followed.push(name);
            continue;
        }
        let file = contents(&workspace, "tool7.14-gfx942").join("tool-gfx942.txt");
        assert_eq!(fs_err::read_to_string(file).unwrap(), "gfx942\n");
    }
    assert_eq!(followed, [""; 0]);
}

#[test]
fn files_behind_a_link_in_place_of_the_stage_or_a_folder_of_the_prefix_are_not_taken() {
    for (link, to, complaint) in [
        ("$DESTDIR", "", "put a link in its place"),
        ("$DESTDIR/opt", "opt", "outside the prefix"),
        ("$DESTDIR$PREFIX", "opt/rocm/core-7.14", "outside the prefix"),
    ] {
        let (workspace, theirs) = (workspace(), scratch());
        write(theirs.path().join("opt/rocm/core-7.14/file"), "theirs");
        // In a real stage, such a file is rewritten.
        let (folder, setting) = (theirs.path().display(), theirs.path().join("their.pc"));
        let run = format!("echo $NEEDS >{setting:?}; rm -r {link}; ln -s {folder}/{to} {link}");
        workspace.local_recipe("tool", &format!("system = \"script\"\nrun = '{run}'"));
        let built = workspace.run(["build"]);
        assert!(fs_err::read_to_string(setting).unwrap().ends_with("/needs\n"));
        assert_eq!(names(theirs.path()), ["opt/rocm/core-7.14/file", "their.pc"]);
        built.exits(1).says(complaint);
    }
}

#[test]
fn init_replaces_no_link() {
    let workspace = Workspace::empty();
    workspace.symlink("arch-matrix.toml", "unmounted/arch-matrix.toml");
    rockpkg().arg("init").arg(workspace.root()).run().exits(2).says("is already there");
    assert!(workspace.path("arch-matrix.toml").is_symlink());
}
