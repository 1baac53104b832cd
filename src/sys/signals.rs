//! Ctrl-C, SIGTERM and SIGHUP. Every write is safe to abandon, so only child processes need to be stopped.

use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::process;
use crate::model::{Error, Result};

/// Set while a child has the terminal, and Ctrl-C is meant for it.
pub(super) static IGNORES_CTRL_C: AtomicBool = AtomicBool::new(false);

/// On a signal: stops the children, calls `report`, and exits with 128 plus the signal's number.
pub fn exit_on_signal(report: fn(Error)) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        let is_for_us = |signal: &i32| *signal != SIGINT || !IGNORES_CTRL_C.load(Ordering::SeqCst);
        if let Some(signal) = signals.forever().find(is_for_us) {
            let help = process::stop_all(signal == SIGINT);
            report(help.into_iter().fold(Error::interrupted(), Error::help));
            std::process::exit(128 + signal);
        }
    });
    Ok(())
}

/// After a signal this never returns: the signal's thread exits the process once the children are gone.
pub fn wait_if_exiting() {
    while process::is_stopping() {
        std::thread::park();
    }
}
