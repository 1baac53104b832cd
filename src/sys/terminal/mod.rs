//! Runs a program that the user types to.

#![expect(clippy::disallowed_methods, reason = "such a child shares our streams and our process group")]

use std::ffi::c_int;
use std::io::IsTerminal;
use std::process::{Command, ExitStatus};
use std::sync::atomic::Ordering;

use rustix::process::{Pid, Signal, getpgrp, kill_process};
use rustix::termios::{tcgetpgrp, tcsetpgrp};
use signal_hook::consts::SIGTTOU;

use super::process;
use super::process::Supervised;
use super::signals::IGNORES_CTRL_C;
use crate::model::Result;

const IGNORE: usize = 1;

unsafe extern "C" {
    fn signal(number: c_int, action: usize) -> usize;
}

pub fn is_input() -> bool {
    std::io::stdin().is_terminal()
}

/// The child gets our standard streams. With `keeps_stdout`, it prints all to standard error.
pub fn run(command: &mut Command, keeps_stdout: bool) -> Result<ExitStatus> {
    if keeps_stdout {
        command.stdout(std::io::stderr());
    }
    let Ok(terminal) = fs_err::File::open("/dev/tty") else { return Supervised::start(command)?.wait() };
    let had_terminal = tcgetpgrp(terminal.file()) == Ok(getpgrp());
    IGNORES_CTRL_C.store(true, Ordering::SeqCst);
    let mut child = command.spawn()?;
    let id = Pid::from_child(&child);
    let _stop_handler = process::on_stop(move |_| {
        let _ = kill_process(id, Signal::HUP);
        None
    });
    let status = child.wait();
    // A shell in a sandbox takes the terminal, and cannot see our process group to give it back.
    if had_terminal {
        // SAFETY: nothing in this process handles the signal, which would stop us for asking from the background.
        unsafe { signal(SIGTTOU, IGNORE) };
        let _ = tcsetpgrp(terminal.file(), getpgrp());
    }
    IGNORES_CTRL_C.store(false, Ordering::SeqCst);
    Ok(status?)
}
