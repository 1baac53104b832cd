//! A machine that publishes to a bucket.

use std::process::{Child, Command, Stdio};

use crate::harness::s3::Bucket;
use crate::harness::{Execute, Foreign, Manager, Repo, Request, Run, Workspace, sh};

/// A fresh prefix in the public bucket, or else the test is skipped.
macro_rules! bucket {
    () => {{
        $crate::harness::require!(&$crate::harness::s3::server_program(), "curl", "dpkg-deb");
        $crate::harness::s3::Bucket::new()
    }};
}
pub(crate) use bucket;

/// A local repository with a deb of each name, at version 1-1.
pub fn repo_of(names: &[&str]) -> Repo {
    let repo = Repo::new();
    repo.publish(Manager::Apt, &names.iter().map(|name| Foreign::new(name, "1-1")).collect::<Vec<_>>());
    repo
}

/// `repo push`, with the shared key.
pub fn push(machine: &Workspace, bucket: &Bucket) -> Command {
    let mut command = machine.command();
    command.envs(bucket.environment()).args(["repo", "push", &bucket.location()]);
    command
}

/// A command whose repository is the bucket. The words are split at spaces.
pub fn on_bucket(machine: &Workspace, bucket: &Bucket, words: &str) -> Command {
    let mut command = machine.command();
    command.envs(bucket.environment()).args(["--out", &bucket.location()]).args(words.split_whitespace());
    command
}

/// Adds a new deb of this name to the bucket itself.
pub fn add(machine: &Workspace, bucket: &Bucket, name: &str) -> Command {
    let mut command = on_bucket(machine, bucket, "repo add --distro debian12");
    command.arg(Foreign::new(name, "1-1").deb(&machine.path("made")));
    command
}

/// Makes `large.deb`, which is uploaded in two parts.
pub fn large_deb(machine: &Workspace, sixteen_bytes: &str) {
    machine
        .file("large/data", sixteen_bytes.repeat(17 << 16))
        .file("large/DEBIAN/control", "Package: large\nVersion: 1-1\nArchitecture: all\n");
    sh("dpkg-deb -Znone --build large large.deb").current_dir(machine.root()).run().ok();
}

pub fn start(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn finish(job: Child) -> Run {
    Run::new("a job", job.wait_with_output().unwrap())
}

#[track_caller]
pub fn verify(bucket: &Bucket) -> Run {
    on_bucket(&Workspace::empty(), bucket, "verify").run().ok()
}

/// The names in apt's index for `stable`, as any client gets it.
#[track_caller]
pub fn indexed_names(bucket: &Bucket) -> Vec<String> {
    let url = format!("{}/stable/debian12/dists/stable/main/binary-amd64/Packages.gz", bucket.url());
    let index = crate::harness::web::fetch(&url, &[]).body;
    let index = std::io::read_to_string(flate2::read::GzDecoder::new(&index[..])).unwrap();
    index.lines().filter_map(|line| line.strip_prefix("Package: ")).map(String::from).collect()
}

pub fn is_package(path: &str) -> bool {
    [".deb", ".rpm", ".tar.gz"].iter().any(|ending| path.ends_with(ending))
}

/// The writes since the last call, but for those of the lock.
pub fn writes(bucket: &Bucket) -> Vec<Request> {
    bucket.take_requests().into_iter().filter(|request| request.method == "PUT" && request.path != ".lock").collect()
}
