//! Slurm's own commands. They need no accounting database.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

use super::queue::Queue;
use super::refusal;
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

/// The child is not supervised, since `squeue` and `scancel` must still run after Ctrl-C.
#[expect(clippy::disallowed_methods, reason = "a supervised child cannot start once rockpkg is stopping")]
fn output(program: &str, arguments: &[String], input: &str) -> Result<String> {
    let missing = || {
        Error::job(format!("`{program}` is not on the PATH"))
            .help("run this on a machine that may submit to Slurm, or leave out `--on slurm`")
    };
    let (mut stdin, mut stdout) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let passed_on = env::vars_os().filter(|(name, _)| PASSED_ON.iter().any(|passed| name == passed));
    let mut command = process::command_with_empty_env(process::find(program).ok_or_else(missing)?);
    command.args(arguments).envs(passed_on).stdin(stdin).stdout(stdout.try_clone()?).stderr(Stdio::piped());
    let (mut child, mut said) = (command.process_group(0).spawn()?, Vec::new());
    for line in child.stderr.take().into_iter().flat_map(|stderr| BufReader::new(stderr).split(b'\n')) {
        let line = line?;
        // sbatch would go on for two minutes, in which no job is watched and Ctrl-C has to wait.
        if String::from_utf8_lossy(&line).contains(refusal::CLUSTER_IS_FULL) {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        said.extend(line.into_iter().chain([b'\n']));
    }
    let (status, mut printed) = (child.wait()?, Vec::new());
    stdout.rewind().and_then(|()| stdout.read_to_end(&mut printed))?;
    match status.success() {
        true => Ok(String::from_utf8_lossy(&printed).into_owned()),
        false => Err(Error::job(format!("`{program}` failed ({status})")).quote(process::last_lines(&said, 10))),
    }
}

/// Slurm forgets a job some time after it has ended: `MinJobAge`, which may be two seconds.
pub fn queue() -> Result<Queue> {
    let arguments = ["--me", "--all", "--states=all", "--noheader", "--format", Queue::FORMAT].map(String::from);
    output("squeue", &arguments, "").map(|printed| Queue::parse(&printed))
}

/// Returns the job's id.
pub fn submit(name: &str, script: &str, folder: &Path, resources: &Slurm, after: &[u64]) -> Result<u64> {
    let fixed = ["--parsable", "--requeue", "--kill-on-invalid-dep=yes", "--export=ALL", "--output=/dev/null"];
    let after: String = after.iter().map(|id| format!(":{id}")).collect();
    let after = if after.is_empty() { after } else { format!("afterok{after},") };
    let settings = [
        ("job-name", Some(name.into())),
        ("chdir", Some(folder.display().to_string())),
        ("nodes", Some("1".into())),
        // If a job was queued twice, the second waits for the first, and then finds the result.
        ("dependency", Some(format!("{after}singleton"))),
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
