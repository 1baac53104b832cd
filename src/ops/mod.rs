//! A file for each job that joins the steps. Each returns a report, which the command line prints.

pub mod build;
pub mod cache;
pub mod doctor;
mod families;
pub mod fan_out;
mod filter;
mod held;
pub mod init;
mod keyring;
pub mod keys;
pub mod lock;
pub mod mirror;
pub mod plan;
pub mod repo;
pub mod rotate;
mod saved_plan;
pub mod serve;
mod setup;
pub mod task;
pub mod verify;

pub use filter::{Filter, Query};
pub use held::Held;
pub use setup::{Order, Setup};
