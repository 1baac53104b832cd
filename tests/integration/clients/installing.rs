//! The commands that ROCm's users type.

use std::collections::BTreeSet;

use super::starter::{self, ALL_TARGETS, answer, link_program};
use crate::harness::{Client, Manager, PREFIX, Server, Workspace, require, tree, with_each_manager};

with_each_manager!(
    one_target_then_two_install_run_and_leave_nothing,
    all_fifteen_targets_install_together_and_leave_nothing,
    the_profiler_installs_by_each_of_its_names,
    gzip_packages_install_over_http,
);

/// By the low byte of an AMDGPU ELF header's flags.
fn target_of_machine(machine: u8) -> &'static str {
    let machines = [0x30, 0x3f, 0x4c, 0x4f, 0x36, 0x41, 0x46, 0x47, 0x44, 0x43, 0x4a, 0x55, 0x58, 0x48, 0x4e];
    ALL_TARGETS[machines.iter().position(|known| *known == machine).expect("a target of the matrix")]
}

/// Each installed file that holds a code object, alone or inside a library, with that code's target.
fn installed_code(client: &Client) -> BTreeSet<(String, &'static str)> {
    const AMDGPU: [u8; 2] = [224, 0];
    let prefix = client.changed(PREFIX);
    let mut found = BTreeSet::new();
    for path in tree::find(&prefix, "*").iter().filter(|path| !path.is_symlink()) {
        let (bytes, name) = (fs_err::read(path).unwrap(), path.strip_prefix(&prefix).unwrap().display());
        let headers = bytes.windows(64).filter(|header| header.starts_with(b"\x7fELF") && header[18..20] == AMDGPU);
        found.extend(headers.map(|header| (name.to_string(), target_of_machine(header[48]))));
    }
    found
}

#[track_caller]
fn assert_code_is_for(client: &Client, targets: &[&'static str]) {
    let of_target = |target: &&'static str| {
        [format!("lib/einsum/einsum-{target}.hsaco"), format!("targets/{target}/lib/libkrylov_kernels.so.1")]
            .map(|path| (path, *target))
    };
    assert_eq!(installed_code(client), targets.iter().flat_map(of_target).collect());
}

fn one_target_then_two_install_run_and_leave_nothing(manager: Manager) {
    if !starter::can_be_built() {
        return;
    }
    let client = Client::new(manager).with(&starter::repository(), "stable");
    let first = ["amdrocm-hpc7.14-gfx942", "amdrocm-hpc-sdk7.14-gfx942"];
    let second = ["amdrocm-hpc7.14-gfx1100", "amdrocm-hpc-sdk7.14-gfx1100"];

    client.install(&first).ok();
    assert_code_is_for(&client, &["gfx942"]);
    link_program(&client, PREFIX);
    client.run(&["/root/build/solve"]).ok().prints(&answer("gfx942"));
    client.remove(&first).ok();
    client.assert_clean();

    client.install(&[first, second].concat()).ok();
    assert_code_is_for(&client, &["gfx942", "gfx1100"]);
    for target in ["gfx942", "gfx1100"] {
        let choice = format!("LD_LIBRARY_PATH={PREFIX}/targets/{target}/lib");
        client.run(&["env", &choice, "/root/build/solve"]).ok().prints(&answer(target));
    }
    client.remove(&[first, second].concat()).ok();
    client.assert_clean();
}

fn all_fifteen_targets_install_together_and_leave_nothing(manager: Manager) {
    if !starter::can_be_built() {
        return;
    }
    let client = Client::new(manager).with(&starter::repository(), "stable");
    let names = ["amdrocm-hpc7.14", "amdrocm-hpc-sdk7.14"];
    client.install(&names).ok();
    assert_code_is_for(&client, &ALL_TARGETS);
    client.run(&["test", "-f", &format!("{PREFIX}/lib/libkrylov_kernels.so")]).ok();
    if manager != Manager::Apt {
        client.run(&["rpm", "--verify", "--all", "amdrocm*"]).ok().prints("");
    }
    client.remove(&names).ok();
    client.assert_clean();
}

fn the_profiler_installs_by_each_of_its_names(manager: Manager) {
    if !starter::can_be_built() {
        return;
    }
    let client = Client::new(manager).with(&starter::repository(), "stable");
    for name in ["amdrocm-profiler", "amdrocm-profiler7.14", "amdrocm-core-sdk"] {
        client.install(&[name]).ok();
        client.run(&[&format!("{PREFIX}/bin/kernel-report"), "--help"]).ok().says("OCCUPANCY");
        assert_code_is_for(&client, &[]);
        client.remove(&[name]).ok();
        client.assert_clean();
    }
}

#[test]
fn the_other_distro_families_install_from_their_own_folders() {
    require!("root", "apt-get", "dnf", "rpmbuild");
    if !starter::can_be_built() {
        return;
    }
    for (manager, distro) in [(Manager::Apt, "ubuntu2404"), (Manager::Dnf, "oracle8"), (Manager::Dnf, "rocky9")] {
        let client = Client::new(manager);
        client.add(&starter::repository(), "stable", distro).ok();
        client.install(&["amdrocm-hpc7.14-gfx90a", "amdrocm-hpc-sdk7.14-gfx90a"]).ok();
        assert_code_is_for(&client, &["gfx90a"]);
    }
}

fn gzip_packages_install_over_http(manager: Manager) {
    let workspace = Workspace::new();
    let server = Server::start(&workspace.out());
    workspace.matrix("[output]\ncompression = \"gzip\"").prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.build(&["--distro", manager.distro(), "--base-url", &server.url()]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-notes"]).ok();
    client.run(&["cat", &format!("{PREFIX}/share/notes.txt")]).prints("hello");
    let requests = server.take_requests();
    let download = requests.iter().find(|request| request.path.contains("amdrocm-notes7.14")).expect("a download");
    let package = workspace.out().join(&download.path).display().to_string();
    match manager {
        Manager::Apt => client.run(&["ar", "t", &package]).prints("debian-binary\ncontrol.tar.gz\ndata.tar.gz"),
        _ => client.run(&["rpm", "-qp", "--qf", "%{PAYLOADCOMPRESSOR}", &package]).prints("gzip"),
    };
}
