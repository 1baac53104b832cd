//! `rockpkg verify` agrees with the clients.

use super::starter::{self, Starter};
use crate::harness::{DISTROS, Execute, Workspace, require, rockpkg, tree};

#[test]
fn the_whole_starter_matrix_verifies_with_no_workspace_and_no_secret() {
    if !starter::can_be_built() {
        return;
    }
    let run = rockpkg().args(["verify", "--json", "--out"]).arg(starter::repository()).run().ok();
    run.json_is("/provenance/attested", tree::packages(&starter::repository()).len());
}

#[test]
fn the_starter_passes_a_trial_install() {
    require!("root", "apt-get", "dnf", "zypper");
    if !starter::can_be_built() {
        return;
    }
    let starter = Starter::new();
    starter.build(&["--gfx", "gfx942", "--distro", "debian12,rhel9,sles15"]);
    let run = starter.workspace.run(["verify", "--install"]).ok();
    DISTROS.iter().fold(run, |run, distro| run.stdout_has(&format!("stable/{distro} gfx942 passed")));
}

#[test]
fn a_changed_package_is_named() {
    let workspace = Workspace::new();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&[]);
    workspace.run(["verify"]).ok();
    tree::damage(&workspace.published("stable/debian12", "amdrocm-notes7.14_*.deb"));
    workspace.run(["verify"]).exits(1).says("amdrocm-notes7.14_7.14.0-1_amd64.deb");
}
