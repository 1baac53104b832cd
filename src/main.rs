//! Each module imports only those that `docs/architecture.md` lists before it.

// Only `cli` prints, and it must not panic on a closed pipe.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod archive;
mod build;
mod cli;
mod inspect;
mod model;
mod ops;
mod pack;
mod plan;
#[cfg(test)]
mod properties;
mod repo;
mod sign;
mod split;
mod store;
mod workspace;

fn main() -> std::process::ExitCode {
    cli::main()
}
