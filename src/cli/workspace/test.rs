//! `rockpkg test`

use std::collections::BTreeMap;

use crate::cli::flags::Selection;
use crate::cli::output::{Output, table};
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::build::TestRun;
use crate::testing::{TestReport, TestStatus};

#[derive(clap::Args)]
pub struct Args {
    /// The recipes whose tests to run [default: all]
    #[arg(value_name = "RECIPE")]
    only: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Fail if a selected test needs a GPU and cannot run on this machine
    #[arg(long)]
    require_gpu: bool,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let run = ops::build::test(context, &self.selection.request()?.only(self.only), self.require_gpu)?;
        let failure = run.failure.clone();
        Ok(Output::new(run, text)?.with_failure(failure))
    }
}

fn word(status: TestStatus) -> &'static str {
    match status {
        TestStatus::Planned => "planned",
        TestStatus::Passed => "passed",
        TestStatus::Cached => "cached",
        TestStatus::Failed => "failed",
        TestStatus::NotRun => "not run",
        TestStatus::Skipped => "skipped",
    }
}

fn counts(tests: &[TestReport]) -> String {
    let count = |status: TestStatus| tests.iter().filter(|test| test.status == status).count();
    let others = [TestStatus::Cached, TestStatus::Failed, TestStatus::NotRun, TestStatus::Skipped];
    let others = others.into_iter().filter(|status| count(*status) > 0);
    let others: String = others.map(|status| format!(", {} {}", count(status), word(status))).collect();
    format!("{} passed{others}\n", wording::count(count(TestStatus::Passed), "test"))
}

/// The counts, and the tests that did not run. Empty if there are no tests.
pub fn tally(tests: &[TestReport]) -> String {
    let mut not_run = BTreeMap::<&str, Vec<&str>>::new();
    for test in tests {
        let reason =
            test.reason.as_deref().or((test.status == TestStatus::Skipped).then_some("`--skip-tests` was given"));
        reason.into_iter().for_each(|reason| not_run.entry(reason).or_default().push(&test.id));
    }
    let lines = not_run.iter().map(|(reason, ids)| format!("Not run: {}, since {reason}.\n", wording::some_of(ids, 4)));
    tests.first().map(|_| counts(tests)).into_iter().chain(lines).collect()
}

fn text(run: &TestRun) -> String {
    let row = |test: &TestReport| {
        let reason = test.reason.iter().map(|reason| format!(": {reason}"));
        let log = test.log.iter().map(|path| path.display().to_string());
        [test.id.clone(), word(test.status).to_owned() + &String::from_iter(reason), log.collect()]
    };
    format!("{}\n{}", table(["test", "result", "log"], run.tests.iter().map(row)), counts(&run.tests))
}
