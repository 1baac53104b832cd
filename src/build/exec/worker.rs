//! What differs when this process runs tasks of a saved plan.

use std::path::Path;

use crate::build::cache::KeyCalculator;

/// After a node fails, two attempts at one task can run at once, and locks may not work across nodes.
/// So a worker never waits for another, and builds in folders with random names.
#[derive(Clone, Copy)]
pub struct Worker<'a> {
    /// The folder to build in, if the user names one.
    pub scratch: Option<&'a Path>,
    /// Checks that this machine has the plan's toolchains.
    pub keys: &'a KeyCalculator<'a>,
}
