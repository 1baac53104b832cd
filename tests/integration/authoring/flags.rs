//! `--no-publish`, `--force` and `--verbose`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::support::{compiled, noted, workspace};
use crate::harness::{PREFIX, Run};

#[test]
fn no_publish_builds_and_audits_with_no_key_and_no_repository() {
    let workspace = workspace(&["deb", "tarball"]);
    noted(&workspace, "tool", "", "");
    workspace.rockpkg_keyless("build --no-publish").ok().says("not published").stdout_has("amdrocm-tool7.14 1 5 B");
    assert!(!workspace.out().exists() && !workspace.path(".rockpkg/keys").exists());
    workspace.rockpkg("build").ok();
    assert_eq!(compiled(&workspace), ["tool"]);

    // A published version would refuse these files.
    noted(&workspace, "tool", "echo more >$to/more", "");
    workspace.untouched_by(|| workspace.rockpkg("build tool --no-publish --json").ok().json_is("/packages/0/files", 2));
    noted(&workspace, "tool", "chmod 666 $to/tool.txt", "");
    workspace
        .rockpkg("build --no-publish")
        .exits(1)
        .says("[modes]")
        .says("rockpkg files tool")
        .says("rockpkg why tool");
    workspace.rockpkg("files tool").ok().stdout_has(&format!("666 5 B {PREFIX}/tool.txt"));
}

#[test]
fn force_builds_the_named_recipes_again_and_says_what_came_out_differently() {
    let workspace = workspace(&["deb"]);
    noted(&workspace, "base", "", "");
    noted(&workspace, "tool", &format!("cp {:?} $to/outside", workspace.path("outside")), "needs = [\"base\"]");
    workspace.file("outside", "one");
    workspace.rockpkg("build").ok();
    compiled(&workspace);
    workspace
        .rockpkg("build tool --force")
        .ok()
        .says("1 task built, 1 cached")
        .says("nothing changed")
        .never_says("other files");
    assert_eq!(compiled(&workspace), ["tool"]);

    workspace.file("outside", "other");
    let refused = workspace.untouched_by(|| workspace.rockpkg("build --force"));
    refused.fails().says("tool@host gave other files from the same inputs: outside").says("--release next");
    assert_eq!(compiled(&workspace), ["base", "tool"]);
    workspace.rockpkg("build --release next").ok().says("0 tasks built");
    workspace.rockpkg("files tool").ok().stdout_has(&format!("5 B {PREFIX}/outside"));
    workspace.rockpkg("build --force --plan saved").exits(2);
}

#[test]
fn verbose_shows_each_line_while_the_build_still_runs() {
    let workspace = workspace(&["deb"]);
    let wait = format!("timeout 60 sh -c 'until test -e {:?}; do sleep 0.02; done'", workspace.path("seen"));
    noted(&workspace, "tool", &format!("echo early >&2; {wait}; printf 'late \\377'"), "");
    let mut command = workspace.command();
    command.args(["build", "-v", "--no-publish", "--json"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, mut lines) = (command.spawn().unwrap(), Vec::new());
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if line == "tool@host | early" {
            workspace.file("seen", "");
        }
        lines.push(line);
    }
    Run::new("build -v", child.wait_with_output().unwrap()).ok().json_is("/tasks/0/status", "built");
    assert!(lines.contains(&"tool@host | late \u{fffd}".into()), "{lines:?}");
    workspace.rockpkg("build --no-publish --force").ok().never_says("early");
}
