//! Kills a command, or fills its disk, at each system call by which it changes a folder. Needs `strace`.
//!
//! ```ignore
//! let steps = faults::steps(&job(&copy), &copy);
//! faults::each(&steps, |step| {
//!     let copy = fresh_copy();
//!     step.run(&job(&copy))?;
//!     // The copy must be sound now, and the job must finish when it is run again.
//!     Some(())
//! });
//! ```

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::run::{Execute, Run};

/// With `?`, strace accepts a call that this CPU architecture lacks.
const CALLS: &str = "?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat,?mkdir,mkdirat,?rmdir,write,pwrite64,\
                     writev,copy_file_range,fsync,fdatasync,syncfs";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// SIGKILL, before the call has any effect.
    Kill,
    /// The call fails with ENOSPC.
    FullDisk,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub fault: Fault,
    pub call: String,
    /// strace counts each thread's calls apart, so every thread that gets this far meets the fault.
    pub nth: usize,
    /// The call as it was seen, with its paths.
    pub seen: String,
    /// Whether it makes, replaces or deletes a name outside the repository's scratch folder.
    pub is_visible: bool,
}

fn traced(command: &Command, options: &[&str]) -> (Run, String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut strace = Command::new("strace");
    strace.args(["-f", "-qq", "-y", "-s0", "-o"]).arg(log.path()).args(options).stdin(Stdio::null());
    strace.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => strace.env(name, value),
            None => strace.env_remove(name),
        };
    }
    let run = strace.current_dir(command.get_current_dir().unwrap_or(Path::new("."))).run();
    (run, fs_err::read_to_string(log.path()).unwrap())
}

/// Runs the command to its end, and returns both faults for each call that changed `folder`, an absolute path.
#[track_caller]
pub fn steps(command: &Command, folder: &Path) -> Vec<Step> {
    let (run, log) = traced(command, &["-e", &format!("trace={CALLS}")]);
    run.ok();
    let (folder, mut counts, mut steps) = (folder.to_str().unwrap(), HashMap::new(), BTreeMap::new());
    for (thread, seen) in log.lines().filter_map(|line| line.split_once(' ')) {
        let seen = seen.trim();
        let Some((call, _)) = seen.split_once('(').filter(|(call, _)| !call.contains(' ')) else { continue };
        let nth = *counts.entry((thread, call)).and_modify(|count| *count += 1).or_insert(1);
        let Some((_, last_path)) = seen.rsplit_once(folder).filter(|_| !seen.contains(" = -1 ")) else { continue };
        let frees_space = call.contains("unlink") || call == "rmdir";
        let changes_name = frees_space || ["rename", "link", "mkdir"].iter().any(|start| call.starts_with(start));
        let is_visible = changes_name && !last_path.starts_with("/.incoming");
        for fault in [Some(Fault::Kill), (!frees_space).then_some(Fault::FullDisk)].into_iter().flatten() {
            let step = Step { fault, call: call.into(), nth, seen: seen.replace(folder, ""), is_visible };
            steps.entry((fault, call, nth)).or_insert(step).is_visible |= is_visible;
        }
    }
    assert!(!steps.is_empty(), "nothing changed {folder}:\n{log}");
    steps.into_values().collect()
}

impl Step {
    /// Runs the command into the fault. `None` if its threads shared the work otherwise this time, and none got there.
    #[track_caller]
    pub fn run(&self, command: &Command) -> Option<Run> {
        let Self { call, nth, .. } = self;
        let effect = if self.fault == Fault::Kill { "signal=KILL" } else { "error=ENOSPC" };
        let options = ["-e", &format!("trace={call}"), "-e", &format!("inject={call}:{effect}:when={nth}")];
        let (run, log) = traced(command, &options);
        if run.code.is_none() || log.contains("(INJECTED)") {
            return Some(run);
        }
        run.ok();
        None
    }
}

/// Tries the steps, a few at a time since a publish mostly waits. A failure's thread is named after its step.
/// `try_step` returns `None` if the fault was not met, as `Step::run` does. Most must be met.
#[track_caller]
pub fn each(steps: &[Step], try_step: impl Fn(&Step) -> Option<()> + Sync) {
    let (next, met) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let at_once = std::thread::available_parallelism().unwrap().get() + 1;
    std::thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| {
                while let Some(step) = steps.get(next.fetch_add(1, Ordering::SeqCst)) {
                    let thread = std::thread::Builder::new().name(format!("{:?} at {}", step.fault, step.seen));
                    let result = thread.spawn_scoped(scope, || try_step(step)).unwrap().join();
                    let was_met = result.unwrap_or_else(|_| panic!("{step:?} failed")).is_some();
                    met.fetch_add(usize::from(was_met), Ordering::SeqCst);
                }
            });
        }
    });
    let met = met.into_inner();
    eprintln!("{met} of {} faults were met", steps.len());
    assert!(met * 2 > steps.len(), "too few faults were met");
}
