//! TODO

mod relocate;
mod run;
mod schedule;
mod slurm;
mod static_libraries;
pub mod work;

pub use schedule::Outcome;
