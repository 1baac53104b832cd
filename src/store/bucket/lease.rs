//! A bucket's lock: an object that is made by a conditional write and renewed while its holder lives.
//!
//! Its first line has its lifetime in seconds, its holder, and a random word that gives each renewal another ETag.
//! During a commit, a second line holds that write.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::connection::Delivery;
use super::writes::{Condition, random_id};
use crate::model::{Error, Progress, Result};
use crate::sys::env;

const PATH: &str = ".lock";
const SETTING: &str = "ROCKPKG_S3_LOCK_SECONDS";
/// A waiter takes over a lock that has not changed for the lock's lifetime, by the waiter's own clock.
const USUAL_LIFETIME: Duration = Duration::from_secs(30);

/// The write of a head. Its condition lets it happen only once, whoever sends it. A lock stores these field names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    pub path: String,
    pub condition: Condition,
    pub text: String,
}

pub fn is_head(path: &str) -> bool {
    path.ends_with("/state/head")
}

/// A lock as it was read.
struct Found {
    etag: String,
    lifetime: Duration,
    holder: String,
    commit: Option<Commit>,
}

pub struct Lease {
    client: Arc<Client>,
    lifetime: Duration,
    holder: String,
    /// It is locked during a renewal.
    etag: Mutex<String>,
    commit: Mutex<Option<Commit>>,
    /// When the last renewal that succeeded was sent, or `None` while the lock is not ours. One clock stands still
    /// while the machine sleeps, and the other can be set back.
    renewed: Mutex<Option<(Instant, SystemTime)>>,
}

/// Renews the lease, and gives it up when it is dropped.
pub struct Renewer(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

fn parse_lifetime(seconds: &str) -> Option<Duration> {
    seconds.parse().ok().filter(|seconds| (2..=3600).contains(seconds)).map(Duration::from_secs)
}

fn own_lifetime() -> Result<Duration> {
    env::var(SETTING).map_or(Ok(USUAL_LIFETIME), |seconds| {
        parse_lifetime(&seconds)
            .ok_or_else(|| Error::input(format!("{SETTING} is `{seconds}`")).help("give a number from 2 to 3600"))
    })
}

pub fn conflict(client: &Client) -> Error {
    Error::job(format!("another job changed {} while this one was publishing", client.url))
        .help("nothing was lost; run the same command again")
}

fn get<T: Clone>(value: &Mutex<T>) -> T {
    value.lock().expect("no holder panics").clone()
}

fn set<T>(value: &Mutex<T>, new: T) {
    *value.lock().expect("no holder panics") = new;
}

impl Lease {
    pub fn take(client: Arc<Client>, progress: &dyn Progress) -> Result<(Arc<Self>, Renewer)> {
        let lease = Arc::new(Self {
            client,
            lifetime: own_lifetime()?,
            holder: random_id(),
            etag: Mutex::default(),
            commit: Mutex::default(),
            renewed: Mutex::default(),
        });
        loop {
            let (etag, sent) = lease.wait_for_turn(progress)?;
            set(&lease.renewed, Some(sent));
            let tried = lease.client.try_conditions(PATH, etag, || lease.text(), lease.patiently());
            if let Some(etag) = tried.inspect_err(|_| lease.release())? {
                set(&lease.etag, etag);
                break;
            }
        }
        let ((stop, stopped), renewing) = (mpsc::channel(), lease.clone());
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(renewing.lifetime / 8) == Err(RecvTimeoutError::Timeout) {
                // `check` reports a failure, once a write depends on it.
                let _ = renewing.renew(renewing.briefly());
            }
            renewing.release();
        });
        Ok((lease, Renewer(Some((stop, thread)))))
    }

    fn patiently(&self) -> Delivery<'static> {
        Delivery { timeout: Some(self.lifetime), ..Delivery::default() }
    }

    /// A renewal that hangs leaves time for others.
    fn briefly(&self) -> Delivery<'static> {
        Delivery { timeout: Some(self.lifetime / 4), is_one_attempt: true, lease: None }
    }

    fn text(&self) -> String {
        let commit = get(&self.commit).and_then(|commit| serde_json::to_string(&commit).ok());
        format!("{} {} {}\n{}", self.lifetime.as_secs(), self.holder, random_id(), commit.unwrap_or_default())
    }

    fn read(&self, delivery: Delivery<'_>) -> Result<Option<Found>> {
        let Some(answer) = self.client.find(Method::GET, PATH, delivery)? else { return Ok(None) };
        let text = String::from_utf8_lossy(&answer.body);
        let (first, second) = text.split_once('\n').unwrap_or((&text, ""));
        let mut words = first.split(' ');
        let is_sound = |commit: &Commit| is_head(&commit.path) && commit.condition != Condition::Any;
        Ok(Some(Found {
            etag: answer.etag(),
            lifetime: words.next().and_then(parse_lifetime).unwrap_or(USUAL_LIFETIME),
            holder: words.next().unwrap_or_default().into(),
            commit: serde_json::from_str(second).ok().filter(is_sound),
        }))
    }

    /// The lock's ETag, if we hold it.
    fn read_ours(&self, delivery: Delivery<'_>) -> Result<Option<String>> {
        Ok(self.read(delivery)?.filter(|found| found.holder == self.holder).map(|found| found.etag))
    }

    /// Returns the lock's ETag, and when its write was sent.
    fn wait_for_turn(&self, progress: &dyn Progress) -> Result<(String, (Instant, SystemTime))> {
        let mut seen: Option<(String, Instant)> = None;
        loop {
            let condition = match (self.read(self.patiently())?, &seen) {
                (None, _) => Some(Condition::Absent),
                (Some(found), _) if found.holder == self.holder => Some(Condition::Etag(found.etag)),
                (Some(found), Some((known, since))) if found.etag == *known && since.elapsed() >= found.lifetime => {
                    // Its request may still arrive, after we have read the head and pruned or replaced its files.
                    if let Some(Commit { path, condition, text }) = found.commit {
                        self.client.put(&path, text, &condition, Delivery::default())?;
                    }
                    Some(Condition::Etag(found.etag))
                }
                (Some(found), Some((known, _))) if found.etag == *known => None,
                (Some(found), _) => {
                    if seen.replace((found.etag, Instant::now())).is_none() {
                        progress.note(&format!(
                            "waiting for another job that is publishing to {}; a dead job's lock lapses in {} s",
                            self.client.url,
                            found.lifetime.as_secs()
                        ));
                    }
                    None
                }
            };
            let sent = (Instant::now(), SystemTime::now());
            if let Some(condition) = condition
                && let Some(etag) = self.client.put(PATH, self.text(), &condition, self.patiently())?
            {
                return Ok((etag, sent));
            }
            std::thread::sleep(Duration::from_millis(200 + u64::from(rand::random::<u8>())));
        }
    }

    /// Returns a time until which the lease is sure to last.
    fn renew(&self, delivery: Delivery<'_>) -> Result<SystemTime> {
        let mut etag = self.etag.lock().expect("no holder panics");
        while get(&self.renewed).is_some() {
            let sent = (Instant::now(), SystemTime::now());
            if let Some(next) = self.client.put(PATH, self.text(), &Condition::Etag(etag.clone()), delivery)? {
                *etag = next;
                set(&self.renewed, Some(sent));
                return Ok(self.end(sent.1));
            }
            // An earlier renewal that we gave up on may have been stored.
            match self.read_ours(delivery)? {
                Some(found) => *etag = found,
                None => set(&self.renewed, None),
            }
        }
        Err(conflict(&self.client))
    }

    /// It is early, since the server's clock is known only roughly.
    fn end(&self, renewed: SystemTime) -> SystemTime {
        renewed + self.lifetime * 7 / 8
    }

    /// Fails unless the lock has been ours all along. Returns a time until which it is sure to stay so.
    pub fn check(&self) -> Result<SystemTime> {
        self.renew_if_old(self.patiently())
    }

    fn renew_if_old(&self, delivery: Delivery<'_>) -> Result<SystemTime> {
        match get(&self.renewed) {
            Some((instant, time)) if instant.elapsed().max(time.elapsed().unwrap_or_default()) < self.lifetime / 2 => {
                Ok(self.end(time))
            }
            _ => self.renew(delivery),
        }
    }

    /// Puts the commit into the lock, and then runs `write`. If that fails, the commit stays for the next job.
    pub fn commit<T>(&self, commit: Commit, write: impl FnOnce() -> Result<T>) -> Result<T> {
        set(&self.commit, Some(commit));
        self.renew(self.patiently())?;
        write().inspect(|_| set(&self.commit, None))
    }

    /// A lock that cannot be deleted lapses. Each attempt reads it first, since the one before may have succeeded,
    /// and the lock be the next job's.
    fn release(&self) {
        let attempt = || {
            let end = self.renew_if_old(self.briefly())?;
            let Some(ours) = self.read_ours(self.briefly())? else { return Ok(()) };
            let delivery = Delivery { lease: Some(&|| Ok(end)), ..self.briefly() };
            self.client.delete_if(PATH, &Condition::Etag(ours), delivery)
        };
        if get(&self.commit).is_none() {
            let _ = (0..4).any(|_| attempt().is_ok());
        }
        set(&self.renewed, None);
    }
}

impl Drop for Renewer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
