//! `plan` with credentials that may only read the cache's bucket, and not list it.

use serde_json::json;

use super::support::{layered, sharing};
use crate::harness::s3::{self, Bucket};
use crate::harness::{Execute, Workspace, require};

#[test]
fn a_planner_that_may_only_read_plans_what_the_bucket_lacks_and_hands_the_plan_on_as_a_file() {
    require!(&s3::server_program(), "curl");
    let (bucket, planner, worker) = (Bucket::private(), layered(""), layered(""));
    let reading = |machine: &Workspace, words: &str| {
        sharing(machine, &bucket, &Vec::from_iter(words.split(' '))).envs(bucket.reader()).run()
    };
    let doubt = "has none of the missing builds, or the credentials may not read it";
    reading(&planner, "plan").ok().says("3 of 3 tasks will run").never_says(doubt);
    bucket.deny_missing_keys();
    reading(&planner, "plan").ok().says("3 of 3 tasks will run").says(doubt);
    for (name, value) in [("AWS_SECRET_ACCESS_KEY", "wrong"), ("AWS_ACCESS_KEY_ID", "unknown")] {
        sharing(&planner, &bucket, &["plan"]).env(name, value).run().exits(1).says("403");
    }

    sharing(&worker, &bucket, &["build", "base", "--no-publish"]).run().ok();
    sharing(&worker, &bucket, &["plan", "--save", "older", "--gfx", "gfx942"]).run().ok();
    // What only the planner has built is of no use to a worker.
    planner.build(&["--gfx", "gfx942", "--no-publish"]);
    let stored = bucket.paths();
    let work = reading(&planner, "plan --ci github --save ./night.json").ok().never_says("warning").json();
    let job = |target| json!({ "tasks": format!("solver-{target}@host"), "recipe": "solver", "root": "host" });
    assert_eq!(work, json!({ "plan": "./night.json", "waves": [{ "include": [job("gfx90a"), job("gfx942")] }] }));
    reading(&planner, "plan --ci gitlab").ok().stdout_has("solver-gfx942@host").stderr_has("only this machine has");
    reading(&planner, "plan --save night").ok().says("may not write to the bucket").stderr_has("cache/plans/night");
    reading(&planner, "plan --save older").exits(1).says("workers would take an older plan `older`");
    reading(&planner, "plan --save ./arch-matrix.toml").exits(2).says("is not a plan");
    assert_eq!(bucket.paths(), stored);

    let task = ["task", "solver-gfx90a@host,solver-gfx942@host", "--plan", "./night.json"];
    sharing(&worker, &bucket, &task).run().exits(2).says("there is no plan at ./night.json");
    worker.file("night.json", planner.read("night.json"));
    sharing(&worker, &bucket, &task).run().ok().says("2 tasks built");
    reading(&planner, "build --plan night").ok().says("0 tasks built, 3 cached");
    reading(&layered(""), "build --plan night").exits(2).says("there is no plan `night`");
}

#[test]
fn a_plan_in_a_file_is_no_part_of_a_source_that_holds_the_workspace() {
    let workspace = layered("");
    workspace.replace("recipes/base.toml", "path = \"base\"", "path = \"..\"");
    for _ in 0..2 {
        workspace.run("plan --save ./plan.json".split(' ')).ok();
    }
    workspace.run("task base@host --plan ./plan.json".split(' ')).ok();
    fs_err::rename(workspace.path("plan.json"), workspace.path("moved.json")).unwrap();
    workspace.run("task solver-gfx942@host --plan ./moved.json".split(' ')).ok().says("1 task built");
}
