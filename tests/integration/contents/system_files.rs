//! `[package.system]`: files outside the prefix.

use std::process::Command;

use super::workspace_for;
use crate::harness::{Client, Execute, Foreign, Manager, PREFIX, Repo, Workspace, require, with_each_manager};

with_each_manager!(series_and_targets_install_together_and_edits_in_etc_survive);

const TOOL: &str = r#"
[package]
exclude = ["outside"]
modes = { "outside/conf.d/secret" = "600" }

[package.system]
"/etc/vendors/tool-{{ series }}.icd" = "share/tool.icd"
"/etc/tool{{ series }}" = "outside/conf.d"
"/usr/bin/tool{{ series }}" = "bin/tool"
"/usr/share/tool/{{ series }}/" = "share/tool.icd"
"/opt/rocm/data-{{ series }}" = "data"
"#;

fn series_and_targets_install_together_and_edits_in_etc_survive(manager: Manager) {
    let workspace = workspace_for(manager);
    let ship = |text: &str| {
        workspace.prebuilt(
            "tool",
            &[("share/tool.icd", text), ("outside/conf.d/plain", text), ("outside/conf.d/secret", "s")],
        );
        workspace.append("recipes/tool.toml", TOOL);
    };
    ship("one");
    workspace.script("recipes/tool/bin/tool", "#!/bin/sh\nrealpath \"$0\"\n");
    workspace.symlink("recipes/tool/data", "share").symlink("recipes/tool/outside/conf.d/other", "plain");
    workspace.per_target("fft").append(
        "recipes/fft.toml",
        "[package.system]\n'/etc/fft{{ series }}/{{ gfx }}.txt' = 'share/fft/tuning-{{ gfx }}.txt'\n\
         '/usr/share/fft{{ series }}' = 'share/fft'\n'/usr/include/fft{{ series }}.h' = 'include/fft.h'",
    );
    workspace.build(&[]);
    workspace.build(&["--version", "7.9.0"]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.write("/etc/apt/apt.conf.d/answers", "Dpkg::Options { \"--force-confdef\"; };\n");
    let names = ["amdrocm-tool7.14", "amdrocm-tool7.9", "amdrocm-fft7.14", "amdrocm-fft7.9-gfx942"];
    client.install(&names).ok();
    client.run(&["tool7.14"]).prints(&format!("{PREFIX}/bin/tool"));
    client
        .sh("cat /etc/fft7.14/* /etc/fft7.9/*; ls /usr/share/fft7.9")
        .prints("gfx90a\ngfx942\ngfx942\nhost.txt\ntuning-gfx942.txt");
    client
        .sh(&format!("stat -c %a /etc/tool7.14/secret; test ! -e {PREFIX}/outside; test ! -e /usr/include/fft7.14.h"))
        .ok()
        .prints("600");
    if manager != Manager::Apt {
        client.run(&["rpm", "--verify", "amdrocm-tool7.14"]).ok().prints("");
        client.run(&["rpm", "-qf", "/etc", "/usr", "/usr/bin", "/usr/share"]).fails().never_says("amdrocm");
        client.run(&["rpm", "-qi", "amdrocm-tool7.14"]).ok().never_says(PREFIX);
    }

    client.write("/etc/vendors/tool-7.14.icd", "mine");
    ship("two");
    workspace.build(&["--release", "2"]);
    client.upgrade().ok();
    let files =
        "/etc/vendors/tool-7.14.icd /etc/tool7.14/other /usr/share/tool/7.14/tool.icd /opt/rocm/data-7.14/tool.icd";
    client.sh(&format!("cat {files} /etc/vendors/tool-7.9.icd")).prints("minetwotwotwoone");
    workspace.run(["verify"]).ok();

    client.sh("cd /etc/vendors; printf two >tool-7.14.icd; rm tool-7.14.icd.*").ok();
    match manager {
        Manager::Apt => client.manage(&[&["autoremove", "--purge"], &names[..]].concat()).ok(),
        _ => client.remove(&names).ok(),
    };
    client.assert_clean();
}

fn with_system(workspace: &Workspace, recipe: &str, lines: &str) {
    workspace.prebuilt(recipe, &[(&format!("share/{recipe}.conf"), "text")]);
    workspace.append(&format!("recipes/{recipe}.toml"), &format!("[package.system]\n{lines}"));
}

#[test]
fn a_bad_path_or_source_is_refused_at_its_line() {
    let workspace = workspace_for(Manager::Apt);
    for (path, source, code, message) in [
        ("etc/a", "share/a.conf", 2, "`etc/a` is not a plain absolute path"),
        ("/etc/../a", "share/a.conf", 2, "is not a plain absolute path"),
        ("/", "share", 2, "is not a plain absolute path"),
        ("{{ prefix }}/a", "share/a.conf", 2, "is in the prefix"),
        ("/lib/udev/a", "share/a.conf", 2, "write \"/usr/lib/udev/a\""),
        ("/var/run/a", "share/a.conf", 2, "is in /var/run"),
        ("/etc/a", "../../../etc/passwd", 2, "is not a path in the prefix"),
        ("/etc/a", "/etc/passwd", 2, "is not a path in the prefix"),
        ("/etc/a", "a.conf", 1, "did you mean `share/a.conf`?"),
        ("/etc/profile.d", "share/a.conf", 1, "write \"/etc/profile.d/a.conf\""),
        ("/opt/rocm", "share/a.conf", 1, "/opt/rocm is a folder"),
    ] {
        with_system(&workspace, "a", &format!("'{path}' = '{source}'"));
        workspace.run(["build"]).exits(code).says(message).says("a.toml:");
    }
    workspace.recipe("a", "summary = 'A'\n[package.system]\n'/etc/a' = 'a'");
    workspace.run(["build"]).exits(2).says("has files but no [build]");
    assert!(!workspace.out().join("stable").exists());
}

#[test]
fn two_recipes_or_targets_cannot_claim_one_path() {
    let workspace = workspace_for(Manager::Apt);
    with_system(&workspace, "a", "'/etc/x' = 'share/a.conf'");
    for path in ["/etc/x", "/etc/x/below"] {
        with_system(&workspace, "b", &format!("'{path}' = 'share/b.conf'"));
        workspace.run(["build"]).exits(1).says("amdrocm-a7.14 and amdrocm-b7.14 both own /etc/x");
    }
    workspace.per_target("b").append("recipes/b.toml", "[package.system]\n'/etc/b' = 'share/b/tuning-{{ gfx }}.txt'");
    workspace.run(["build", "--gfx", "gfx942"]).exits(2).says("each target would put a file of its own at /etc/b");
    workspace.per_target("b");
    workspace.append(
        "recipes/b.toml",
        "[package.target]\nfiles = 'share/b/host.txt'\n[package.system]\n'/etc/b' = 'share/b/host.txt'",
    );
    workspace.run(["build", "--gfx", "gfx942"]).exits(1).says("is one target's file, and /etc/b is every target's");
}

#[test]
fn another_series_or_an_added_rpm_cannot_claim_a_published_path() {
    require!("rpmbuild");
    let repo = Repo::of(workspace_for(Manager::Dnf));
    with_system(&repo, "a", "'/etc/x' = 'share/a.conf'");
    repo.rockpkg("build").ok();
    repo.rockpkg("build --version 7.15.0 --channel staging").ok();
    let foreign = |path| repo.rpm(Foreign { path: Some(path), ..Foreign::new("theirs", "1-1") });
    let file = foreign("/etc/x");
    repo.untouched_by(|| {
        for words in ["build --version 7.15.0", "repo promote staging stable --version 7.15.0"] {
            repo.rockpkg(words).exits(2).says("both own /etc/x").says("put {{ series }} into the path");
        }
        repo.add(&[&file], "--distro rhel9").exits(2).says("amdrocm-a7.14 7.14.0-1 and theirs 1-1 both own /etc/x");
    });
    repo.add(&[foreign("/etc/y")], "--distro rhel9").ok();
    with_system(&repo, "a", "'/etc/y' = 'share/a.conf'");
    repo.rockpkg("build --release 2").exits(2).says("theirs 1-1 both own /etc/y");

    // Once the older series has given the path up, it is free.
    with_system(&repo, "a", "'/etc/x{{ series }}' = 'share/a.conf'");
    repo.rockpkg("build --release 2").ok();
    repo.rockpkg("repo promote staging stable --version 7.15.0").ok();
}

#[test]
fn a_derived_replaces_does_not_let_a_deb_take_another_series_path() {
    let repo = Repo::of(workspace_for(Manager::Apt));
    with_system(&repo, "a", "'/etc/x' = 'share/a.conf'");
    repo.rockpkg("build").ok();
    repo.untouched_by(|| repo.rockpkg("build --version 7.15.0").exits(2).says("both own /etc/x"));
}

#[test]
fn tarballs_hold_only_the_prefix_and_the_build_says_so_once() {
    require!("tar", "dpkg-deb");
    let repo = Repo::of(Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]));
    with_system(&repo, "a", "'/etc/x' = 'share/a.conf'\n[package.scripts]\nafter-install = 'true'");
    let run = repo.rockpkg("build").ok();
    assert_eq!(run.stderr.matches("go without").count(), 1, "{run}");
    run.says("go without the system files and scripts of a");
    Command::new("tar")
        .arg("tf")
        .arg(repo.published("stable/tarball", "*.tar.gz"))
        .run()
        .prints("share/\nshare/a.conf");
    repo.rockpkg("verify --rebuild").ok();

    for (old, new) in [("'true'", "'false'"), ("/etc/x", "/etc/z")] {
        repo.replace("recipes/a.toml", old, new);
        repo.rockpkg("build").exits(1).says("with other content");
        repo.replace("recipes/a.toml", new, old);
    }
    let theirs = repo.deb(Foreign { path: Some("/etc/x"), ..Foreign::new("theirs", "1-1") });
    repo.add(&[theirs], "--distro debian12").ok();
    repo.rockpkg("verify").exits(1).says("both own").says("etc/x");
}
