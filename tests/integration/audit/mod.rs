//! The audit, on really compiled files.

mod containers;
mod distros;
mod gpu_code;
mod host_code;
mod loader;
mod paths;
mod stored_facts;
pub mod support;
mod targets;

use crate::harness::{Run, Workspace, tree};

const PER_TARGET: &str = "system = \"prebuilt\"\nper-target = true";

/// A workspace with one recipe, `demo`, that ships the folder `recipes/demo`.
fn neutral(distros: &[&str]) -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], distros);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]").prebuilt("demo", &[]);
    workspace
}

/// Likewise, but each target ships the folder `recipes/demo/<gfx>`.
fn per_target(targets: &[&str]) -> Workspace {
    let workspace = Workspace::with_matrix(targets, &["debian12"]);
    workspace.matrix("[output]\nformats = [\"deb\"]").local_recipe("demo", PER_TARGET);
    workspace.replace("recipes/demo.toml", "path = \"demo\"", "path = \"demo/{{ gfx }}\"");
    workspace
}

/// Builds, and expects the job to fail with nothing published.
#[track_caller]
fn refused(workspace: &Workspace) -> Run {
    let before = tree::find(&workspace.out(), "*.{deb,rpm,gz,whl}");
    let run = workspace.run(["build"]).exits(1);
    assert_eq!(tree::find(&workspace.out(), "*.{deb,rpm,gz,whl}"), before, "{run}");
    run
}

/// The check refuses `demo` in these words, and with `[audit] allow` only warns in them.
#[track_caller]
fn refused_until_allowed(workspace: &Workspace, check: &str, problems: &[&str]) {
    let says_all = |run: Run| problems.iter().fold(run, |run, problem| run.stderr_has(problem));
    let setting = format!("allow = [\"{check}\"]");
    says_all(refused(workspace)).stderr_has(&format!("[{check}]")).stderr_has(&setting);

    workspace.append("recipes/demo.toml", &format!("[audit]\n{setting}"));
    says_all(workspace.build(&[])).stderr_has("warning");
    assert!(!tree::find(&workspace.out(), "amdrocm-demo*.{deb,rpm}").is_empty());
}

#[track_caller]
fn depends_of(workspace: &Workspace, distro: &str, recipe: &str) -> String {
    let path = workspace.published(&format!("stable/{distro}"), &format!("amdrocm-{recipe}7.14_*.deb"));
    let mut deb = debpkg::DebPkg::parse(fs_err::File::open(path).unwrap()).unwrap();
    debpkg::Control::extract(deb.control().unwrap()).unwrap().get("Depends").unwrap_or_default().into()
}

/// The files and links in a published deb, relative to the prefix, as an independent reader finds them.
#[track_caller]
fn files_of(workspace: &Workspace, package: &str) -> Vec<String> {
    let path = workspace.published("stable/debian12", &format!("{package}_*.deb"));
    let mut deb = debpkg::DebPkg::parse(fs_err::File::open(path).unwrap()).unwrap();
    let mut data = deb.data().unwrap();
    let files = data.entries().unwrap().map(Result::unwrap).filter(|entry| !entry.header().entry_type().is_dir());
    let in_prefix = |path: &str| Some(path.split_once("core-7.14/")?.1.to_owned());
    files.filter_map(|entry| in_prefix(&entry.path().unwrap().to_string_lossy())).collect()
}
