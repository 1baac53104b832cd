//! Each task runs once, whatever Slurm refuses, loses or forgets. The recipes count their own runs.
//!
//! Scripts around Slurm's real commands stand in for a submit limit, which needs slurmdbd, and in the quick tests for a
//! silent or forgetful controller. The slow tests have the real ones.

use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;

use super::rig::{Cluster, cluster};
use super::support::{Background, Gate, layered};
use crate::harness::{Execute, Workspace, find_program, require, tree, wait_until};

const EACH_ONCE: [&str; 3] = ["base", "gfx90a", "gfx942"];
const FAILED: &str = "sbatch: error: Batch job submission failed";

/// `base` waits at the gate. Checkouts share the cache and the count.
struct Night {
    gate: Gate,
    shared: Workspace,
}

impl Night {
    fn new() -> Self {
        Self { gate: Gate::new(), shared: Workspace::empty() }
    }

    /// `base` runs `last` after the gate.
    fn checkout(&self, last: &str) -> Workspace {
        let runs = self.shared.path("runs");
        let workspace = layered(&format!("echo base >>{runs:?}\n{}\n{last}", self.gate.script()));
        workspace.replace("recipes/solver.toml", "mkdir", &format!("echo $GFX >>{runs:?}\nmkdir"));
        workspace
    }

    fn start(&self, cluster: &Cluster, workspace: &Workspace) -> Background {
        Background::start(cluster.build(workspace).arg("--no-publish").arg("--cache").arg(self.shared.path("cache")))
    }

    /// Returns once all three jobs are queued and `base` is at the gate.
    fn submitted(&self, cluster: &Cluster, workspace: &Workspace) -> Background {
        let mut build = self.start(cluster, workspace);
        build.wait_until("all are submitted", || cluster.jobs().len() >= 3 && !self.gate.reached().is_empty());
        build
    }

    /// Returns once the run has looked at the queue under the lock.
    fn joined(&self, cluster: &Cluster, workspace: &Workspace) -> Background {
        wrap(workspace, "squeue", "");
        let mut build = self.start(cluster, workspace);
        build.wait_until("it watches the jobs", || calls(workspace, "squeue") >= 3);
        build
    }

    fn runs(&self) -> Vec<String> {
        let mut runs: Vec<String> = self.shared.read("runs").lines().map(String::from).collect();
        runs.sort();
        runs
    }
}

/// Runs `script` before one of Slurm's commands. It has the command in `$real`, and the call's number in `$call`.
fn wrap(workspace: &Workspace, program: &str, script: &str) {
    let (real, count) = (find_program(program).unwrap(), workspace.path(format!("{program}.calls")));
    let head = format!("#!/bin/sh\nreal={real:?}\necho >>{count:?}\ncall=$(wc -l <{count:?})");
    workspace.script(format!("bin/{program}"), format!("{head}\n{script}\nexec \"$real\" \"$@\"\n"));
}

fn calls(workspace: &Workspace, program: &str) -> usize {
    fs_err::read(workspace.path(format!("{program}.calls"))).map_or(0, |lines| lines.len())
}

/// What slurmctld makes `sbatch` say for a limit of the accounting database.
fn refusal(limit: &str) -> String {
    let policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
    format!("echo 'sbatch: error: {limit}' >&2; echo \"{FAILED}: {policy}\" >&2; exit 1")
}

#[test]
fn jobs_past_a_submit_limit_follow_as_others_end_and_a_limit_that_stays_is_an_error() {
    let (cluster, night) = (cluster!(), Night::new());
    let workspace = night.checkout("");
    for (limit, help) in [("AssocMaxSubmitJobLimit", "allows you no job"), ("QOSMaxWallDurationPerJobLimit", "sinfo")] {
        wrap(&workspace, "sbatch", &refusal(limit));
        night.start(&cluster, &workspace).finish().exits(1).says("took no job for `base`").says(limit).says(help);
    }

    let (own, of_all) = (refusal("QOSMaxSubmitJobPerUserLimit"), refusal("AssocGrpSubmitJobsLimit"));
    let script = format!("if [ $call -le 8 ]; then {of_all}; fi\nif [ -n \"$(squeue -h)\" ]; then {own}; fi");
    wrap(&workspace, "sbatch", &script);
    let mut build = night.start(&cluster, &workspace);
    build.wait_until("it has asked more often than for a limit of zero", || calls(&workspace, "sbatch") >= 13);
    night.gate.open();
    build.finish().ok().says("(AssocGrpSubmitJobsLimit)").says("(QOSMaxSubmitJobPerUserLimit)").says("3 tasks built");
    assert_eq!((night.runs(), cluster.jobs().len()), (EACH_ONCE.map(String::from).into(), 3));
}

#[test]
fn a_shared_limit_that_stays_full_for_half_a_day_is_an_error() {
    require!("faketime");
    let (cluster, workspace) = (cluster!(), layered(""));
    wrap(&workspace, "sbatch", &refusal("AssocGrpSubmitJobsLimit"));
    wrap(&workspace, "squeue", "unset LD_PRELOAD");
    let (plain, mut fast) = (cluster.build(&workspace), Command::new("faketime"));
    fast.args(["-f", "+0 x20000"]).arg(plain.get_program()).args(plain.get_args()).current_dir(workspace.root());
    fast.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    fast.run().exits(1).says("no job for twelve hours");
}

#[test]
fn a_job_counts_once_whether_sbatch_queued_it_in_silence_or_twice_or_not_at_all() {
    let (cluster, night) = (cluster!(), Night::new());
    let workspace = night.checkout("");
    let silence = format!("echo '{FAILED}: Socket timed out on send/recv operation' >&2; exit 1");
    let script = format!(
        "script=$(cat); queue() {{ echo \"$script\" | \"$real\" \"$@\"; }}
         case $call in
         1) {silence};;
         2) queue \"$@\" >/dev/null; {silence};;
         3) queue \"$@\" >/dev/null; queue \"$@\"; exit;;
         *) queue \"$@\" >/dev/null; echo 'the wrapper of this site broke' >&2; exit 1;;
         esac"
    );
    wrap(&workspace, "sbatch", &script);
    let down = "slurm_load_jobs error: Unable to contact slurm controller (connect failure)";
    wrap(&workspace, "squeue", &format!("case $call in 1 | 3 | 6) echo '{down}' >&2; exit 1;; esac"));
    let mut build = night.start(&cluster, &workspace);
    build.wait_until("the twin is cancelled", || cluster.jobs().iter().any(|job| job.state == "CANCELLED"));
    night.gate.open();
    build.finish().ok().says("Socket timed out").says("3 tasks built").never_says("another run");
    assert_eq!((night.runs(), cluster.jobs().len()), (EACH_ONCE.map(String::from).into(), 4));
}

#[test]
fn a_job_that_is_forgotten_as_it_ends_is_judged_by_its_log() {
    let cluster = cluster!();
    let forgetful = |night: &Night, last: &str| {
        let workspace = night.checkout(last);
        wrap(&workspace, "squeue", "\"$real\" \"$@\" | grep -E '\\|(PENDING|RUNNING)\\|'; exit 0");
        let mut build = night.start(&cluster, &workspace);
        build.wait_until("base runs", || !night.gate.reached().is_empty());
        (build, workspace)
    };
    let night = Night::new();
    let (build, _workspace) = forgetful(&night, "");
    cluster.run(&["scancel", &cluster.job("base@host").id]);
    // Slurm may signal the compiler first, which looks like its failure.
    let run = build.finish().exits(1);
    assert!(run.mentions("base@host was cancelled or ran out of time") || run.mentions("(SIGTERM)"), "{run}");
    assert_eq!(night.runs(), ["base"]);

    let night = Night::new();
    let (build, _workspace) = forgetful(&night, "echo 'no such header'; exit 7");
    night.gate.open();
    build.finish().exits(1).says("base@host failed").says("no such header");
    assert_eq!(night.runs(), ["base"]);
}

#[test]
fn two_nights_submit_a_lost_job_again_only_once_with_those_that_need_it() {
    let (mut cluster, night) = (cluster!(), Night::new());
    let checkouts = [night.checkout(""), night.checkout("")];
    let (mut first, second) = (night.submitted(&cluster, &checkouts[0]), night.joined(&cluster, &checkouts[1]));
    cluster.lose(&cluster.job("base@host"));
    first.wait_until("the second attempt has a folder of its own", || night.gate.reached().len() >= 2);
    let seen = calls(&checkouts[1], "squeue");
    first.wait_until("both have seen the loss", || calls(&checkouts[1], "squeue") >= seen + 3);
    night.gate.open();
    [first, second].into_iter().for_each(|build| drop(build.finish().ok().says("NODE_FAIL").says("3 tasks built")));
    assert_eq!(night.runs(), ["base", "base", "gfx90a", "gfx942"]);
    assert_eq!(cluster.jobs().len(), 6);
}

#[test]
fn a_night_goes_on_when_the_one_that_submitted_its_jobs_is_cancelled_and_its_checkout_removed() {
    let (cluster, night) = (cluster!(), Night::new());
    let (removed, kept) = (night.checkout(""), night.checkout(""));
    let (first, second) = (night.submitted(&cluster, &removed), night.joined(&cluster, &kept));
    first.signal(Signal::INT).exits(130).says("cancelled 0 Slurm jobs");
    drop(removed);
    night.gate.open();
    second.finish().ok().says("picked up 3 Slurm jobs").says("3 tasks built");
    assert_eq!(night.runs(), EACH_ONCE);
}

#[test]
fn a_night_that_starts_while_another_cancels_takes_none_of_its_jobs_and_the_last_to_stop_cancels() {
    let (cluster, night) = (cluster!(), Night::new());
    let checkouts = [night.checkout(""), night.checkout(""), night.checkout("")];
    let go_on = checkouts[0].path("go-on");
    wrap(&checkouts[0], "scancel", &format!("until [ -e {go_on:?} ]; do sleep 0.1; done"));
    let first = night.submitted(&cluster, &checkouts[0]);
    first.send(Signal::INT);
    wait_until("it is about to cancel", || calls(&checkouts[0], "scancel") == 1);
    wrap(&checkouts[1], "squeue", "");
    let mut second = night.start(&cluster, &checkouts[1]);
    second.wait_until("it has reached Slurm", || calls(&checkouts[1], "squeue") > 0);
    std::thread::sleep(Duration::from_secs(1));
    checkouts[0].file("go-on", "");
    first.finish().exits(130).says("cancelled 3 Slurm jobs");
    second.wait_until("it has jobs of its own", || cluster.jobs().len() == 6 && night.gate.reached().len() == 2);

    let third = night.joined(&cluster, &checkouts[2]);
    [&second, &third].into_iter().for_each(|build| build.send(Signal::INT));
    [second, third].into_iter().for_each(|build| drop(build.finish().exits(130)));
    assert!(cluster.jobs().iter().all(|job| ["CANCELLED", "COMPLETING"].contains(&&*job.state)));
    assert!(tree::find(&night.shared.path("cache/locks/slurm-claims"), "*").is_empty());
}

#[test]
#[ignore = "outlasts the two minutes for which sbatch itself tries again"]
fn a_controller_that_holds_max_job_count_jobs_gets_the_rest_later() {
    let (cluster, night) = (cluster!("MaxJobCount=3", "MinJobAge=2"), Night::new());
    let workspace = night.checkout("");
    let build = night.start(&cluster, &workspace);
    std::thread::sleep(Duration::from_secs(135));
    assert_eq!(cluster.jobs().len(), 2);
    night.gate.open();
    build.finish().ok().says("(MaxJobCount)").says("3 tasks built");
    assert_eq!(night.runs(), EACH_ONCE);
}

#[test]
#[ignore = "waits for timeouts"]
fn a_controller_that_answers_sbatch_too_late_runs_each_task_once() {
    let (cluster, night) = (cluster!("MessageTimeout=4"), Night::new());
    let workspace = night.checkout("");
    let controller = format!("\"$(cat {:?})\"", cluster.path("run/controller"));
    let script = format!("kill -STOP {controller}; \"$real\" \"$@\"; status=$?; kill -CONT {controller}; exit $status");
    wrap(&workspace, "sbatch", &script);
    night.gate.open();
    night.start(&cluster, &workspace).finish().ok().says("Socket timed out").says("3 tasks built");
    assert_eq!(night.runs(), EACH_ONCE);
}

#[test]
#[ignore = "waits for timeouts"]
fn a_controller_that_restarts_before_or_during_a_night_or_loses_its_jobs_is_outlasted() {
    let (mut cluster, night) = (cluster!("MessageTimeout=4"), Night::new());
    let workspace = night.checkout("");
    wrap(&workspace, "squeue", "");
    let outage = |cluster: &mut Cluster, build: &mut Background| {
        let before = calls(&workspace, "squeue");
        build.wait_until("squeue has failed", || calls(&workspace, "squeue") >= before + 2);
        cluster.restart_controller();
    };
    let shut_down = |cluster: &mut Cluster| {
        cluster.run(&["scontrol", "shutdown", "slurmctld"]);
        std::thread::sleep(Duration::from_secs(3));
        cluster.crash("slurmctld");
    };
    shut_down(&mut cluster);
    let mut build = night.start(&cluster, &workspace);
    outage(&mut cluster, &mut build);
    build.wait_until("all are submitted", || cluster.jobs().len() == 3 && !night.gate.reached().is_empty());
    shut_down(&mut cluster);
    outage(&mut cluster, &mut build);
    assert_eq!((cluster.jobs().len(), night.runs()), (3, vec!["base".into()]));

    shut_down(&mut cluster);
    tree::find(&cluster.path("state"), "job_state*").iter().for_each(|file| fs_err::remove_file(file).unwrap());
    outage(&mut cluster, &mut build);
    build.wait_until("base runs again", || night.gate.reached().len() == 2);
    night.gate.open();
    build.finish().ok().says("Unable to contact slurm controller").says("was forgotten by Slurm");
    assert_eq!(night.runs(), ["base", "base", "gfx90a", "gfx942"]);
}

#[test]
#[ignore = "waits for Slurm to forget jobs"]
fn jobs_that_slurm_forgets_between_two_looks_are_collected_and_a_lost_one_is_submitted_again() {
    let (mut cluster, night) = (cluster!("MinJobAge=2"), Night::new());
    let workspace = night.checkout("");
    let mut build = night.submitted(&cluster, &workspace);
    build.send(Signal::STOP);
    cluster.lose(&cluster.job("base@host"));
    wait_until("all are forgotten", || cluster.jobs().is_empty());
    build.send(Signal::CONT);
    build.wait_until("base runs again", || night.gate.reached().len() == 2);
    build.send(Signal::STOP);
    night.gate.open();
    wait_until("that is forgotten too", || cluster.jobs().is_empty());
    build.send(Signal::CONT);
    build.finish().ok().says("3 tasks built");
    assert_eq!(night.runs(), ["base", "base", "gfx90a", "gfx942"]);
}

#[test]
#[ignore = "waits for Slurm to forget jobs"]
fn a_job_whose_need_failed_and_was_forgotten_does_not_build_that_again() {
    let (cluster, night) = (cluster!("MinJobAge=2"), Night::new());
    let workspace = night.checkout("echo 'no such header'; exit 7");
    // Slurm then drops the dependency, and starts the job.
    let late = "if [ $call -gt 1 ]; then
        while squeue -h -t all -o %j | grep -q base; do sleep 0.5; done
        \"$real\" \"$@\"; sleep 5; exit
    fi";
    wrap(&workspace, "sbatch", late);
    night.gate.open();
    let run = night.start(&cluster, &workspace).finish().exits(1);
    assert_eq!(night.runs(), ["base"]);
    run.says("base@host failed").says("no such header");
    wait_until("the queue is empty", || cluster.is_idle());
}
