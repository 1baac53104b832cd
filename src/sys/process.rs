//! Other programs: finding them, running them, and stopping all of them when we are interrupted.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::env;
use crate::model::{Error, Result};

/// The process groups of running children; `None` once we are stopping.
static RUNNING: Mutex<Option<BTreeSet<i32>>> = Mutex::new(Some(BTreeSet::new()));

fn running() -> MutexGuard<'static, Option<BTreeSet<i32>>> {
    RUNNING.lock().expect("no holder panics")
}

/// Cleans up work outside our children, such as Slurm jobs, and may return a message for the user. Its argument is
/// true for Ctrl-C.
type StopHandler = Box<dyn FnOnce(bool) -> Option<String> + Send>;

static STOP_HANDLER: Mutex<Option<StopHandler>> = Mutex::new(None);

pub struct StopHandlerGuard;

/// Makes `stop_all` call `handler`, until the guard is dropped.
pub fn on_stop(handler: impl FnOnce(bool) -> Option<String> + Send + 'static) -> StopHandlerGuard {
    *STOP_HANDLER.lock().expect("no holder panics") = Some(Box::new(handler));
    StopHandlerGuard
}

impl Drop for StopHandlerGuard {
    fn drop(&mut self) {
        STOP_HANDLER.lock().expect("no holder panics").take();
    }
}

pub fn is_stopping() -> bool {
    running().is_none()
}

/// A command that inherits our whole environment, credentials included. `credentials` has commands that get less.
#[expect(clippy::disallowed_methods, reason = "every command is made here")]
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// A command that gets only the variables that the caller sets.
pub fn command_with_empty_env(program: impl AsRef<OsStr>) -> Command {
    let mut command = command(program);
    command.env_clear();
    command
}

/// Keeps the user's umask out of the modes of what a command makes.
pub fn set_usual_umask(command: &mut Command) {
    // SAFETY: `umask` is one system call, which may be made between fork and exec.
    unsafe {
        command.pre_exec(|| {
            rustix::process::umask(0o022.into());
            Ok(())
        })
    };
}

/// A child in a process group of its own. Nothing in the group outlives this value.
pub struct Supervised(pub Child);

impl Supervised {
    #[expect(clippy::disallowed_methods, reason = "every child is started here")]
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut running = running();
        let groups = running.as_mut().ok_or_else(Error::interrupted)?;
        let child = command.process_group(0).spawn().map_err(|error| {
            let program = command.get_program().to_string_lossy();
            Error::job(format!("cannot run `{program}`: {error}"))
                .help("`rockpkg doctor` lists what this machine lacks")
        })?;
        groups.insert(child.id().cast_signed());
        Ok(Self(child))
    }

    pub fn wait(mut self) -> Result<ExitStatus> {
        let status = self.0.wait()?;
        if is_stopping() { Err(Error::interrupted()) } else { Ok(status) }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        let group = self.0.id().cast_signed();
        // While we are stopping, `stop_all` gives the group a moment to clean up.
        if running().as_mut().is_some_and(|groups| groups.remove(&group)) {
            let _ = Pid::from_raw(group).map(|group| kill_process_group(group, Signal::KILL));
            let _ = self.0.wait();
        }
    }
}

/// Kills every child's process group, and blocks new children. Returns the stop handler's message.
pub fn stop_all(is_ctrl_c: bool) -> Option<String> {
    let handler = STOP_HANDLER.lock().expect("no holder panics").take();
    let groups: Vec<Pid> = running().take().into_iter().flatten().filter_map(Pid::from_raw).collect();
    let signal_all = |signal| groups.iter().for_each(|&group| _ = kill_process_group(group, signal));
    signal_all(Signal::TERM);
    let deadline = Instant::now() + Duration::from_secs(2);
    while Instant::now() < deadline && groups.iter().any(|&group| test_kill_process_group(group).is_ok()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    signal_all(Signal::KILL);
    handler.and_then(|handler| handler(is_ctrl_c))
}

/// Runs a short command with `input` as its standard input, and returns what it printed.
pub fn output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let [mut stdin, mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(Stdio::from(stdout.try_clone()?)).stderr(Stdio::from(stderr.try_clone()?));
    let status = Supervised::start(command)?.wait()?;
    let contents = |file: &mut std::fs::File| -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        Ok(bytes)
    };
    let printed = contents(&mut stdout)?;
    if status.success() {
        return Ok(printed);
    }
    let said = [printed, contents(&mut stderr)?].concat();
    let program = command.get_program().to_string_lossy();
    Err(Error::job(format!("`{program}` failed ({status})")).quote(last_lines(&said, 20)))
}

pub fn last_lines(output: &[u8], count: usize) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

pub fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn find(program: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(program)).find(|path| is_executable(path))
}
