//! A bucket's lock: an object that is made by a conditional write and renewed while its holder lives.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use object_store::{PutMode, UpdateVersion};

use super::client::Client;
use crate::model::{Error, Progress, Result};
use crate::sys::env;

const PATH: &str = ".lock";
const SETTING: &str = "ROCKPKG_S3_LOCK_SECONDS";
/// A lock holds its lifetime. A waiter takes over a lock that has not changed for that long by the waiter's own clock.
const USUAL_LIFETIME: Duration = Duration::from_secs(30);

pub struct Lease {
    renewer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

fn parse_lifetime(seconds: &str) -> Option<Duration> {
    seconds.parse().ok().filter(|seconds| (2..=3600).contains(seconds)).map(Duration::from_secs)
}

fn own_lifetime() -> Result<Duration> {
    env::var(SETTING).map_or(Ok(USUAL_LIFETIME), |seconds| {
        parse_lifetime(&seconds)
            .ok_or_else(|| Error::input(format!("{SETTING} is `{seconds}`")).help("give a number from 2 to 3600"))
    })
}

/// The random part gives each renewal another ETag.
fn write(client: &Client, lifetime: Duration, mode: PutMode) -> Result<Option<UpdateVersion>> {
    client.put(PATH, format!("{} {:032x}", lifetime.as_secs(), rand::random::<u128>()).into_bytes(), mode)
}

fn read(client: &Client) -> Result<Option<(UpdateVersion, Duration)>> {
    let Some((body, _, version)) = client.get(PATH)? else { return Ok(None) };
    let text = std::io::read_to_string(body.take(64)).unwrap_or_default();
    Ok(Some((version, text.split(' ').next().and_then(parse_lifetime).unwrap_or(USUAL_LIFETIME))))
}

impl Lease {
    /// `is_lost` is set if another job takes the lock over.
    pub fn take(client: Arc<Client>, is_lost: Arc<AtomicBool>, progress: &dyn Progress) -> Result<Self> {
        let lifetime = own_lifetime()?;
        let (renewal, mut version) = (lifetime / 8, wait_for_turn(&client, lifetime, progress)?);
        if write(&client, lifetime, PutMode::Create)?.is_some() {
            client.delete(&[PATH.into()])?;
            return Err(Error::job(format!("the server of {} ignores conditional writes", client.url))
                .help("two jobs could lose each other's packages there; use a server that honours If-None-Match"));
        }
        is_lost.store(false, Ordering::SeqCst);
        let (stop, stopped) = mpsc::channel();
        let renewer = std::thread::spawn(move || {
            let mut renewed = Instant::now();
            while stopped.recv_timeout(renewal) == Err(RecvTimeoutError::Timeout) {
                match write(&client, lifetime, PutMode::Update(version.clone())) {
                    Ok(Some(next)) => (version, renewed) = (next, Instant::now()),
                    Err(_) if renewed.elapsed() < lifetime - 2 * renewal => {}
                    Ok(None) | Err(_) => return is_lost.store(true, Ordering::SeqCst),
                }
            }
            // A lock that cannot be deleted lapses.
            if renewed.elapsed() < lifetime - renewal {
                let _ = client.delete(&[PATH.into()]);
            }
        });
        Ok(Self { renewer: Some((stop, renewer)) })
    }
}

fn wait_for_turn(client: &Client, lifetime: Duration, progress: &dyn Progress) -> Result<UpdateVersion> {
    let mut seen: Option<(UpdateVersion, Instant)> = None;
    loop {
        let mode = match (read(client)?, &seen) {
            (None, _) => Some(PutMode::Create),
            (Some((found, theirs)), Some((known, since))) if found == *known => {
                (since.elapsed() >= theirs).then_some(PutMode::Update(found))
            }
            (Some((found, theirs)), _) => {
                if seen.replace((found, Instant::now())).is_none() {
                    progress.note(&format!(
                        "waiting for another job that is publishing to {}; a dead job's lock lapses in {} s",
                        client.url,
                        theirs.as_secs()
                    ));
                }
                None
            }
        };
        if let Some(version) = mode.map_or(Ok(None), |mode| write(client, lifetime, mode))? {
            return Ok(version);
        }
        std::thread::sleep(Duration::from_millis(200 + u64::from(rand::random::<u8>())));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, renewer)) = self.renewer.take() {
            drop(stop);
            let _ = renewer.join();
        }
    }
}
