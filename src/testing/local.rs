//! Runs tests on this machine, in parallel within `--jobs`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::inputs::TestInputs;
use super::record::TestRecord;
use super::report::{TestReport, TestStatus};
use super::run::{EnteredRoot, MARK_VARIABLE, ReadyTest};
use crate::build::{Attempt, KeyCalculator, Log, Roots, Worker, check_programs};
use crate::model::{Digest, Error, Event, Result, Step, wording};
use crate::sys::parallel::map_with_threads;
use crate::sys::{process, strays};

/// With this exit code, a GPU test says that the machine lacks what it takes. Automake and Meson use the same.
const CANNOT_RUN: i32 = 77;

/// A test that is to run here.
pub struct PendingTest<'a> {
    pub inputs: TestInputs<'a>,
    pub gpu_devices: Vec<PathBuf>,
    pub last: Option<TestRecord>,
}

pub struct LocalRunner<'a> {
    pub keys: &'a KeyCalculator<'a>,
    pub worker: Option<Worker<'a>>,
    pub jobs: usize,
    pub keep_going: bool,
}

impl LocalRunner<'_> {
    /// Returns each test's report, and its record if it ran to its end.
    pub fn run(&self, pending: &[PendingTest<'_>]) -> Result<Vec<(TestReport, Option<TestRecord>)>> {
        let (roots, has_failed) = (self.roots(pending)?, AtomicBool::new(false));
        let run_mark = format!("{:016x}", rand::random::<u64>());
        let all_marked = format!("{MARK_VARIABLE}={run_mark}");
        let _stop_handler = process::on_stop(move |_| {
            strays::kill_marked(&all_marked);
            None
        });
        let (at_once, gpu) = (self.jobs.min(pending.len()), std::sync::Mutex::new(()));
        self.keys.roots.progress.phase("test", pending.len());
        let run = |test: &PendingTest<'_>| {
            let planned = test.inputs.prepared.planned;
            // Tests that share a GPU could run out of its memory.
            let _turn = planned.test.needs_gpu.then(|| gpu.lock());
            if has_failed.load(Ordering::Relaxed) && !self.keep_going {
                return (TestReport::not_run(planned, "another test failed"), None);
            }
            let ready = ReadyTest {
                inputs: &test.inputs,
                root: &roots[&planned.root.name],
                gpu_devices: &test.gpu_devices,
                jobs: self.jobs / at_once,
                mark: format!("{run_mark} {} ", planned.id),
            };
            let result = self.run_with_progress(&ready, test.last.as_ref());
            has_failed.fetch_or(result.0.status == TestStatus::Failed, Ordering::Relaxed);
            result
        };
        Ok(map_with_threads(at_once, pending, run))
    }

    fn roots(&self, pending: &[PendingTest<'_>]) -> Result<BTreeMap<String, EnteredRoot>> {
        let mut roots = BTreeMap::new();
        for root in pending.iter().map(|test| &test.inputs.prepared.planned.root) {
            if !roots.contains_key(&root.name) {
                roots.insert(root.name.clone(), EnteredRoot::new(self.keys.roots, root)?);
            }
        }
        Ok(roots)
    }

    fn run_with_progress(&self, ready: &ReadyTest<'_>, last: Option<&TestRecord>) -> (TestReport, Option<TestRecord>) {
        let (planned, progress, started) = (ready.inputs.prepared.planned, self.keys.roots.progress, Instant::now());
        progress.report(Event::Started { step: &planned.id });
        let (report, record) =
            self.run_one(ready, last).unwrap_or_else(|error| (TestReport::failed(planned, error), None));
        let outcome = match report.status {
            TestStatus::Passed => "passed",
            TestStatus::NotRun => "not run",
            _ => "FAILED",
        };
        progress.report(Event::Finished { step: &planned.id, outcome, took: Some(started.elapsed()) });
        (report, record)
    }

    /// The key that a run on this machine has. A worker's must be the plan's, or nobody would find its result.
    fn key_here(&self, inputs: &TestInputs<'_>) -> Result<Digest> {
        if self.keys.planned.is_none() {
            return Ok(inputs.key());
        }
        let (planned, as_planned) = (inputs.prepared.planned, &inputs.prepared.toolchain);
        let toolchain = self.keys.toolchain_of_test(planned)?;
        if self.worker.is_some() && toolchain != *as_planned {
            let names = toolchain.keys().chain(as_planned.keys());
            let changed = names.filter(|name| toolchain.get(*name) != as_planned.get(*name));
            let changed = wording::list(changed.collect::<std::collections::BTreeSet<_>>(), ", ");
            return Err(Error::job(format!(
                "{} cannot run on this machine: since the plan, the toolchain changed ({changed})",
                planned.id
            ))
            .help("make the plan on a machine that has the workers' compilers, or give the distros a `root`"));
        }
        Ok(inputs.key_with(&toolchain))
    }

    /// An error means that the test did not run to its end, which says nothing about the packages.
    fn run_one(&self, ready: &ReadyTest<'_>, last: Option<&TestRecord>) -> Result<(TestReport, Option<TestRecord>)> {
        let (planned, Roots { cache, progress, .. }) = (ready.inputs.prepared.planned, self.keys.roots);
        let tools = planned.test.tools.iter().map(|(name, span)| (name.as_str(), span));
        check_programs(tools, &planned.root, &ready.root.top)?;
        let (key, log) = (self.key_here(ready.inputs)?, Log::create(cache, &planned.id)?);
        let work = ready.new_folder(self.keys.roots, self.worker)?;
        log.write_line(&format!("working in {}", work.path.display()))?;
        let mounts = ready.install(&work.path, cache)?;

        // Commands such as `test` fail without a word, so the shell shows each line as it reaches it.
        let mut command = ready.command(Path::new("/bin/sh"), &work.path, &mounts)?;
        command.arg("-ev").arg(ready.work_path(&work.path).join("test.sh"));
        let (what, started) = (format!("the test {}", planned.id), Instant::now());
        let status = log.shown_during(&planned.id, progress, || log.status(&mut command, &what))?;
        let seconds = started.elapsed().as_secs_f64();
        if !ready.root.is_sandboxed {
            strays::kill_marked(&format!("{MARK_VARIABLE}={}", ready.mark));
        }
        let log_path = Some(Log::path_of(cache, &planned.id));
        if planned.test.needs_gpu && status.code() == Some(CANNOT_RUN) {
            let said = process::last_lines(&log.tail(), 1);
            let reason = format!("it ended with exit code {CANNOT_RUN} after `{}`", wording::one_line(said.trim()));
            log.end(key, None);
            work.remove()?;
            return Ok((TestReport { log: log_path, ..TestReport::without_gpu(planned, reason, last) }, None));
        }
        let failure = log.check(status, &what).err();
        log.end(key, failure.as_ref());
        let record = TestRecord {
            test: planned.id.clone(),
            key,
            passed: failure.is_none(),
            sandboxed: ready.root.is_sandboxed,
            seconds,
            output: failure.as_ref().and_then(|error| error.quote.clone()).unwrap_or_default(),
        };
        record.save(cache)?;
        let report = match failure {
            None => work.remove().map(|()| TestReport::new(planned, TestStatus::Passed))?,
            Some(error) => {
                // A full disk must not hide the failure.
                let _ = Attempt { id: planned.id.clone(), key, is_fresh: false }.write(&work.path);
                let failed = TestReport::failed(planned, error.about(planned.subject(Step::Test)));
                TestReport { folder: Some(work.path.clone()), ..failed }
            }
        };
        Ok((TestReport { log: log_path, ..report.with_record(&record) }, Some(record)))
    }
}
