//! Decides for each test whether it has a result, can run here, or must wait for another machine.

use super::gpu;
use super::inputs::{Prepared, TestInputs};
use super::installed::installed;
use super::local::{LocalRunner, PendingTest};
use super::record::TestRecord;
use super::report::{TestReport, TestStatus, Tested};
use super::withhold::Withheld;
use crate::build::{JobRequest, KeyCalculator, SlurmRunner, Worker};
use crate::model::{Error, Fault, Result, Step};
use crate::pack::Artifact;
use crate::plan::Plan;
use crate::split::Splits;
use crate::sys::parallel::map_concurrently;

/// Each test has a list of all its files. Beyond this many, only those of the tests that are to run stay in memory.
const LOOKED_UP_AT_ONCE: usize = 16;

/// What happens to a test that has not passed yet.
#[derive(Clone, Copy)]
pub enum Runner<'a> {
    Local,
    /// Here, even if it has passed.
    Again,
    Worker(Worker<'a>),
    /// A job runs this command, followed by the test's id.
    Slurm(&'a [String]),
    /// Nothing runs: the workers of this saved plan should have.
    Collect(&'a str),
    Skip,
}

pub struct Tester<'a> {
    keys: &'a KeyCalculator<'a>,
    runner: Runner<'a>,
    prepared: Vec<Prepared<'a>>,
    jobs: usize,
    keep_going: bool,
}

/// A test's last result, and whether the bucket has it.
type Known = Option<(TestRecord, bool)>;

fn nothing_to_collect(id: &str, plan: &str) -> Error {
    Error::job(format!("the test {id} has no result to collect")).help(format!(
        "run `rockpkg task {id} --plan {plan}` with the same `--cache`\n\
         or pass `--run-tests` to run recipes' tests on this machine, or `--skip-tests` to publish without them"
    ))
}

impl<'a> Tester<'a> {
    /// Reads the tests' own files, so that a wrong path shows before anything is compiled.
    pub fn new(keys: &'a KeyCalculator<'a>, runner: Runner<'a>, jobs: usize, keep_going: bool) -> Result<Self> {
        let prepared = if matches!(runner, Runner::Skip) { Vec::new() } else { Prepared::all(keys)? };
        Ok(Self { keys, runner, prepared, jobs, keep_going })
    }

    /// Fails if a test does, unless it is to keep going. Then it removes what must not be published.
    pub fn test_for_publishing(
        &self,
        plan: &Plan<'_>,
        splits: &Splits<'_>,
        artifacts: &mut Vec<Artifact>,
    ) -> Result<Tested> {
        let tested = self.run(plan, splits)?;
        if let Some(error) = tested.failure(None).filter(|error| !self.keep_going || error.fault == Fault::Interrupted)
        {
            return Err(error);
        }
        Withheld::after(&tested, plan).remove_from(artifacts, plan);
        Ok(tested)
    }

    pub fn run(&self, plan: &Plan<'_>, splits: &Splits<'_>) -> Result<Tested> {
        if matches!(self.runner, Runner::Skip) {
            return Ok(Tested(plan.tests.iter().map(|test| TestReport::new(test, TestStatus::Skipped)).collect()));
        }
        let (mut reports, mut pending, mut unshared) = (Vec::new(), Vec::new(), Vec::new());
        for some in self.prepared.chunks(LOOKED_UP_AT_ONCE) {
            let mut built = Vec::new();
            for prepared in some {
                match installed(plan, &splits[prepared.planned.root.name.as_str()], prepared.planned)? {
                    Some(installed) => built.push(TestInputs { prepared, installed, prefix: self.keys.prefix }),
                    None => {
                        reports.push(TestReport::not_run(prepared.planned, "a package that it needs was not built"))
                    }
                }
            }
            let found = map_concurrently(&built, |inputs| self.look_up(inputs));
            for (inputs, known) in built.into_iter().zip(found) {
                let known = known?;
                match self.settle(inputs, known.as_ref().map(|(record, _)| record)) {
                    Err(test) => pending.push(*test),
                    Ok(report) => {
                        reports.push(report);
                        unshared.extend(known.filter(|(_, is_shared)| !is_shared).map(|(record, _)| record));
                    }
                }
            }
        }
        for (report, record) in self.run_pending(&pending)? {
            reports.push(report);
            unshared.extend(record);
        }
        self.share(&unshared)?;
        reports.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Tested(reports))
    }

    /// The bucket comes first, so that every machine goes by the same result.
    fn look_up(&self, inputs: &TestInputs<'_>) -> Result<Known> {
        let (cache, key) = (self.keys.roots.cache, inputs.key());
        match TestRecord::shared(cache, key)? {
            Some(record) => record.save(cache).map(|()| Some((record, true))),
            None => Ok(TestRecord::local(cache, key)?.map(|record| (record, false))),
        }
    }

    /// The test's report, unless it is to run.
    fn settle<'t>(
        &self,
        inputs: TestInputs<'t>,
        last: Option<&TestRecord>,
    ) -> Result<TestReport, Box<PendingTest<'t>>> {
        let (planned, key) = (inputs.prepared.planned, inputs.key());
        let gpu_devices = match self.runner {
            _ if !planned.test.needs_gpu => Ok(Vec::new()),
            Runner::Slurm(_) | Runner::Collect(_) => Err("no machine with its GPU has run it".into()),
            _ => gpu::devices(planned.target),
        };
        let pending = |gpu_devices| Err(Box::new(PendingTest { inputs, gpu_devices, last: last.cloned() }));
        let report = match (self.runner, gpu_devices, last) {
            (Runner::Again, Ok(gpu_devices), _) => return pending(gpu_devices),
            (_, _, Some(record)) if record.passed => TestReport::new(planned, TestStatus::Cached).with_record(record),
            (_, Err(reason), _) => TestReport::without_gpu(planned, reason, last),
            (Runner::Collect(_), _, Some(record)) => TestReport::failed_before(planned, record),
            (Runner::Collect(plan), _, None) => TestReport {
                failure: Some(nothing_to_collect(&planned.id, plan)),
                ..TestReport::not_run(planned, "no worker has run it")
            },
            (_, Ok(gpu_devices), _) => return pending(gpu_devices),
        };
        Ok(TestReport { key: Some(key), ..report })
    }

    fn run_pending(&self, pending: &[PendingTest<'_>]) -> Result<Vec<(TestReport, Option<TestRecord>)>> {
        let worker = match self.runner {
            _ if pending.is_empty() => return Ok(Vec::new()),
            Runner::Slurm(command) => return self.run_on_slurm(pending, command),
            Runner::Worker(worker) => Some(worker),
            _ => None,
        };
        LocalRunner { keys: self.keys, worker, jobs: self.jobs, keep_going: self.keep_going }.run(pending)
    }

    fn run_on_slurm(
        &self,
        pending: &[PendingTest<'_>],
        worker: &[String],
    ) -> Result<Vec<(TestReport, Option<TestRecord>)>> {
        let roots = self.keys.roots;
        let mut requests = Vec::new();
        for test in pending {
            let planned = test.inputs.prepared.planned;
            // Compute nodes seldom reach the internet.
            roots.ready(&planned.root)?;
            requests.push(JobRequest {
                id: &planned.id,
                subject: planned.subject(Step::Test),
                slurm: &planned.slurm,
                key: test.inputs.key(),
            });
        }
        let seconds =
            |key| Ok(TestRecord::local(roots.cache, key)?.filter(|last| last.passed).map(|last| last.seconds));
        let runner = SlurmRunner { tasks: self.keys.tasks, roots, keep_going: self.keep_going, worker };
        let ends = runner.run_tests(&requests, &seconds)?;
        let result = |(test, request): (&PendingTest<'_>, &JobRequest<'_>)| {
            let (planned, record) = (test.inputs.prepared.planned, TestRecord::local(roots.cache, request.key)?);
            let report = match ends.get(&request.key) {
                Some(Ok(())) => TestReport::new(planned, TestStatus::Passed),
                Some(Err(error)) => TestReport::failed(planned, error.clone()),
                None => TestReport::not_run(planned, "another test failed"),
            };
            Ok((record.iter().fold(report, TestReport::with_record), record))
        };
        pending.iter().zip(&requests).map(result).collect()
    }

    /// A worker's whole job is to share its results. For others the credentials may be read-only.
    fn share(&self, records: &[TestRecord]) -> Result<()> {
        let roots = self.keys.roots;
        match map_concurrently(records, |record| record.upload(roots.cache)).into_iter().collect::<Result<()>>() {
            Err(error) if !matches!(self.runner, Runner::Worker(_)) => {
                roots.progress.warn(&format!("other machines will not get these tests' results: {error}"));
                Ok(())
            }
            result => result,
        }
    }
}
