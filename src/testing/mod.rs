//! Runs recipes' tests against the finished files, and keeps what failed from being published.

mod gpu;
mod inputs;
mod installed;
mod local;
mod record;
mod report;
mod run;
mod shell;
mod tester;
mod withhold;

pub use report::{TestReport, TestStatus, Tested};
pub use shell::open_test;
pub use tester::{Runner, Tester};
