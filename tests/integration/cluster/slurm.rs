use std::collections::BTreeSet;
use std::path::Path;

use rustix::process::Signal;

use super::rig::{Cluster, cluster};
use super::support::{Background, Gate, layered, tested};
use crate::harness::{Execute, Workspace, find_program, key, require, scratch, tree, wait_until, write};

/// Builds the starter here and on Slurm, with a node crashing in a CMake build if `crashes`.
fn compare_with_a_local_build(mut cluster: Cluster, selection: &[&str], crashes: bool) {
    let (local, spread, gate) = (Workspace::starter(), Workspace::starter(), Gate::new());
    local.build(selection);
    let cmake = format!("#!/bin/sh\n{}\nexec {} \"$@\"\n", gate.script(), find_program("cmake").unwrap().display());
    spread.script("bin/cmake", cmake).matrix("[slurm]\ncpus = 2");
    let mut build = Background::start(cluster.build(&spread).args(selection));
    if crashes {
        build.wait_until("CMake starts", || !gate.reached().is_empty());
        let task = format!("krylov-{}@host", gate.reached()[0].split('-').nth(1).unwrap());
        let job = cluster.job(&task);
        cluster.crash(&job.node);
        gate.open();
        build.finish().ok();
        assert_ne!(cluster.job(&task).node, job.node);
        cluster.run(&["scontrol", "show", "job", &job.id]).says("Restarts=1");
    } else {
        gate.open();
        build.finish().ok();
        let nodes: BTreeSet<String> = cluster.jobs().into_iter().map(|job| job.node).collect();
        assert_eq!(nodes.len(), 3);
    }
    assert_eq!(tree::packages(&spread.out()), tree::packages(&local.out()));
    spread.run(["verify"]).ok();
}

#[test]
fn the_starter_gives_the_same_packages_as_a_local_build_though_a_node_crashes() {
    require!("clang", "cmake");
    compare_with_a_local_build(cluster!(), &["--gfx", "gfx90a,gfx942", "--distro", "debian12,rhel9"], true);
}

#[test]
#[ignore = "builds the whole starter matrix four times"]
fn the_whole_starter_matrix_on_three_nodes_gives_the_same_packages_with_and_without_a_crash() {
    require!("clang", "cmake");
    compare_with_a_local_build(cluster!(), &[], false);
    compare_with_a_local_build(cluster!(), &[], true);
}

#[test]
fn tests_run_as_jobs_and_one_that_fails_publishes_nothing() {
    let cluster = cluster!();
    let workspace = tested("echo 'the residual is 7'; false");
    let build = || cluster.build(&workspace).args(["--gfx", "gfx942"]).run();
    build().exits(1).stderr_has("solver-gfx942@host+test failed on n").stderr_has("the residual is 7");
    assert!(!workspace.out().exists());
    workspace.replace("recipes/solver.toml", "; false", "");
    build().ok().says("1 test passed, 1 not run");
    build().ok().says("0 tests passed, 1 cached, 1 not run");
    assert_eq!(cluster.jobs().iter().filter(|job| job.task.contains('+')).count(), 2);
}

#[test]
fn a_failing_recipe_fails_the_command_shows_its_log_and_publishes_nothing() {
    let cluster = cluster!();
    let workspace = layered("echo 'solver.c:3: no such header'; exit 7");
    let run = cluster.build(&workspace).run().exits(1).stderr_has("base@host failed on n");
    run.stderr_has("solver.c:3: no such header").stderr_has("the job's log is");
    assert!(!workspace.out().exists());
    wait_until("the queue is empty", || cluster.is_idle());
    assert_eq!(cluster.job("solver-gfx942@host").state, "CANCELLED");

    workspace.local_recipe("tool", "system = \"script\"\nrun = 'echo tool >\"$DESTDIR$PREFIX/tool.txt\"'");
    let run = cluster.build(&workspace).args(["--keep-going", "--json"]).run().exits(1);
    let statuses: Vec<_> = run.json()["tasks"].as_array().unwrap().iter().map(|task| task["status"].clone()).collect();
    assert_eq!(statuses, ["failed", "not-run", "not-run", "built"]);
    workspace.published("stable/debian12", "amdrocm-tool7.14_*.deb");

    workspace.append("recipes/base.toml", "[slurm]\npartition = \"nowhere\"");
    cluster.build(&workspace).run().exits(1).stderr_has("Slurm took no job for `base`").stderr_has("nowhere");
    workspace.replace("recipes/base.toml", "partition = \"nowhere\"", "time = 90");
    cluster.build(&workspace).run().exits(2).stderr_has("`90` is not a clear time limit").stderr_has("base.toml");
}

#[test]
fn the_token_that_submits_a_job_does_not_reach_it() {
    let (cluster, seen) = (cluster!(), scratch());
    let workspace = layered(&format!("cat /proc/$PPID/environ >{}/told", seen.path().display()));
    // This cluster takes no tokens. So its commands lose ours, and `sbatch` exports it as it would have.
    for (program, flag) in [("sbatch", "--export=ALL,SLURM_JWT=$token"), ("squeue", ""), ("scancel", "")] {
        let real = find_program(program).unwrap();
        let script = format!("#!/bin/sh\ntoken=${{SLURM_JWT:?}}\nunset SLURM_JWT\nexec {real:?} \"$@\" {flag}\n");
        workspace.script(format!("bin/{program}"), script);
    }
    cluster.build(&workspace).args(["--gfx", "gfx942"]).env("SLURM_JWT", "hush").run().ok();
    let told = fs_err::read_to_string(seen.path().join("told")).unwrap();
    let has = |name: &str| told.split('\0').any(|variable| variable.starts_with(&format!("{name}=")));
    assert!(has("SLURM_JOB_ID") && !has("SLURM_JWT"), "{told}");
}

#[test]
fn jobs_ask_for_what_the_workspace_says_and_get_no_secret() {
    let (cluster, seen) = (cluster!(), scratch());
    let told = seen.path().join("told");
    let workspace = layered(&format!(
        "(echo \"jobs $JOBS in $PWD\"; cat /proc/$PPID/environ /proc/$PPID/cmdline) >{}",
        told.display()
    ));
    workspace.matrix("[slurm]\npartition = \"build\"\naccount = \"rocm\"\ncpus = 1\nmemory = \"1G\"\ntime = 01:30:00");
    let own = format!(
        "[slurm]\npartition = \"long\"\ncpus = 2\nscratch = {:?}\noptions = \"--comment=it's $(x)\"",
        seen.path()
    );
    workspace.append("recipes/base.toml", &own);
    // The job's script names this path.
    let cache = workspace.path("it's %j $(touch ran) é\\");
    let mut build = cluster.build(&workspace);
    build.arg("--cache").arg(&cache).env("AWS_SECRET_ACCESS_KEY", "hush").env("SIGNING_KEY", "hush");
    build.run().ok().says("submitted 3 Slurm jobs").says("[3/3] built solver-");

    let shown = |task: &str| cluster.run(&["scontrol", "show", "job", &cluster.job(task).id]);
    let base = shown("base@host").says("Partition=long").says("CPUs/Task=2").says("Comment=it's $(x)");
    base.says("Account=rocm").says("MinMemoryNode=1G").says("TimeLimit=01:30:00");
    shown("solver-gfx942@host").says("Partition=build").says("CPUs/Task=1").never_says("Comment=");
    let told = fs_err::read_to_string(told).unwrap();
    assert!(told.starts_with(&format!("jobs 2 in {}/base.host.", seen.path().display())), "{told}");
    assert!(told.contains("SLURM_JOB_ID") && told.contains("--offline\0task"), "{told}");
    assert!(!told.contains("hush") && !told.contains("secret.asc"), "{told}");
    assert!(tree::find(workspace.root(), "ran").is_empty());

    build.run().ok().says("0 tasks built, 3 cached");
    assert_eq!(cluster.jobs().len(), 3);
}

#[test]
fn the_next_run_picks_up_the_jobs_of_one_that_died() {
    let (cluster, gate) = (cluster!(), Gate::new());
    let workspace = layered(&gate.script());
    let claims = || tree::find(&workspace.path(".rockpkg/cache/locks/slurm-claims"), "*").len();
    let mut first = Background::start(&mut cluster.build(&workspace));
    first.wait_until("all are submitted", || cluster.jobs().len() == 3 && !gate.reached().is_empty());
    first.signal(Signal::KILL);

    let mut second = Background::start(&mut cluster.build(&workspace));
    second.wait_until("it has claimed the jobs", || claims() == 2);
    // Its Ctrl-C must leave the jobs that the second is waiting for.
    let mut third = Background::start(&mut cluster.build(&workspace));
    third.wait_until("it has claimed them too", || claims() == 3);
    third.signal(Signal::INT).exits(130);
    gate.open();
    second.finish().ok().says("picked up 3 Slurm jobs").never_says("submitted");
    assert_eq!((cluster.jobs().len(), gate.reached().len()), (3, 1));
    workspace.run(["verify"]).ok();
}

#[test]
fn ctrl_c_cancels_the_jobs_and_a_job_that_another_cancels_is_no_success() {
    let (cluster, gate) = (cluster!(), Gate::new());
    let workspace = layered(&gate.script());
    let mut build = Background::start(&mut cluster.build(&workspace));
    build.wait_until("all are submitted", || cluster.jobs().len() == 3 && !gate.reached().is_empty());
    build.signal(Signal::INT).exits(130).says("cancelled 3 Slurm jobs");
    wait_until("the queue is empty", || cluster.is_idle());
    assert!(cluster.jobs().iter().all(|job| job.state == "CANCELLED"));

    let mut build = Background::start(&mut cluster.build(&workspace));
    build.wait_until("all are submitted again", || cluster.jobs().len() == 6);
    cluster.run(&["scancel", &cluster.job("solver-gfx942@host").id]);
    gate.open();
    build.finish().exits(1).stderr_has("solver-gfx942@host was cancelled");
    assert!(!workspace.out().exists());
}

#[test]
fn a_machine_without_slurm_says_so() {
    let run = layered("").command().args(["build", "--on", "slurm"]).env("PATH", "/nowhere").run();
    run.exits(1).stderr_has("`squeue` is not on the PATH").stderr_has("leave out `--on slurm`");
}

#[test]
fn a_key_that_the_nodes_could_sign_with_gets_a_warning() {
    let (workspace, elsewhere) = (layered(""), scratch());
    let submit = |key: &Path, passphrase: Option<&Path>| {
        let mut command = workspace.keyless();
        command.args(passphrase.iter().flat_map(|file| [Path::new("--passphrase-file"), file]));
        command.arg("--key").arg(key).args(["build", "--on", "slurm"]).env("PATH", "/nowhere").run().says("squeue")
    };
    let warning = "a recipe could sign with";
    submit(&key(), None).never_says(warning);
    workspace.file("bare.asc", fs_err::read(key()).unwrap());
    submit(&workspace.path("bare.asc"), None).stderr_has(warning);

    let (near, far, locked) = (workspace.path("words"), elsewhere.path().join("words"), workspace.path("locked.asc"));
    [&near, &far].into_iter().for_each(|file| write(file, "hush"));
    let mut generate = workspace.keyless();
    generate.args(["key", "generate", "--bits", "2048", "--passphrase-file"]).arg(&far);
    generate.arg("--output").arg(&locked).run().ok();
    submit(&locked, Some(&far)).never_says(warning);
    submit(&locked, Some(&near)).stderr_has(warning);
}

#[test]
fn a_forced_job_runs_again_shows_its_output_and_leaves_its_folder_for_a_shell() {
    let (cluster, outside) = (cluster!(), Workspace::empty());
    let workspace = layered(&format!("echo $((6 * 7)) | tee left; test ! -e {:?}", outside.path("broken")));
    workspace.build(&["base", "--no-publish"]);
    outside.file("broken", "");
    let run = cluster.build(&workspace).args(["base", "--no-publish", "--force", "-v"]).run().exits(1);
    assert!(run.stderr.lines().any(|line| line == "base@host | 42"), "{run}");
    assert_eq!(run.stderr.matches("rockpkg shell base").count(), 1, "{run}");
    workspace.run(["log", "base", "--json"]).ok().json_is("/logs/0/status", "failed");
    workspace.run(["shell", "base", "--", "cat", "left"]).ok().prints("42");
}
