use std::process::Command;

use serde_json::Value;

use super::nightly::{Night, Variables, example, yaml};
use crate::harness::tools;
use crate::harness::{Execute, key, require, s3, scratch, sh, write};

/// Runs a job's steps, and returns what they wrote to `$GITHUB_OUTPUT`. `context` has each expression's value.
fn run_job(night: &Night, workflow: &Value, name: &str, context: &Variables) -> String {
    let (job, checkout, temporary) = (&workflow["jobs"][name], night.checkout(), scratch());
    let file = |name: &str| temporary.path().join(name).display().to_string();
    let read = |name: &str| fs_err::read_to_string(file(name)).unwrap_or_default();
    for step in job["steps"].as_array().unwrap() {
        let (action, with) = (step["uses"].as_str().unwrap_or_default(), &step["with"]);
        let artifact = night.artifacts.path(with["name"].as_str().unwrap_or_default());
        if action.starts_with("actions/upload-artifact") {
            let path = with["path"].as_str().unwrap();
            write(artifact.join(path), checkout.read(path));
        } else if action.starts_with("actions/download-artifact") {
            sh("cp \"$1\"/* .").arg(artifact).current_dir(checkout.root()).run().ok();
        }
        let Some(script) = step["run"].as_str() else { continue };
        let mut variables: Variables = ["GITHUB_OUTPUT", "GITHUB_ENV"].map(|name| (name.into(), file(name))).into();
        variables.insert("RUNNER_TEMP".into(), file("."));
        for (name, text) in [workflow, job, step].iter().filter_map(|level| level["env"].as_object()).flatten() {
            let fill = |text: String, (expression, value): (&String, &String)| {
                text.replace(&format!("${{{{ {expression} }}}}"), value)
            };
            let value = context.iter().fold(text.as_str().unwrap().to_owned(), fill);
            assert!(!value.contains("${{"), "{name} is not for this job: {value}");
            variables.insert(name.clone(), value);
        }
        variables.extend(
            read("GITHUB_ENV")
                .lines()
                .filter_map(|line| line.split_once('='))
                .map(|(name, value)| (name.into(), value.into())),
        );
        night.step(&checkout, script, &variables);
    }
    read("GITHUB_OUTPUT")
}

/// Returns the jobs of each wave.
fn run_night(night: &Night, workflow: &Value) -> Vec<usize> {
    let [(_, id), (_, secret), (_, endpoint)] = night.cache.environment();
    let with = |context: &Variables, more: &[(&str, &str)]| {
        context
            .clone()
            .into_iter()
            .chain(more.iter().map(|(name, value)| (name.to_string(), value.to_string())))
            .collect::<Variables>()
    };
    let everyone = with(
        &Variables::new(),
        &[
            ("vars.CACHE_BUCKET", &night.cache.location()),
            ("vars.S3_ENDPOINT", &endpoint),
            ("secrets.PLAN_KEY_ID", &night.cache.reader()[0].1),
            ("secrets.PLAN_SECRET", &secret),
            ("secrets.CACHE_KEY_ID", &id),
            ("secrets.CACHE_SECRET", &secret),
        ],
    );
    let work: Value =
        serde_json::from_str(run_job(night, workflow, "plan", &everyone).strip_prefix("work=").unwrap()).unwrap();
    let mut jobs = Vec::new();
    for (index, wave) in work["waves"].as_array().unwrap().iter().enumerate() {
        let name = format!("wave-{}", index + 1);
        assert!(workflow["jobs"][&name]["strategy"]["matrix"].as_str().unwrap().contains(&format!(".waves[{index}]")));
        for cell in wave["include"].as_array().unwrap() {
            run_job(night, workflow, &name, &with(&everyone, &[("matrix.tasks", cell["tasks"].as_str().unwrap())]));
        }
        jobs.push(wave["include"].as_array().unwrap().len());
    }
    assert!(workflow["jobs"]["test"]["strategy"]["matrix"].as_str().unwrap().contains(".tests"));
    for cell in work["tests"]["include"].as_array().unwrap() {
        run_job(night, workflow, "test", &with(&everyone, &[("matrix.tasks", cell["tasks"].as_str().unwrap())]));
    }
    let release = [
        ("vars.REPOSITORY_BUCKET", &*night.repository.location()),
        ("vars.REPOSITORY_URL", &night.repository.url()),
        ("secrets.RELEASE_KEY_ID", &night.repository.releaser()[0].1),
        ("secrets.RELEASE_SECRET", &secret),
        ("secrets.SIGNING_KEY", &fs_err::read_to_string(key()).unwrap()),
    ];
    run_job(night, workflow, "publish", &with(&everyone, &release));
    jobs
}

#[test]
fn the_nightly_for_github_passes_actionlint_and_its_jobs_publish_what_one_machine_would() {
    let actionlint = tools::program("actionlint", "actionlint/bin/actionlint");
    require!(&s3::server_program(), &actionlint, &tools::from_pypi("python"));
    let file = example("nightly-github/nightly.yml");
    Command::new(actionlint).arg(&file).run().ok();
    let (night, workflow) = (Night::new(), yaml(&file));
    assert_eq!(run_night(&night, &workflow), [1, 2]);
    assert!(run_night(&night, &workflow).is_empty());
    night.assert_published(2);
}
