//! A recipe of text files that each hold their target's name, so that a link shows whose file it leads to.

use crate::harness::{Client, Manager, PREFIX, Workspace};

pub const PACKAGES: [&str; 2] = ["amdrocm-k7.14-gfx90a", "amdrocm-k7.14-gfx942"];

/// Each target has its own of these files under `<prefix>/share`.
pub fn publish(workspace: &Workspace, manager: Manager, release: &str, files: &[&str]) {
    publish_with(workspace, manager, release, files, "");
}

/// `script` makes more files there, for the host package.
pub fn publish_with(workspace: &Workspace, manager: Manager, release: &str, files: &[&str], script: &str) {
    let paths: Vec<String> = files.iter().map(|file| format!("share/{file}")).collect();
    let build = format!(
        r#"system = "script"
per-target = true
run = '''
for path in {}; do echo "$GFX" | install -D -m 644 /dev/stdin "$DESTDIR$PREFIX/$path"; done
cd "$DESTDIR$PREFIX/share"
echo host >host.txt
{script}
'''
[package.target]
files = {paths:?}
[audit]
allow = ["gpu-code"]"#,
        paths.join(" ")
    );
    workspace.local_recipe("k", &build).build(&["--distro", manager.distro(), "--release", release]);
}

/// Expects `<prefix>/share` to hold the host's file and these `path=content` alone, with no empty folder or dead link.
#[track_caller]
pub fn assert_files_under(client: &Client, prefix: &str, expected: &[&str]) {
    let list =
        r#"for file in $(find * ! -type d ! -name host.txt -o -empty | sort); do echo "$file=$(cat "$file")"; done"#;
    let dead_links = "find /etc/alternatives -name 'amdrocm*' -xtype l";
    client.sh(&format!("cd {prefix}/share; test -f host.txt; {list}; {dead_links}")).ok().prints(&expected.join("\n"));
}

#[track_caller]
pub fn assert_files(client: &Client, expected: &[&str]) {
    assert_files_under(client, PREFIX, expected);
}
