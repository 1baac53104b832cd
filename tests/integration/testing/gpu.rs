//! Tests that need a GPU. The driver's topology and devices are stand-ins, so no GPU code is run.

use std::process::Command;

use super::support::{add_test, statuses};
use crate::building::support::{assert_nothing_published, workspace};
use crate::harness::{Execute, Run, Workspace, binary, key, require, scratch, write};

/// As the driver numbers them.
const GFX942: u32 = 90402;
const GFX1100: u32 = 110000;

/// Runs rockpkg in a sandbox whose driver reports a CPU and these GPUs.
fn with_gpus(workspace: &Workspace, gpus: &[u32], line: &str) -> Run {
    let (nodes, mut command) = (scratch(), Command::new("bwrap"));
    command.args(["--bind", "/", "/", "--dev", "/dev", "--dev-bind", "/dev/zero", "/dev/kfd", "--tmpfs", "/sys/class"]);
    for (node, version) in [0].iter().chain(gpus).enumerate() {
        let properties = format!("simd_count 4\ngfx_target_version {version}\ndrm_render_minor {}\n", 127 + node);
        write(nodes.path().join(format!("{node}/properties")), properties);
        command.args(["--dev-bind", "/dev/zero", &format!("/dev/dri/renderD{}", 127 + node)]);
    }
    command.arg("--bind").arg(nodes.path()).arg("/sys/class/kfd/kfd/topology/nodes");
    command.arg(binary()).arg("--key").arg(key()).args(line.split(' ')).env("NO_COLOR", "1");
    command.current_dir(workspace.root()).run()
}

#[test]
fn a_gpu_test_runs_only_where_its_gpu_is_and_its_result_counts_elsewhere() {
    require!("root", "bwrap");
    let workspace = workspace();
    let code = workspace.file("code", "3").path("code");
    workspace.per_target("solver");
    let devices = "[ -c /dev/kfd ]\n[ \"$(ls /dev/dri)\" = renderD129 ]";
    add_test(&workspace, "solver", &format!("{devices}\necho 'a last word'; exit $(cat {code:?})"), "gpu = true");
    let (plain, with_gpu) =
        (|line| with_gpus(&workspace, &[], line), |line| with_gpus(&workspace, &[GFX1100, GFX942], line));

    let run = plain("build --out first").ok().stdout_has("0 tests passed, 2 not run");
    run.stdout_has("Not run: solver-gfx90a@host+gpu, solver-gfx942@host+gpu, since this machine has no AMD GPU.");
    plain("test solver").ok().stdout_has("solver-gfx942@host+gpu not run: this machine has no AMD GPU");
    plain("test solver --gfx gfx942 --require-gpu").exits(1).says("1 test could not run here");

    workspace.file("code", "77");
    with_gpu("test --gfx gfx942").ok().stdout_has("not run: it ended with exit code 77 after `a last word`");

    workspace.file("code", "3");
    let run = with_gpu("test solver --json").exits(1).says("this machine's GPU is of another target");
    assert_eq!(statuses(&run), ["solver-gfx90a@host+gpu not-run", "solver-gfx942@host+gpu failed"]);
    plain("build").exits(1).says("solver-gfx942@host+gpu failed when it last ran").says("a last word");
    workspace.file("code", "77");
    with_gpu("build").exits(1).says("failed when it last ran");
    assert_nothing_published(&workspace);

    workspace.file("code", "0");
    with_gpu("test solver --gfx gfx942 --require-gpu").ok().says("1 test passed");
    assert_eq!(
        statuses(&plain("build --json").ok()),
        ["solver-gfx90a@host+gpu not-run", "solver-gfx942@host+gpu cached"]
    );
}

#[test]
fn a_test_that_asks_for_no_gpu_sees_none_and_cannot_skip_itself() {
    require!("root", "bwrap");
    let workspace = workspace();
    workspace.prebuilt("notes", &[("share/notes.txt", "")]);
    add_test(&workspace, "notes", "[ ! -e /dev/kfd ]\nexit 77", "");
    with_gpus(&workspace, &[GFX942], "test").exits(1).says("failed (exit status: 77)");
}

#[test]
fn the_starters_gpu_test_compiles_and_is_not_run_without_a_working_runtime() {
    require!("root", "bwrap", "clang", "cc");
    let run = with_gpus(&Workspace::starter(), &[GFX942], "test einsum --gfx gfx942 --distro rhel9 --json").ok();
    assert_eq!(statuses(&run), ["einsum-gfx942@host+gpu not-run", "einsum-gfx942@host+test passed"]);
    run.says("the HIP runtime");
}
