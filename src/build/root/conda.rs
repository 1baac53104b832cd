//! Packages of conda-forge, through this machine's micromamba and its settings.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::job::Job;
use crate::model::{Digest, Error, Glibc, Result, wording};
use crate::sys::{atomic, credentials, process};
use crate::workspace::PinnedPackage;

/// What `micromamba create --dry-run --json` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    success: bool,
    actions: Actions,
    solver_problems: Vec<String>,
    log_history: Vec<LogLine>,
}

#[derive(Default, Deserialize)]
struct Actions {
    #[serde(rename = "LINK", default)]
    link: Vec<CondaPackage>,
}

#[derive(Deserialize)]
struct CondaPackage {
    name: String,
    version: String,
    build: String,
    sha256: Digest,
    size: u64,
    url: String,
}

#[derive(Deserialize)]
struct LogLine {
    message: String,
}

pub fn micromamba() -> Result<std::path::PathBuf> {
    process::find("micromamba").ok_or_else(|| {
        Error::job("`conda` layers need micromamba, which is not installed").help(
            "put micromamba 2.9 or later on your PATH; it is one file, which conda-forge and the mamba project ship",
        )
    })
}

/// `packages` is its cache of indexes and packages.
fn create(prefix: &Path, packages: &Path, scratch: &Path) -> Result<Command> {
    let mut command = credentials::with_logins(micromamba()?);
    command.args(["create", "--yes", "--platform", "linux-64", "--override-channels", "--channel", "conda-forge"]);
    command.arg("--root-prefix").arg(scratch.join("mamba")).arg("--prefix").arg(prefix);
    command.env("CONDA_PKGS_DIRS", packages).current_dir(scratch);
    Ok(command)
}

/// The outer error is micromamba's own failure; the inner one says why there is no solution.
fn solve(arguments: &[String], glibc: Option<Glibc>, job: &Job<'_>) -> Result<Result<Vec<CondaPackage>, String>> {
    let scratch = job.cache.temporary_folder()?;
    let mut command = create(&scratch.path().join("unused"), &job.cache.path("downloads/conda-index"), scratch.path())?;
    command.args(["--dry-run", "--json", "--no-pin"]).args(arguments);
    // The solution must suit the root, and not depend on this machine's hardware.
    command.env("CONDA_OVERRIDE_CUDA", "").env("CONDA_OVERRIDE_ARCHSPEC", "x86_64");
    command.envs(glibc.map(|glibc| ("CONDA_OVERRIDE_GLIBC", glibc.to_string())));
    let what = "asking conda-forge";
    let mut child = job.log.start(command.stdout(Stdio::piped()), what)?;
    let answer = child.0.stdout.take().map(|output| serde_json::from_reader(std::io::BufReader::new(output)));
    let (answer, finished): (Answer, _) =
        (answer.transpose().ok().flatten().unwrap_or_default(), job.log.finish(child, what));
    let said = || wording::list(answer.log_history.iter().map(|line| &line.message), "\n");
    match finished {
        Ok(()) if answer.success => Ok(Ok(answer.actions.link)),
        Err(_) if !answer.solver_problems.is_empty() => Ok(Err(said())),
        Err(error) if answer.log_history.is_empty() => Err(error),
        _ => Err(Error::job(format!("{what} failed"))
            .quote(said())
            .help("check that `micromamba search --channel conda-forge bash` works")),
    }
}

pub fn resolve(specs: &BTreeSet<String>, glibc: Option<Glibc>, job: &Job<'_>) -> Result<Vec<PinnedPackage>> {
    let records = solve(&Vec::from_iter(specs.iter().cloned()), glibc, job)?.map_err(|reason| {
        Error::input("conda-forge cannot supply these packages together").quote(reason).help(
            "`micromamba search NAME` lists a package's versions; packages that conflict go in layers of their own",
        )
    })?;
    let pinned =
        |CondaPackage { name, version, build, sha256, .. }| PinnedPackage { name, version, build: Some(build), sha256 };
    Ok(records.into_iter().map(pinned).collect())
}

/// `prefix` is where the files will lie in the root.
pub fn install(pinned: &[PinnedPackage], prefix: &str, job: &Job<'_>, into: &Path) -> Result<()> {
    job.downloads.refuse_if_offline("this layer is not in the cache")?;
    let specs: Vec<String> = pinned.iter().map(PinnedPackage::spec).chain(["--no-deps".into()]).collect();
    let records = solve(&specs, None, job)?.map_err(|reason| job.gone("see below", "conda-forge").quote(reason))?;
    let mut list = String::from("@EXPLICIT\n");
    for package in pinned {
        // A build may be listed in both of conda's formats, each with a checksum of its own.
        let record = records.iter().find(|record| record.sha256 == package.sha256);
        let record = record.ok_or_else(|| job.gone(format!("{} with that checksum", package.spec()), "conda-forge"))?;
        list += &format!("{}#sha256:{}\n", record.url, record.sha256);
    }
    let size = wording::size(records.iter().map(|record| record.size).sum());
    job.progress.note(&format!("downloading {} from conda-forge, {size}", wording::count(records.len(), "package")));

    // micromamba trusts what it finds unpacked in its cache, so it gets an empty one.
    let scratch = job.cache.temporary_folder()?;
    fs_err::write(scratch.path().join("packages.txt"), list)?;
    let mut command = create(into, &scratch.path().join("packages"), scratch.path())?;
    command.args(["--file", "packages.txt", "--relocate-prefix", &format!("/{prefix}")]);
    command.args(["--skip-run-link-scripts", "--no-pyc", "--no-allow-softlinks", "--no-always-softlink"]);
    job.log.run(&mut command, "installing packages of conda-forge")?;
    // These records name this machine's folders and mirror.
    atomic::remove_tree(&into.join("conda-meta"))
}
