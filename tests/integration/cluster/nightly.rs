//! What the tests of both nightly examples share. Each job gets a fresh checkout, and only buckets and artifacts are common.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::support::tested;
use crate::harness::s3::Bucket;
use crate::harness::tools;
use crate::harness::{Execute, Run, Workspace, binary, rockpkg, tree};

pub type Variables = BTreeMap<String, String>;

pub fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(path)
}

pub fn yaml(path: &Path) -> Value {
    let convert = "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)";
    Command::new(tools::from_pypi("python")).args(["-c", convert]).arg(path).run().ok().json()
}

pub struct Night {
    pub cache: Bucket,
    pub repository: Bucket,
    /// The files that the service carries from job to job.
    pub artifacts: Workspace,
}

impl Night {
    pub fn new() -> Self {
        let night = Self { cache: Bucket::private(), repository: Bucket::new(), artifacts: Workspace::empty() };
        night.cache.deny_missing_keys();
        night
    }

    pub fn checkout(&self) -> Workspace {
        tested("")
    }

    /// Runs a step as the services do, with nothing in its environment but these variables.
    #[track_caller]
    pub fn step(&self, checkout: &Workspace, script: &str, variables: &Variables) -> Run {
        let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).current_dir(checkout.root()).env_clear().env("PATH", path);
        shell.envs(variables).run().ok()
    }

    /// The bucket must hold what one machine would have built.
    pub fn assert_published(&self, releases: u32) {
        let on_bucket = |arguments: &[&str]| {
            let mut command = rockpkg();
            command
                .envs(self.repository.environment())
                .args(["--out", &self.repository.location()])
                .args(arguments)
                .run()
                .ok()
        };
        let listed = on_bucket(&["repo", "list", "--json"]).json();
        let deb = listed["packages"]
            .as_array()
            .unwrap()
            .iter()
            .rfind(|package| package["name"] == "amdrocm-solver7.14-gfx942" && package["format"] == "deb")
            .unwrap();
        let (day, release) =
            deb["version"].as_str().unwrap().strip_prefix("7.14.0~a").unwrap().split_once('-').unwrap();
        // Midnight may pass between two runs.
        assert!(release.parse::<u32>().unwrap() <= releases);
        let local = self.checkout();
        local.build(&["--channel", "nightly", "--date", day, "--release", release]);
        for (path, _) in tree::packages(&local.out()).into_iter().filter(|(path, _)| !path.starts_with("nightly/rhel9"))
        {
            let theirs =
                listed["packages"].as_array().unwrap().iter().find(|package| package["path"] == path.to_str().unwrap());
            assert_eq!(theirs.unwrap()["sha256"], tree::sha256(&local.out().join(&path)), "{path:?}");
        }
    }
}
