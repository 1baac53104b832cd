//! A bucket's lock: an object that is made by a conditional write and renewed while its holder lives.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use object_store::{PutMode, UpdateVersion};

use super::client::Client;
use crate::model::{Error, Progress, Result};

const PATH: &str = ".lock";
const RENEWAL: Duration = Duration::from_secs(4);
/// A lock that a waiter has seen unchanged for this long, by its own clock, is a dead job's.
const LIFETIME: Duration = Duration::from_secs(30);

pub struct Lease {
    renewer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

fn write(client: &Client, mode: PutMode) -> Result<Option<UpdateVersion>> {
    client.put(PATH, hex::encode(rand::random::<[u8; 16]>()).into_bytes(), mode)
}

impl Lease {
    /// `is_lost` is set if another job takes the lock over.
    pub fn take(client: Arc<Client>, is_lost: Arc<AtomicBool>, progress: &dyn Progress) -> Result<Self> {
        let mut version = wait_for_turn(&client, progress)?;
        if write(&client, PutMode::Create)?.is_some() {
            client.delete(&[PATH.into()])?;
            return Err(Error::job(format!("the server of {} ignores conditional writes", client.url))
                .help("two jobs could lose each other's packages there; use a server that honours If-None-Match"));
        }
        is_lost.store(false, Ordering::SeqCst);
        let (stop, stopped) = mpsc::channel();
        let renewer = std::thread::spawn(move || {
            let mut renewed = Instant::now();
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                match write(&client, PutMode::Update(version.clone())) {
                    Ok(Some(next)) => (version, renewed) = (next, Instant::now()),
                    Err(_) if renewed.elapsed() < LIFETIME - 2 * RENEWAL => {}
                    Ok(None) | Err(_) => return is_lost.store(true, Ordering::SeqCst),
                }
            }
            // A lock that cannot be deleted lapses.
            if renewed.elapsed() < LIFETIME - RENEWAL {
                let _ = client.delete(&[PATH.into()]);
            }
        });
        Ok(Self { renewer: Some((stop, renewer)) })
    }
}

fn wait_for_turn(client: &Client, progress: &dyn Progress) -> Result<UpdateVersion> {
    let mut seen: Option<(UpdateVersion, Instant)> = None;
    loop {
        let mode = match (client.get(PATH)?.map(|(_, _, version)| version), &seen) {
            (None, _) => Some(PutMode::Create),
            (Some(found), Some((known, since))) if found == *known => {
                (since.elapsed() >= LIFETIME).then_some(PutMode::Update(found))
            }
            (Some(found), _) => {
                if seen.replace((found, Instant::now())).is_none() {
                    progress.note(&format!(
                        "waiting for another job that is publishing to {}; a dead job's lock lapses in {} s",
                        client.url,
                        LIFETIME.as_secs()
                    ));
                }
                None
            }
        };
        if let Some(version) = mode.map_or(Ok(None), |mode| write(client, mode))? {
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
