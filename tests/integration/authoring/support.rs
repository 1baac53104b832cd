//! Recipes that note when they are compiled.

use std::path::Path;

use crate::harness::{Execute, Repo, Run, Workspace, binary, sh};

/// Two targets on one distro, with these formats.
pub fn workspace(formats: &[&str]) -> Repo {
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx942"], &["debian12"]);
    workspace.matrix(&format!("[output]\nformats = {formats:?}"));
    Repo::of(workspace)
}

/// A script recipe that notes its name and target, installs one file, and then runs `steps` with the staged prefix in
/// `$to`. `keys` follow in `[build]`.
pub fn noted(workspace: &Workspace, name: &str, steps: &str, keys: &str) {
    let journal = workspace.path("journal");
    let run = format!(
        "echo {name}${{GFX:+-$GFX}} >>{journal:?}\nto=$DESTDIR$PREFIX\necho {name} >$to/{name}${{GFX:+-$GFX}}.txt\n{steps}"
    );
    workspace.local_recipe(name, &format!("system = \"script\"\nrun = '''\n{run}\n'''\n{keys}"));
}

pub const PER_TARGET: &str = "per-target = true\n[audit]\nallow = [\"gpu-code\"]";

/// What was compiled since the last call, sorted.
pub fn compiled(workspace: &Workspace) -> Vec<String> {
    let text = std::fs::read_to_string(workspace.path("journal")).unwrap_or_default();
    workspace.file("journal", "");
    let mut names: Vec<String> = text.lines().map(Into::into).collect();
    names.sort();
    names
}

/// Runs the one command of a message that starts with `rockpkg WORDS`, as if it were pasted into a shell in `folder`.
#[track_caller]
pub fn paste(message: &Run, words: &str, more: &str, folder: &Path) -> Run {
    let start = format!("rockpkg {words}");
    let lines: Vec<&str> = message.stderr.lines().filter_map(|line| line.find(&start).map(|at| &line[at..])).collect();
    assert_eq!(lines.len(), 1, "expected one `{start}`\n{message}");
    sh(&format!("PATH=$1:$PATH; {} {more}", lines[0])).arg(binary().parent().unwrap()).current_dir(folder).run()
}
