//! A Slurm cluster of a test's own. See `rigs/slurm-local.sh`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::harness::reserve_ports;
use crate::harness::{Execute, Run, Workspace, scratch};

pub const NEEDS: [&str; 5] = ["root", "slurmctld", "slurmd", "sbatch", "munged"];

/// Starts a cluster with these settings, or skips the test.
macro_rules! cluster {
    ($($setting:expr),*) => {{
        use $crate::cluster::rig::{Cluster, NEEDS};
        if $crate::harness::available(&NEEDS) { Cluster::start(&[$($setting),*]) } else { return }
    }};
}
pub(super) use cluster;

pub struct Cluster {
    rig: Child,
    answers: Lines<BufReader<ChildStdout>>,
    settings: PathBuf,
}

#[derive(Debug)]
pub struct Job {
    pub id: String,
    pub state: String,
    pub node: String,
    pub task: String,
}

impl Cluster {
    /// `settings` are more lines for slurm.conf.
    pub fn start(settings: &[&str]) -> Self {
        let folder = scratch().keep();
        let mut command = Command::new("bash");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rigs/slurm-local.sh"));
        command.arg(&folder).arg(reserve_ports(4).to_string()).args(settings);
        let mut rig = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut answers = BufReader::new(rig.stdout.take().unwrap()).lines();
        let first = answers.next().map(Result::unwrap).unwrap_or_default();
        assert!(
            first == "ready",
            "Slurm did not start:\n{first}\n{:#?}",
            answers.map(Result::unwrap).collect::<Vec<_>>()
        );
        Self { rig, answers, settings: folder.join("slurm.conf") }
    }

    /// `rockpkg build --on slurm`, which finds the programs in the workspace's `bin` first.
    pub fn build(&self, workspace: &Workspace) -> Command {
        let mut command = workspace.command();
        command.env("SLURM_CONF", &self.settings).args(["build", "--on", "slurm"]);
        command.env("PATH", format!("{}:{}", workspace.path("bin").display(), std::env::var("PATH").unwrap()));
        command
    }

    #[track_caller]
    pub fn run(&self, words: &[&str]) -> Run {
        Command::new(words[0]).args(&words[1..]).env("SLURM_CONF", &self.settings).run().ok()
    }

    /// Those that have ended too.
    pub fn jobs(&self) -> Vec<Job> {
        let job = |line: &String| {
            let [id, state, node, name] = line.split('|').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let task = name.trim_start_matches("rockpkg.").rsplit_once('.').unwrap().0;
            Job { id: id.into(), state: state.into(), node: node.into(), task: task.into() }
        };
        self.run(&["squeue", "-h", "-t", "all", "-S", "i", "-o", "%i|%T|%N|%j"]).lines().iter().map(job).collect()
    }

    /// The task's latest.
    #[track_caller]
    pub fn job(&self, task: &str) -> Job {
        self.jobs().into_iter().rfind(|job| job.task == task).unwrap()
    }

    pub fn is_idle(&self) -> bool {
        self.run(&["squeue", "-h"]).stdout.is_empty()
    }

    /// A file of the rig's.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.settings.with_file_name(relative)
    }

    /// A node, or `slurmctld`.
    pub fn crash(&mut self, daemon: &str) {
        self.tell(daemon);
    }

    pub fn restart_controller(&mut self) {
        self.tell("restart");
    }

    /// Crashes the job's node, so that Slurm ends the job for good.
    pub fn lose(&mut self, job: &Job) {
        self.run(&["scontrol", "update", &format!("job={}", job.id), "requeue=0"]);
        self.crash(&job.node);
        self.run(&["scontrol", "update", &format!("node={}", job.node), "state=down", "reason=test"]);
    }

    fn tell(&mut self, line: &str) {
        writeln!(self.rig.stdin.as_ref().unwrap(), "{line}").unwrap();
        assert_eq!(self.answers.next().unwrap().unwrap(), line);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.rig.wait();
    }
}
