//! What `plan`, `task`, `test` and `build` report about each test.

use std::path::PathBuf;

use serde::Serialize;

use super::record::TestRecord;
use crate::model::{Digest, Error, Fault, Result, Step, Target, wording};
use crate::plan::PlannedTest;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestStatus {
    /// Whether it must run shows only once its packages are built.
    Planned,
    Passed,
    /// It passed before, with the same inputs.
    Cached,
    Failed,
    /// It needs a GPU, or a build or another test failed first.
    NotRun,
    Skipped,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct TestReport {
    pub id: String,
    pub recipe: String,
    pub name: String,
    pub target: Option<Target>,
    pub root: String,
    pub gpu: bool,
    pub key: Option<Digest>,
    pub status: TestStatus,
    /// Why it was not run.
    pub reason: Option<String>,
    pub seconds: Option<f64>,
    /// Whether it saw the files at the real prefix.
    pub sandboxed: Option<bool>,
    /// Only if this command ran it on this machine.
    pub log: Option<PathBuf>,
    /// The folder that a failure left.
    pub folder: Option<PathBuf>,
    #[serde(skip)]
    pub(super) failure: Option<Error>,
    /// Whether its packages may be published.
    #[serde(skip)]
    pub(super) may_publish: bool,
}

impl TestReport {
    pub fn new(planned: &PlannedTest, status: TestStatus) -> Self {
        Self {
            id: planned.id.clone(),
            recipe: planned.recipe.clone(),
            name: planned.test.name.clone(),
            target: planned.target,
            root: planned.root.name.clone(),
            gpu: planned.test.needs_gpu,
            key: None,
            status,
            reason: None,
            seconds: None,
            sandboxed: None,
            log: None,
            folder: None,
            failure: None,
            may_publish: matches!(status, TestStatus::Passed | TestStatus::Cached | TestStatus::Skipped),
        }
    }

    pub(super) fn with_record(self, record: &TestRecord) -> Self {
        Self { key: Some(record.key), seconds: Some(record.seconds), sandboxed: Some(record.sandboxed), ..self }
    }

    pub(super) fn not_run(planned: &PlannedTest, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::new(planned, TestStatus::NotRun) }
    }

    /// A GPU test that cannot run here. `last` is its result from another machine or day, which still counts if it is
    /// a failure.
    pub(super) fn without_gpu(planned: &PlannedTest, reason: String, last: Option<&TestRecord>) -> Self {
        match last.filter(|record| !record.passed) {
            Some(record) => Self::failed_before(planned, record),
            None => Self { may_publish: true, ..Self::not_run(planned, reason) },
        }
    }

    pub(super) fn failed_before(planned: &PlannedTest, record: &TestRecord) -> Self {
        let place = if planned.test.needs_gpu { "a machine that has its GPU" } else { "a worker" };
        let error = Error::job(format!("the test {} failed when it last ran with these files", planned.id))
            .quote(record.output.clone())
            .help(format!("it must pass on {place} with the same `--cache`"))
            .about(planned.subject(Step::RecordedTest));
        Self::failed(planned, error).with_record(record)
    }

    pub(super) fn failed(planned: &PlannedTest, error: Error) -> Self {
        Self { failure: Some(error), ..Self::new(planned, TestStatus::Failed) }
    }
}

/// The reports of a plan's tests, in its order.
#[derive(Default)]
pub struct Tested(pub Vec<TestReport>);

impl Tested {
    /// An error unless every test ran just now.
    pub fn require_all_run(&self) -> Result<()> {
        let left = self.0.iter().filter(|report| !matches!(report.status, TestStatus::Passed | TestStatus::Failed));
        let ids: Vec<&String> = left.map(|report| &report.id).collect();
        if ids.is_empty() {
            return Ok(());
        }
        Err(Error::job(format!(
            "{} could not run here: {}",
            wording::count(ids.len(), "test"),
            wording::some_of(ids, 8)
        ))
        .help("`--require-gpu` was given; select this machine's target with `--gfx`"))
    }

    /// The failures of the tests and of the builds before them, as one error.
    pub fn failure(&self, of_builds: Option<Error>) -> Option<Error> {
        let failed = self.0.iter().filter_map(|report| Some((&report.id, report.failure.clone()?)));
        let (ids, mut errors): (Vec<_>, Vec<Error>) = failed.unzip();
        if let Some(interrupted) = errors.iter().find(|error| error.fault == Fault::Interrupted) {
            return Some(interrupted.clone());
        }
        // A missing program fails every target alike.
        errors.dedup_by(|a, b| a.message == b.message);
        let heading = format!("{} did not pass: {}", wording::count(ids.len(), "test"), wording::some_of(&ids, 8));
        match of_builds {
            None if ids.len() < 2 => errors.pop(),
            Some(error) if ids.is_empty() => Some(error),
            None => Some(Error::many(heading, errors)),
            Some(error) => Some(Error::many(format!("a build failed, and {heading}"), [vec![error], errors].concat())),
        }
    }
}
