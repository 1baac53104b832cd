//! How long to wait for a server that fails, and when to give up.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rand::Rng;

use super::failure::{CHECK_ADDRESS, Failure};
use crate::model::{Error, Progress, Result};

const DEFAULT_TIME: Duration = Duration::from_secs(120);
/// For a server that has never answered, whose address may be mistyped.
const DEFAULT_TIME_AT_FIRST: Duration = Duration::from_secs(15);
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Shorter waits are not worth a note.
const NOTED_WAIT: Duration = Duration::from_millis(400);
const BETWEEN_NOTES: Duration = Duration::from_secs(10);
/// After this many requests in a row were given up, no more are sent: each might cost another timeout.
const MOST_GIVEN_UP: usize = 8;

#[derive(Clone, Copy)]
pub struct Retry {
    /// `--retry-for`
    pub time: Option<Duration>,
    /// Is told of waits. A download that is read as a stream outlives any shorter borrow.
    pub progress: &'static dyn Progress,
}

/// One request's failures since it last got further.
#[derive(Default)]
pub struct Attempts {
    failing_since: Option<Instant>,
    failures: u32,
}

/// What all requests to a server know of it, so that an outage is waited for once and not once a file.
pub struct Backoff {
    retry: Retry,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    has_answered: bool,
    failing_since: Option<Instant>,
    given_up: Vec<Error>,
    noted: Option<Instant>,
}

impl Backoff {
    pub fn new(retry: Retry) -> Self {
        Self { retry, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    pub fn has_answered(&self) -> bool {
        self.state().has_answered
    }

    pub fn record_answer(&self, is_working: bool) {
        let mut state = self.state();
        state.has_answered = true;
        if is_working {
            (state.failing_since, state.given_up) = (None, Vec::new());
        }
    }

    pub fn check_not_given_up(&self) -> Result<()> {
        self.state().given_up.get(MOST_GIVEN_UP - 1).cloned().map_or(Ok(()), Err)
    }

    /// Waits until the next attempt is due, or returns the error if there is to be none. `name` is the file's.
    pub fn wait(&self, attempts: &mut Attempts, name: &str, failure: Failure) -> Result<()> {
        self.wait_to(attempts, &format!("fetch {name}"), failure)
    }

    /// The same for any request. `action` follows "cannot" in messages.
    pub fn wait_to(&self, attempts: &mut Attempts, action: &str, failure: Failure) -> Result<()> {
        let named = |error: Error| error.within(format!("cannot {action}"));
        let (error, asked) = match failure {
            Failure::Permanent(error) => return Err(named(error)),
            Failure::Transient(error, asked) => (error, asked),
        };
        let mut state = self.state();
        let of_server = *state.failing_since.get_or_insert_with(Instant::now);
        let time = self.retry.time.unwrap_or(if state.has_answered { DEFAULT_TIME } else { DEFAULT_TIME_AT_FIRST });
        let left = time.saturating_sub(attempts.failing_since.get_or_insert(of_server).elapsed());
        if left.is_zero() || asked > left {
            let mend = if state.has_answered { "run the same command again later" } else { CHECK_ADDRESS };
            let why = match asked > left {
                true => format!("the server asks for a wait of {} s", asked.as_secs()),
                false => format!("it was tried for {} s", time.as_secs()),
            };
            let error = error.help(format!("{mend}; {why}, and `--retry-for` sets how long to go on"));
            state.given_up.push(error.clone());
            return Err(named(error));
        }

        let doubled = (FIRST_WAIT * (1 << attempts.failures.min(16))).min(LONGEST_WAIT);
        attempts.failures += 1;
        // Jitter keeps mirrors that failed together from coming back together.
        let wait = asked.saturating_add(doubled.mul_f64(rand::thread_rng().gen_range(0.5..1.0))).min(left);
        if wait >= NOTED_WAIT && state.noted.is_none_or(|noted| noted.elapsed() >= BETWEEN_NOTES) {
            state.noted = Some(Instant::now());
            let (wait, left) = (wait.as_secs_f64(), left.as_secs_f64());
            let note = format!("{}; trying again in {wait:.1} s, for up to {left:.0} s more", named(error));
            self.retry.progress.note(&note);
        }
        drop(state);
        std::thread::sleep(wait);
        Ok(())
    }
}
