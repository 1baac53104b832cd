//! Versions in their order, and what an upgrade keeps.

use crate::harness::{Client, Manager, PREFIX, Workspace, tree, with_each_format, with_each_manager};

with_each_manager!(each_channel_is_an_upgrade_of_the_one_before, two_series_share_a_repository_and_a_machine,);
with_each_format!(
    a_folder_may_become_a_link_and_a_link_a_folder,
    an_edited_config_file_survives_an_upgrade,
    a_file_may_move_between_a_recipes_packages
);

fn workspace_for(manager: Manager) -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &[manager.distro()]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    workspace
}

fn each_channel_is_an_upgrade_of_the_one_before(manager: Manager) {
    let (workspace, client) = (workspace_for(manager), Client::new(manager));
    workspace.per_target("fft");
    for (channel, flags, version) in [
        ("dev", &["--date", "2026-12-25T10:30:00Z"][..], "7.14.0~~dev20261225103000-1"),
        ("nightly", &["--date", "2026-12-24"], "7.14.0~a20261224-1"),
        ("rc", &["--rc", "9"], "7.14.0~rc9-1"),
        ("rc", &["--rc", "10"], "7.14.0~rc10-1"),
        ("stable", &[], "7.14.0-1"),
    ] {
        workspace.build(&[&["--channel", channel], flags].concat());
        client.add(&workspace.out(), channel, manager.distro()).ok();
        if channel == "dev" {
            client.install(&["amdrocm-fft"]).ok()
        } else {
            client.upgrade().ok()
        };
        assert_eq!(client.installed("amdrocm").into_values().collect::<Vec<_>>(), [version; 4]);
    }
}

fn an_edited_config_file_survives_an_upgrade(manager: Manager) {
    let workspace = workspace_for(manager);
    let publish = |release: &str, edited: &str| {
        workspace.prebuilt("tool", &[("etc/edited one.conf", edited), ("etc/untouched.conf", release)]);
        workspace.append("recipes/tool.toml", "[package]\nconfig = [\"etc/*.conf\"]").build(&["--release", release]);
    };
    publish("1", "default");
    let client = Client::new(manager).with(&workspace.out(), "stable");
    // The answer that dpkg suggests when both sides changed the file.
    client.write("/etc/apt/apt.conf.d/answers", "Dpkg::Options { \"--force-confdef\"; };\n");
    client.install(&["amdrocm-tool"]).ok();
    client.write(&format!("{PREFIX}/etc/edited one.conf"), "mine");

    for (release, shipped) in [("2", "default"), ("3", "a new default")] {
        publish(release, shipped);
        client.upgrade().ok();
        client.run(&["cat", &format!("{PREFIX}/etc/edited one.conf")]).prints("mine");
        client.run(&["cat", &format!("{PREFIX}/etc/untouched.conf")]).prints(release);
    }
}

fn a_file_may_move_between_a_recipes_packages(manager: Manager) {
    let workspace = workspace_for(manager);
    let publish = |release: &str, for_developers: &str| {
        workspace.prebuilt("tool", &[("share/one", release), ("share/other", release)]);
        workspace.append("recipes/tool.toml", &format!("[package.dev]\nfiles = [\"share/{for_developers}\"]"));
        workspace.build(&["--release", release]);
    };
    publish("1", "one");
    let client = Client::new(manager).with(&workspace.out(), "stable");
    let name = if manager == Manager::Apt { "amdrocm-tool-dev7.14" } else { "amdrocm-tool-devel7.14" };
    client.install(&[name]).ok();
    publish("2", "other");
    client.upgrade().ok();
    client.sh(&format!("cd {PREFIX}/share; cat one other")).prints("22");
    client.remove(&[name]).ok();
    client.assert_clean();
}

/// rpm has no way to do it in one step, so there the publisher is warned.
fn a_folder_may_become_a_link_and_a_link_a_folder(manager: Manager) {
    let workspace = workspace_for(manager);
    let (source, client) = (workspace.path("recipes/tool"), Client::new(manager));
    for (release, is_link) in [("1", false), ("2", true), ("3", true), ("4", false)] {
        let _ = fs_err::remove_dir_all(&source);
        workspace.prebuilt("tool", &[("lib/data", release)]);
        if is_link {
            workspace.symlink("recipes/tool/lib64", "lib");
        } else {
            workspace.prebuilt("tool", &[("lib64/data", "another"), ("lib64/deeper/more", release)]);
        }
        let is_blocked = manager != Manager::Apt && ["2", "4"].contains(&release);
        let run = workspace.build(&["--release", release]);
        assert_eq!(run.mentions(&format!("{PREFIX}/lib64 is a folder in only one of")), is_blocked, "{run}");
        if is_blocked {
            client.upgrade().fails().says("conflicts with file");
            client.remove(&["amdrocm-tool"]).ok();
            client.install(&["amdrocm-tool"]).ok();
        } else if release == "1" {
            client.add(&workspace.out(), "stable", manager.distro()).ok();
            client.install(&["amdrocm-tool"]).ok();
        } else {
            client.upgrade().ok();
        }
        tree::assert_matches(&client.changed(PREFIX), &tree::listing(&source));
    }
    client.remove(&["amdrocm-tool"]).ok();
    client.assert_clean();
}

fn two_series_share_a_repository_and_a_machine(manager: Manager) {
    let workspace = workspace_for(manager);
    workspace.per_target("fft").recipe("all", "summary = \"All\"\n[package]\ndepends = [\"fft\", \"fft:dev\"]");
    // 7.9 sorts after 7.14 as text, and is built last.
    workspace.build(&[]);
    workspace.build(&["--version", "7.9.0"]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-all7.9-gfx942"]).ok();
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm").into_values().collect::<Vec<_>>(), ["7.9.0-1"; 4]);
    client.run(&["ls", "/opt/rocm"]).prints("core-7.9");

    client.install(&["amdrocm-all"]).ok();
    client.run(&["ls", "/opt/rocm"]).prints("core-7.14\ncore-7.9");
    client.remove(&["amdrocm-all7.9-gfx942"]).ok();
    client.run(&["ls", "/opt/rocm"]).prints("core-7.14");
    client.remove(&["amdrocm-all"]).ok();
    client.assert_clean();
}
