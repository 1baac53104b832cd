//! Tasks that fail or are interrupted.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::support::{Journal, assert_nothing_published, noted_recipe, workspace, workspace_for};
use crate::harness::{Execute, Run, tree};

#[test]
fn a_failure_shows_the_end_and_path_of_its_log_and_publishes_nothing() {
    let workspace = workspace();
    noted_recipe(&workspace, "tool", "if [ $GFX = gfx942 ]; then seq -f 'step %g.' 200; echo broken >&2; exit 7; fi");
    let run = workspace.run(["build"]).exits(1).says("step 200.").says("broken").never_says("step 1.");
    let log = tree::find_one(&workspace.path(".rockpkg"), "tool-gfx942*.log");
    run.says(log.to_str().unwrap());
    assert!(fs_err::read_to_string(log).unwrap().contains("step 1.\n"));
    assert_nothing_published(&workspace);
}

#[test]
fn keep_going_publishes_the_other_targets_and_the_next_run_builds_only_the_rest() {
    let workspace = workspace_for(&["gfx908", "gfx90a", "gfx942"]);
    let (journal, broken) = (Journal::of(&workspace), workspace.path("broken"));
    noted_recipe(&workspace, "base", &format!("test ! -e {}-$GFX", broken.display()));
    noted_recipe(&workspace, "top", "");
    workspace.replace("recipes/top.toml", "[build]", "[build]\nneeds = [\"base\"]").file("broken-gfx908", "");
    workspace.run(["build", "--jobs", "1"]).exits(1);
    assert_eq!(journal.take(), ["base-gfx908"]);

    workspace.run(["build", "--jobs", "1", "--keep-going"]).exits(1).says("base-gfx908");
    assert_eq!(journal.take(), ["base-gfx908", "base-gfx90a", "base-gfx942", "top-gfx90a", "top-gfx942"]);
    let is_indexed = |name: &str| {
        let index = Command::new("zcat").arg(workspace.published("stable/debian12", "Packages.gz")).run().ok();
        index.lines().contains(&format!("Package: amdrocm-{name}"))
    };
    let names = ["top7.14-gfx942", "top7.14-gfx908", "top7.14"];
    assert_eq!(names.map(is_indexed), [true, false, false]);

    fs_err::remove_file(workspace.path("broken-gfx908")).unwrap();
    workspace.build(&[]);
    assert_eq!(journal.take(), ["base-gfx908", "top-gfx908"]);
    assert_eq!(names.map(is_indexed), [true; 3]);
}

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(20));
    assert!((0..3000).inspect(|_| pause()).any(|_| holds()), "gave up waiting until {what}");
}

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(Path::new("/proc").join(pid).join("stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn ctrl_c_stops_every_child_and_the_next_run_resumes() {
    let workspace = workspace();
    let (journal, pids) = (Journal::of(&workspace), workspace.path("pids"));
    let stubborn = format!("trap '' INT TERM; sleep 600 & echo $$ $! >{pids:?}; wait");
    noted_recipe(&workspace, "tool", &format!("if [ $GFX = gfx942 ] && [ ! -e {pids:?} ]; then {stubborn}; fi"));
    let mut command = workspace.command();
    let child = command.args(["build", "--jobs", "1"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the second target runs", || std::fs::read_to_string(&pids).is_ok_and(|text| text.ends_with('\n')));
    assert!(workspace.read("pids").split_whitespace().all(is_running));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let run = Run::new("rockpkg build", child.wait_with_output().unwrap());
    assert_ne!(run.code, Some(0), "{run}");
    wait_until("its children have ended", || !workspace.read("pids").split_whitespace().any(is_running));
    assert_nothing_published(&workspace);

    assert_eq!(journal.take(), ["tool-gfx90a", "tool-gfx942"]);
    workspace.build(&[]);
    assert_eq!(journal.take(), ["tool-gfx942"]);
}
