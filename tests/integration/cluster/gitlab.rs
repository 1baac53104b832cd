use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use super::nightly::{Night, Variables, example, yaml};
use super::support::layered;
use crate::harness::tools;
use crate::harness::{Execute, Run, Workspace, key, require, s3};

fn run_job(night: &Night, job: &Value, variables: &Variables) -> (Workspace, Run) {
    let lines: Vec<&str> = job["script"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
    let checkout = night.checkout();
    let run = night.step(&checkout, &lines.join("\n"), variables);
    (checkout, run)
}

#[test]
fn the_nightly_for_gitlab_fits_the_schema_and_its_jobs_publish_what_one_machine_would() {
    require!(&s3::server_program(), &tools::from_pypi("check-jsonschema"));
    let (night, file) = (Night::new(), example("nightly-gitlab/nightly.yml"));
    let pipeline = yaml(&file);
    let mut everyone: Variables = night.cache.environment().map(|(name, value)| (name.into(), value)).into();
    everyone.extend([("ROCKPKG_CACHE".into(), night.cache.location()), ("CI_PIPELINE_ID".into(), "41".into())]);

    let (planner, _) = run_job(&night, &pipeline["plan"], &everyone);
    let child = yaml(&planner.path("tasks.yml"));
    let mut done = BTreeSet::<&str>::new();
    for stage in child["stages"].as_array().unwrap() {
        for (name, job) in child.as_object().unwrap().iter().filter(|(_, job)| job["stage"] == *stage) {
            done.insert(name);
            if stage == "test" {
                run_job(&night, job, &everyone).1.stdout_has("0 tasks built").stdout_has("1 test passed, 1 not run");
                continue;
            }
            let needs: Vec<&str> = job["needs"].as_array().unwrap().iter().map(|need| need.as_str().unwrap()).collect();
            assert_eq!(needs, if name == "base@host" { vec![] } else { vec!["base@host"] });
            run_job(&night, job, &everyone).1.stdout_has("1 task built");
        }
    }
    assert_eq!(done.len(), 5);

    let mut release = everyone.clone();
    release.insert("ROCKPKG_OUT".into(), night.repository.location());
    release.insert("ROCKPKG_KEY".into(), key().display().to_string());
    let (_, run) = run_job(&night, &pipeline["publish"], &release);
    run.says("0 tasks built, 3 cached").says("0 tests passed, 2 cached, 2 not run").says("no problems");
    night.assert_published(1);

    let idle = layered("");
    night.step(&idle, pipeline["plan"]["script"][0].as_str().unwrap(), &everyone);
    assert!(yaml(&idle.path("tasks.yml"))["nothing-to-build"]["script"].is_array());
    let files = [file, example("nightly-gitlab/workers.yml"), planner.path("tasks.yml"), idle.path("tasks.yml")];
    Command::new(tools::from_pypi("check-jsonschema"))
        .args(["--builtin-schema", "vendor.gitlab-ci"])
        .args(files)
        .run()
        .ok();
}
