//! A file for each job that joins the steps. Each returns a report, which the command line prints.

pub mod build;
pub mod cache;
mod context;
pub mod doctor;
pub mod init;
pub mod keys;
pub mod lock;
pub mod mirror;
pub mod plan;
pub mod recipe;
pub mod repo;
pub mod serve;
pub mod task;
pub mod upstreams;
pub mod verify;

pub use context::GlobalContext;
