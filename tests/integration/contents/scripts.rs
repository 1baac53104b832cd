//! `[package.scripts]` under the real clients.

use super::workspace_for;
use crate::harness::{Client, Manager, PREFIX, checkout, with_each_format, with_each_manager};

with_each_manager!(each_script_runs_at_its_own_event_and_at_no_other);
with_each_format!(a_failed_script_is_reported_and_leaves_ours_whole, two_series_share_a_path_by_alternatives);

/// The script appends its name, the release that it is from, and what the prefix holds at that moment.
fn logging(release: &str, who: &str) -> String {
    let script = |event| {
        format!(
            "{event} = '''\ncat >>/root/log <<END\n{who} $0 {release} 100%{{name}} 'q' \
             $(cat \"$PREFIX/share/tool/release\" \"$PREFIX\"/share/tool/only-* 2>/dev/null | xargs)\nEND\nexit 0\n'''\n"
        )
    };
    format!(
        "[package.scripts]\n{}",
        ["after-install", "after-upgrade", "before-remove", "after-remove"].map(script).concat()
    )
}

fn each_script_runs_at_its_own_event_and_at_no_other(manager: Manager) {
    let workspace = workspace_for(manager);
    let publish = |release: &str| {
        let _ = fs_err::remove_dir_all(workspace.path("recipes/tool"));
        let only = format!("share/tool/only-{release}");
        workspace.prebuilt("tool", &[("share/tool/release", &format!("r{release}\n")), (&only, "one\n")]);
        workspace.append("recipes/tool.toml", &logging(release, "tool")).build(&["--release", release]);
    };
    publish("1");
    let (client, name) = (Client::new(manager).with(&workspace.out(), "stable"), ["amdrocm-tool7.14"]);
    let logged = |lines: &[(&str, &str, &str)]| {
        let line =
            |(event, release, found): &(&str, &str, &str)| format!("tool {event} {release} 100%{{name}} 'q' {found}\n");
        let log = fs_err::read_to_string(client.changed("/root/log")).unwrap();
        assert_eq!(log, lines.iter().map(line).collect::<String>());
        client.write("/root/log", "");
    };
    client.install(&name).ok();
    logged(&[("after-install", "1", "r1 one")]);
    publish("2");
    client.upgrade().ok();
    logged(&[("after-upgrade", "2", "r2 one")]);
    client.reinstall(&name).ok();
    logged(&[("after-upgrade", "2", "r2 one")]);
    client.manage(&["remove", name[0]]).ok();
    let removal = [("before-remove", "2", "r2 one"), ("after-remove", "2", "")];
    logged(&removal);
    if manager == Manager::Apt {
        // dpkg remembers a package until it is purged, and configures it again as it would an upgrade.
        client.install(&name).ok();
        logged(&[("after-install", "2", "r2 one")]);
        client.manage(&["purge", name[0]]).ok();
        logged(&removal);
    }
    client.assert_clean();
}

fn a_failed_script_is_reported_and_leaves_ours_whole(manager: Manager) {
    let workspace = workspace_for(manager);
    let script =
        |event| format!("{event} = 'echo $0 {{{{ gfx }}}} $(cat $PREFIX/tuning) >>/root/log; test ! -e /root/$0; :'\n");
    let scripts = ["after-install", "after-upgrade", "before-remove"].map(script).concat();
    let build = format!(
        "system = 'script'\nper-target = true\nrun = 'echo for-$GFX >$DESTDIR$PREFIX/tuning'\n[audit]\nallow = 'gpu-code'\n\
         [package.target]\nfiles = 'tuning'\n[package.scripts]\n{scripts}after-remove = 'echo host >>/root/log; exit 3'"
    );
    workspace.local_recipe("fft", &build).build(&["--gfx", "gfx942"]);
    let (client, name) = (Client::new(manager).with(&workspace.out(), "stable"), ["amdrocm-fft7.14-gfx942"]);

    client.write("/root/after-install", "");
    let run = client.install(&name).says("amdrocm-fft7.14-gfx942: its after-install script failed");
    assert!(manager != Manager::Apt || run.code != Some(0), "{run}");
    fs_err::remove_file(client.changed("/root/after-install")).unwrap();
    if manager == Manager::Apt { client.run(&["dpkg", "--configure", "-a"]) } else { client.reinstall(&name) }.ok();

    client.write("/root/before-remove", "");
    let keep = if manager == Manager::Apt { ["dpkg", "-r", name[0]] } else { ["rpm", "-e", name[0]] };
    client.run(&keep).fails().says("its before-remove script failed");
    client.run(&["cat", &format!("{PREFIX}/tuning")]).prints("for-gfx942");
    fs_err::remove_file(client.changed("/root/before-remove")).unwrap();
    client.remove(&name).ok().says("amdrocm-fft-host7.14: its after-remove script failed");

    let twice = |event| format!("{event} gfx942 for-gfx942\n").repeat(2);
    client.run(&["cat", "/root/log"]).prints(&format!("{}{}host", twice("after-install"), twice("before-remove")));
    client.assert_clean();
}

/// With the manual's own lines, in a recipe that was saved on Windows.
fn two_series_share_a_path_by_alternatives(manager: Manager) {
    let manual = fs_err::read_to_string(checkout("docs/packages.md")).unwrap();
    let scripts = manual.split("```").find(|block| block.contains("update-alternatives --install")).unwrap();
    let workspace = workspace_for(manager);
    workspace.prebuilt("cl", &[]).script("recipes/cl/bin/clinfo", "#!/bin/sh\nrealpath \"$0\"\n");
    let recipe = workspace.read("recipes/cl.toml") + scripts.strip_prefix("toml").unwrap();
    let recipe = recipe + "after-remove = '''\ntrue\necho \"$PREFIX\" >>/root/removed\n'''\n";
    workspace.recipe("cl", &format!("\u{feff}{}", recipe.replace('\n', "\r\n"))).build(&[]);
    workspace.build(&["--version", "7.9.0"]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-cl7.14", "amdrocm-cl7.9"]).ok();
    client.sh(&format!("update-alternatives --set clinfo {PREFIX}/bin/clinfo; clinfo")).ok().stdout_has(PREFIX);
    client.manage(&["remove", "amdrocm-cl7.14"]).ok();
    client.sh("clinfo; cat /root/removed").prints(&format!("/opt/rocm/core-7.9/bin/clinfo\n{PREFIX}"));
    client.remove(&["amdrocm-cl7.9"]).ok();
    if manager == Manager::Dnf {
        let rpm = workspace.published("stable", "amdrocm-cl7.14-*");
        let script = format!("rpm -i --nodeps --prefix /srv/cl {}; clinfo; rpm -e amdrocm-cl7.14", rpm.display());
        client.sh(&script).ok().prints("/srv/cl/bin/clinfo");
    }
    client.assert_clean();
}

#[test]
fn a_script_that_sh_cannot_run_is_refused_at_its_line() {
    let workspace = workspace_for(Manager::Apt);
    for (text, message) in [
        ("'if true; then'", "this script is not valid `sh`"),
        ("'''#!/usr/bin/python3\nprint(1)'''", "`sh` runs this script, and not `/usr/bin/python3`"),
        ("'echo {{ gfx }}'", "`gfx` has no value here"),
    ] {
        workspace.prebuilt("tool", &[("a", "")]);
        workspace.append("recipes/tool.toml", &format!("[package.scripts]\nBefore_Remove = {text}"));
        workspace.run(["build"]).exits(2).says(message).says("Before_Remove");
    }
    assert!(!workspace.path(".rockpkg/cache").exists(), "it is refused before anything is built");
}
