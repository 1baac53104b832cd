//! A thin file for each command, and all printing.

mod changes;
mod commands;
mod console;
mod errors;
mod flags;
mod output;
mod recipe;
mod reference;
mod repository;
mod values;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use self::commands::{Cli, Command};
use self::console::Console;
use self::output::Output;
use crate::model::Fault;
use crate::sys::{env, parallel, signals, umask};

pub fn main() -> ExitCode {
    // CI services pass a variable that has no value as an empty one.
    // SAFETY: no other thread has been started yet.
    unsafe { env::remove_empty("ROCKPKG_") };
    let Cli { command, global } = Cli::try_parse().unwrap_or_else(|error| output::exit_for_usage(&error));
    let (console, as_json): (&'static Console, _) = (Box::leak(Console::new(global.verbose).into()), global.json);
    let searches_upward = !matches!(command, Command::Init(_));
    let result = global.context(searches_upward, console).and_then(|context| {
        umask::make_new_files_readable();
        parallel::set_compute_threads(context.jobs)?;
        // The server stops by itself, once its downloads are over.
        if !matches!(command, Command::Serve(_)) {
            signals::exit_on_signal(|error| drop(Output::failed(error).print(false)))?;
        }
        command.run(&context, as_json)
    });
    signals::wait_if_exiting();
    console.close();
    match result.unwrap_or_else(Output::failed).print(as_json).map(|error| error.fault) {
        None => ExitCode::SUCCESS,
        Some(Fault::Input) => ExitCode::from(2),
        Some(Fault::Job | Fault::Interrupted) => ExitCode::FAILURE,
    }
}
