//! The recipes for AMD's own sources, as far as they go without those sources.

use std::process::Command;

use crate::harness::{Execute, Run, Workspace, binary, require};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs a command on the project's matrix with no network, and with a prefix in which no machine has ROCm.
fn without_network(words: &[&str]) -> Run {
    let workspace = Workspace::empty();
    workspace.file("arch-matrix.toml", fs_err::read(format!("{CHECKOUT}/arch-matrix.toml")).unwrap());
    workspace.replace("arch-matrix.toml", "/opt/rocm/", "/opt/no-rocm/");
    let mut command = Command::new("unshare");
    command.args(["--net", "--map-root-user"]).arg(binary()).args(words).current_dir(workspace.root());
    command.arg("--recipes").arg(format!("{CHECKOUT}/recipes/rocm")).run()
}

#[test]
fn plan_shows_the_whole_graph_with_no_network() {
    require!("unshare");
    let plan = without_network(&["plan"]).ok().never_says("starter set");
    for task in [
        "rocalution-gfx1030",
        "composable-kernel-gfx942",
        "hiptensor-gfx942",
        "rocprofiler-compute",
        "rocprofiler-systems",
    ] {
        assert!(plan.mentions(&format!("{task}@host")), "no {task} in {plan}");
    }
    plan.never_says("hiptensor-gfx1030").never_says("hiptensor-gfx1103");
    let plan = without_network(&["plan", "--json", "--gfx", "gfx1030", "--distro", "debian12"]).ok();
    plan.says("amdrocm-hpc-sdk7.14-gfx1030").says("amdrocm-profiler7.14").never_says("amdrocm-hiptensor7.14-gfx1030");
}

#[test]
fn doctor_names_what_the_machine_lacks() {
    require!("unshare");
    let doctor = without_network(&["doctor"]).exits(1);
    doctor.says("/opt/no-rocm/core-7.14/lib/llvm/bin/amdclang++").says("cmake/rocsparse").says("cmake/rocprofiler-sdk");
}
