//! Reads a file as a stream or whole, and goes on after a cut.

use std::io::{self, Read};
use std::sync::Arc;

use reqwest::blocking::Response;
use reqwest::header::HeaderValue;
use reqwest::{StatusCode, Url};
use xxhash_rust::xxh3::Xxh3;

use super::address::shown;
use super::download::range_start;
use super::failure::{Failure, is_missing};
use super::retry::Attempts;
use super::session::{Session, validator};
use crate::model::limits::Limit;
use crate::model::{Error, Result};
use crate::sys::read_limited;

pub struct Body {
    session: Arc<Session>,
    url: Url,
    response: Response,
    is_cut: bool,
    validator: Option<HeaderValue>,
    attempts: Attempts,
    /// The length and the hash of what the reader has been given.
    given: (u64, Xxh3),
    has_changed: bool,
}

/// Returns `None` if there is no such file.
pub fn open(session: &Arc<Session>, url: &Url) -> Result<Option<Body>> {
    let mut attempts = Attempts::default();
    let response = loop {
        let failure = match session.get(url, 0, None) {
            Ok(response) if response.status() == StatusCode::OK => break response,
            Ok(response) if is_missing(response.status()) => return Ok(None),
            Ok(response) => Failure::of_answer(&response),
            Err(failure) => failure,
        };
        session.backoff.wait(&mut attempts, &shown(url.as_str()), failure)?;
    };
    Ok(Some(Body {
        session: session.clone(),
        url: url.clone(),
        validator: validator(&response),
        response,
        is_cut: false,
        attempts,
        given: (0, Xxh3::new()),
        has_changed: false,
    }))
}

/// Returns the address that redirects led to and the whole file. One that is replaced meanwhile is read anew.
pub fn read(session: &Arc<Session>, url: &Url, limit: &Limit) -> Result<Option<(Url, Vec<u8>)>> {
    let mut restarts = 0..3;
    while let Some(mut body) = open(session, url)? {
        match read_limited(&mut body, limit) {
            Err(_) if body.has_changed && restarts.next().is_some() => {}
            Err(error) if body.given.0 > limit.max => return Err(error.within(shown(url.as_str()))),
            bytes => return Ok(Some((body.response.url().clone(), bytes?))),
        }
    }
    Ok(None)
}

impl Body {
    /// The rest alone is asked for only if the server can tell that the file is still the same.
    fn resume(&mut self) -> Result<(), Failure> {
        let from = if self.validator.is_some() { self.given.0 } else { 0 };
        let mut response = self.session.get(&self.url, from, self.validator.as_ref())?;
        let is_same = match response.status() {
            StatusCode::OK => self.skip_given(&mut response)?,
            // Some servers ignore `If-Range`.
            _ if range_start(&response) == Some(self.given.0) => {
                validator(&response).is_none_or(|found| Some(found) == self.validator)
            }
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if from > 0 => {
                self.validator = None;
                return self.resume();
            }
            _ => return Err(Failure::of_answer(&response)),
        };
        if !is_same {
            self.has_changed = true;
            return Err(Error::job("it was replaced while it was read").help("run the same command again").into());
        }
        (self.response, self.is_cut) = (response, false);
        Ok(())
    }

    /// Reads as much as the reader has had, and returns whether it is the same.
    fn skip_given(&self, response: &mut Response) -> Result<bool, Failure> {
        let (mut left, mut hash, mut buffer) = (self.given.0, Xxh3::new(), vec![0; 1 << 16]);
        while left > 0 {
            let count = self.session.receive(response, &mut buffer[..left.min(1 << 16) as usize])?;
            if count == 0 {
                return Ok(false);
            }
            hash.update(&buffer[..count]);
            left -= count as u64;
        }
        Ok(hash.digest128() == self.given.1.digest128())
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let resumed = if self.is_cut { self.resume() } else { Ok(()) };
            match resumed.and_then(|()| self.session.receive(&mut self.response, buffer)) {
                Ok(count) => {
                    self.given.0 += count as u64;
                    self.given.1.update(&buffer[..count]);
                    self.attempts = Attempts::default();
                    return Ok(count);
                }
                Err(failure) => {
                    self.is_cut = true;
                    self.session.backoff.wait(&mut self.attempts, &shown(self.url.as_str()), failure)?;
                }
            }
        }
    }
}
