//! The credentials that sign requests, which are fetched again before they expire and when the server refuses them.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use reqsign_aws_v4::Credential;

use super::credential_sources::Source;
use crate::model::Result;
use crate::store::http::{Attempts, Backoff, Retry};

/// Enough for a slow request to arrive, and for some failures of the source.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// Keys that merely lack a right are refused again and again.
const BETWEEN_RENEWALS: SignedDuration = SignedDuration::from_secs(10);

pub struct Credentials {
    source: Source,
    backoff: Backoff,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    keys: Option<Arc<Credential>>,
    due: Option<Timestamp>,
    last_refusal: Timestamp,
}

fn expiration(keys: &Credential) -> Option<Timestamp> {
    keys.expires_in?.as_system_time().try_into().ok()
}

impl Credentials {
    pub fn from_env(region: &str, retry: Retry) -> Result<Self> {
        Ok(Self { source: Source::from_env(region)?, backoff: Backoff::new(retry), state: Mutex::default() })
    }

    pub fn are_fixed(&self) -> bool {
        matches!(self.source, Source::Fixed(_))
    }

    pub fn current(&self) -> Result<Arc<Credential>> {
        let (mut state, now) = (self.state.lock().expect("no holder panics"), Timestamp::now());
        let keys = match state.keys.clone() {
            Some(keys) if state.due.is_none_or(|due| now < due) => return Ok(keys),
            // While the old ones last, a source that fails holds nothing up.
            Some(keys) if expiration(&keys).is_none_or(|end| now < end) => self.source.fetch().map_or(keys, Arc::new),
            _ => self.fetch()?.into(),
        };
        let now = Timestamp::now();
        let wait = |left: SignedDuration| (left - MARGIN).max(left / 2).max(SignedDuration::from_secs(1));
        state.due = expiration(&keys).and_then(|end| now.checked_add(wait(end.duration_since(now))).ok());
        Ok(state.keys.insert(keys).clone())
    }

    fn fetch(&self) -> Result<Credential> {
        let (mut attempts, what) = (Attempts::default(), format!("get credentials for S3 from {}", self.source.name()));
        loop {
            match self.source.fetch() {
                Ok(keys) => {
                    self.backoff.record_answer(true);
                    return Ok(keys);
                }
                Err(failure) => self.backoff.wait_to(&mut attempts, &what, failure)?,
            }
        }
    }

    /// Drops keys that the server refused. Returns whether `current` may now give others. Keys that `may_be_valid`,
    /// as when they merely lack a right, still serve if their source fails.
    pub fn discard(&self, refused: &Arc<Credential>, may_be_valid: bool) -> bool {
        let (mut state, now) = (self.state.lock().expect("no holder panics"), Timestamp::now());
        if !state.keys.as_ref().is_some_and(|keys| Arc::ptr_eq(keys, refused)) {
            return true;
        }
        let is_worth_it = !self.are_fixed() && now.duration_since(state.last_refusal) > BETWEEN_RENEWALS;
        if is_worth_it {
            *state = State { keys: may_be_valid.then(|| refused.clone()), due: Some(now), last_refusal: now };
        }
        is_worth_it
    }
}
