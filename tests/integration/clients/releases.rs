//! A new release reaches clients whole, or not at all.

use super::starter::{self, Starter, answer, link_program};
use crate::harness::{Client, Manager, PREFIX, with_each_manager};

with_each_manager!(a_second_release_of_one_target_waits_for_the_other);

#[track_caller]
fn assert_all_at(client: &Client, version: &str) {
    let installed = client.installed("amdrocm");
    assert!(installed.contains_key("amdrocm-krylov7.14-gfx90a"), "{installed:#?}");
    assert!(installed.values().all(|found| found == version), "{installed:#?}");
}

fn a_second_release_of_one_target_waits_for_the_other(manager: Manager) {
    if !starter::can_be_built() {
        return;
    }
    let (starter, distro) = (Starter::new(), manager.distro());
    starter.build(&["--distro", distro, "--gfx", "gfx942"]);
    let client = Client::new(manager).with(&starter.workspace.out(), "stable");
    client.install(&["amdrocm-hpc-sdk7.14-gfx942"]).ok();
    link_program(&client, PREFIX);

    starter.build(&["--distro", distro, "--gfx", "gfx90a"]);
    starter.build(&["--distro", distro, "--gfx", "gfx942", "--release", "2"]).says("--gfx gfx90a").says("--release 2");
    client.upgrade().ok();
    client.install(&["amdrocm-hpc-sdk7.14-gfx90a", "amdrocm-core-sdk", "amdrocm-profiler"]).ok();
    assert_all_at(&client, "7.14.0-1");
    let names: Vec<String> = client.installed("amdrocm").into_keys().collect();

    starter.build(&["--distro", distro, "--gfx", "gfx90a", "--release", "2"]);
    client.upgrade().ok();
    assert_all_at(&client, "7.14.0-2");
    assert_eq!(client.installed("amdrocm").into_keys().collect::<Vec<_>>(), names);
    client.run(&["/root/build/solve"]).ok().prints(&answer("gfx942"));
}
