//! Looking inside a failed build with `log`, `shell` and `files`.

use std::process::Stdio;

use super::support::{PER_TARGET, compiled, noted, paste, workspace};
use crate::harness::{Execute, PREFIX, binary, require, rockpkg, scratch, sh, tree};

#[test]
fn the_commands_that_a_failure_names_find_that_build_from_anywhere() {
    let (workspace, elsewhere) = (workspace(&["deb"]), scratch());
    let steps = "echo \"$WORD\" >left; seq -f 'step %g.' 50; printf 'no line end'; test $GFX != gfx90a";
    noted(&workspace, "tool", steps, &format!("env = {{ WORD = \"{{{{ word }}}}\" }}\n{PER_TARGET}"));
    let (cache, here) = (elsewhere.path().join("my cache"), elsewhere.path());
    let mut command = rockpkg();
    command.args(["build", "--no-publish", "--keep-going", "-j1", "--var", "word=it's $HOME", "-C"]);
    let failed = command.arg(workspace.root()).arg("--cache").arg(&cache).run().exits(1).never_says("step 1.");

    let log = paste(&failed, "log tool", "", here).ok().stdout_has("step 1.").never_says("==>");
    assert!(log.stdout.contains("no line end\nrockpkg: error: building tool-gfx90a@host failed"), "{log}");
    // The next target was built after it, and must not have taken its folder.
    paste(&failed, "shell tool", r#"-- sh -c 'cat left; echo "$GFX $WORD"'"#, here)
        .ok()
        .prints("it's $HOME\ngfx90a it's $HOME");
    paste(&failed, "files tool", "", here).ok().says("did not finish").stdout_has(&format!("{PREFIX}/tool-gfx90a.txt"));
    paste(&failed, "shell tool", "--fresh -- cat left", here).exits(1).says("`cat` failed");
    assert_eq!(compiled(&workspace), ["tool-gfx90a", "tool-gfx942"]);
}

#[test]
fn with_no_target_named_the_failed_one_is_chosen_and_its_folder_goes_once_it_builds() {
    let workspace = workspace(&["deb"]);
    noted(&workspace, "tool", "echo \"this is $GFX\"; test $GFX != gfx90a", PER_TARGET);
    workspace.rockpkg("log tool").exits(1).says("rockpkg build tool --force --no-publish");
    workspace.rockpkg("files tool").exits(1).says("never built").says("rockpkg build tool --no-publish");
    workspace.rockpkg("build --no-publish --keep-going").exits(1);

    let logs = workspace.rockpkg("log tool --json").ok().json_is("/logs/0/status", "done");
    let logs = logs.json_is("/logs/1/id", "tool-gfx90a@host").json_is("/logs/1/status", "failed").json();
    assert!(logs["logs"][1]["text"].as_str().unwrap().contains("this is gfx90a\n"));
    workspace.rockpkg("log tool").ok().stdout_has("==> tool-gfx942@host (done) <==");
    workspace.rockpkg("log tool --gfx gfx942").ok().stdout_has("this is gfx942").never_says("gfx90a");
    let opened = workspace.rockpkg("shell tool --json -- printenv GFX").ok().stderr_has("gfx90a");
    let folder = opened.json_is("/failed", true).json()["folder"].as_str().unwrap().to_owned();

    workspace.replace("recipes/tool.toml", "test $GFX != gfx90a", "");
    workspace.rockpkg("log tool --json").ok().json_is("/logs/1/outdated", true).says("have changed");
    workspace.rockpkg("shell tool -- true").ok().says("--fresh");
    workspace.rockpkg("build --no-publish").ok();
    assert!(!std::path::Path::new(&folder).exists());
    assert_eq!(fs_err::read_dir(workspace.path(".rockpkg/cache/work")).unwrap().count(), 0);
}

#[test]
fn a_fresh_folder_has_the_patched_source_and_the_needs_and_nothing_done_there_is_packed() {
    let workspace = workspace(&["deb"]);
    noted(&workspace, "base", "", "");
    noted(&workspace, "tool", "cp note $to/note", "needs = [\"base\"]");
    workspace
        .file("recipes/tool/sub/note", "old\n")
        .file("recipes/fix.patch", "--- a/sub/note\n+++ b/sub/note\n@@ -1 +1 @@\n-old\n+new\n");
    workspace.replace(
        "recipes/tool.toml",
        "path = \"tool\"",
        "path = \"tool\"\nsubdir = \"sub\"\npatches = [\"fix.patch\"]",
    );
    workspace.file("typed", "cat note \"$NEEDS/base.txt\"; echo \"${SECRET-unset}\"; echo mine >note\n");
    let typed = Stdio::from(std::fs::File::open(workspace.path("typed")).unwrap());
    let run = workspace.command().args(["shell", "tool"]).env("SECRET", "x").stdin(typed).run();
    run.ok().prints("new\nbase\nunset").says("build.sh");
    assert_eq!(compiled(&workspace), ["base"]);
    let again = ["shell", "tool", "--", "sh", "-ec", "sh -e ../../build.sh; cat \"$DESTDIR$PREFIX/note\""];
    workspace.run(again).ok().prints("mine");

    workspace.rockpkg("build --no-publish").ok();
    let listed =
        workspace.rockpkg("files tool --json").ok().json_is("/packages/0/files/0/path", format!("{PREFIX}/note"));
    listed.json_is("/packages/0/files/0/size", "new\n".len());

    workspace.file("recipes/tool/sub/note", "other\n");
    workspace.rockpkg("build --no-publish").exits(2).says("rockpkg shell tool");
    workspace.rockpkg("shell tool -- cat note.rej").ok().stdout_has("+new");
}

#[test]
fn a_folder_that_claims_to_be_another_builds_is_not_opened() {
    let workspace = workspace(&["deb"]);
    noted(&workspace, "base", "", "");
    noted(&workspace, "tool", "false", "");
    workspace.rockpkg("build tool --no-publish").exits(1);
    workspace.replace(".rockpkg/cache/work/tool.host.1/.rockpkg-attempt", "tool@host", "base@host");
    workspace.rockpkg("shell base --json -- true").ok().json_is("/failed", false);
}

#[test]
fn a_wrong_name_and_a_recipe_that_runs_nothing_are_refused() {
    let workspace = workspace(&["deb"]);
    workspace.prebuilt("data", &[("share/data.txt", "")]);
    workspace.recipe("all", "summary = \"All\"\n[package]\ndepends = [\"data\"]\n");
    for command in ["log", "shell", "files"] {
        workspace.rockpkg(&format!("{command} dtaa")).exits(2).says("did you mean `data`?");
        workspace.rockpkg(&format!("{command} data --gfx gfx1100")).exits(2).says("gfx1100");
    }
    workspace.rockpkg("log data").exits(2).says("is prebuilt").says("rockpkg files data");
    workspace.rockpkg("shell all").exits(2).says("is a metapackage");
    workspace.rockpkg("files all").ok().says("With no files: amdrocm-all7.14, amdrocm-all");
}

/// Types to a shell on a terminal of its own, each line once the last has shown its effect.
const TYPIST: &str = r#"
import os, pty, signal, sys
signal.alarm(60)
child, terminal = pty.fork()
if child == 0:
    os.execvp("sh", ["sh", "-c", '"$@"; echo "ended with $?"; read line; echo "then $line"', "sh", *sys.argv[1:]])
for awaited, typed in [
    ("@made) $ ", "cat /etc/place; : >/etc/new; echo $((6 * 7)); cat\n"), ("42\r\n", "ping\n"), ("ping\r\nping", "\x03"),
    ("@made) $ ", "echo still $((1 + 1)); false\n"), ("still 2", "exit\n"), ("ended with", "more\n"), ("then more", ""),
]:
    seen = ""
    while awaited not in seen:
        seen += os.read(terminal, 1).decode(errors="replace")
        print(seen[-1], end="", flush=True)
    os.write(terminal, typed.encode())
"#;

#[test]
fn a_shell_in_a_root_has_the_terminal_outlives_ctrl_c_and_gives_the_terminal_back() {
    require!("root", "bwrap", "python3");
    let workspace = workspace(&["deb"]);
    let make_root = r#"mkdir -p "$1"; cd "$1"; mkdir -p usr etc bin; echo inside >etc/place
        cp /bin/bash /bin/cat bin; ln -s bash bin/sh
        cp --parents $(ldd /bin/bash /bin/cat | grep -o '/[^ ]*\.so[^ ]*' | sort -u) ."#;
    sh(make_root).arg(workspace.path("root")).run().ok();
    workspace.matrix(
        "[distros.debian13]\nfamily = \"debian\"\nglibc = \"2.41\"\nroot = \"made\"\n[roots.made]\npath = \"root\"",
    );
    workspace
        .local_recipe("tool", "system = \"script\"\nrun = 'echo >$DESTDIR$PREFIX/x; pwd >left; test ! -e /etc/place'");
    let failed =
        workspace.rockpkg("build --no-publish --keep-going").exits(1).says("rockpkg shell tool --distro debian13");
    paste(&failed, "shell tool", "-- cat left", workspace.root()).ok().prints("/rockpkg-build/src");

    let mut typist = std::process::Command::new("python3");
    typist.args(["-c", TYPIST]).arg(binary()).args(["shell", "tool"]).current_dir(workspace.root());
    typist.run().ok().says("inside").says("Read-only file system").says("ended with 0").says("then more");
    assert_eq!(tree::find(&workspace.path(".rockpkg"), "new"), Vec::<std::path::PathBuf>::new());
}
