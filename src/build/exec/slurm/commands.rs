//! Slurm's own commands. They need no accounting database.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::model::{Error, Result};
use crate::sys::{env, process};
use crate::workspace::Slurm;

/// The only variables that Slurm's commands, and so the jobs, inherit. `SLURM_JWT` is the one credential
/// among them. `sbatch` exports every `SLURM_` variable regardless, so the job's script unsets it.
const PASSED_ON: [&str; 13] = [
    "HOME",
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "PATH",
    "SBATCH_ACCOUNT",
    "SBATCH_CONSTRAINT",
    "SBATCH_PARTITION",
    "SBATCH_QOS",
    "SBATCH_RESERVATION",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SLURM_JWT",
    "USER",
];

/// A job as `squeue` shows it.
pub struct QueuedJob {
    pub id: u64,
    pub state: String,
    pub node: String,
    pub reason: String,
    pub name: String,
}

impl QueuedJob {
    /// Whether the cluster ended it, through no fault of the task's.
    pub fn was_lost(&self) -> bool {
        ["BOOT_FAIL", "NODE_FAIL", "PREEMPTED"].contains(&self.state.as_str())
    }

    pub fn has_ended(&self) -> bool {
        let others = ["CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "REVOKED", "TIMEOUT"];
        self.was_lost() || others.contains(&self.state.as_str())
    }

    pub fn is_ending(&self) -> bool {
        self.has_ended() || self.state == "COMPLETING"
    }

    /// Whether it is pending for an unusual reason, and may never start.
    pub fn is_blocked(&self) -> bool {
        let usual = ["BeginTime", "Cleaning", "Dependency", "None", "Priority", "Prolog", "Resources"];
        self.state == "PENDING" && !usual.iter().any(|reason| self.reason.starts_with(reason))
    }
}

/// The child is not supervised, since `squeue` and `scancel` must still run after Ctrl-C.
#[expect(clippy::disallowed_methods, reason = "a supervised child cannot start once rockpkg is stopping")]
fn output(program: &str, arguments: &[String], input: &str) -> Result<String> {
    let missing = || {
        Error::job(format!("`{program}` is not on the PATH"))
            .help("run this on a machine that may submit to Slurm, or leave out `--on slurm`")
    };
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let passed_on = env::vars_os().filter(|(name, _)| PASSED_ON.iter().any(|passed| name == passed));
    let mut command = process::command_with_empty_env(process::find(program).ok_or_else(missing)?);
    let printed = command.args(arguments).envs(passed_on).stdin(stdin).process_group(0).output()?;
    match printed.status.success() {
        true => Ok(String::from_utf8_lossy(&printed.stdout).into_owned()),
        false => Err(Error::job(format!("`{program}` failed ({})", printed.status))
            .quote(process::last_lines(&printed.stderr, 10))),
    }
}

/// Our user's jobs. Slurm forgets one some minutes after it has ended.
pub fn queue() -> Result<Vec<QueuedJob>> {
    let arguments = ["--me", "--all", "--states=all", "--noheader", "--format=%i|%T|%N|%r|%j"].map(String::from);
    let job = |line: &str| {
        let mut fields = line.splitn(5, '|').map(String::from);
        let id = fields.next()?.parse().ok()?;
        Some(QueuedJob {
            id,
            state: fields.next()?,
            node: fields.next()?,
            reason: fields.next()?,
            name: fields.next()?,
        })
    };
    Ok(output("squeue", &arguments, "")?.lines().filter_map(job).collect())
}

/// Returns the job's id.
pub fn submit(name: &str, script: &str, folder: &Path, resources: &Slurm, after: &[u64]) -> Result<u64> {
    let fixed = ["--parsable", "--requeue", "--kill-on-invalid-dep=yes", "--export=ALL", "--output=/dev/null"];
    let after: String = after.iter().map(|id| format!(":{id}")).collect();
    let settings = [
        ("job-name", Some(name.into())),
        ("chdir", Some(folder.display().to_string())),
        ("nodes", Some("1".into())),
        ("dependency", (!after.is_empty()).then(|| format!("afterok{after}"))),
        ("partition", resources.partition.clone()),
        ("account", resources.account.clone()),
        ("cpus-per-task", resources.cpus.map(|count| count.to_string())),
        ("mem", resources.mebibytes.map(|size| format!("{size}M"))),
        ("time", resources.minutes.map(|minutes| minutes.to_string())),
    ];
    let settings = settings.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
    let arguments: Vec<String> =
        fixed.map(String::from).into_iter().chain(settings).chain(resources.options.clone()).collect();
    let printed = output("sbatch", &arguments, script)?;
    // A site's plugin may print lines of its own first.
    let id = printed.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok());
    id.ok_or_else(|| Error::job("`sbatch` gave no job id").quote(printed))
}

pub fn cancel(ids: &[u64]) -> Result<()> {
    let arguments: Vec<String> = ["--quiet".into()].into_iter().chain(ids.iter().map(u64::to_string)).collect();
    if ids.is_empty() { Ok(()) } else { output("scancel", &arguments, "").map(drop) }
}
