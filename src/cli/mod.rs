//! A thin file for each command, and all printing.

mod changes;
mod console;
mod describe;
mod errors;
mod flags;
mod output;
mod repository;
mod values;
mod workspace;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::console::Console;
use self::output::Output;
use self::repository::{key, mirror, repo, serve, verify};
use self::workspace::{build, cache, doctor, init, lock, plan, task};
use crate::model::{Error, Fault, Result};
use crate::ops::GlobalContext;
use crate::sys::process;

/// Build ROCm payloads for each GPU target, and publish them as signed apt, dnf and zypper repositories
#[derive(Parser)]
#[command(name = "rockpkg", version, max_term_width = 110)]
#[command(after_help = "Exit codes: 0 done; 1 the job failed; 2 wrong usage or input.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: flags::Global,
}

#[derive(Subcommand)]
enum Command {
    /// Write a new workspace
    Init(init::Args),
    /// Pin the packages and images of the roots in rockpkg.lock
    Lock(lock::Args),
    /// Show what would be built, what is cached, and why
    Plan(plan::Args),
    /// Compile, pack, sign and publish
    Build(build::Args),
    /// Run tasks of a saved plan into the cache, as a worker; needs no key
    Task(task::Args),
    /// Check signatures, hashes, dependencies and file conflicts
    Verify(verify::Args),
    /// Add, list, promote, roll back, prune and push packages
    #[command(subcommand)]
    Repo(repo::Command),
    /// Copy a rockpkg, apt or rpm-md repository, or a part of one
    Mirror(mirror::Args),
    /// Serve the repository over HTTP
    Serve(serve::Args),
    /// Make and manage signing keys
    #[command(subcommand)]
    Key(key::Command),
    /// List or prune the build cache
    Cache(cache::Args),
    /// Say what this machine lacks for a build
    Doctor(doctor::Args),
    /// Print the JSON Schema of arch-matrix.toml or of a recipe, for editors
    Schema(describe::Schema),
    /// Print a shell's completion script
    Completions(describe::Completions),
    /// Print the man page
    Man(describe::Man),
}

impl Command {
    fn run(self, context: &GlobalContext<'_>, as_json: bool) -> Result<Output> {
        match self {
            Self::Init(args) => args.run(context),
            Self::Lock(args) => args.run(context),
            Self::Plan(args) => args.run(context),
            Self::Build(args) => args.run(context),
            Self::Task(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Repo(command) => command.run(context),
            Self::Mirror(args) => args.run(context),
            Self::Serve(args) => args.run(context, as_json),
            Self::Key(command) => command.run(context),
            Self::Cache(args) => args.run(context),
            Self::Doctor(args) => args.run(context),
            Self::Schema(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
        }
    }
}

pub fn main() -> ExitCode {
    forget_empty_variables();
    let Cli { command, global } = Cli::try_parse().unwrap_or_else(|error| errors::exit_for_usage(&error));
    let (console, as_json) = (Console::new(), global.json);
    let searches_upward = !matches!(command, Command::Init(_));
    let result = global.context(searches_upward, &console).and_then(|context| {
        prepare_process(context.jobs)?;
        // The server stops by itself, once its downloads are over.
        if !matches!(command, Command::Serve(_)) {
            stop_on_signal()?;
        }
        command.run(&context, as_json)
    });
    if process::is_stopping() {
        // The thread that caught the signal is still ending our children, and then ends us.
        loop {
            std::thread::park();
        }
    }
    console.close();
    match result.unwrap_or_else(Output::failed).print(as_json).map(|error| error.fault) {
        None => ExitCode::SUCCESS,
        Some(Fault::Input) => ExitCode::from(2),
        Some(Fault::Job | Fault::Interrupted) => ExitCode::FAILURE,
    }
}

/// CI services pass a variable that has no value as an empty one.
fn forget_empty_variables() {
    for (name, value) in std::env::vars_os().collect::<Vec<_>>() {
        if value.is_empty() && name.as_encoded_bytes().starts_with(b"ROCKPKG_") {
            // SAFETY: no other thread has been started yet.
            unsafe { std::env::remove_var(name) };
        }
    }
}

fn prepare_process(jobs: usize) -> Result<()> {
    // A web server must be able to read what we publish. Secrets get their mode by name.
    let inherited = rustix::process::umask(0o022.into());
    rustix::process::umask(inherited & 0o022.into());
    rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global().map_err(|error| Error::from_cause(&error))
}

/// Whatever we write is safe to abandon at any moment, so only the children need care.
fn stop_on_signal() -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let handler = process::stop_all(signal == SIGINT);
            Output::failed(handler.into_iter().fold(Error::interrupted(), Error::help)).print(false);
            std::process::exit(128 + signal);
        }
    });
    Ok(())
}
