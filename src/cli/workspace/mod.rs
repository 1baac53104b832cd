//! The commands that work on a workspace.

pub mod build;
pub mod cache;
pub mod doctor;
pub mod init;
pub mod lock;
pub mod plan;
pub mod task;
pub mod test;
