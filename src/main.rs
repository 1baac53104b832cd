//! Each module imports only those that `docs/architecture.md` lists before it.

// Only `cli` prints, and it must not panic on a closed pipe.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod archive;
mod build;
mod cli;
mod inspect;
mod mirror;
mod model;
mod ops;
mod pack;
mod plan;
#[cfg(test)]
mod properties;
mod provenance;
mod repo;
mod sign;
mod site;
mod split;
mod store;
mod sys;
mod verify;
mod workspace;

fn main() -> std::process::ExitCode {
    cli::main()
}
