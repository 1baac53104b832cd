//! Builds that are spread over a real Slurm cluster, or over CI jobs that share only a real S3 server.

mod bucket;
mod ccache;
mod github;
mod gitlab;
mod inputs;
mod nightly;
mod once;
mod planner;
mod plans;
mod rig;
mod slurm;
pub mod support;
