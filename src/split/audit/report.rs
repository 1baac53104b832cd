//! Shows the warnings of an audit, and gathers its errors.

use super::input::Finding;
use crate::model::{Error, Progress, Result, wording};
use crate::workspace::Check;

/// Further findings of one check in one recipe or image are only counted.
const MOST_SHOWN: usize = 8;

pub struct Report<'a> {
    progress: &'a dyn Progress,
    errors: Vec<Error>,
}

impl<'a> Report<'a> {
    pub fn new(progress: &'a dyn Progress) -> Self {
        Self { progress, errors: Vec::new() }
    }

    /// `table` says where `allow` is written, and `placed` tells an error what it is about.
    pub fn add(
        &mut self,
        subject: &str,
        check: Check,
        mut findings: Vec<Finding>,
        table: &str,
        placed: impl Fn(Error) -> Error,
    ) {
        findings.sort_by_key(|finding| !finding.is_error);
        let (name, unshown) = (check.name(), findings.len().saturating_sub(MOST_SHOWN));
        for Finding { is_error, problem, remedy } in findings.into_iter().take(MOST_SHOWN) {
            let message = format!("{subject}: {problem} [{name}]");
            if is_error {
                let help = format!("{remedy}\nto ship it as it is, add to {table} allow = [\"{name}\"]");
                self.errors.push(placed(Error::job(message)).help(help));
            } else {
                self.progress.warn(&message);
            }
        }
        if unshown > 0 {
            self.progress.warn(&format!("{subject}: {unshown} more like these [{name}]"));
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.errors.len() {
            0 => Ok(()),
            count => Err(Error::many(
                format!("the audit found {}; nothing was published", wording::count(count, "problem")),
                self.errors,
            )),
        }
    }
}
