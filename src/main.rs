//! Each module imports only those that `docs/architecture.md` lists before it.

#![cfg_attr(
    test,
    allow(
        clippy::disallowed_macros,
        clippy::disallowed_methods,
        clippy::disallowed_types,
        reason = "the house rules are for the product"
    )
)]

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
mod testing;
mod verify;
mod workspace;

fn main() -> std::process::ExitCode {
    cli::main()
}
