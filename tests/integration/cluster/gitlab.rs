use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use super::nightly::{Night, Variables, example, yaml};
use super::support::layered;
use crate::harness::tools;
use crate::harness::{Execute, Run, Workspace, key, require, s3, tree};

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap()).collect()
}

/// The job gets the artifacts of the jobs in `after`, and leaves its own under `name`.
fn run_job(night: &Night, (name, job): (&str, &Value), after: &[&str], variables: &Variables) -> (Workspace, Run) {
    let lines = words(&job["script"]);
    let checkout = night.checkout();
    for file in after.iter().flat_map(|job| tree::find(&night.artifacts.path(job), "*")) {
        checkout.file(file.file_name().unwrap(), fs_err::read(&file).unwrap());
    }
    let run = night.step(&checkout, &lines.join("\n"), variables);
    for path in words(&job["artifacts"]["paths"]) {
        night.artifacts.file(format!("{name}/{path}"), checkout.read(path));
    }
    (checkout, run)
}

#[test]
fn the_nightly_for_gitlab_fits_the_schema_and_its_jobs_publish_what_one_machine_would() {
    require!(&s3::server_program(), &tools::from_pypi("check-jsonschema"));
    let (night, file) = (Night::new(), example("nightly-gitlab/nightly.yml"));
    let pipeline = yaml(&file);
    let mut everyone: Variables = night.cache.environment().map(|(name, value)| (name.into(), value)).into();
    everyone.insert("ROCKPKG_CACHE".into(), night.cache.location());
    let with = |identity: [(&str, String); 1]| {
        everyone.clone().into_iter().chain(identity.map(|(name, value)| (name.into(), value))).collect::<Variables>()
    };

    let (planner, _) = run_job(&night, ("parent-plan", &pipeline["plan"]), &[], &with(night.cache.reader()));
    let child = yaml(&planner.path("tasks.yml"));
    let mut done = BTreeSet::<&str>::new();
    for stage in child["stages"].as_array().unwrap() {
        for (name, job) in child.as_object().unwrap().iter().filter(|(_, job)| job["stage"] == *stage) {
            done.insert(name);
            let run = |after: &[&str]| run_job(&night, (name, job), after, &everyone).1;
            if stage == "plan" {
                assert_eq!(job["needs"], json!([{ "pipeline": "$PARENT_PIPELINE_ID", "job": "plan" }]));
                assert_eq!(pipeline["tasks"]["variables"]["PARENT_PIPELINE_ID"], "$CI_PIPELINE_ID");
                run(&["parent-plan"]);
                continue;
            }
            if stage == "test" {
                run(&Vec::from_iter(done.iter().copied()))
                    .stdout_has("0 tasks built")
                    .stdout_has("1 test passed, 1 not run");
                continue;
            }
            let needs = words(&job["needs"]);
            assert_eq!(needs, if name == "base@host" { vec!["plan"] } else { vec!["plan", "base@host"] });
            run(&needs).stdout_has("1 task built");
        }
    }
    assert_eq!(done.len(), 6);

    let mut release = with(night.repository.releaser());
    release.insert("ROCKPKG_OUT".into(), night.repository.location());
    release.insert("ROCKPKG_KEY".into(), key().display().to_string());
    assert_eq!(words(&pipeline["publish"]["dependencies"]), ["plan"]);
    let (_, run) = run_job(&night, ("publish", &pipeline["publish"]), &["parent-plan"], &release);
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
