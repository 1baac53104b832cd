//! The three steps by hand: save a plan, run its tasks, collect.

use super::support::{layered, tested};
use crate::harness::{Execute, Workspace, require, tree};

#[test]
fn a_saved_plan_fixes_the_version_and_is_published_only_once_every_task_has_run() {
    let workspace = layered("");
    let plan = ["plan", "--save", "night", "--channel", "nightly", "--date", "2026-01-02", "--gfx", "gfx942"];
    workspace.keyless().args(plan).run().ok().says("The plan is saved as night");
    let run = workspace.run(["build", "--plan", "night"]).exits(1).says("base@host has no result to collect");
    run.says("rockpkg task base@host --plan night");
    assert!(!workspace.out().exists());

    let task = |id: &str| workspace.keyless().args(["task", id, "--plan", "night"]).run();
    task("solver-gfx924@host").exits(2).says("did you mean `solver-gfx942@host`?");
    task("solver-gfx942@host").ok().prints("2 tasks built, 0 cached");
    task("base@host,solver-gfx942@host").ok().prints("0 tasks built, 2 cached");
    assert!(!workspace.path(".rockpkg/keys").exists());

    workspace.run(["build", "--plan", "night", "--gfx", "gfx90a"]).exits(2).says("cannot be used with");
    workspace.run(["build", "--plan", "day"]).exits(2).says("there is no plan `day`");
    // The machine that signs needs no compiler.
    workspace.command().args(["build", "--plan", "night"]).env("PATH", "/nowhere").run().ok();
    workspace.published("nightly/debian12", "amdrocm-solver7.14-gfx942_7.14.0~a20260102-1_*.deb");
    assert!(tree::find(&workspace.out(), "*gfx90a*").is_empty());
}

#[test]
fn workers_run_the_tests_and_the_machine_that_signs_only_reads_their_results() {
    let workspace = tested("[ -z \"${PATH##*/worker*}\" ]");
    workspace.run(["plan", "--save", "night", "--gfx", "gfx942"]).ok().says("solver-gfx942@host+test");
    let task = |id: &str, folder: &str| {
        let path = format!("{}:{folder}", std::env::var("PATH").unwrap());
        workspace.keyless().args(["task", id, "--plan", "night"]).env("PATH", path).run()
    };
    let collect = || workspace.command().args(["build", "--plan", "night"]).env("PATH", "/nowhere").run();
    task("solver-gfx942@host", "/worker").ok();
    collect().exits(1).says("run `rockpkg task solver-gfx942@host+test --plan night`");
    workspace.run(["build", "--plan", "night", "--run-tests"]).exits(1).says("solver-gfx942@host+test failed (exit");
    task("solver-gfx942@host+tset", "/worker").exits(2).says("did you mean `solver-gfx942@host+test`?");
    task("solver-gfx942@host+test", "/other").exits(1);
    collect().exits(1).says("failed when it last ran");
    assert!(!workspace.out().exists());
    task("solver-gfx942@host+test", "/worker").ok().says("1 test passed");
    collect().ok().says("0 tests passed, 1 cached, 1 not run");
}

#[test]
fn a_worker_with_another_source_or_compiler_than_the_plan_refuses() {
    require!("cc");
    let workspace = layered("");
    workspace.run(["plan", "--save", "night"]).ok();
    workspace.script("bin/cc", "#!/bin/sh\n");
    let path = format!("{}:{}", workspace.path("bin").display(), std::env::var("PATH").unwrap());
    let run = workspace.keyless().args(["task", "base@host", "--plan", "night"]).env("PATH", path).run();
    run.exits(1).says("since the plan, the toolchain changed (cc)").says("give the distros a `root`");

    workspace.file("recipes/solver/README", "edited");
    workspace.run(["task", "base@host", "--plan", "night"]).ok();
    for step in [&["task", "solver-gfx942@host", "--plan", "night"][..], &["build", "--plan", "night"]] {
        workspace.run(step).exits(2).says("is not as it was planned: the source changed");
    }
}

#[test]
fn a_plan_is_not_published_from_a_workspace_that_would_give_other_bytes() {
    let workspace = layered("");
    workspace.matrix("[vars]\nword = \"red\"\n[output]\nformats = [\"deb\"]\ncompression = \"zstd\"");
    workspace.replace("recipes/base.toml", "license =", "description = \"It is {{ word }}.\"\nlicense =");
    workspace.replace("recipes/solver.toml", "[audit]", "[package]\nexclude = [\"nothing\"]\n[audit]");
    workspace.run(["plan", "--save", "night", "--gfx", "gfx942"]).ok();
    workspace.run(["task", "solver-gfx942@host", "--plan", "night"]).ok();
    let (matrix, collect) = ("arch-matrix.toml", || workspace.run(["build", "--plan", "night"]));
    for (file, old, new, complaint) in [
        (matrix, "7.14.0", "7.14.1", "the plan is for 7.14.0-1, and the version is now 7.14.1-1"),
        (matrix, "[product]", "[product]\nrelease = 2", "the version is now 7.14.0-2"),
        (matrix, "/opt/rocm", "/opt/other", "the recipe changed"),
        (matrix, "Test <", "Other <", "product.maintainer"),
        (matrix, "\"red\"", "\"blue\"", "vars.word"),
        (matrix, "zstd", "gzip", "output.compression"),
        (matrix, "2.36", "2.41", "distros.debian12"),
        ("recipes/base.toml", "It is", "It was", "recipe base: description"),
        ("recipes/solver.toml", "nothing", "share/*", "recipe solver: package.exclude"),
    ] {
        workspace.replace(file, old, new);
        collect().exits(2).says("not as it was planned").says(complaint);
        workspace.replace(file, new, old);
    }
    workspace.recipe("all", "summary = \"All\"\n[package]\ndepends = [\"base\"]");
    collect().exits(2).says("recipe all:");
    fs_err::remove_file(workspace.path("recipes/all.toml")).unwrap();
    assert!(!workspace.out().exists());

    workspace.matrix("# A comment.\n[slurm]\ncpus = 4");
    workspace.command().args(["build", "--plan", "night"]).env("SOURCE_DATE_EPOCH", "1700000000").run().ok();
    workspace.build(&["--gfx", "gfx942", "--out", "direct"]);
    assert_eq!(tree::packages(&workspace.out()), tree::packages(&workspace.path("direct")));
}

#[test]
fn a_worker_agrees_with_the_planner_on_a_folder_that_two_recipes_share() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    for name in ["a", "b"] {
        let build = format!("[build]\nsystem = \"script\"\nrun = 'echo {name} >\"$DESTDIR$PREFIX/{name}\"'");
        workspace.recipe(name, &format!("summary = \"A part\"\nlicense = \"MIT\"\n[source]\npath = \".\"\n{build}"));
    }
    workspace.run(["plan", "--save", "night"]).ok();
    for id in ["b@host", "a@host"] {
        workspace.run(["task", id, "--plan", "night"]).ok().prints("1 task built, 0 cached");
    }
    workspace.build(&["--plan", "night"]).says("0 tasks built, 2 cached");
}

#[test]
fn a_matrix_for_github_has_at_most_256_jobs_and_no_more_waves_than_the_workflow() {
    let workspace = layered("");
    for number in 0..130 {
        let build = format!("system = \"script\"\nper-target = true\nrun = \"echo {number}\"");
        workspace.local_recipe(&format!("many{number}"), &build);
    }
    let jobs = |waves: &str| -> Vec<Vec<String>> {
        let work = workspace.run(["plan", "--ci", "github", "--waves", waves]).ok().says("pass `--cache s3://").json();
        let ids = |job: &serde_json::Value| job["tasks"].as_str().unwrap().to_owned();
        let wave = |wave: &serde_json::Value| wave["include"].as_array().unwrap().iter().map(ids).collect();
        work["waves"].as_array().unwrap().iter().map(wave).collect()
    };
    let two = jobs("3");
    assert_eq!((two.len(), two[0].len(), two[0].join(",").split(',').count()), (2, 131, 261));
    assert_eq!(two[1], ["solver-gfx90a@host", "solver-gfx942@host"]);
    let one = jobs("1").concat().join(",");
    assert!(one.contains("solver-gfx942@host") && !one.contains("base@host"));
}
