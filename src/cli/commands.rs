//! The list of commands, and the call that each one makes.

use clap::{CommandFactory, Parser, Subcommand};

use super::flags::Global;
use super::output::Output;
use super::recipe::{files, log, shell, why};
use super::reference::{completions, man, schema};
use super::repository::{key, mirror, repo, serve, verify};
use super::workspace::{build, cache, doctor, init, lock, plan, task, test};
use crate::model::Result;
use crate::ops::GlobalContext;

/// Build ROCm payloads for each GPU target, and publish them as signed apt, dnf and zypper repositories
#[derive(Parser)]
#[command(name = "rockpkg", version, max_term_width = 110)]
#[command(after_help = "Exit codes: 0 done; 1 the job failed; 2 wrong usage or input.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a new workspace
    Init(init::Args),
    /// Pin the packages and images of the roots in rockpkg.lock
    Lock(lock::Args),
    /// Show what would be built, what is cached, and why
    Plan(plan::Args),
    /// Compile, test, pack, sign and publish
    Build(build::Args),
    /// Run recipes' tests again, and those that need a GPU if this machine has it; publishes nothing
    Test(test::Args),
    /// Run tasks and tests of a saved plan into the cache, as a worker; needs no key
    Task(task::Args),
    /// Print what a recipe's last build printed
    Log(log::Args),
    /// Open a recipe's failed build folder, or a fresh one, in its root and with its environment
    Shell(shell::Args),
    /// List the files of a recipe's packages, or what its failed build had installed
    Files(files::Args),
    /// Say which rule put a file into its package, or which file made a package's dependency
    Why(why::Args),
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
    /// Print the JSON Schema of arch-matrix.toml, a recipe or a file of upstreams, for editors
    Schema(schema::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the man page
    Man(man::Args),
}

impl Command {
    pub fn run(self, context: &GlobalContext<'_>, as_json: bool) -> Result<Output> {
        match self {
            Self::Init(args) => args.run(context),
            Self::Lock(args) => args.run(context),
            Self::Plan(args) => args.run(context),
            Self::Build(args) => args.run(context),
            Self::Test(args) => args.run(context),
            Self::Task(args) => args.run(context),
            Self::Log(args) => args.run(context, as_json),
            Self::Shell(args) => args.run(context, as_json),
            Self::Files(args) => args.run(context),
            Self::Why(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Repo(command) => command.run(context),
            Self::Mirror(args) => args.run(context),
            Self::Serve(args) => args.run(context, as_json),
            Self::Key(command) => command.run(context),
            Self::Cache(args) => args.run(context),
            Self::Doctor(args) => args.run(context),
            Self::Schema(args) => args.run(),
            Self::Completions(args) => args.run(Cli::command()),
            Self::Man(args) => args.run(Cli::command()),
        }
    }
}
